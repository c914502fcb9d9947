#pragma once

#include "formats/decoder.h"

namespace tailrace {

// What the values of a file say about its decimal mark, the order of its dates and the unit of its epochs. 1,5 and
// 31/01/2024 are evidence, while 1,234 and 01/02/2024 only raise the question.
class Clues {
 public:
  // Of a choice between a usual way, which is the point or the day first, and the other.
  struct Evidence {
    bool Any() const { return usual || other; }
    bool IsClear() const { return usual != other; }
    void Add(const Evidence& more) { *this = {usual || more.usual, other || more.other}; }

    bool usual = false;
    bool other = false;
  };
  struct Summary {
    void Add(const Summary& more) {
      marks.Add(more.marks);
      orders.Add(more.orders);
    }

    Evidence marks;
    Evidence orders;
  };

  Clues(const Schema& schema, const Spelling& spelling, const TimeZone& zone);

  // The columns that it learns from.
  std::vector<bool> Wanted() const;
  // Takes those columns, decoded as text.
  void See(const Batch& texts);

  Summary Summarize() const;
  // Whether more values might answer a question that has come up. `others` is from the other files of the source.
  bool InDoubt(const Summary& others) const;
  // Whether one might come up later in a column that has shown nothing so far.
  bool IsSilent() const;
  // Each column goes by its own evidence, else by that of the file, else by that of the others.
  // False if that changes nothing in the layout's options.
  bool Settle(const Summary& others, const Schema& schema, FileLayout& layout) const;

 private:
  struct ColumnClues {
    bool wants_marks = false;
    bool wants_orders = false;
    Summary own;
    bool has_values = false;
    bool has_times = false;
    const Epoch* epoch = nullptr;  // If its first time is a number.
    bool open_point = false;       // 1.234
    bool open_order = false;
    std::string open_comma;  // The first such as 1,234.
  };

  static Evidence Best(Evidence own, Evidence file, Evidence others);
  DecimalMark MarkOf(const ColumnClues& column, Evidence evidence) const;

  DecimalMark presumed_;
  std::optional<char> thousands_;
  TimeZone zone_;
  std::vector<ColumnClues> columns_;
};

}  // namespace tailrace
