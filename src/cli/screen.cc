#include "cli/screen.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>
#include <vector>

#include "base/text.h"

// Between frames the cursor rests at the top left of the frame, not below it. Erasing from there is right however the
// terminal has wrapped the lines since, as it does when the window is resized.
namespace tailrace {
namespace {

constexpr std::string_view kEraseLineEnd = "\x1b[K";
constexpr std::string_view kEraseBelow = "\x1b[J";
// A terminal that finds a character wider than we do must not add a line.
constexpr std::string_view kWrapOff = "\x1b[?7l";
constexpr std::string_view kWrapOn = "\x1b[?7h";

std::string_view EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// There is nowhere to report that this failed.
void WriteOrDrop(const Device& device, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(device.descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

bool LeadsToProgram(const Device& device) {
  struct stat status {};
  return fstat(device.descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool RunsInBackground(const Device& device) {
  const pid_t foreground = tcgetpgrp(device.descriptor);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

Device::Device(int file_descriptor)
    : descriptor(file_descriptor),
      terminal(isatty(descriptor) != 0),
      escapes(terminal && EnvironmentValue("TERM") != "dumb" && !EnvironmentValue("TERM").empty()),
      colour(escapes && EnvironmentValue("NO_COLOR").empty()) {}

Device::Size Device::GetSize() const {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {24, 80};
  return {size.ws_row, size.ws_col};
}

std::string Device::Styled(std::string_view text, std::string_view rendition) const {
  return colour ? fmt::format("\x1b[{}m{}\x1b[m", rendition, text) : std::string(text);
}

void Screen::WriteResult(std::string_view text) {
  if (!results_) {
    results_ = LocalFileSystem().Create("-");
    results_may_show_ = out_.terminal || LeadsToProgram(out_);
  }
  if (!results_may_show_) return results_->Write(text);
  results_flow_ = true;
  Erase();
  results_->Write(text);
  Redraw();
}

void Screen::WriteMessage(std::string_view text) {
  if (!err_.terminal) return WriteOrDrop(err_, text);
  Erase();
  WriteOrDrop(err_, text);
  Redraw();
}

// One row is for the progress, and one for the cursor when the frame is left behind. Erasing the end of a line that
// fills the last column would take its last character.
Device::Size Screen::PanelSize() const {
  const Device::Size size = out_.GetSize();
  return {(std::max<size_t>(size.rows, 3) - 2) / std::max<size_t>(panels_.size(), 1), size.columns - 1};
}

void Screen::Redraw() {
  std::vector<std::string_view> lines;
  for (const std::string& panel : panels_) {
    if (panel.empty()) continue;
    for (const std::string_view line : Split(std::string_view(panel).substr(0, panel.size() - 1), '\n')) {
      lines.push_back(line);
    }
  }
  const Device& device = lines.empty() ? err_ : out_;
  if (!progress_.empty()) lines.emplace_back(progress_);
  if (lines.empty() || RunsInBackground(device)) return Erase();
  lines.resize(std::min(lines.size(), device.GetSize().rows));

  // Each line is written over the old one, all in one piece, so that nothing flickers.
  std::string frame = fmt::format("\r{}", kWrapOff);
  for (const std::string_view& line : lines) {
    frame.append(line).append(&line == &lines.back() ? kEraseBelow : kEraseLineEnd);
    frame += &line == &lines.back() ? "\r" : "\r\n";
  }
  if (lines.size() > 1) frame += fmt::format("\x1b[{}A", lines.size() - 1);
  WriteOrDrop(device, frame.append(kWrapOn));
  drawn_on_ = &device;
}

void Screen::Erase() {
  progress_.clear();
  if (drawn_on_ != nullptr) WriteOrDrop(*std::exchange(drawn_on_, nullptr), fmt::format("\r{}", kEraseBelow));
}

void Screen::RemovePanel(Panel panel, bool keep) {
  const std::string last = std::move(*panel);
  panels_.erase(panel);
  if (last.empty()) return;
  Erase();
  if (keep) WriteOrDrop(out_, last);
  Redraw();
}

void Screen::SetProgress(std::string line) {
  // Among rows that scroll by it would only flicker.
  if (std::exchange(results_flow_, false)) line.clear();
  if (std::exchange(progress_, std::move(line)) != progress_) Redraw();
}

void Screen::Settle() {
  Erase();
  for (std::string& panel : panels_) WriteOrDrop(out_, std::exchange(panel, {}));
}

}  // namespace tailrace
