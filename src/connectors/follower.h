#pragma once

#include <list>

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
  Follower(FileSystem& files, Clock& clock, std::string pattern, TextOptions text)
      : clock_(clock), text_(std::move(text)), census_(files, clock, std::move(pattern)) {}

  // A stream that may have news, older files first. The caller reads it until it has none or has ended, and only then
  // asks again. Null if there is none yet.
  std::shared_ptr<ByteStream> Next();
  // For a caller that has only looked at what the streams buffer: each gets another turn.
  void Replay();
  std::vector<Remark> TakeRemarks();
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
    std::shared_ptr<FollowedContent> content;
    std::shared_ptr<ByteStream> stream;  // Null until its first turn.
    bool moved_to_copy = false;          // Since its last turn.
    bool open_line_remarked = false;
    bool replays = false;
    size_t place = 0;
  };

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
  FileCensus census_;
  std::list<Followed> files_;  // Oldest first.
  Followed* current_ = nullptr;
  std::optional<int64_t> settle_at_;
  std::vector<Remark> remarks_;
};

}  // namespace tailrace
