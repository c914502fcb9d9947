#include "functions/aggregate_packing.h"

#include "data/ordered_bytes.h"
#include "functions/text_result.h"

namespace tailrace {
namespace {

// The last argument of pack() has a letter for each of the others: where NULL goes, in upper case if it descends.
constexpr char kNullsFirst = 'f';
constexpr char kNullsLast = 'l';
constexpr char kRequired = 'r';
constexpr char kLowerCase = 'a' - 'A';

bool PackRow(std::span<const Column> values, std::string_view letters, uint32_t row, std::string& out) {
  for (size_t i = 0; i < letters.size(); ++i) {
    const auto nulls = static_cast<char>(letters[i] | kLowerCase);
    if (nulls == kRequired && values[i].IsNull(row)) return false;
    ordered::Append(out, values[i], row, {.descending = nulls != letters[i], .nulls_first = nulls == kNullsFirst});
  }
  return true;
}

void Pack(KernelCall& call) {
  const auto letters = call.args.back().Get<std::string_view>(0);
  for (const uint32_t row : call.rows) {
    if (std::string& packed = ScratchText(); PackRow(call.args, letters, row, packed)) {
      call.result.Set(row, packed);
    } else {
      call.result.SetNull(row);
    }
  }
}

}  // namespace

void Packer::AddKey(const AggregateRequest::Key& key) {
  Add(key.value, key.descending, key.nulls_first ? kNullsFirst : kNullsLast);
}

void Packer::AddRequired(const ExprPtr& value, bool descending) { Add(value, descending, kRequired); }

void Packer::Add(const ExprPtr& value, bool descending, char letter) {
  values_.push_back(value);
  parts_.push_back({value->type, descending});
  letters_ += descending ? static_cast<char>(letter - kLowerCase) : letter;
}

void Packer::Finish(ResolvedAggregate& resolved) {
  values_.push_back(MakeConstant(Column::Of(TypeId::kText, letters_)));
  resolved.call.parts = std::move(parts_);
  resolved.argument = MakeExpr({.kind = Expr::Kind::kCall,
                                .type = TypeId::kBytea,
                                .args = std::move(values_),
                                .name = "pack",
                                .kernel = Pack,
                                .strict = false});
}

void Unpack(std::span<const AggregateCall::Part> parts, std::string_view packed, std::span<Column> values, size_t row) {
  const char* in = packed.data();
  const size_t skipped = parts.size() - values.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    in = i < skipped ? ordered::Skip(in, parts[i].type.GetStorage(), parts[i].descending)
                     : ordered::Read(in, values[i - skipped], row, parts[i].descending);
  }
}

}  // namespace tailrace
