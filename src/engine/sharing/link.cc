#include "engine/sharing/link.h"

#include <algorithm>

#include "engine/sharing/fragment.h"

namespace tailrace {

Link::Link(PlanPtr leaf, std::shared_ptr<Fragment> source, ColumnList columns, std::shared_ptr<Fragment> understudy)
    : leaf_(std::move(leaf)),
      source_(std::move(source)),
      columns_(std::move(columns)),
      understudy_(std::move(understudy)),
      progress_{std::vector<int64_t>(columns_.size(), kDawn)} {}

void Link::Attach(Dataflow& reader) {
  reader_ = &reader;
  source_->Add(*this);
  if (understudy_) understudy_->Add(*this);
}

int64_t Link::ReaderNumber() const { return reader_->Number(); }

void Link::CatchUp() {
  if (recounts) source_->GetRecounter()->Recount([this](const Wave& wave) { Deliver(*source_, wave); });
  if (!understudy_ && source_->GetDataflow().Started()) Announce(*source_, source_->LastProgress());
}

void Link::DismissUnderstudy() {
  if (loan) loan->muted = false;
  if (understudy_) std::exchange(understudy_, nullptr)->Remove(*this);
}

void Link::Detach() {
  if (loan) loan->give_back();
  if (reader_ == nullptr) return;
  DismissUnderstudy();
  source_->Remove(*this);
  reader_ = nullptr;
}

void Link::Deliver(const Fragment& from, const Wave& wave) {
  if (reader_->Finished()) return;
  Wave selected;
  for (const Batch& batch : wave) selected.push_back(&from == source_.get() ? batch.Project(columns_) : batch);
  reader_->Wake();
  reader_->Contain([&] { entry_->Consume(std::move(selected)); });
}

void Link::Announce(const Fragment& from, const Progress& progress) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    // An understudy may have read a later time from the wall clock than the source has.
    const size_t column = &from == source_.get() ? columns_[i] : i;
    progress_.watermarks[i] = std::max(progress_.watermarks[i], progress.Of(column));
  }
  progress_.ended = progress.ended;
  progress_.newest = progress.newest;
  progress_.instant = progress.instant;
  reader_->NoteEventTime(from.GetDataflow().NewestEventTime());
  reader_->Wake();
  if (leaf_->lifetime == Lifetime::kFixed && progress.ended) Advance();  // Before any other input is loaded.
}

void Link::Fail(const Error& error) { reader_->SetAside(error); }

void Link::Advance() {
  if (ended_ || reader_ == nullptr || reader_->Finished()) return;
  ended_ = progress_.ended;
  entry_->Advance(progress_);
}

}  // namespace tailrace
