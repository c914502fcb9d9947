#include "connectors/followed_content.h"

#include <algorithm>
#include <cstring>

namespace tailrace {

void FollowedContent::ContinueIn(std::shared_ptr<GrowingFile> copy) {
  unpacker_ = Unpacker(std::move(copy));
  unpacked_ = 0;
}

std::optional<size_t> FollowedContent::Read(std::span<char> into) {
  constexpr size_t kShortestHole = 4;  // UTF-32 may start with three zeros.
  for (;;) {
    const uint64_t behind = given_ - unpacked_;
    std::span<char> room = behind > 0 ? into.first(std::min<uint64_t>(behind, into.size())) : into;
    unpacker_.Read(room);
    const size_t size = room.data() - into.data();
    if (size == 0) return ending_ ? std::optional<size_t>(0) : std::nullopt;
    unpacked_ += size;
    if (behind > 0) continue;
    // A writer that does not append goes on at its old offset after a truncation, which leaves zeros before its lines.
    const std::string_view bytes(into.data(), size);
    const size_t zeros = std::min(bytes.find_first_not_of('\0'), size);
    const size_t hole = given_ == hole_ && (hole_ > 0 || zeros >= kShortestHole) ? zeros : 0;
    given_ += size;
    hole_ += hole;
    if (hole > 0) std::memmove(into.data(), into.data() + hole, size - hole);
    if (hole < size) return size - hole;
  }
}

bool FollowedContent::PassOver(uint64_t size) {
  if (given_ != unpacked_ || given_ == hole_ || !unpacker_.PassOver(size)) return false;
  given_ = unpacked_ += size;
  return true;
}

}  // namespace tailrace
