#include "engine/sharing/fragment.h"

#include <algorithm>

#include "engine/change/succession.h"
#include "engine/retained_stream.h"

namespace tailrace {

void Fragment::Build(const std::string& name, Piece piece, Runtime& runtime) {
  for (Stream* stream : StreamsOf(*piece.whole)) {
    const std::shared_ptr<Feed> feed = stream->CurrentFeed();
    const bool gets_all = runtime.succession != nullptr && runtime.succession->GivesHistory(*feed);
    first_rows_.emplace_back(feed.get(), gets_all ? 0 : feed->RowsTaken());
  }
  dataflow_.emplace(name, std::move(piece), *this, runtime);
}

const Recounter* Fragment::GetRecounter() const {
  const auto* root = dynamic_cast<const Recounter*>(dataflow_->Meters().front().observer);
  return root != nullptr && root->CanRecount() && !dataflow_->GetPlan().by_instant && shape_->node ? root : nullptr;
}

bool Fragment::HasMissedNoRow(const std::function<bool(const Feed&)>& gives_history) const {
  return std::ranges::all_of(first_rows_, [&](const auto& first) {
    if (first.first->Stream().is_retained) return true;  // But see ReadsExpiredRows.
    return first.second == (gives_history(*first.first) ? 0 : first.first->RowsTaken());
  });
}

bool Fragment::HasMissedNoStreamRow() const {
  return HasMissedNoRow([](const Feed& /*feed*/) { return false; });
}

bool Fragment::IsAsGoodAsNew() const {
  return !dataflow_->HasRunSinceStart() || (shape_->forgets_history && HasMissedNoStreamRow());
}

bool Fragment::CanBeJoined() const {
  if (dataflow_->Finished() || ReadsExpiredRows(dataflow_->GetPlan())) return false;
  const auto* timeline = shape_->node->As<TimelineNode>();
  if (timeline == nullptr) return IsAsGoodAsNew();
  if (!dataflow_->HasRunSinceStart()) return true;
  // From then on a new bracket starts at the end of the timeline. So that must have no row that the bracket should see,
  // and no later row may go before that end.
  return shape_->inputs[0]->passes_stream &&
         (shape_->node->columns[timeline->time].time.ascends || HasMissedNoStreamRow());
}

void Fragment::Add(Link& link) {
  readers_.insert(std::ranges::upper_bound(readers_, link.ReaderNumber(), {}, &Link::ReaderNumber), &link);
}

std::string Fragment::Save() const {
  std::vector<int64_t> first_rows;
  for (const auto& [feed, rows] : first_rows_) first_rows.push_back(rows);
  ByteWriter out;
  Serialize(out, SavedProgress{progress_}, first_rows);
  return std::move(out.Bytes());
}

void Fragment::Restore(std::string_view saved) {
  SavedProgress progress;
  std::vector<int64_t> first_rows;
  ByteReader in(saved);
  Deserialize(in, progress, first_rows);
  progress_ = progress.of;
  for (size_t i = 0; i < first_rows_.size(); ++i) first_rows_[i].second = first_rows.at(i);
}

void Fragment::RemoveUser(Dataflow& query) {
  std::erase(users_, &query);
  if (!users_.empty()) StopIfUnused();
}

void Fragment::StopIfUnused() {
  if (std::ranges::all_of(users_, &Dataflow::Finished)) dataflow_->Abandon();
}

void Fragment::Reject(const Rejection& rejection) {
  for (Dataflow* query : users_) query->Contain([&] { query->Reject(rejection); });
}

void Fragment::Consume(Wave wave) {
  for (Link* reader : readers_) reader->Deliver(*this, wave);
}

void Fragment::Advance(const Progress& progress) {
  progress_ = progress;
  for (Link* reader : readers_) reader->Announce(*this, progress);
}

void Fragment::Fail(const Error& error) {
  for (Link* reader : readers_) reader->Fail(error);
}

}  // namespace tailrace
