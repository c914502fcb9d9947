#include "engine/recovery/kept_sink.h"

#include <utility>

#include "engine/recovery/keeper.h"

namespace tailrace {
namespace {

// Hands on what was known of the sink, unchanged.
class UnopenedSink final : public SinkWriter {
 public:
  UnopenedSink(const Error& error, SinkHistory history) : error_(SavedError::Of(error)), history_(std::move(history)) {}

  void Write(const Wave& /*wave*/) override { throw error_.ToError(); }
  std::optional<Handover> Seal() override { return std::nullopt; }
  SinkCut Cut(bool /*last*/) override { return {history_.state}; }
  int64_t StepsWritten() const override { return INT64_MAX; }

 private:
  SavedError error_;
  SinkHistory history_;
};

class KeptSink final : public RowWriter {
 public:
  KeptSink(int64_t number, std::unique_ptr<SinkWriter> sink, Runtime& runtime)
      : number_(number), sink_(std::move(sink)), runtime_(runtime), keeper_(*runtime.keeper) {
    if (keeper_.GetPhase() != Keeper::Phase::kRunning) steps_written_ = sink_->StepsWritten();
    keeper_.AddSink(number_, *sink_);
  }
  ~KeptSink() override { keeper_.RemoveSink(number_); }

  void Write(const Wave& wave) override {
    if (Takes()) sink_->Write(wave);
  }
  void EndStep() override {
    if (Takes()) sink_->EndStep();
  }
  void End() override {
    if (Takes()) sink_->End();
  }
  void Release() override {
    if (!keeper_.IsCutShort() && Takes()) sink_->Release();
  }
  int64_t ReleaseTime() const override { return sink_->ReleaseTime(); }

 private:
  bool Takes() {
    if (keeper_.GetPhase() != Keeper::Phase::kRunning && runtime_.step <= steps_written_) return false;
    keeper_.NoteWritten(number_);
    return true;
  }

  int64_t number_;
  std::unique_ptr<SinkWriter> sink_;
  Runtime& runtime_;
  Keeper& keeper_;
  int64_t steps_written_ = 0;
};

class MemorySink final : public SinkWriter {
 public:
  MemorySink(std::shared_ptr<Wave> rows, const std::optional<SinkHistory>& history)
      : rows_(std::move(rows)), steps_written_(history ? history->step : 0) {
    rows_->resize(history ? FromBytes<uint64_t>(history->state) : 0);  // The replay has to give the rest again.
  }

  void Write(const Wave& wave) override {
    for (const Batch& batch : wave) rows_->push_back(batch.Detach());
  }
  std::optional<Handover> Seal() override { return std::nullopt; }
  SinkCut Cut(bool /*last*/) override { return {ToBytes<uint64_t>(rows_->size())}; }
  int64_t StepsWritten() const override { return steps_written_; }

 private:
  std::shared_ptr<Wave> rows_;
  int64_t steps_written_;
};

}  // namespace

std::unique_ptr<RowWriter> KeepSink(const SinkOpener& open, const std::function<void(const std::string&)>& notice,
                                    Runtime& runtime) {
  const int64_t number = runtime.SinkNumber();
  const std::optional<SinkHistory> history = runtime.keeper->HistoryOf(number);
  std::unique_ptr<SinkWriter> sink;
  if (runtime.keeper->Options().is_dry_run) {
    sink = MakeMemorySink(std::make_shared<Wave>(), std::nullopt);
    return std::make_unique<KeptSink>(number, std::move(sink), runtime);
  }
  try {
    sink = open(history);
  } catch (const Error& error) {
    if (!history || error.state != sqlstate::kWrongState) throw;
    if (!runtime.keeper->Unreplayed().empty() && !runtime.options.may_lose_state) {
      throw error.WithHint(
          "The last run did not finish writing it. Put it back, or run DROP SINK with --allow-state-loss.");
    }
    notice(error.message);
    sink = std::make_unique<UnopenedSink>(error, *history);
  }
  return std::make_unique<KeptSink>(number, std::move(sink), runtime);
}

std::unique_ptr<SinkWriter> MakeMemorySink(std::shared_ptr<Wave> rows, const std::optional<SinkHistory>& history) {
  return std::make_unique<MemorySink>(std::move(rows), history);
}

}  // namespace tailrace
