#pragma once

#include <map>
#include <set>

#include "base/clock.h"
#include "base/file_watch.h"
#include "connectors/growing_file.h"
#include "formats/decoder.h"

namespace tailrace {

// A file that a followed path matches or once matched, or that is named like a rotation of such a file.
struct KnownFile {
  std::shared_ptr<GrowingFile> file;
  std::string name;  // Its path when it was found.
  bool was_there_at_start = false;
  bool matched = false;      // Its name matches the path, and is not just that of a rotation.
  bool was_renamed = false;  // From a name that logs are written under, before it was found. So it is not a copy.
  bool is_new = true;        // Nobody has decided whether to read it, so that a change to its head is news.
  bool has_news = true;      // It may have bytes that have not been read.
  int64_t found_at = 0;
  int64_t changed_at = 0;
  size_t rank = 0;  // In natural order, from 1. 0 if no listing shows it any more.
};
using KnownFilePtr = std::shared_ptr<KnownFile>;

// Keeps track of the files of a followed path: where each is now, and which have changed. It looks only when the watch
// gives it cause. It keeps a KnownFile for each file that is listed or open, and keeps at most kMostOpenFiles open.
class FileCensus {
 public:
  static constexpr size_t kMostOpenFiles = 64;

  FileCensus(FileSystem& files, Clock& clock, std::string pattern);

  // True if it listed the files anew. Then their heads are those of one moment, and any copy that was made of a file
  // before that was lost is known.
  bool Update();
  void Invalidate() { stale_ = true; }
  bool IsStale() const { return stale_; }
  // Call before reading a file, so that another is closed in its place.
  void Use(const KnownFilePtr& known);

  std::vector<KnownFilePtr> TakeArrivals() { return std::exchange(arrivals_, {}); }
  std::vector<Remark> TakeRemarks() { return std::exchange(remarks_, {}); }
  FileWatch& Watch() const { return *watch_; }

 private:
  void TakeEvents();
  void NoteName(const FileEvent& event);
  void NoteUnseenLoss(const std::string& path);
  void NoteReplacements();
  void List();
  KnownFilePtr Admit(const std::string& path, bool matched);
  void Look(const KnownFilePtr& known);

  FileSystem& files_;
  Clock& clock_;
  std::string pattern_;
  std::unique_ptr<FileWatch> watch_;

  std::map<FileIdentity, KnownFilePtr> known_;
  std::vector<KnownFilePtr> open_;  // The one that was used last is last.
  // Files that took a matching name since the last listing, by where they are now: whether logs were written to it.
  std::map<std::string, bool> unseen_;
  std::set<std::string> refused_;       // Paths that could not be opened.
  std::set<std::string> renamed_onto_;  // Since the last update.
  bool stale_ = true;
  bool rotating_ = false;
  bool at_start_ = true;

  std::vector<KnownFilePtr> arrivals_;
  std::vector<Remark> remarks_;
};

}  // namespace tailrace
