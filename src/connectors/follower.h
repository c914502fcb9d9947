#pragma once

#include <list>

#include "connectors/bookmark_search.h"
#include "connectors/byte_stream.h"
#include "connectors/file_census.h"
#include "connectors/followed_content.h"

namespace tailrace {

// Decides which files of a followed path are read, and in which order, so that each line that was written is given
// once. It keeps a stream for each file that is read, until the file is truncated, deleted or out of sight.
//
// A new file that starts as a known one does may be its copy, made by copytruncate or by packing. It is not read. If
// the original is then lost, its stream goes on in the copy, at the same offset.
class Follower {
 public:
  Follower(FileSystem& files, Clock& clock, const std::string& pattern, TextOptions text)
      : clock_(clock),
        text_(std::move(text)),
        folder_(pattern),
        search_(files, pattern, text_, /*followed=*/true),
        census_(files, clock, pattern) {}

  // Before the first Next. Files that have come since then are treated as if they had come during a busy moment.
  void Resume(const Bookmarks& bookmarks);

  // A stream that may have news, older files first. The caller reads it until it has none or has ended, and only then
  // asks again. Null if there is none yet.
  std::shared_ptr<ByteStream> Next();
  // For a caller that has only looked at what the streams buffer: each gets another turn.
  void Replay();
  // Of the stream that Next gave last.
  Trail& CurrentTrail() { return current_->trail; }
  std::vector<Remark> TakeRemarks();
  // An empty bookmark for each partition of which no file is left.
  Bookmarks TakeGone() { return std::exchange(gone_, {}); }
  int WaitDescriptor() const { return census_.Watch().Descriptor(); }

 private:
  enum class Role : uint8_t {
    kUndecided,  // Empty so far, or a copy.
    kRead,
    kIgnored,  // All of it has been given, or it was rotated before the start. It is kept to know its copies by.
  };
  struct Followed {
    KnownFilePtr known;
    Role role = Role::kUndecided;
    std::string name;  // Under which it was written.
    Trail trail;       // It passes to a copy when the file is lost.
    std::shared_ptr<FollowedContent> content;
    std::shared_ptr<ByteStream> stream;  // Null until its first turn.
    bool moved_to_copy = false;          // Since its last turn.
    bool open_line_remarked = false;
    bool replays = false;
    size_t place = 0;
  };

  std::vector<KnownFilePtr> FindFiles(const Bookmarks& bookmarks);
  void Settle();
  void SortFiles();
  void ForgetLostFiles();
  Followed* OriginalOf(const Followed& copy);
  bool MoveToCopy(Followed& lost);

  Followed* ChooseTurn();
  bool TendOpenLine(Followed& followed);
  bool EndIfGone(Followed& followed);
  void EndTurn(Followed& followed);
  void End(Followed& followed, const Error& reason, bool is_damage);
  // Whether the time has come. If not, it sees to it that Next is called then.
  bool IsDue(int64_t time);

  Clock& clock_;
  TextOptions text_;
  SourceFolder folder_;
  BookmarkSearch search_;
  FileCensus census_;
  std::list<Followed> files_;  // Oldest first.
  Followed* current_ = nullptr;
  std::optional<int64_t> settle_at_;
  std::vector<Remark> remarks_;
  Bookmarks gone_;
};

}  // namespace tailrace
