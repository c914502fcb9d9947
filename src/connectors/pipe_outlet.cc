#include <atomic>
#include <map>
#include <utility>

#include "base/serial.h"
#include "connectors/outlet.h"

namespace tailrace {
namespace {

class DirectOutlet final : public Outlet {
 public:
  explicit DirectOutlet(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}
  void Write(std::string_view bytes) override { file_->Write(bytes); }

 private:
  std::unique_ptr<OutputFile> file_;
};

// Handovers are numbered from 1 in each run. Only a later receipt can tell that one has really gone out.
struct PipeReceipt {
  static auto Members(auto& self) { return std::tie(self.number, self.last_published); }

  uint64_t number = 0;
  uint64_t last_published = 0;
};

// Gives out only rows whose steps are durable. After a crash, the last of them may come again.
class WaitingPipeOutlet final : public Outlet {
 public:
  WaitingPipeOutlet(std::unique_ptr<OutputFile> file, std::function<void()> await_errands)
      : await_errands_(std::move(await_errands)) {
    pipe_->file = std::move(file);
  }

  void Write(std::string_view bytes) override {
    held_ += bytes;
    holds_ = true;
    if (held_.size() < kMostHeldBytes) return;
    await_errands_();
    pipe_->file->Write(std::exchange(held_, {}));
  }

  bool Holds() const override { return holds_; }

  Handover Seal() override {
    holds_ = false;
    const auto bytes = std::make_shared<const std::string>(std::exchange(held_, {}));
    return {ToBytes(PipeReceipt{++sealed_, pipe_->published}), bytes->size(), [pipe = pipe_, bytes] {
              pipe->file->Write(*bytes);
              ++pipe->published;
            }};
  }

 private:
  struct Pipe {
    std::unique_ptr<OutputFile> file;
    std::atomic<uint64_t> published = 0;
  };

  std::shared_ptr<Pipe> pipe_ = std::make_shared<Pipe>();
  std::function<void()> await_errands_;
  std::string held_;
  bool holds_ = false;
  uint64_t sealed_ = 0;
};

int64_t LastStepPublished(const SinkHistory& history) {
  int64_t last = history.step;
  std::map<uint64_t, int64_t> steps;  // By number, in the run that the receipt is from.
  for (const auto& [step, bytes] : history.receipts) {
    const auto receipt = FromBytes<PipeReceipt>(bytes);
    steps[receipt.number] = step;
    last = std::max(last, steps[receipt.last_published]);
  }
  return last;
}

}  // namespace

std::unique_ptr<Outlet> OpenPipeOutlet(const std::string& path, Guarantee guarantee, const SinkWorld& world,
                                       const std::optional<SinkHistory>& history) {
  std::unique_ptr<Outlet> outlet;
  if (world.await_errands && guarantee == Guarantee::kExactlyOnce) {
    outlet = std::make_unique<WaitingPipeOutlet>(world.create(path), world.await_errands);
  } else {
    outlet = std::make_unique<DirectOutlet>(world.create(path));
  }
  if (history) outlet->steps_written = LastStepPublished(*history);
  return outlet;
}

}  // namespace tailrace
