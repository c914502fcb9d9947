#include "engine/serving/mailbox.h"

#include "operators/operator.h"
#include "state/batch_log.h"

namespace tailrace {
namespace {

// What a small batch takes besides its values.
constexpr size_t kBytesPerMailedColumn = 128;
// What has been taken no longer counts against the limit, so no further parcel is begun after this much.
constexpr size_t kBytesPerPortion = 256 << 10;

class MailboxWriter final : public RowWriter {
 public:
  explicit MailboxWriter(std::shared_ptr<Mailbox> mailbox) : mailbox_(std::move(mailbox)) {}

  void Write(const Wave& wave) override { mailbox_->Post(wave); }
  void End() override { mailbox_->End(std::nullopt); }
  void Fail(const Error& error) override { mailbox_->End(error); }

 private:
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace

std::unique_ptr<RowWriter> Mailbox::MakeWriter() { return std::make_unique<MailboxWriter>(shared_from_this()); }

void Mailbox::Open() {
  is_open_ = true;
  Announce();
}

void Mailbox::Announce() {
  if (is_open_ && !std::exchange(is_announced_, true)) board_.posted.push_back(shared_from_this());
}

void Mailbox::Post(const Wave& wave) {
  if (coming_failure_) throw Error(*coming_failure_);  // That sets its query aside.
  for (const Batch& batch : wave) unsealed_.push_back(batch.Detach());
  Announce();
}

void Mailbox::End(const std::optional<Error>& failure) {
  if (std::exchange(will_end_, true)) return;
  coming_failure_ = failure;
  Announce();
}

void Mailbox::Withdraw(const Error& failure) {
  unsealed_.clear();
  will_end_ = true;
  coming_failure_ = failure;
}

bool Mailbox::Seal(uint64_t ticket) {
  is_announced_ = false;
  Parcel parcel{.ticket = ticket};
  for (Batch& batch : std::exchange(unsealed_, {})) {
    parcel.bytes += CountBatchBytes(batch) + kBytesPerMailedColumn * batch.columns.size();
    parcel.batches.push_back(std::move(batch));
  }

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
    Batch& batch = parcel.batches.front();
    taken.ticket = parcel.ticket;
    if (batch.rows > most) {
      taken.rows.push_back(batch.Slice(0, most));
      batch = batch.Slice(most, batch.rows - most);
      break;
    }
    most -= taken.rows.emplace_back(std::move(batch)).rows;
    parcel.batches.pop_front();
    if (!parcel.batches.empty()) continue;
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
