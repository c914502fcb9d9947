#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "engine/serving/outbox.h"
#include "engine/session.h"

namespace tailrace {

// Takes and gives up the turn for one session of a server, and looks after its statement meanwhile.
//
// A statement may pause only where nothing else can reach what it is working on: in a dataflow that runs aside, between
// steps, and where it waits. Whatever it has not noted as `in_use` may have changed or gone after that.
class Attendant final : public Supervisor {
 public:
  // The session has the turn while this lives.
  class Turn {
   public:
    explicit Turn(Attendant& attendant);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { attendant_.Leave(); }

   private:
    Attendant& attendant_;
    Supervision supervision_;
  };

  // The thread of the steps has no outbox.
  Attendant(Switchboard& board, Session& session, Outbox* outbox, std::shared_ptr<const Bell> bell, int socket);

  // Around a statement, outside the turn.
  void Begin(const Request& request, Receiver* receiver);
  const Request& GetRequest() const { return *request_; }
  // How many rows have been rejected in the statement's turns so far.
  int64_t CountRejected() const { return session_.runtime.rejected.Count() - rejected_by_others_; }
  // For a statement that cannot finish while others write.
  void KeepTurn() { keeps_turn_ = true; }

  void Cancel();
  void ForgetCancel() { is_cancelled_ = false; }
  void ThrowIfCancelled() override;
  void Pause() override;

  // These give up the turn meanwhile.
  void LetOthersGo();
  void Wait(std::span<const int> descriptors, int64_t deadline);
  void WaitUntil(const std::function<bool()>& is_ready);

  // Has the journal written. What the session has seen so far is durable once the ticket is done.
  uint64_t CommitJournal();
  // Outside the turn.
  void AwaitDurable(uint64_t ticket) const;
  // Likewise, until the bell rings.
  void AwaitBell(int64_t deadline);
  // Hands over what the steps have posted to subscribers.
  void Publish();

  // The query of the statement's subscription goes on until it is dropped here, or until what it reads is.
  void Adopt(std::shared_ptr<Dataflow> query, bool shows_changes);
  void Unsubscribe(const Mailbox& mailbox);
  void EndOrphanedSubscriptions();

 private:
  struct Adopted {
    std::shared_ptr<Mailbox> mailbox;
    std::shared_ptr<Broadcast> broadcast;
    decltype(Session::in_use) reads;
  };

  void Enter();
  void Leave();
  // Runs `work` without the turn.
  void Away(const std::function<void()>& work);
  void Suspend();
  void Resume();
  bool ConcernsStepper() const;
  void WakeStepper(bool is_needed);
  // Gives the mailboxes to ring.
  std::vector<std::shared_ptr<Mailbox>> SealPosted();

  Switchboard& board_;
  Session& session_;
  Outbox* outbox_;
  std::shared_ptr<const Bell> bell_;
  int socket_;
  std::list<Adopted> subscriptions_;

  // Of the statement in progress.
  const Request* request_ = nullptr;
  Receiver* receiver_ = nullptr;
  uint64_t statement_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  bool keeps_turn_ = false;
  // These three are by a steady clock.
  int64_t deadline_ = kNever;
  std::atomic<int64_t> check_peer_at_ = kNever;
  int64_t pause_at_ = 0;
  int64_t step_at_entry_ = 0;
  int64_t enlisted_at_entry_ = 0;
  int64_t rejected_by_others_ = 0;  // While it is suspended, less all that had been by then.
  Facts* facts_ = nullptr;          // While it is suspended.
};

}  // namespace tailrace
