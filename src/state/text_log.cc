#include "state/text_log.h"

#include <algorithm>

#include "base/serial.h"

namespace tailrace {
namespace {

// A pane is dropped once all of its texts have gone.
constexpr uint64_t kTextsPerPane = 4096;

int64_t PaneOfText(uint64_t number) { return static_cast<int64_t>(number / kTextsPerPane); }

}  // namespace

void TextLog::DropOldest() {
  texts_.pop_front();
  ++first_;
}

void TextLog::Load(const SavedParts& saved, Parallel& /*workers*/) {
  for (const PartId part : saved.Parts()) {
    saved.Read(part, [&](std::string_view changes) {
      ForEachChange(changes, [&](std::string_view key, std::optional<std::string_view> text) {
        if (FromBytes<uint64_t>(key) >= first_) texts_.emplace_back(text.value_or(""));
      });
    });
  }
}

void TextLog::Track(DeltaSink& sink) {
  sink_ = &sink;
  first_saved_ = first_;
  end_saved_ = End();
}

size_t TextLog::CountUnsaved() const {
  if (sink_ == nullptr) return 0;
  return End() - std::max(first_, end_saved_) + (PaneOfText(first_) > PaneOfText(first_saved_) ? 1 : 0);
}

void TextLog::Flush(size_t most, Parallel& /*workers*/) {
  for (int64_t pane = PaneOfText(first_saved_); pane < PaneOfText(first_) && pane <= PaneOfText(end_saved_); ++pane) {
    sink_->Write({.part = {pane}, .replaces = true});
  }
  first_saved_ = first_;
  end_saved_ = std::max(first_, end_saved_);
  for (const uint64_t end = end_saved_ + std::min(most, End() - end_saved_); end_saved_ < end;) {
    Delta delta{.part = {PaneOfText(end_saved_)}};
    for (; end_saved_ < end && PaneOfText(end_saved_) == delta.part.pane; ++end_saved_) {
      delta.Put(ToBytes(end_saved_), texts_[end_saved_ - first_]);
    }
    sink_->Write(std::move(delta));
  }
}

}  // namespace tailrace
