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
                                        !spelling.time_pattern,
                        .has_three_places = field.type.id == TypeId::kDecimal && field.type.scale == 3});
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
    // Enough to notice a column that has both ways. While all is as usual a few will do, and cost a clean file nothing.
    size_t still_wanted = 200;
    const size_t usual_weight = still_wanted / 8;
    for (size_t row = 0; row < texts.rows && still_wanted > 0 && (column.wants_marks || column.wants_orders); ++row) {
      if (texts.columns[i].IsNull(row)) continue;
      const auto text = texts.columns[i].Get<std::string_view>(row);
      if (column.wants_orders) {
        SeeTime(text, column);
        still_wanted -= column.has_values && !column.open_order ? usual_weight : 0;
      } else if (std::ranges::any_of(text, [](char c) { return c == '.' || c == ','; })) {
        SeeNumber(text, column);
        const Evidence& marks = column.own.marks;
        still_wanted -= std::min(still_wanted, marks.other ? 1 : marks.usual ? usual_weight : 0);
      }
    }
  }
}

void Clues::SeeNumber(std::string_view text, ColumnClues& column) const {
  const NumberReadings number(text, thousands_);
  if (number.Differ()) {
    std::string& first = number.point->has_mark ? column.open_point : column.open_comma;
    if (first.empty()) first = text;
    return;
  }
  column.own.marks.Add({number.point.has_value(), number.comma.has_value()});
  if (number.comma && column.decimal_comma.empty()) column.decimal_comma = text;
}

void Clues::SeeTime(std::string_view text, ColumnClues& column) const {
  const TimeReadings time = ReadTime(text, zone_);
  column.has_values = column.has_values || std::ranges::any_of(text, IsDigit);
  if (!column.has_times && !time.Any()) column.epoch = Epoch::Likely(text);
  column.has_times = column.has_times || time.Any() || column.epoch != nullptr;
  if (!time.swappable || !time.Any()) return;
  column.open_order = true;
  if (time.day_first.has_value() != time.month_first.has_value()) {
    column.own.orders.Add({time.day_first.has_value(), time.month_first.has_value()});
  }
  const std::string_view date = text.substr(0, 8);
  column.may_start_with_year = column.may_start_with_year && date.size() == 8 && date[2] == date[5] &&
                               !IsDigit(date[2]) && (text.size() == 8 || !IsDigit(text[8])) && time.day_first &&
                               date.substr(6) <= "31";
  if (!column.may_start_with_year) return;
  if (!column.last_date.empty()) {
    column.first_changes += column.last_date.starts_with(date.substr(0, 2)) ? 0 : 1;
    column.last_changes += column.last_date.ends_with(date.substr(6)) ? 0 : 1;
  }
  column.last_date = date;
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
  const bool is_own = column.own.marks.Any();
  // What its declaration says of 1.234 counts for more than what other columns do.
  if (!is_own && column.has_three_places && column.open_point.empty() != column.open_comma.empty()) {
    return column.open_comma.empty() ? DecimalMark::kPoint : DecimalMark::kComma;
  }
  if (!evidence.Any()) return presumed_;
  if (!evidence.other) return DecimalMark::kPoint;
  if (!evidence.IsClear()) return is_own || presumed_ != DecimalMark::kPoint ? DecimalMark::kEither : presumed_;
  if (is_own || column.open_point.empty()) return DecimalMark::kComma;
  // "1,2" in another column may be a list. Only between semicolons is it enough to make 1.234 a thousand and more.
  if (presumed_ == DecimalMark::kEither) return DecimalMark::kComma;
  return presumed_ == DecimalMark::kPoint ? presumed_ : DecimalMark::kEither;
}

std::optional<std::string> Clues::Caveat(const ColumnClues& column, DecimalMark mark, Evidence evidence) const {
  const bool by_comma = mark == DecimalMark::kComma;
  std::string_view example;
  if (column.own.marks.Any()) {
    if (by_comma && presumed_ == DecimalMark::kPoint) example = column.decimal_comma;
  } else if (mark == DecimalMark::kPoint || by_comma) {
    if (!by_comma && !evidence.usual) example = column.open_comma;
    if (evidence.other && !column.open_point.empty()) example = column.open_point;
  }
  if (example.empty() || column.has_three_places) return std::nullopt;
  return fmt::format("{} is read as {}; the option decimal_separator or a declared type says otherwise",
                     Excerpt(example), ReadNumber(example, by_comma ? ',' : '.', thousands_)->plain);
}

bool Clues::Borrows() const {
  const bool has_commas = Summarize().marks.other;
  return std::ranges::any_of(columns_, [&](const ColumnClues& column) {
    return has_commas && !column.open_point.empty() && !column.own.marks.Any();
  });
}

bool Clues::InDoubt(const Summary& others) const {
  const Summary file = Summarize();
  return std::ranges::any_of(columns_, [&](const ColumnClues& column) {
    const Evidence marks = Best(column.own.marks, file.marks, others.marks);
    const Evidence orders = Best(column.own.orders, file.orders, others.orders);
    const bool open_mark =
        !column.open_comma.empty() || (!column.open_point.empty() && presumed_ == DecimalMark::kEither);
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
    // Years change more slowly than days.
    if (column.may_start_with_year && column.last_changes > 2 * column.first_changes) {
      spelling.columns[i].order = DateOrder::kYearInDoubt;
    }
    if (const std::optional<std::string> caveat = Caveat(column, spelling.columns[i].mark, marks)) {
      layout.remarks.push_back({"mark of " + schema[i].name, layout.preamble_lines,
                                fmt::format("in column \"{}\", {}", schema[i].name, *caveat)});
    }
  }
  return std::ranges::count(spelling.columns, spelling.presumed) < std::ssize(columns_);
}

}  // namespace tailrace
