#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// For a line after the first. It is as wide as `prompt`, and shows what is `open`: see OpenAtLineStarts.
std::string ContinuationPrompt(std::string_view prompt, char open);

// Draws the entry that is being typed, with a prompt on each of its lines. Of one that is taller than the screen, it
// shows the rows around the cursor.
class EntryView {
 public:
  explicit EntryView(int terminal) : terminal_(terminal) {}

  // `cursor` is an offset into `entry`. It writes nothing if that is on the screen already.
  void Draw(std::string_view prompt, std::string_view entry, size_t cursor);
  // Takes it off the screen, so that something else can be written in its place.
  void Hide();
  // Writes it whole and for good, and moves to the next line.
  void Leave(std::string_view prompt, std::string_view entry);
  // Something else has been written, and the cursor is no longer in the entry.
  void Forget();
  void ClearScreen();
  // In columns, after Leave.
  void List(std::span<const std::string> names);

 private:
  std::string Eraser() const;
  void Write(std::string_view bytes) const;

  int terminal_;
  std::string shown_;
  size_t first_row_ = 0;   // Of those on the screen.
  size_t cursor_row_ = 0;  // Below that one.
  size_t columns_ = 0;     // When they were drawn.
};

}  // namespace tailrace
