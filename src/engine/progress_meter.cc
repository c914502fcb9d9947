#include "engine/progress_meter.h"

#include <algorithm>

namespace tailrace {
namespace {

constexpr int64_t kFirstProgressAfter = kSecond;
constexpr int64_t kProgressPeriod = 200 * kMillisecond;
constexpr int64_t kRateSpan = 3 * kSecond;

}  // namespace

ProgressMeter::ProgressMeter(Client& client, std::vector<std::shared_ptr<Feed>> feeds, int64_t now)
    : client_(client), feeds_(std::move(feeds)), started_at_(now) {
  std::erase_if(feeds_,
                [](const std::shared_ptr<Feed>& feed) { return !feed->HasWork() || !feed->Stream().connector; });
  const Headway start = Measure();
  first_share_ = start.share.value_or(0);
  recent_.push_back({now, start.rows});
  if (!feeds_.empty()) due_ = now + kFirstProgressAfter;
}

Headway ProgressMeter::Measure() const {
  Headway headway{.total_bytes = 0, .share = 1};
  for (const std::shared_ptr<Feed>& feed : feeds_) {
    const FeedStatus status = feed->Status();
    headway.rows += status.rows;
    if (status.bytes) headway.bytes = headway.bytes.value_or(0) + *status.bytes;
    headway.total_bytes = headway.total_bytes && status.total_bytes
                              ? std::optional(*headway.total_bytes + *status.total_bytes)
                              : std::nullopt;
    headway.share = std::min(headway.share, status.share);  // One that is unknown is the least.
    if (feed->TracksTime() && feed->HasWork()) {
      std::optional<int64_t>& least = feed->Stream().HasIntegerTime() ? headway.integer_watermark : headway.watermark;
      least = std::min(least.value_or(kNever), feed->Watermark());
    }
  }
  if (headway.watermark == kDawn) headway.watermark.reset();
  if (headway.integer_watermark == kDawn) headway.integer_watermark.reset();
  if (headway.total_bytes > 0) {
    headway.share =
        std::min(1.0, static_cast<double>(headway.bytes.value_or(0)) / static_cast<double>(*headway.total_bytes));
  }
  return headway;
}

void ProgressMeter::AfterStep(bool worked, int64_t now) {
  if (worked && due_ == kNever && !feeds_.empty()) {
    recent_.back().time = now;
    due_ = now + kProgressPeriod;
  }
  if (now < due_) return;

  Headway headway = Measure();
  while (recent_.size() > 1 && recent_[1].time <= now - kRateSpan) recent_.pop_front();
  const Sample oldest = recent_.front();
  headway.rows_per_second =
      static_cast<double>(headway.rows - oldest.rows) * kSecond / static_cast<double>(now - oldest.time);
  if (headway.share > first_share_) {
    const double left = static_cast<double>(now - started_at_) * (1 - *headway.share) / (*headway.share - first_share_);
    headway.time_left = static_cast<int64_t>(std::min<double>(left, kMaxTime));
  }
  const bool moves = headway.rows > oldest.rows;
  if (!moves) recent_.clear();
  recent_.push_back({now, headway.rows});
  due_ = moves ? now + kProgressPeriod : kNever;
  if (headway.rows > 0) client_.ShowProgress(headway);
}

}  // namespace tailrace
