#include "engine/archiver.h"

#include <algorithm>
#include <utility>

#include "base/serial.h"
#include "data/interval.h"
#include "engine/recovery/keeper.h"

namespace tailrace {
namespace {

constexpr int64_t kLeastRetainedBytes = 64 << 10;
// A file has the rows of one period, so a row stays for up to one period longer than it has to.
constexpr int64_t kPeriodsPerRetention = 8;

}  // namespace

Retention Retention::Of(const Options& options, const StreamDefinition& stream) {
  const std::string text = options.Text("retain").value_or("");
  const std::optional<int64_t> size = ParseSize(text);
  const std::optional<Interval> age = ParseInterval(text);
  // '7m' could be either, and so could a number without a unit.
  if (size.has_value() == age.has_value() || text.find_first_not_of("0123456789. ") == std::string::npos) {
    throw options.Refuse("retain", "a length of time such as '7 days', or a size such as '2GB'");
  }
  if (size && *size < kLeastRetainedBytes) throw options.Refuse("retain", "at least 64kB");
  if (size) return {.bytes = *size};

  if (age->months != 0) throw options.Refuse("retain", "in days or shorter units, since months differ in length");
  if (age->Span() <= 0 || age->Span() > kMaxTime) throw options.Refuse("retain", "a positive length of time");
  if (stream.HasIntegerTime()) {
    const PlanColumn& time = stream.columns[*stream.event_time];
    throw Error(sqlstate::kBadDefinition,
                "retain by age needs an event time that a clock can measure, but \"{}\" is {}", time.name,
                time.type.Name())
        .WithHint("Give a size, such as retain = '2GB'.")
        .At(options.OffsetOf("retain"));
  }
  return {.age = static_cast<int64_t>(age->Span())};
}

std::shared_ptr<Archive> OpenArchive(const Retention& retention, uint64_t first, Runtime& runtime) {
  if (runtime.keeper == nullptr) return std::make_shared<Archive>(retention.bytes);
  const int64_t number = runtime.SinkNumber();
  const std::optional<SinkHistory> history = runtime.keeper->HistoryOf(number);
  return std::make_shared<Archive>(
      runtime.keeper->Folder(), number, retention.bytes,
      history ? FromBytes<Archive::Contents>(history->state) : Archive::Contents{.next = first});
}

Archiver::Archiver(std::shared_ptr<Archive> archive, const Retention& retention, std::shared_ptr<const Feed> feed,
                   Runtime& runtime)
    : archive_(std::move(archive)), age_(retention.age), feed_(std::move(feed)), runtime_(runtime) {
  if (runtime_.keeper == nullptr) return;
  number_ = runtime_.SinkNumber();
  runtime_.keeper->AddArchive(number_, *this, *archive_);
}

Archiver::~Archiver() {
  if (runtime_.keeper != nullptr) runtime_.keeper->RemoveSink(number_);
}

int64_t Archiver::EndOfPeriod(int64_t time) const {
  const int64_t period = std::max<int64_t>(1, *age_ / kPeriodsPerRetention);
  const int64_t finite = std::clamp(time, -2 * kMaxTime, 2 * kMaxTime);
  return finite - (finite % period + period) % period + period;
}

int64_t Archiver::Cutoff() const {
  const int64_t present = feed_->Stream().event_time ? feed_->Watermark() : runtime_.now;
  return age_ && present > kDawn + *age_ ? present - *age_ : kDawn;
}

// An earlier run may have retained by size. Its rows count as having come just now.
void Archiver::DateFilesOnce() {
  if (!age_ || std::exchange(has_dated_files_, true)) return;
  const StreamDefinition& stream = feed_->Stream();
  archive_->ReplaceEnd(
      kNever, EndOfPeriod(stream.event_time ? std::min(feed_->Watermark(), kMaxTime) + stream.delay : runtime_.now));
}

void Archiver::Write(const Wave& wave) {
  DateFilesOnce();
  if (runtime_.keeper != nullptr) runtime_.keeper->NoteWritten(number_);
  Attempt([&] {
    for (const Batch& batch : wave) {
      if (age_ && feed_->Stream().event_time) {
        WriteByEventTime(batch);
      } else {
        archive_->Append(batch, age_ ? EndOfPeriod(runtime_.now) : kNever);
      }
    }
  });
}

// Cuts the batch where a row begins a later period, so that batches have no say in what expires.
void Archiver::WriteByEventTime(const Batch& batch) {
  const Column& times = batch.columns[*feed_->Stream().event_time];
  const auto time_of = [&](size_t row) {
    // One that max_skew has marked must not keep the rows after it for ever.
    const bool is_marked = batch.columns.back().Get<bool>(row);
    return std::min(times.Get<int64_t>(row), is_marked ? feed_->Watermark() : kNever);
  };
  for (size_t begin = 0, end = 1; begin < batch.rows; begin = end++) {
    const int64_t ends_at = EndOfPeriod(time_of(begin));
    while (end < batch.rows && time_of(end) < ends_at) ++end;
    archive_->Append(batch.Slice(begin, end - begin), ends_at);
    archive_->ExpireUpTo(Cutoff());  // What is too old already is never written.
  }
}

void Archiver::Expire() {
  DateFilesOnce();
  const uint64_t first = archive_->FirstPosition();
  Attempt([this] { archive_->ExpireUpTo(Cutoff()); });
  if (runtime_.keeper != nullptr && archive_->FirstPosition() != first) runtime_.keeper->NoteWritten(number_);
}

int64_t Archiver::ReleaseTime() const {
  const std::optional<int64_t> end = archive_->FirstEnd();
  return has_dated_files_ && end && !feed_->Stream().event_time && !failure_ ? *end + *age_ : kNever;
}

// With a data folder, a failed write stops all commits, and so the next run finds the rows in the journal.
void Archiver::Attempt(const std::function<void()>& work) {
  if (runtime_.keeper == nullptr) return work();
  try {
    if (!failure_) work();
  } catch (const Error& error) {
    failure_ = error;
    runtime_.keeper->NoteWritten(number_);
  }
}

Errand Archiver::FailingErrand() const {
  return [error = *failure_] { throw Error(error); };
}

std::optional<Handover> Archiver::Seal() {
  return failure_ ? std::optional(Handover{.publish = FailingErrand()}) : std::nullopt;
}

SinkCut Archiver::Cut(bool /*last*/) {
  Archive::Cut cut;
  Attempt([&] { cut = archive_->MakeCut(); });
  if (failure_) return {.prepare = FailingErrand()};
  return {ToBytes(cut.contents), std::move(cut.sync), std::move(cut.remove_expired)};
}

}  // namespace tailrace
