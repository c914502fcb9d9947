#include "connectors/bookmark_search.h"

#include <functional>
#include <set>

#include "base/serial.h"
#include "connectors/file_names.h"
#include "connectors/followed_content.h"

namespace tailrace {
namespace {

// Leaves the stream at the start of those bytes.
bool HasNext(ByteStream& stream, const Fingerprint& print) {
  if (!stream.SkipTo(print.end - print.size)) return false;
  stream.Fill(print.size);
  return print.size == 0 || Fingerprint::Of(stream.Buffered().substr(0, print.size), print.end) == print;
}

}  // namespace

void BookmarkSearch::Run(const Bookmarks& bookmarks, const std::vector<std::string>& paths) {
  found_.clear();
  lost_.clear();
  if (bookmarks.empty()) return;
  // One that has seen no more than a header fits many files, so it chooses last.
  std::multimap<uint64_t, Trail, std::greater<>> by_offset;
  for (const auto& [partition, bytes] : bookmarks) {
    const auto mark = bytes.empty() ? FileBookmark{ParsePartition(partition).first} : FromBytes<FileBookmark>(bytes);
    by_offset.emplace(mark.offset, Trail{partition, mark});
  }
  for (auto& [offset, trail] : by_offset) lost_.push_back(std::move(trail));

  std::map<std::pair<uint64_t, uint64_t>, std::string> by_identity;
  for (const std::string& path : paths) {
    if (const std::optional<FileStatus> status = files_.Status(path)) by_identity.emplace(status->identity, path);
  }
  std::erase_if(lost_, [&](const Trail& trail) {
    const auto same = by_identity.find(trail.from->identity);
    return same != by_identity.end() && Claim(trail, same->second);
  });
  const std::set<std::string_view> listed(paths.begin(), paths.end());
  std::erase_if(lost_, [&](const Trail& trail) {
    const std::string path = folder_.PathOf(trail.from->name);
    return listed.contains(path) && Claim(trail, path);
  });
  SearchByHead(paths);
}

void BookmarkSearch::SearchByHead(const std::vector<std::string>& paths) {
  std::map<size_t, std::multimap<uint64_t, Trail*>> by_head;  // By its size, and then its hash.
  for (Trail& trail : lost_) {
    const Fingerprint head = ParsePartition(trail.partition).second;
    if (head.size > 0) by_head[head.size].emplace(head.hash, &trail);
  }
  for (const std::string& path : paths) {
    const std::unique_ptr<ByteStream> stream = by_head.empty() || found_.contains(path) ? nullptr : OpenText(path);
    if (!stream) continue;
    stream->Fill(Fingerprint::kBytes);
    for (auto size = by_head.rbegin(); size != by_head.rend(); ++size) {
      const uint64_t hash = Fingerprint::Of(stream->Buffered().substr(0, size->first), 0).hash;
      for (auto [next, end] = size->second.equal_range(hash); next != end; ++next) {
        if (next->second->from && Claim(*next->second, path)) next->second->from.reset();
      }
    }
  }
  std::erase_if(lost_, [](const Trail& trail) { return !trail.from; });
}

// Null if the file has just gone.
std::unique_ptr<ByteStream> BookmarkSearch::OpenText(const std::string& path) const {
  try {
    if (!followed_) return std::make_unique<ByteStream>(path, files_.Open(path), text_);
    const auto content =
        std::make_shared<FollowedContent>(std::make_shared<GrowingFile>(files_, path, files_.Open(path)));
    content->End();
    return std::make_unique<ByteStream>(path, content, text_);
  } catch (const Error& error) {
    if (error.state != sqlstate::kUndefinedFile) throw;
    return nullptr;
  }
}

BookmarkSearch::Fit BookmarkSearch::Compare(const Trail& trail, const std::string& path) const {
  const FileBookmark& mark = *trail.from;
  const std::unique_ptr<ByteStream> stream = OpenText(path);
  if (!stream) return Fit::kOther;
  if (!HasNext(*stream, ParsePartition(trail.partition).second)) return Fit::kOther;
  if (!followed_ && mark.stored_tail && mark.stored_tail->IsIn(*stream->File())) {
    return mark.finished && stream->File()->Status().size == mark.stored_tail->end ? Fit::kSameAndNoMore : Fit::kSame;
  }
  if (!HasNext(*stream, mark.tail)) {
    return stream->TextOffset() + stream->Buffered().size() < mark.tail.end ? Fit::kShorter : Fit::kOther;
  }
  if (!mark.finished) return Fit::kSame;
  // A followed file is finished only when it has been given up.
  if (!mark.stored_tail) return Fit::kSameAndNoMore;
  stream->Fill(mark.tail.size + 1);
  return followed_ || stream->Buffered().size() > mark.tail.size ? Fit::kSame : Fit::kSameAndNoMore;
}

bool BookmarkSearch::Claim(const Trail& trail, const std::string& path) {
  if (found_.contains(path)) return false;
  const Fit fit = Compare(trail, path);
  // The copy that copytruncate makes lacks what was written, and perhaps read, just before the truncation.
  const bool is_copy = fit == Fit::kShorter && followed_ && IsRotationOf(path, folder_.PathOf(trail.from->name));
  if (fit == Fit::kOther || (fit == Fit::kShorter && !is_copy)) return false;
  found_[path] = {trail, fit == Fit::kSame};
  return true;
}

std::optional<Error> BookmarkSearch::Complaint(const Trail& lost) const {
  const std::string path = folder_.PathOf(lost.from->name);
  const bool replaced = files_.Status(path) && !found_.contains(path);
  if (!replaced && lost.from->finished) return std::nullopt;
  return Error(sqlstate::kWrongState, "\"{}\" {}", path,
               replaced ? "was replaced or shortened after it had been read"
                        : "is gone, but had not been read to its end")
      .WithHint("Put the file back as it was; it may only grow. To start afresh, use another --data folder.");
}

}  // namespace tailrace
