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
  // Whether a column takes 1.234 for a thousand and more only because others have decimal commas.
  bool Borrows() const;
  // Whether one might come up later in a column that has shown nothing so far.
  bool IsSilent() const;
  // Each column goes by its own evidence, else by that of the file, else by that of the others.
  // False if that changes nothing in the layout's options.
  bool Settle(const Summary& others, const Schema& schema, FileLayout& layout) const;

 private:
  struct ColumnClues {
    bool wants_marks = false;
    bool wants_orders = false;
    bool has_three_places = false;  // By its declaration.
    Summary own;
    bool has_values = false;
    bool has_times = false;
    const Epoch* epoch = nullptr;  // If its first time is a number.

    bool open_order = false;
    // The first such as 1.234, 1,234 and 1,5.
    std::string open_point;
    std::string open_comma;
    std::string decimal_comma;
    // How often the two ends of dates such as 24/01/31 change from row to row.
    std::string last_date;
    int first_changes = 0;
    int last_changes = 0;
    bool may_start_with_year = true;
  };

  void SeeNumber(std::string_view text, ColumnClues& column) const;
  void SeeTime(std::string_view text, ColumnClues& column) const;
  static Evidence Best(Evidence own, Evidence file, Evidence others);
  DecimalMark MarkOf(const ColumnClues& column, Evidence evidence) const;
  // What to tell the user if the column's mark is no more than likely.
  std::optional<std::string> Caveat(const ColumnClues& column, DecimalMark mark, Evidence evidence) const;

  DecimalMark presumed_;
  std::optional<char> thousands_;
  TimeZone zone_;
  std::vector<ColumnClues> columns_;
};

}  // namespace tailrace
