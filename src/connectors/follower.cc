#include "connectors/follower.h"

#include <algorithm>
#include <set>

#include "base/calendar.h"
#include "connectors/file_names.h"

namespace tailrace {
namespace {

// How long a writer may take to finish a line, or a rotation to truncate what it has copied.
constexpr int64_t kWriterPatience = kSecond;
// How long a deleted file is kept after its last change, in case its writer has not noticed. Its space is not free.
constexpr int64_t kDeletedPatience = 5 * kSecond;

using FileState = GrowingFile::State;

// A file that came whole may simply lack its last line end. In a log, such a line is half-written.
bool CameWhole(const KnownFile& known) {
  return known.file->Path() == known.name && known.rank != 0 && !known.was_renamed &&
         (known.matched || known.was_there_at_start) && known.changed_at < known.found_at + kWriterPatience;
}

}  // namespace

std::shared_ptr<ByteStream> Follower::Next() {
  if (current_ != nullptr) EndTurn(*std::exchange(current_, nullptr));
  do {
    if (settle_at_ && clock_.Now() >= *settle_at_) census_.Invalidate();
    if (census_.Update()) Settle();
    current_ = ChooseTurn();
  } while (current_ == nullptr && (census_.IsStale() || (settle_at_ && IsDue(*settle_at_))));
  if (current_ == nullptr) return nullptr;
  census_.Use(current_->known);
  current_->known->has_news = false;
  return current_->stream;
}

// In natural order.
std::vector<KnownFilePtr> Follower::FindFiles(const Bookmarks& bookmarks) {
  constexpr int kMostSearches = 8;
  std::vector<KnownFilePtr> files;
  // The search goes by paths, so it is repeated if any has come to lead elsewhere meanwhile.
  for (int searches = 0; searches < kMostSearches && census_.Update(); ++searches) {
    for (KnownFilePtr& known : census_.TakeArrivals()) files.push_back(std::move(known));
    std::erase_if(files, [](const KnownFilePtr& known) { return known->file->IsLost(); });
    std::ranges::stable_sort(files, {}, [](const KnownFilePtr& known) { return known->rank; });
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const KnownFilePtr& known : files) paths.push_back(known->file->Path());
    search_.Run(bookmarks, paths);
  }
  return files;
}

void Follower::Resume(const Bookmarks& bookmarks) {
  std::set<std::string, std::less<>> logs;  // Of which an older file has been read.
  for (const KnownFilePtr& known : FindFiles(bookmarks)) {
    const std::string& path = known->file->Path();
    const auto found = search_.FoundFiles().find(path);
    if (found == search_.FoundFiles().end()) {
      known->is_new = known->matched || logs.contains(LogOf(path));
      known->was_there_at_start = !known->is_new;
      files_.push_back({known, known->is_new ? Role::kUndecided : Role::kIgnored, known->name});
      continue;
    }
    const auto& [trail, has_more] = found->second;
    logs.emplace(LogOf(path));
    known->is_new = false;
    known->name = folder_.PathOf(trail.from->name);
    files_.push_back({known, has_more ? Role::kRead : Role::kIgnored, known->name, trail,
                      has_more ? std::make_shared<FollowedContent>(known->file) : nullptr});
  }
  for (const Trail& lost : search_.Lost()) {
    gone_[lost.partition] = "";
    if (lost.from->finished) continue;
    remarks_.push_back({.text = fmt::format("{} was removed, truncated or replaced since the last run; any rows that "
                                            "had not been read yet are lost",
                                            folder_.PathOf(lost.from->name))});
  }
  Settle();
}

void Follower::Replay() {
  current_ = nullptr;
  for (Followed& followed : files_) {
    followed.replays = followed.stream != nullptr;
    followed.known->has_news |= followed.replays && followed.known->file->HasUnread();
  }
}

std::vector<Remark> Follower::TakeRemarks() {
  for (Remark& remark : census_.TakeRemarks()) remarks_.push_back(std::move(remark));
  return std::exchange(remarks_, {});
}

bool Follower::IsDue(int64_t time) {
  const int64_t left = time - clock_.Now();
  if (left > 0) census_.Watch().WakeWithin(left);
  return left <= 0;
}

void Follower::Settle() {
  for (const KnownFilePtr& known : census_.TakeArrivals()) {
    known->is_new = known->matched || !known->was_there_at_start;
    files_.push_back({known, known->is_new ? Role::kUndecided : Role::kIgnored, known->name});
  }
  SortFiles();
  for (bool moved = true; std::exchange(moved, false);) {
    settle_at_.reset();
    for (Followed& followed : files_) {
      const GrowingFile& file = *followed.known->file;
      if (followed.role != Role::kUndecided || file.Head().empty() || OriginalOf(followed) != nullptr) continue;
      followed.role = Role::kRead;
      followed.known->is_new = false;
      followed.content = std::make_shared<FollowedContent>(followed.known->file);
    }
    for (Followed& followed : files_) {
      if (followed.role == Role::kRead && followed.known->file->IsLost()) moved |= MoveToCopy(followed);
    }
  }
  SortFiles();
  ForgetLostFiles();
}

// One that has no name to go by takes the place of its copy, or else stays where it is.
void Follower::SortFiles() {
  for (Followed& followed : files_) followed.place = followed.known->file->IsLost() ? 0 : followed.known->rank;
  for (const Followed& copy : files_) {
    if (copy.role != Role::kUndecided || !copy.known->file->IsPacked()) continue;
    Followed* original = OriginalOf(copy);
    if (original == nullptr || original->place != 0) continue;
    if (original->known->file->Head() == copy.known->file->Head()) original->place = copy.place;
  }
  size_t place = 0;
  for (Followed& followed : files_) place = followed.place = followed.place != 0 ? followed.place : place;
  files_.sort([](const Followed& a, const Followed& b) { return a.place < b.place; });
}

void Follower::ForgetLostFiles() {
  for (Followed& followed : files_) {
    GrowingFile& file = *followed.known->file;
    if (followed.role != Role::kRead && file.Status().deleted && !file.Head().empty()) file.Lose(FileState::kVanished);
  }
  // Once the original is forgotten, nothing would show that its copies are copies.
  const auto is_done = [](const Followed& followed) {
    return followed.role != Role::kRead && followed.known->file->IsLost();
  };
  if (std::ranges::none_of(files_, is_done)) return;
  for (Followed& followed : files_) {
    if (followed.role != Role::kUndecided || is_done(followed)) continue;
    Followed* original = OriginalOf(followed);
    if (original == nullptr || !is_done(*original)) continue;
    followed.role = Role::kIgnored;
    followed.trail = std::exchange(original->trail, {});
  }
  for (const Followed& followed : files_) {
    if (is_done(followed) && !followed.trail.partition.empty()) gone_[followed.trail.partition] = "";
  }
  files_.remove_if(is_done);
}

Follower::Followed* Follower::OriginalOf(const Followed& copy) {
  const KnownFile& known = *copy.known;
  const std::string_view head = known.file->Head();
  if (head.empty() || known.was_there_at_start || known.was_renamed) return nullptr;
  Followed* best = nullptr;
  std::pair<size_t, int> best_score;
  for (Followed& other : files_) {
    const GrowingFile& file = *other.known->file;
    const size_t shared = std::min(head.size(), file.Head().size());
    if (&other == &copy || shared == 0 || head.substr(0, shared) != file.Head().substr(0, shared)) continue;
    const bool rewritten = file.GetState() == FileState::kRewritten;
    // A copy has nothing that its original lacks, unless the original was lost before all of it was seen.
    const bool partly_seen = other.role == Role::kRead && (rewritten || (file.IsLost() && other.known->has_news));
    if (shared < head.size() && !partly_seen) continue;
    if (!IsRotationOf(known.file->Path(), other.name) && !(known.file->IsPacked() && !file.IsPacked())) {
      // Two files may be alike by chance. Only a truncation soon after shows that this one is a copy.
      const int64_t deadline = known.changed_at + kWriterPatience;
      if (other.role != Role::kRead || known.file->Path() == other.name) continue;
      if (!rewritten && (file.IsLost() || clock_.Now() >= deadline)) continue;
      settle_at_ = std::min(settle_at_.value_or(deadline), deadline);
    }
    const std::pair score(shared, rewritten ? 2 : file.IsLost() ? 0 : 1);
    if (score <= best_score) continue;
    best = &other;
    best_score = score;
  }
  return best;
}

bool Follower::MoveToCopy(Followed& lost) {
  const GrowingFile& file = *lost.known->file;
  if (file.GetState() == FileState::kVanished && !lost.known->has_news) return false;
  const auto shared = [&](const Followed& copy) {
    return std::min(copy.known->file->Head().size(), file.Head().size());
  };
  auto best = files_.end();
  for (auto copy = files_.begin(); copy != files_.end(); ++copy) {
    if (copy->role != Role::kUndecided || copy->known->file->IsLost() || OriginalOf(*copy) != &lost) continue;
    if (best == files_.end() || shared(*copy) > shared(*best)) best = copy;
  }
  if (best == files_.end()) return false;
  lost.known = best->known;
  lost.known->is_new = false;
  lost.known->has_news = lost.moved_to_copy = true;
  lost.content->ContinueIn(lost.known->file);
  files_.erase(best);
  return true;
}

Follower::Followed* Follower::ChooseTurn() {
  const auto is_read = [](const Followed& followed) { return followed.role == Role::kRead; };
  const Followed* newest = nullptr;
  for (const Followed& followed : files_) {
    if (is_read(followed) && (!newest || followed.known->found_at >= newest->known->found_at)) newest = &followed;
  }
  bool older_line_is_open = false;
  for (Followed& followed : files_) {
    if (!is_read(followed)) continue;
    const KnownFile& known = *followed.known;
    if (known.file->GetState() == FileState::kRewritten && census_.IsStale()) continue;  // A copy may yet turn up.
    if (!followed.stream) {
      if (older_line_is_open) continue;
      followed.stream = std::make_shared<ByteStream>(followed.name, followed.content, text_);
      followed.stream->KeepTail(Fingerprint::kBytes);  // Inference reads before anybody knows whether it is needed.
    }
    if (std::exchange(followed.replays, false) || EndIfGone(followed) || known.has_news) return &followed;
    const bool left_behind = &followed != newest || known.file->Path() != known.name || known.rank == 0;
    if (!left_behind || !followed.stream->EndsInLine() || followed.open_line_remarked) continue;
    if (!IsDue(known.changed_at + kWriterPatience)) {
      older_line_is_open |= CameWhole(known);  // Its last row comes before those of the next file.
    } else if (TendOpenLine(followed)) {
      return &followed;
    }
  }
  return nullptr;
}

// True if the line is now to be read as it is.
bool Follower::TendOpenLine(Followed& followed) {
  const std::string& path = followed.known->file->Path();
  if (CameWhole(*followed.known)) {
    remarks_.push_back(
        {"no line end", 0, fmt::format("the last line of {} has no line end, and is read as it is", path)});
    followed.stream->EndLine();
    return true;
  }
  remarks_.push_back({.text = fmt::format("the last line of {} is half-written, and waits for its line end", path)});
  followed.open_line_remarked = true;
  return false;
}

bool Follower::EndIfGone(Followed& followed) {
  const KnownFile& known = *followed.known;
  GrowingFile& file = *known.file;
  const bool rewritten = file.GetState() == FileState::kRewritten;
  if (followed.content->Damage()) {
    End(followed, *followed.content->Damage(), /*is_damage=*/true);
    return true;
  }
  if (rewritten) {
    remarks_.push_back({.text = fmt::format("{} was truncated or overwritten, and is read from its start; any rows "
                                            "that had not been read yet are lost",
                                            file.Path())});
  } else if (file.IsLost()) {
    if (known.has_news) remarks_.push_back({.text = fmt::format("{} went before all of it was read", file.Path())});
  } else if (known.has_news) {
    return false;
  } else if (file.Status().deleted && IsDue(known.changed_at + kDeletedPatience)) {
    file.Lose(FileState::kVanished);
  } else if (!std::exchange(followed.moved_to_copy, false) || !followed.stream->EndsInLine()) {
    return false;
  }
  const Error reason(sqlstate::kBadRecord, "the record was half-written when its file was {}",
                     file.GetState() == FileState::kVanished ? "removed" : "truncated");
  if (followed.stream->EndsInLine()) {
    remarks_.push_back({.text = fmt::format("the last line of {} was left half-written", followed.name)});
  }
  End(followed, reason, /*is_damage=*/false);
  return true;
}

void Follower::End(Followed& followed, const Error& reason, bool is_damage) {
  followed.content->End();
  followed.stream->CutOff(reason, is_damage);
}

void Follower::EndTurn(Followed& followed) {
  const GrowingFile& file = *followed.known->file;
  if (followed.stream->TakeLineWentOn()) {
    remarks_.push_back({.text = fmt::format("a line of {} went on after it had been read, so that its row may be cut "
                                            "short and its rest is read as another line",
                                            file.Path())});
  }
  followed.known->has_news |= file.IsMisplaced();
  if (file.IsLost() || file.IsMisplaced()) census_.Invalidate();
  if (followed.stream->Ended()) {
    followed = {followed.known, Role::kIgnored, followed.name, followed.trail};
    return;
  }
  followed.open_line_remarked &= followed.stream->EndsInLine();
  followed.stream->Rest();
  followed.content->Rest();
}

}  // namespace tailrace
