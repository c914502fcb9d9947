#include "engine/serving/attendant.h"

#include <absl/cleanup/cleanup.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace tailrace {
namespace {

// How long a statement keeps the turn while others wait.
constexpr int64_t kTimeSlice = kMillisecond;
constexpr int64_t kPeerCheckInterval = 100 * kMillisecond;
// What a statement waits for can come about in another's turn, so it looks again this often.
constexpr int64_t kLongestNap = 2 * kMillisecond;

int64_t SteadyNow() {
  using std::chrono::microseconds;
  return std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Whatever the cause, it must not look like a refusal: the journal may have the step.
Error OutcomeUnknown(Error failure) {
  if (failure.state != sqlstate::kDiskFull) failure.state = sqlstate::kIo;
  failure.detail = "What the statement has written may or may not be there after a restart. " + failure.detail;
  return failure;
}

Error PeerHasGone() { return {sqlstate::kConnectionLost, "the client has closed the connection"}; }

}  // namespace

Attendant::Turn::Turn(Attendant& attendant) : attendant_(attendant), supervision_(&attendant, /*may_pause=*/false) {
  attendant.Enter();
}

Attendant::Attendant(Switchboard& board, Session& session, Outbox* outbox, std::shared_ptr<const Bell> bell, int socket)
    : board_(board), session_(session), outbox_(outbox), bell_(std::move(bell)), socket_(socket) {}

void Attendant::Begin(const Request& request, Receiver* receiver) {
  request_ = &request;
  receiver_ = receiver;
  keeps_turn_ = false;
  const int64_t now = SteadyNow();
  deadline_ = session_.statement_timeout > 0 && receiver != nullptr ? now + session_.statement_timeout : kNever;
  check_peer_at_ = socket_ >= 0 ? now + kPeerCheckInterval : kNever;
}

void Attendant::Enter() {
  board_.turns.Take();
  statement_ = ++board_.statements;
  rejected_by_others_ = 0;
  Resume();
}

void Attendant::Resume() {
  Runtime& runtime = session_.runtime;
  session_.database.TurnTo(session_);
  runtime.facts = std::exchange(facts_, nullptr);
  runtime.spiller.WorkFor(statement_);
  rejected_by_others_ += runtime.rejected.Count();
  pause_at_ = SteadyNow() + kTimeSlice;
  step_at_entry_ = runtime.step;
  enlisted_at_entry_ = session_.scheduler.Enlisted();
}

void Attendant::Suspend() {
  facts_ = std::exchange(session_.runtime.facts, nullptr);
  session_.runtime.spiller.Suspend();
  rejected_by_others_ -= session_.runtime.rejected.Count();
}

void Attendant::Leave() {
  const std::vector<std::shared_ptr<Mailbox>> awaited = SealPosted();
  const bool concerns_stepper = ConcernsStepper();
  board_.turns.Give();
  std::ranges::for_each(awaited, &Mailbox::Ring);
  WakeStepper(concerns_stepper);
}

// A step may have left it a timer to watch or a sink to flush, and a new query a feed to read.
bool Attendant::ConcernsStepper() const {
  return outbox_ != nullptr &&
         (session_.runtime.step != step_at_entry_ || session_.scheduler.Enlisted() != enlisted_at_entry_);
}

void Attendant::WakeStepper(bool is_needed) {
  if (is_needed && board_.is_stepper_asleep.exchange(false)) board_.stepper_bell.Ring();
}

std::vector<std::shared_ptr<Mailbox>> Attendant::SealPosted() {
  board_.step = session_.runtime.step;
  if (board_.posted.empty()) return {};
  std::vector<std::shared_ptr<Mailbox>> posted = std::exchange(board_.posted, {});
  uint64_t ticket = 0;
  try {
    ticket = CommitJournal();
  } catch (const Error& error) {
    for (const std::shared_ptr<Mailbox>& mailbox : posted) mailbox->Withdraw(error);
  }
  std::erase_if(posted, [&](const std::shared_ptr<Mailbox>& mailbox) { return !mailbox->Seal(ticket); });
  return posted;
}

void Attendant::Publish() { std::ranges::for_each(SealPosted(), &Mailbox::Ring); }

void Attendant::Away(const std::function<void()>& work) {
  const InterruptShield shield(/*up=*/false);  // It is that of whoever has the turn.
  Suspend();
  Leave();
  const absl::Cleanup come_back = [this] {
    board_.turns.Take();
    Resume();
  };
  work();
}

void Attendant::LetOthersGo() {
  Publish();
  if (!board_.turns.IsWanted()) return;
  const InterruptShield shield(/*up=*/false);
  Suspend();
  board_.turns.Pass();
  Resume();
}

// While objects are being replaced, the catalog has neither the old ones nor the new.
void Attendant::Pause() {
  if (session_.change || keeps_turn_) return;
  if (receiver_ != nullptr && outbox_->IsFull()) {
    const uint64_t ticket = CommitJournal();
    return Away([&] {
      AwaitDurable(ticket);
      outbox_->Deliver(*receiver_);
    });
  }
  if (SteadyNow() < pause_at_) return;
  WakeStepper(ConcernsStepper());
  LetOthersGo();
}

void Attendant::Wait(std::span<const int> descriptors, int64_t deadline) {
  if (outbox_ != nullptr) deadline = std::min(deadline, SystemClock().Now() + kLongestNap);
  const auto wait = [&] { SystemClock().Wait(descriptors, deadline); };
  session_.change || session_.scheduler.IsInStep() ? wait() : Away(wait);
}

void Attendant::WaitUntil(const std::function<bool()>& is_ready) {
  for (; !is_ready(); ThrowIfInterrupted()) Wait({}, kNever);
}

void Attendant::Cancel() {
  is_cancelled_ = true;
  bell_->Ring();
}

void Attendant::ThrowIfCancelled() {
  if (is_cancelled_) throw Error(sqlstate::kInterrupted, "canceling statement due to user request");
  if (deadline_ == kNever && check_peer_at_ == kNever) return;
  const int64_t now = SteadyNow();
  if (now >= deadline_) throw Error(sqlstate::kInterrupted, "canceling statement due to statement timeout");
  if (now < check_peer_at_) return;
  check_peer_at_ = now + kPeerCheckInterval;
  pollfd peer{socket_, POLLRDHUP, 0};
  if (poll(&peer, 1, 0) > 0) throw PeerHasGone();
}

void Attendant::AwaitBell(int64_t deadline) {
  std::array<pollfd, 2> watched = {{{bell_->Descriptor(), POLLIN, 0}, {socket_, POLLRDHUP, 0}}};
  const int64_t now = SystemClock().Now();
  const int64_t left = std::max(deadline, now) - now;
  const timespec timeout{left / kSecond, left % kSecond * 1000};
  ppoll(watched.data(), watched.size(), deadline == kNever ? nullptr : &timeout, nullptr);
  if (watched[0].revents != 0) bell_->Silence();
  if (watched[1].revents != 0) throw PeerHasGone();
}

uint64_t Attendant::CommitJournal() {
  try {
    return session_.keeper ? session_.keeper->Commit() : 0;
  } catch (const Error& error) {
    throw OutcomeUnknown(error);
  }
}

void Attendant::AwaitDurable(uint64_t ticket) const {
  try {
    if (session_.keeper) session_.keeper->Await(ticket);
  } catch (const Error& error) {
    throw OutcomeUnknown(error);
  }
}

void Attendant::Adopt(std::shared_ptr<Dataflow> query, bool shows_changes) {
  Adopted& adopted = subscriptions_.emplace_back(
      Adopted{outbox_->GetMailbox(), board_.broadcasts.Join(std::move(query), outbox_->TakeAudience(), shows_changes)});
  adopted.reads = session_.in_use;
  adopted.mailbox->Open();
  ++board_.subscribers;
  EndOrphanedSubscriptions();  // A table may have been replaced while it was loaded.
}

void Attendant::Unsubscribe(const Mailbox& mailbox) {
  const auto found = std::ranges::find(subscriptions_, &mailbox, [](const Adopted& one) { return one.mailbox.get(); });
  if (found == subscriptions_.end()) return;
  if (found->broadcast) std::erase(*found->broadcast->audience, found->mailbox);
  subscriptions_.erase(found);
  --board_.subscribers;
}

void Attendant::EndOrphanedSubscriptions() {
  for (Adopted& adopted : subscriptions_) {
    for (const auto& [name, definition] : adopted.reads) {
      const CatalogEntry* entry = session_.catalog.FindEvenIfHidden({name, /*quoted=*/true});
      if (entry != nullptr && entry->definitions.front() == definition) continue;
      adopted.mailbox->Fail(Error(sqlstate::kUndefinedTable, "the subscription has ended, since \"{}\" was {}", name,
                                  entry == nullptr ? "dropped" : "replaced"));
      adopted.broadcast = nullptr;
    }
    if (!adopted.broadcast) adopted.reads.clear();
  }
}

}  // namespace tailrace
