#include "formats/clues.h"

#include <algorithm>

#include "base/text.h"
#include "formats/number_spelling.h"
#include "formats/time_spelling.h"

namespace tailrace {

Clues::Clues(const Schema& schema, const Spelling& spelling, const TimeZone& zone)
    : presumed_(spelling.presumed.mark), thousands_(spelling.thousands), zone_(zone) {
  for (const Field& field : schema) {
    columns_.push_back({.wants_marks = field.type.IsNumber() && !spelling.states_mark,
                        .wants_orders = field.type.IsPointInTime() && spelling.presumed.order == DateOrder::kEither &&
                                        !spelling.time_pattern});
  }
}

std::vector<bool> Clues::Wanted() const {
  std::vector<bool> wanted;
  for (const ColumnClues& column : columns_) wanted.push_back(column.wants_marks || column.wants_orders);
  return wanted;
}

void Clues::See(const Batch& texts) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    ColumnClues& column = columns_[i];
    // Enough to notice a column that has both, and few enough to cost a clean file nothing.
    size_t still_wanted = 200;
    for (size_t row = 0; row < texts.rows && still_wanted > 0 && (column.wants_marks || column.wants_orders); ++row) {
      if (texts.columns[i].IsNull(row)) continue;
      const auto text = texts.columns[i].Get<std::string_view>(row);
      if (column.wants_orders) {
        const TimeReadings time = ReadTime(text, zone_);
        column.has_values = column.has_values || std::ranges::any_of(text, IsDigit);
        if (!column.has_times && !time.Any()) column.epoch = Epoch::Likely(text);
        column.has_times = column.has_times || time.Any() || column.epoch != nullptr;
        column.open_order = column.open_order || (time.swappable && time.Any());
        if (time.day_first.has_value() != time.month_first.has_value()) {
          column.own.orders.Add({time.day_first.has_value(), time.month_first.has_value()});
        }
        if (column.has_values && !column.open_order) --still_wanted;
      } else if (std::ranges::any_of(text, [](char c) { return c == '.' || c == ','; })) {
        const NumberReadings number(text, thousands_);
        if (!number.Differ()) {
          column.own.marks.Add({number.point.has_value(), number.comma.has_value()});
          --still_wanted;
        } else if (number.point->has_mark) {
          column.open_point = true;
        } else if (column.open_comma.empty()) {
          column.open_comma = text;
        }
      }
    }
  }
}

Clues::Summary Clues::Summarize() const {
  Summary summary;
  for (const ColumnClues& column : columns_) summary.Add(column.own);
  return summary;
}

Clues::Evidence Clues::Best(Evidence own, Evidence file, Evidence others) {
  if (own.Any()) return own;
  if (file.Any()) return file;
  return others.IsClear() ? others : Evidence();
}

DecimalMark Clues::MarkOf(const ColumnClues& column, Evidence evidence) const {
  if (!evidence.Any()) return presumed_;
  if (!evidence.other) return DecimalMark::kPoint;
  // Between commas, "1,2" in another column may be a list: too little to make 1.234 a thousand and more.
  const bool trusted = column.own.marks.Any() || presumed_ != DecimalMark::kPoint;
  return evidence.IsClear() && trusted ? DecimalMark::kComma : DecimalMark::kEither;
}

bool Clues::InDoubt(const Summary& others) const {
  const Summary file = Summarize();
  return std::ranges::any_of(columns_, [&](const ColumnClues& column) {
    const Evidence marks = Best(column.own.marks, file.marks, others.marks);
    const Evidence orders = Best(column.own.orders, file.orders, others.orders);
    const bool open_mark = !column.open_comma.empty() || (column.open_point && presumed_ == DecimalMark::kEither);
    return (open_mark && !marks.IsClear() && !column.own.marks.Any()) ||
           (column.open_order && !orders.IsClear() && !column.own.orders.Any());
  });
}

bool Clues::IsSilent() const {
  const bool marks_matter = presumed_ != DecimalMark::kPoint && !Summarize().marks.Any();
  return std::ranges::any_of(columns_, [&](const ColumnClues& column) {
    return (column.wants_marks && marks_matter) || (column.wants_orders && !column.has_values);
  });
}

bool Clues::Settle(const Summary& others, const Schema& schema, FileLayout& layout) const {
  const Summary file = Summarize();
  Spelling& spelling = layout.options.spelling;
  spelling.columns.assign(columns_.size(), spelling.presumed);
  for (size_t i = 0; i < columns_.size(); ++i) {
    const ColumnClues& column = columns_[i];
    const Evidence marks = Best(column.own.marks, file.marks, others.marks);
    const Evidence orders = Best(column.own.orders, file.orders, others.orders);
    if (column.wants_marks) spelling.columns[i].mark = MarkOf(column, marks);
    if (spelling.presumed.epoch == nullptr) spelling.columns[i].epoch = column.epoch;
    if (column.wants_orders && orders.IsClear()) {
      spelling.columns[i].order = orders.usual ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    }
    if (!column.open_comma.empty() && !marks.Any() && spelling.presumed.mark == DecimalMark::kPoint) {
      layout.remarks.push_back(
          {"thousands", layout.preamble_lines,
           fmt::format("in column \"{}\", the comma of {} is read as separating thousands; if it is a decimal "
                       "comma, say decimal_separator = ','",
                       schema[i].name, Excerpt(column.open_comma))});
    }
  }
  return std::ranges::count(spelling.columns, spelling.presumed) < std::ssize(columns_);
}

}  // namespace tailrace
