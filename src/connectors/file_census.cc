#include "connectors/file_census.h"

#include <algorithm>

#include "base/calendar.h"
#include "connectors/compression.h"
#include "connectors/file_names.h"

namespace tailrace {

FileCensus::FileCensus(FileSystem& files, Clock& clock, std::string pattern)
    : files_(files), clock_(clock), pattern_(std::move(pattern)), watch_(files.Watch()) {}

bool FileCensus::Update() {
  // A listing is no snapshot, so it is repeated until nothing happens during one. A busy folder must not hold the
  // rows up for ever, but a rotation is worth waiting for, since it hides files and muddles their order.
  constexpr int kMostListings = 8;
  TakeEvents();
  int listings = 0;
  const int64_t deadline = clock_.Now() + kSecond;
  for (int calm = 0; stale_ && calm < kMostListings; ++listings) {
    calm = std::exchange(rotating_, false) && clock_.Now() < deadline ? 0 : calm + 1;
    stale_ = false;
    List();
    at_start_ = false;
    TakeEvents();
  }
  if (listings == 0) return false;
  NoteReplacements();
  std::erase_if(known_, [](const auto& entry) {
    GrowingFile& file = *entry.second->file;
    if (entry.second->rank == 0 && !file.IsOpen() && !file.IsLost()) file.Lose(GrowingFile::State::kVanished);
    return file.IsLost();
  });
  return true;
}

void FileCensus::TakeEvents() {
  std::set<std::string> written;
  bool missed = false;
  for (const FileEvent& event : watch_->TakeEvents()) {
    if (event.kind == FileEvent::Kind::kWritten) {
      written.insert(event.path);
      continue;
    }
    missed |= event.kind == FileEvent::Kind::kMissed;
    stale_ = true;
    NoteName(event);
  }
  std::set<KnownFilePtr> changed;
  for (const std::string& path : written) {
    const std::optional<FileStatus> status = files_.Status(path);
    if (const auto found = status ? known_.find(IdentityOf(*status)) : known_.end(); found != known_.end()) {
      changed.insert(found->second);
    }
    if (status) continue;
    for (const auto& [identity, known] : known_) known->has_news |= known->file->Path() == path;
  }
  // Nothing says by which name a file that has left the listing is written to.
  for (const KnownFilePtr& known : open_) {
    if (known->rank == 0 && !written.empty()) changed.insert(known);
  }
  if (missed) {
    for (const auto& [identity, known] : known_) changed.insert(known);
  }
  for (const KnownFilePtr& known : changed) Look(known);
}

void FileCensus::NoteName(const FileEvent& event) {
  if (event.path.empty()) return;
  rotating_ |=
      HasRotationEnding(event.path) && (HasRotationEnding(event.old_path) || IsRotationOf(event.path, event.old_path));
  const auto moved = unseen_.extract(event.old_path);
  if (unseen_.erase(event.path) > 0) NoteUnseenLoss(event.path);
  if (event.kind == FileEvent::Kind::kRemoved) return;
  if (!event.old_path.empty() && !HasRotationEnding(event.path)) renamed_onto_.insert(event.path);
  std::string_view unpacked = event.path;
  const bool packs_unseen =
      TakeCompressionEnding(unpacked) != Compression::kNone && unseen_.contains(std::string(unpacked));
  if (moved) {
    unseen_[event.path] = moved.mapped();
  } else if (packs_unseen || (MatchesGlob(pattern_, event.path) && !MatchesGlob(pattern_, event.old_path))) {
    unseen_[event.path] = !HasRotationEnding(event.path);
  }
}

void FileCensus::NoteUnseenLoss(const std::string& path) {
  const auto was_packed = [&](const char* ending) {
    return unseen_.contains(path + ending) || files_.Status(path + ending);
  };
  if (was_packed(".gz") || was_packed(".zst")) return;
  remarks_.push_back({.text = fmt::format("{} came and went before it could be read", path)});
}

// As sed -i and many editors do it.
void FileCensus::NoteReplacements() {
  std::set<std::string> paths = std::exchange(renamed_onto_, {});
  for (const auto& [identity, known] : known_) {
    const GrowingFile& file = *known->file;
    if (!file.Status().deleted || file.Head().empty() || paths.erase(file.Path()) == 0) continue;
    remarks_.push_back({.text = fmt::format("{} was replaced by another file, which is read from its start; any rows "
                                            "that both have come twice",
                                            file.Path())});
  }
}

void FileCensus::List() {
  watch_->AddFolders(pattern_);
  std::map<std::string, bool> matched;
  for (std::string& path : files_.Match(pattern_)) matched.emplace(std::move(path), true);
  for (std::string& path : files_.Match(pattern_ + "[-._][0-9]*")) {
    if (HasRotationEnding(path)) matched.emplace(std::move(path), false);
  }
  std::vector<std::string> moved_away;
  for (const auto& [path, written_to] : unseen_) {
    if (!matched.contains(path)) moved_away.push_back(path);
  }
  std::vector<std::string> paths;
  for (const auto& [path, matches] : matched) paths.push_back(path);
  SortOldestFirst(paths);
  SortOldestFirst(moved_away);
  paths.insert(paths.begin(), moved_away.begin(), moved_away.end());

  std::set<const KnownFile*> listed;
  for (const std::string& path : paths) {
    const std::optional<FileStatus> status = files_.Status(path);
    if (!status) continue;
    const auto found = known_.find(IdentityOf(*status));
    KnownFilePtr known = found != known_.end() ? found->second : nullptr;
    if (known && known->file->GetState() == GrowingFile::State::kVanished) continue;
    if (!known || known->file->IsLost()) known = Admit(path, matched[path]);
    if (!known) continue;
    unseen_.erase(path);
    if (!listed.insert(known.get()).second) continue;  // A second name for it.
    known->rank = listed.size();
    const bool moved = known->file->Path() != path || known->file->IsMisplaced();
    known->file->SetPath(path);
    if (moved || status->size != known->file->Status().size) Look(known);
  }
  for (const auto& [identity, known] : known_) {
    if (!listed.contains(known.get())) known->rank = 0;
  }
  for (const KnownFilePtr& known : std::vector(open_)) {
    if (known->rank == 0) Look(known);
  }
}

KnownFilePtr FileCensus::Admit(const std::string& path, bool matched) {
  std::shared_ptr<GrowingFile> file;
  try {
    file = std::make_shared<GrowingFile>(files_, path, files_.Open(path));
    if (!file->Status().regular) throw Error(sqlstate::kWrongObjectType, "\"{}\" is not a regular file", path);
  } catch (const Error& error) {
    if (error.state == sqlstate::kUndefinedFile) return nullptr;  // The watch will say where it went.
    if (at_start_ && matched) throw;
    unseen_.erase(path);
    if (refused_.insert(path).second && matched) remarks_.push_back({.text = error.message + ", so it is passed over"});
    return nullptr;
  }
  refused_.erase(path);
  KnownFilePtr& known = known_[IdentityOf(file->Status())];
  if (known && !known->file->IsLost()) return known;  // It was renamed just now.
  watch_->AddFile(path);
  const int64_t now = clock_.Now();
  const auto unseen = unseen_.find(path);
  known = std::make_shared<KnownFile>(
      KnownFile{.file = std::move(file),
                .name = path,
                .was_there_at_start = at_start_,
                .matched = matched,
                .was_renamed = unseen != unseen_.end() && unseen->second && HasRotationEnding(path),
                .found_at = now,
                .changed_at = now});
  arrivals_.push_back(known);
  Look(known);
  stale_ = true;
  return known;
}

void FileCensus::Look(const KnownFilePtr& known) {
  GrowingFile& file = *known->file;
  if (file.IsLost()) return;
  const FileStatus before = file.Status();
  const size_t head_before = file.Head().size();
  Use(known);
  file.Look();
  if (file.Status().size != before.size || file.Status().deleted != before.deleted) known->changed_at = clock_.Now();
  if (!file.IsMisplaced()) known->has_news = file.HasUnread();
  rotating_ |= file.IsLost();
  stale_ |= file.IsLost() || file.IsMisplaced() || (known->is_new && file.Head().size() != head_before);
}

void FileCensus::Use(const KnownFilePtr& known) {
  std::erase_if(open_, [&](const KnownFilePtr& other) { return other == known || !other->file->IsOpen(); });
  if (open_.size() >= kMostOpenFiles) {
    // One that is listed can be opened again. The others are gone once they are closed.
    const auto is_listed = [](const KnownFilePtr& other) { return other->rank != 0; };
    const bool spare_listed = 2 * static_cast<size_t>(std::ranges::count_if(open_, is_listed)) < kMostOpenFiles;
    const auto oldest =
        std::ranges::find_if(open_, [&](const KnownFilePtr& other) { return is_listed(other) != spare_listed; });
    (*oldest)->file->Close();
    stale_ |= spare_listed;
    open_.erase(oldest);
  }
  open_.push_back(known);
}

}  // namespace tailrace
