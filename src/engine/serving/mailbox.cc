#include "engine/serving/mailbox.h"

#include "engine/serving/switchboard.h"
#include "state/batch_log.h"

namespace tailrace {
namespace {

// What a small batch takes besides its values.
constexpr size_t kBytesPerMailedColumn = 128;
// What has been taken no longer counts against the limit, so no further parcel is begun after this much.
constexpr size_t kBytesPerPortion = 256 << 10;

}  // namespace

size_t Mailbox::BytesOf(const Wave& wave) {
  size_t bytes = 0;
  for (const Batch& batch : wave) bytes += CountBatchBytes(batch) + kBytesPerMailedColumn * batch.columns.size();
  return bytes;
}

void Mailbox::Open() {
  is_open_ = true;
  Announce();
}

void Mailbox::Announce() {
  if (is_open_ && !std::exchange(is_announced_, true)) board_.posted.push_back(shared_from_this());
}

void Mailbox::Post(const Wave& wave, size_t bytes) {
  unsealed_.batches.insert(unsealed_.batches.end(), wave.begin(), wave.end());
  unsealed_.bytes += bytes;
  Announce();
}

void Mailbox::End() {
  will_end_ = true;
  Announce();
}

void Mailbox::Fail(const Error& failure) {
  if (!will_end_) coming_failure_ = failure;
  End();
}

void Mailbox::Withdraw(const Error& failure) {
  unsealed_ = {};
  will_end_ = true;
  coming_failure_ = failure;
}

bool Mailbox::Seal(uint64_t ticket) {
  is_announced_ = false;
  Parcel parcel = std::exchange(unsealed_, {});
  parcel.ticket = ticket;

  const std::lock_guard lock(mutex_);
  const size_t limit = board_.limits.subscriber_bytes;
  if (!parcels_.empty() && bytes_ - parcels_.front().bytes > limit) {
    parcels_.clear();
    will_end_ = true;
    coming_failure_ =
        Error(sqlstate::kLimitExceeded, "the subscriber was cut off, since it had fallen over {} bytes behind", limit)
            .WithHint(
                "Read faster, subscribe with EMIT EVERY, or start the server with a higher --max-subscriber-lag.");
  } else if (!parcel.batches.empty()) {
    bytes_ += parcel.bytes;
    parcels_.push_back(std::move(parcel));
  }
  has_ended_ = will_end_;
  failure_ = coming_failure_;
  return std::exchange(is_awaited_, false);
}

Mailbox::Taken Mailbox::Take(size_t most) {
  const std::lock_guard lock(mutex_);
  if (parcels_.empty() && failure_) throw Error(*failure_);
  is_awaited_ = parcels_.empty();
  Taken taken;
  for (size_t bytes = 0; most > 0 && !parcels_.empty() && bytes < kBytesPerPortion;) {
    Parcel& parcel = parcels_.front();
    Batch& batch = parcel.batches[parcel.next];
    taken.ticket = parcel.ticket;
    if (batch.rows > most) {
      taken.rows.push_back(batch.Slice(0, most));
      batch = batch.Slice(most, batch.rows - most);
      break;
    }
    most -= taken.rows.emplace_back(std::move(batch)).rows;
    if (++parcel.next < parcel.batches.size()) continue;
    bytes += parcel.bytes;
    bytes_ -= parcel.bytes;
    parcels_.pop_front();
  }
  return taken;
}

bool Mailbox::HasEnded() const {
  const std::lock_guard lock(mutex_);
  return has_ended_ && parcels_.empty() && !failure_;
}

}  // namespace tailrace
