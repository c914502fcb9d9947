#include "engine/inlet.h"

#include <algorithm>
#include <cstring>

#include "data/value_text.h"
#include "engine/dataflow.h"
#include "engine/feed.h"
#include "engine/rejected.h"
#include "engine/retained_stream.h"
#include "engine/routing/filter_key.h"
#include "plan/time_scale.h"

namespace tailrace {

Inlet::Inlet(Dataflow& dataflow, const Plan& leaf, Runtime& runtime)
    : dataflow_(dataflow),
      leaf_(leaf),
      runtime_(runtime),
      source_(SourceOf(leaf)),
      progress_{std::vector<int64_t>(leaf.columns.size(), kDawn)} {}

void Inlet::Open(bool ordered) {
  if (source_ == nullptr) {
    stored_ = ReadBatches({std::get<ValuesNode>(leaf_.node).rows});
  } else if (Scan().on_time && !source_->StoresRows()) {
    ColumnList columns = Scan().columns;
    columns.push_back(source_->columns.size());
    stored_ = source_->Read({columns, Scan().lookup, Scan().snapshot, ordered});
  } else if (Scan().on_time) {  // A late row is reported whole.
    stored_ = source_->Read({ColumnRange(0, source_->columns.size() + 1), Scan().lookup, Scan().snapshot, ordered});
  } else {
    stored_ = source_->Read({Scan().columns, Scan().lookup, Scan().snapshot, ordered});
  }
}

void Inlet::Load() {
  const RowCursor cursor = std::move(stored_);
  const bool is_archive = dynamic_cast<RetainedStream*>(source_) != nullptr && runtime_.succession == nullptr;
  const bool on_time = source_ != nullptr && (source_->StoresRows() || is_archive) && Scan().on_time;
  for (Wave wave; !dataflow_.Finished() && !(wave = cursor()).empty();) {
    ThrowIfInterrupted();
    for (size_t i = 0; i < wave.size() && on_time; ++i) RejectStoredLateRows(wave[i]);
    Pass(Select(std::exchange(wave, {})));
    runtime_.spiller.Relieve();
  }
  if (leaf_.lifetime == Lifetime::kFixed) {
    Announce({.ended = true});
    return Advance();
  }
  if (backlog_ == nullptr) Attach();
}

void Inlet::Divert(Backlog& backlog) {
  Attach();
  backlog_ = &backlog;
}

void Inlet::Attach() {
  if (Scan().on_time) relied_on_ = source_->GetOrigins().feeds;
  for (const std::shared_ptr<Feed>& feed : relied_on_) feed->CountReliance(1);
  attached_ = true;
  source_->Attach(*this);
}

const Plan* Inlet::SoleReader() const { return SoleReaderOf(leaf_, dataflow_.OwnPlan()); }

void Inlet::SubscribedTo(Publisher& publisher) {
  publisher_ = &publisher;
  if (follows_time_) publisher.AddFollower(*this);
}

void Inlet::FollowTime() {
  if (!std::exchange(follows_time_, true) && publisher_ != nullptr) publisher_->AddFollower(*this);
}

void Inlet::Detach() {
  publisher_ = nullptr;
  if (!std::exchange(attached_, false)) return;
  for (const std::shared_ptr<Feed>& feed : std::exchange(relied_on_, {})) feed->CountReliance(-1);
  source_->Detach(*this);
}

// When a view stored these, no query may have relied on event time yet, and then nothing has reported them.
void Inlet::RejectStoredLateRows(const Batch& rows) {
  const std::vector<std::string> names = NamesOf(source_->columns);
  Batch visible = rows;
  visible.columns.pop_back();
  for (size_t row = 0; row < rows.rows; ++row) {
    if (!rows.columns.back().Get<bool>(row)) continue;
    const Rejection rejection{Rejection::Reason::kLate, "",
                              Error(sqlstate::kDataException, "a row that reached \"{}\" late", source_->name),
                              RowText(visible, names, row)};
    for (const std::shared_ptr<Feed>& feed : source_->GetOrigins().feeds) {
      if (feed->Stream().fail_on_late) ThrowRejection(dataflow_.Name(), rejection);
    }
    for (int64_t left = rows.Weight(row); left > 0; --left) runtime_.rejected.Add(dataflow_.Name(), rejection);
  }
}

Batch Inlet::Select(const Batch& rows) const {
  Batch selected = rows.Project(Scan().columns);
  if (!Scan().on_time) return selected;
  const bool* late = rows.columns[source_->columns.size()].Values<bool>();
  if (std::memchr(late, 1, rows.rows) == nullptr) return selected;
  RowList on_time;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (!late[row]) on_time.push_back(row);
  }
  return selected.Take(on_time);
}

Wave Inlet::Select(Wave wave) const {
  for (size_t i = 0; i < wave.size() && source_ != nullptr; ++i) wave[i] = Select(wave[i]);
  std::erase_if(wave, [](const Batch& batch) { return batch.rows == 0; });
  return wave;
}

void Inlet::Deliver(Wave wave) {
  if (dataflow_.Finished() || ended_) return;
  wave = Select(std::move(wave));
  if (backlog_ == nullptr) return Pass(std::move(wave));
  for (Batch& batch : wave) batch = batch.Detach();
  backlog_->rows += CountRows(wave);
  backlog_->has_news = true;
  backlog_->waves.emplace_back(this, std::move(wave));
}

void Inlet::Pass(Wave wave) {
  if (wave.empty() || dataflow_.Finished() || ended_) return;
  dataflow_.Wake();
  dataflow_.Contain([&] {
    if (leaf_.append_only && std::ranges::any_of(wave, &Batch::Weights)) return ConsumeCopies(wave, *entry_);
    entry_->Consume(std::move(wave));
  });
}

void Inlet::Announce(const Progress& progress) {
  if (backlog_ == nullptr) return TakeUp(progress);
  if (!waiting_progress_ || !waiting_progress_->ended) waiting_progress_ = progress;
  backlog_->has_news = true;
}

void Inlet::TakeUpProgress() {
  if (waiting_progress_) TakeUp(*std::exchange(waiting_progress_, std::nullopt));
}

void Inlet::TakeUp(const Progress& progress) {
  if (progress_.ended) return;
  progress_.ended = progress.ended;
  progress_.newest = std::max(progress_.newest, progress.newest);
  if (source_ != nullptr && TimeIsInteger(source_->columns) != true) dataflow_.NoteEventTime(progress.newest);
  for (size_t i = 0; i < leaf_.columns.size(); ++i) {
    if (progress.ended) {
      progress_.watermarks[i] = kNever;
    } else if (leaf_.columns[i].time.order != TimeInfo::Order::kNone) {
      progress_.watermarks[i] = progress.Of(Scan().columns[i]);
    }
  }
  dataflow_.Wake();
}

void Inlet::End() {
  was_ended_ = source_->has_ended_for_some = true;
  Announce({.ended = true});
}

void Inlet::Fail(const Error& error) {
  if (backlog_ == nullptr) return dataflow_.SetAside(error);
  backlog_->failure = error;
  backlog_->has_news = true;
}

void Inlet::Advance() {
  if (ended_ || dataflow_.Finished()) return;
  ended_ = progress_.ended;
  entry_->Advance(progress_);
}

}  // namespace tailrace
