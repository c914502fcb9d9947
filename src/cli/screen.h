#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

namespace tailrace {

// Standard output or standard error, and what it can do.
struct Device {
  struct Size {
    bool operator==(const Size&) const = default;

    size_t rows;
    size_t columns;
  };

  explicit Device(int file_descriptor);
  Size GetSize() const;
  // In the colours of a Select Graphic Rendition such as "1;31", if it has colour.
  std::string Styled(std::string_view text, std::string_view rendition) const;

  int descriptor;
  bool terminal;
  bool escapes;  // It understands control sequences.
  bool colour;
};

// All writing goes through this. Below what has been written for good lies a frame that is redrawn in place: the
// tables that still change, and a line of progress. The frame makes way for any other output.
class Screen {
 public:
  // Lines, each with its line end, that fit the width. They are changed in place, and shown by Redraw.
  using Panel = std::list<std::string>::iterator;

  const Device& Out() const { return out_; }
  const Device& Err() const { return err_; }

  // On a terminal, control characters are to be escaped by the caller. Throws as an OutputFile does.
  void WriteResult(std::string_view text);
  void WriteMessage(std::string_view text);

  Panel AddPanel() { return panels_.emplace(panels_.end()); }
  // What each panel may take.
  Device::Size PanelSize() const;
  void Redraw();
  // With `keep`, what it shows stays on the screen for good.
  void RemovePanel(Panel panel, bool keep);
  // An empty one removes it.
  void SetProgress(std::string line);
  // Leaves the tables as they are for good, and the cursor below them.
  void Settle();

 private:
  void Erase();

  Device out_{1};
  Device err_{2};
  std::unique_ptr<OutputFile> results_;
  bool results_may_show_ = false;  // They go to a terminal, or to a program that may pass them on to one.
  bool results_flow_ = false;      // Some were shown since the last progress.

  std::list<std::string> panels_;
  std::string progress_;
  const Device* drawn_on_ = nullptr;  // Null if no frame is on the screen.
};

}  // namespace tailrace
