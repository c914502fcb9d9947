#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tailrace {

// Finds the ranges that hold a number. They are sorted by their start, and read as a search tree in which the middle of
// each part knows how far the ranges of that part reach.
template <typename Owner>
class RangeSet {
 public:
  struct Range {
    Owner owner;
    int64_t low;
    int64_t high;  // Included.
    int64_t reach = 0;
  };

  void Add(Owner owner, int64_t low, int64_t high) { ranges_.push_back({owner, low, high}); }
  void Remove(Owner owner) {
    std::erase_if(ranges_, [&](const Range& range) { return range.owner == owner; });
  }
  const std::vector<Range>& All() const { return ranges_; }

  // To be called between a change and a search.
  void Arrange() {
    std::ranges::sort(ranges_, {}, &Range::low);
    NoteReach(ranges_);
  }

  template <typename Visit>
  void ForEachHolding(int64_t number, const Visit& visit) const {
    Search(ranges_, number, visit);
  }

 private:
  static int64_t NoteReach(std::span<Range> part) {
    if (part.empty()) return INT64_MIN;
    const size_t middle = part.size() / 2;
    return part[middle].reach =
               std::max({part[middle].high, NoteReach(part.first(middle)), NoteReach(part.subspan(middle + 1))});
  }

  template <typename Visit>
  static void Search(std::span<const Range> part, int64_t number, const Visit& visit) {
    while (!part.empty() && part[part.size() / 2].reach >= number) {
      const size_t middle = part.size() / 2;
      if (part[middle].low <= number) {
        if (part[middle].high >= number) visit(part[middle].owner);
        Search(part.subspan(middle + 1), number, visit);
      }
      part = part.first(middle);
    }
  }

  std::vector<Range> ranges_;
};

}  // namespace tailrace
