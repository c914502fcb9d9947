#include "cli/slt_file.h"

#include <md5.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "data/number_text.h"
#include "data/value_text.h"

namespace tailrace {
namespace {

std::vector<std::string> Words(std::string_view line) {
  std::string spaced(line);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  std::vector<std::string> words;
  for (const std::string_view word : Split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

std::string HashLine(std::span<const std::string> values) {
  const std::string all = values.empty() ? "" : Join(values, "\n") + "\n";
  std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
  MD5Data(reinterpret_cast<const uint8_t*>(all.data()), all.size(), digest.data());
  return fmt::format("{} values hashing to {}", values.size(), digest.data());
}

// Spacing does not count, and neither does the order of rows unless there is no sorting.
bool SameLines(std::vector<std::string> got, std::vector<std::string> expected, bool ordered) {
  for (std::vector<std::string>* lines : {&got, &expected}) {
    for (std::string& line : *lines) line = Join(Words(line), " ");
    if (!ordered) std::sort(lines->begin(), lines->end());
  }
  return got == expected;
}

}  // namespace

std::string SltRecord::WordsFrom(size_t index) const {
  return Join(std::span(words).subspan(std::min(index, words.size())), " ");
}

std::vector<SltRecord> ParseSlt(std::string_view text) {
  std::vector<std::string_view> lines = Split(text, '\n');
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  std::vector<SltRecord> records;
  bool skip = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    SltRecord record{i + 1, Words(lines[i])};
    if (record.words.empty() || record.words[0].starts_with('#')) continue;
    const std::string kind = record.words[0];
    if ((kind == "skipif" || kind == "onlyif") && record.words.size() > 1) {
      const bool names_us = record.words[1] == "tailrace" || record.words[1] == "postgresql";
      skip = skip || names_us == (kind == "skipif");
      continue;
    }
    const bool has_body = kind == "statement" || kind == "query" || kind == "feed" || kind == "expect";
    for (bool in_results = false; has_body && i + 1 < lines.size() && !Trim(lines[i + 1]).empty();) {
      const std::string_view line = lines[++i];
      if (in_results) {
        record.expected.emplace_back(line);
      } else if (line == "----") {
        in_results = true;
      } else {
        record.body.append(line).append("\n");
      }
    }
    if (!std::exchange(skip, false)) records.push_back(std::move(record));
  }
  return records;
}

SltRow FormatSltRow(const Batch& batch, size_t row, std::string_view types, const TimeZone& zone) {
  SltRow values;
  for (size_t i = 0; i < types.size(); ++i) {
    const Column& column = batch.columns[i];
    std::string text = column.IsNull(row) ? "NULL" : ValueText(column, row, zone);
    const bool is_number = !column.IsNull(row) && column.GetType().IsNumber();
    if (is_number && types[i] == 'R') text = fmt::format("{:.3f}", *ParseDouble(text));
    if (is_number && types[i] == 'I') {
      text = column.GetType().IsFloat() ? fmt::format("{:.0f}", std::trunc(*ParseDouble(text)))
                                        : text.substr(0, text.find('.'));
      if (text == "-0") text = "0";
    }
    values.push_back(text.empty() ? "(empty)" : Printable(text));
  }
  return values;
}

bool MatchesSlt(std::vector<SltRow> rows, std::vector<std::string> expected, std::string_view sort_mode) {
  if (sort_mode == "rowsort") std::sort(rows.begin(), rows.end());
  std::vector<std::string> values;
  std::vector<std::string> lines;
  for (const SltRow& row : rows) {
    values.insert(values.end(), row.begin(), row.end());
    lines.push_back(Join(row, " "));
  }
  if (sort_mode == "valuesort") std::sort(values.begin(), values.end());
  if (expected.size() == 1 && expected[0].find(" values hashing to ") != std::string::npos) {
    return expected[0] == HashLine(values);
  }
  if (SameLines(values, expected, /*ordered=*/true)) return true;
  return SameLines(std::move(lines), std::move(expected), /*ordered=*/sort_mode == "nosort");
}

}  // namespace tailrace
