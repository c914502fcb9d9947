#include "operators/over/revision.h"

#include <algorithm>
#include <unordered_map>

namespace tailrace {
namespace {

constexpr size_t kSpacing = OverLandmarks::kSpacing;
// What bookmarks may cost. Those of a wide frame are thus about as far apart as it is wide.
constexpr size_t kBytesPerRow = 16;

OverSummary Summarize(const OverTotals& totals, const RecordList& rows, std::span<const RowChange> changes) {
  return totals.Summarize([&](bool backwards, auto visit) {
    MergedRows merged(rows, backwards ? rows.end() : rows.begin(), changes, backwards);
    while (merged.Current().record != nullptr && visit(*merged.Current().record, merged.Current().new_copies))
      merged.Next();
  });
}

// The end of the copies of a row that start at `from`.
uint32_t EndOfCopies(const OverResults& results, uint32_t from, std::string_view row) {
  while (from < results.Size() && results.RowAt(from).Bytes() == row) ++from;
  return from;
}

}  // namespace

//   totals | the settled time | how many scans | the row and the scan of each
// The settled scan has no row. In a patch, an erased bookmark has no scan.
void OverLandmarks::Save(ByteWriter& out) const {
  totals.Save(out);
  out.Put(settled_time);
  out.PutCount(bookmarks.size() + 1);
  out.PutText({});
  out.PutText(settled);
  for (const auto& [row, scan] : bookmarks) {
    out.PutText(row);
    out.PutText(scan);
  }
}

void OverLandmarks::SavePatch(ByteWriter& out) const {
  totals.Save(out, /*may_patch=*/true);
  out.Put(settled_time);
  out.PutCount(changed->size());
  for (const std::string& row : *changed) {
    out.PutText(row);
    const auto bookmark = bookmarks.find(row);
    out.PutText(row.empty() ? settled : bookmark != bookmarks.end() ? bookmark->second : std::string());
  }
}

void OverLandmarks::Restore(ByteReader& in) {
  totals.Restore(in);
  settled_time = in.Get<int64_t>();
  for (uint64_t left = in.GetCount(); left > 0; --left) {
    const std::string row(in.GetText());
    const std::string_view scan = in.GetText();
    if (row.empty()) {
      settled = scan;
    } else if (scan.empty()) {
      bookmarks.erase(row);
    } else {
      bookmarks.insert_or_assign(bookmarks.end(), row, scan);
    }
  }
}

size_t OverLandmarks::CountBytes() const {
  const size_t each = bookmarks.empty() ? 0 : bookmarks.begin()->first.size() + bookmarks.rbegin()->second.size();
  return sizeof *this + totals.Accumulators().CountBytes() + settled.size() + bookmarks.size() * each;
}

void OverLandmarks::NoteChanges(size_t most_bytes) {
  changed.emplace();
  totals.Accumulators().NoteChanges(most_bytes);
}

void OverLandmarks::NoteChanged(std::string_view row) {
  if (!changed) return;
  changed->emplace(row);
  if (changed->size() > bookmarks.size() + 1) changed.reset();
}

// The two scans, over one stretch of a partition.
class OverRevision::Pass {
 public:
  using Bookmarks = decltype(OverLandmarks::bookmarks);

  // Starts at the bookmark before `next`.
  Pass(OverRevision& revision, const OverSummary& before, const OverSummary& after, OverLandmarks& landmarks,
       Bookmarks::iterator next)
      : revision_(revision),
        old_summary_(before),
        new_summary_(after),
        landmarks_(landmarks),
        bookmarks_(landmarks.bookmarks),
        next_(next),
        old_scan_(revision.layout_),
        new_scan_(revision.layout_) {
    const bool is_first = next_ == bookmarks_.begin();
    const std::string& saved = is_first ? landmarks.settled : std::prev(next_)->second;
    if (saved.empty()) return;
    if (!is_first) last_row_ = std::prev(next_)->first;
    for (OverScan* scan : {&old_scan_, &new_scan_}) {
      ByteReader in(saved);
      scan->Restore(in);
    }
    saved_size_ = saved.size();
    StartGap();
  }

  // Gives the changes that it has not come across.
  std::span<const RowChange> Run(const RecordList& rows, std::span<const RowChange> changes, bool to_the_end) {
    MergedRows merged(rows, next_ == bookmarks_.begin() ? rows.begin() : rows.UpperBound(last_row_), changes);
    for (;; merged.Next()) {
      const Record* row = merged.Current().record;
      while (next_ != bookmarks_.end() && (row == nullptr || next_->first < row->Bytes())) {
        if (PassBookmark(/*may_stop=*/!to_the_end)) return merged.ChangesLeft();
      }
      if (row == nullptr) break;
      if (gap_ >= spacing_) OfferBookmark();
      Append(merged.Current());
    }
    Drain(/*ended=*/true);
    return {};
  }

 private:
  void Append(const MergedRows::Row& row) {
    for (int64_t i = 0; i < row.old_copies; ++i) old_scan_.Append(*row.record);
    for (int64_t i = 0; i < row.new_copies; ++i) new_scan_.Append(*row.record);
    last_row_ = row.record->Bytes();
    gap_ += row.new_copies > 0 ? 1 : 0;
  }

  void Drain(bool ended) {
    old_scan_.Drain({ended}, old_summary_, revision_.arguments_, revision_.before_);
    new_scan_.Drain({ended}, new_summary_, revision_.arguments_, revision_.after_);
  }

  std::string SaveScan() {
    Drain(/*ended=*/false);
    ByteWriter out;
    new_scan_.Save(out);
    saved_size_ = out.Bytes().size();
    return std::move(out.Bytes());
  }

  void StartGap() {
    gap_ = 0;
    spacing_ = std::max(kSpacing, saved_size_ / kBytesPerRow);
  }

  void OfferBookmark() {
    const std::string saved = SaveScan();
    if (saved_size_ > kBytesPerRow * gap_) {
      spacing_ = std::max(saved_size_ / kBytesPerRow, gap_ + gap_ / 2);
      return;
    }
    bookmarks_.emplace_hint(next_, last_row_, saved);
    landmarks_.NoteChanged(last_row_);
    StartGap();
  }

  // Renews the next bookmark, or drops it. Says whether the pass is over.
  bool PassBookmark(bool may_stop) {
    const auto is_affordable = [&] { return saved_size_ <= 2 * kBytesPerRow * std::max(gap_, kSpacing); };
    const bool is_too_close = gap_ < kSpacing / 2;
    if (is_affordable()) {
      const std::string saved = SaveScan();
      if (may_stop && saved == next_->second) {
        // This one has to stay: the next pass must not start among the changes of this one.
        if (is_too_close && next_ != bookmarks_.begin()) Erase(std::prev(next_));
        return true;
      }
      if (is_affordable() && !is_too_close) {
        landmarks_.NoteChanged(next_->first);
        next_++->second = saved;
        StartGap();
        return false;
      }
    }
    Erase(next_++);
    return false;
  }

  void Erase(Bookmarks::iterator bookmark) {
    landmarks_.NoteChanged(bookmark->first);
    bookmarks_.erase(bookmark);
  }

  OverRevision& revision_;
  const OverSummary& old_summary_;
  const OverSummary& new_summary_;
  OverLandmarks& landmarks_;
  Bookmarks& bookmarks_;
  Bookmarks::iterator next_;
  OverScan old_scan_;
  OverScan new_scan_;
  std::string_view last_row_;
  size_t saved_size_ = 0;      // Of the scan, when it was last saved.
  size_t gap_ = 0;             // Distinct rows since the last bookmark.
  size_t spacing_ = kSpacing;  // The gap at which to try for another.
};

void OverRevision::Survey(const RecordList& rows, OverLandmarks& landmarks) {
  if (!layout_.needs_totals) return;
  for (const Record* row : rows) landmarks.totals.Add(*row, row->weight, arguments_);
}

void OverRevision::Revise(const RecordList& rows, std::span<const RowChange> changes, OverLandmarks& landmarks) {
  const OverSummary before = Summarize(landmarks.totals, rows, {});
  for (const RowChange& change : changes) landmarks.totals.Add(*change.row->record, change.weight, arguments_);
  const OverSummary after = Summarize(landmarks.totals, rows, changes);
  const bool affects_all = !before.Equals(after);
  auto& bookmarks = landmarks.bookmarks;
  while (!changes.empty()) {
    const auto next = affects_all ? bookmarks.begin() : bookmarks.lower_bound(changes[0].row->record->Bytes());
    changes = Pass(*this, before, after, landmarks, next).Run(rows, changes, affects_all);
  }
}

void OverRevision::Settle(const RecordList& rows, const RecordList::Iterator& end, OverLandmarks& landmarks) {
  RecordList::Iterator last = end;
  auto& bookmarks = landmarks.bookmarks;
  const auto staying = bookmarks.upper_bound((*--last)->Bytes());
  const bool is_marked = staying != bookmarks.begin();
  OverScan scan(layout_);
  if (ByteReader in(is_marked ? std::prev(staying)->second : landmarks.settled); !in.AtEnd()) scan.Restore(in);
  for (auto row = is_marked ? rows.UpperBound(std::prev(staying)->first) : rows.begin(); row != end; ++row) {
    for (int64_t copy = 0; copy < (*row)->weight; ++copy) scan.Append(**row);
  }
  scan.Drain({}, {}, arguments_, before_);  // These results have been reported.
  ByteWriter out;
  scan.Save(out);
  landmarks.settled = std::move(out.Bytes());
  landmarks.NoteChanged({});
  for (auto gone = bookmarks.begin(); gone != staying; ++gone) landmarks.NoteChanged(gone->first);
  bookmarks.erase(bookmarks.begin(), staying);
}

std::pair<Failures, Failures> OverRevision::NetChanges() const {
  RowList deleted;
  RowList inserted;
  for (uint32_t old_row = 0, new_row = 0; old_row < before_.Size() || new_row < after_.Size();) {
    const bool is_old_first =
        new_row == after_.Size() ||
        (old_row < before_.Size() && before_.RowAt(old_row).Bytes() < after_.RowAt(new_row).Bytes());
    const std::string_view bytes = (is_old_first ? before_.RowAt(old_row) : after_.RowAt(new_row)).Bytes();
    const uint32_t old_end = EndOfCopies(before_, old_row, bytes);
    const uint32_t new_end = EndOfCopies(after_, new_row, bytes);
    while (old_row < old_end && new_row < new_end && before_.AreSame(old_row, after_, new_row)) {
      ++old_row;
      ++new_row;
    }
    // Copies of a row may have traded their results.
    std::unordered_map<std::string, int64_t> surplus;
    if (old_row < old_end && new_row < new_end && old_end - old_row + new_end - new_row > 2) {
      for (uint32_t row = old_row; row < old_end; ++row) --surplus[before_.Fingerprint(row)];
      for (uint32_t row = new_row; row < new_end; ++row) ++surplus[after_.Fingerprint(row)];
    }
    const auto collect = [&](const OverResults& results, uint32_t& row, uint32_t end, int64_t sign, RowList& into) {
      for (; row < end; ++row) {
        if (!surplus.empty()) {
          int64_t& count = surplus[results.Fingerprint(row)];
          if (count * sign <= 0) continue;
          count -= sign;
        }
        into.push_back(row);
      }
    };
    collect(before_, old_row, old_end, -1, deleted);
    collect(after_, new_row, new_end, 1, inserted);
  }
  return {before_.Take(deleted), after_.Take(inserted)};
}

}  // namespace tailrace
