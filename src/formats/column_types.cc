#include "formats/column_types.h"

#include <algorithm>

#include "base/text.h"
#include "formats/inference.h"

namespace tailrace {
namespace {

// One word among many numbers makes a column text, and then max() goes by the alphabet. Gives what to tell the user.
std::optional<std::string> RemarkOnStray(const Field& field, const Column& cells, const Column& lines,
                                         int64_t first_line, const FormatOptions& options) {
  constexpr size_t kHeadStart = 4;
  TypeGuess others(options);
  size_t values = 0;
  std::vector<size_t> strays;
  for (size_t row = 0; row < cells.Size() && strays.size() <= values + kHeadStart; ++row) {
    if (cells.IsNull(row) || options.spelling.MeansNull(cells.Get<std::string_view>(row))) continue;
    if (LooksLikeValue(cells.Get<std::string_view>(row), options)) {
      others.SeeCell(cells.Get<std::string_view>(row));
      ++values;
    } else {
      strays.push_back(row);
    }
  }
  if (strays.empty() || values < 2 * strays.size() || others.Result() == TypeId::kText) return std::nullopt;
  const int64_t line = first_line + lines.Get<int64_t>(strays[0]);
  std::string advice = "if that stands for no value, name it in the option null";
  if (strays[0] == 0 && options.csv.header == false) advice = "if this line is a header, say header = true";
  if (strays == std::vector<size_t>{0} && options.csv.header == true) {
    advice += fmt::format(", and if the line gives units, say skip_rows = {} and header = false", line);
  }
  return fmt::format("line {}: column \"{}\" is read as text and not as {}, because of {}; {}", line, field.name,
                     others.Result().Name(), Excerpt(cells.Get<std::string_view>(strays[0]), 40), advice);
}

}  // namespace

std::optional<Inference> InferTypes(Schema names, const FileLayout& layout, const Block& head, bool at_end,
                                    int64_t first_line) {
  constexpr size_t kMostRemarks = 3;
  const std::shared_ptr<const Decoder> decoder = layout.make(names, layout.options);
  std::vector<TypeGuess> guesses(names.size(), TypeGuess(layout.options));
  Inference inference{.schema = std::move(names), .empty = std::vector<bool>(guesses.size(), true)};
  std::vector<bool> wanted(guesses.size(), true);
  std::optional<Decoded> first;
  std::string_view rest = head.bytes.substr(layout.preamble_bytes);
  for (size_t size = kSampleBytes; std::ranges::count(wanted, true) > 0;) {
    const bool is_last = size >= rest.size();
    Decoded piece = decoder->Decode({rest.substr(0, size), head.owner}, wanted, at_end && is_last);
    if (piece.consumed == 0 && !is_last) {
      size *= 2;
      continue;
    }
    for (size_t i = 0; i < guesses.size(); ++i) {
      const Column& cells = piece.batch.columns[i];
      for (size_t row = 0; row < piece.batch.rows && wanted[i]; ++row) {
        if (!cells.IsNull(row)) guesses[i].SeeCell(cells.Get<std::string_view>(row));
      }
      wanted[i] = !guesses[i].HasValues();
      inference.empty[i] = guesses[i].IsEmpty();
    }
    rest.remove_prefix(piece.consumed);
    if (!first) first = std::move(piece);
    if (is_last) break;
  }
  if (first->batch.rows == 0 && !at_end && (first->bad_records.empty() || head.bytes.size() < kHeadBytes)) {
    return std::nullopt;
  }
  AssignTypes(inference.schema, guesses, at_end);
  inference.wants_more = !at_end && std::ranges::count(wanted, true) > 0;
  for (size_t i = 0; i < guesses.size() && inference.remarks.size() < kMostRemarks; ++i) {
    if (inference.schema[i].type != TypeId::kText) continue;
    if (auto remark = RemarkOnStray(inference.schema[i], first->batch.columns[i], first->batch.provenance.numbers,
                                    first_line, layout.options)) {
      inference.remarks.push_back(std::move(*remark));
    }
  }
  return inference;
}

}  // namespace tailrace
