// Functions that put a text together: concatenation, padding, quoting and format.

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "functions/row_adapter.h"
#include "functions/text_result.h"

namespace tailrace {
namespace {

using std::string_view;

// The arguments of a variadic function in one row.
class Arguments {
 public:
  Arguments(std::span<const Column> columns, uint32_t row) : columns_(columns), row_(row) {}
  size_t Count() const { return columns_.size(); }
  std::optional<string_view> operator[](size_t index) const {
    if (columns_[index].IsNull(row_)) return std::nullopt;
    return columns_[index].Get<string_view>(row_);
  }

 private:
  std::span<const Column> columns_;
  uint32_t row_;
};

// kAssemble appends the result, or returns false for NULL.
template <bool (*kAssemble)(std::string& out, const Arguments& args)>
void Assemble(KernelCall& call) {
  std::string& out = ScratchText();
  for (const uint32_t row : call.rows) {
    call.row = row;
    out.clear();
    if (kAssemble(out, Arguments(call.args, row))) {
      call.result.MutableValues<string_view>()[row] = KeepText(call, out);
    } else {
      call.result.SetNull(row);
    }
  }
}

string_view Concatenate(KernelCall& call, string_view a, string_view b) {
  char* const out = AllocateText(call, a.size() + b.size());
  return {out, Put(Put(out, a), b)};
}

bool Concat(std::string& out, const Arguments& args) {
  for (size_t i = 0; i < args.Count(); ++i) AppendChecked(out, args[i].value_or(""));
  return true;
}

bool ConcatWithSeparator(std::string& out, const Arguments& args) {
  if (!args[0]) return false;
  string_view separator;
  for (size_t i = 1; i < args.Count(); ++i) {
    if (!args[i]) continue;
    AppendChecked(out += separator, *args[i]);
    separator = *args[0];
  }
  return true;
}

char* PutRepeated(char* out, string_view text, size_t count) {
  if (text.size() == 1) return std::fill_n(out, count, text[0]);
  for (size_t i = 0; i < count && !text.empty(); ++i) out = Put(out, text);
  return out;
}

string_view Repeat(KernelCall& call, string_view text, int64_t count) {
  if (count <= 0) return "";
  char* const out = AllocateText(call, UInt128{text.size()} * count);
  return {out, PutRepeated(out, text, count)};
}

template <bool kInFront>
string_view Pad(KernelCall& call, string_view text, int64_t length, std::optional<string_view> padding) {
  if (length <= 0) return "";
  const auto present = static_cast<int64_t>(CharacterCount(text));
  if (present >= length) return text.substr(0, CharacterOffset(text, length));
  const string_view fill = padding.value_or(" ");
  const size_t fill_length = CharacterCount(fill);
  if (fill_length == 0) return text;
  const size_t repeats = (length - present) / fill_length;
  const string_view rest = fill.substr(0, CharacterOffset(fill, (length - present) % fill_length));
  char* const out = AllocateText(call, UInt128{repeats} * fill.size() + rest.size() + text.size());
  char* const end = Put(PutRepeated(kInFront ? out : Put(out, text), fill, repeats), rest);
  return {out, kInFront ? Put(end, text) : end};
}

std::string ToHex(KernelCall& call, int64_t value) {
  const uint64_t mask = call.args[0].GetType().id == TypeId::kBigInt ? UINT64_MAX : UINT32_MAX;
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value & mask, 16).ptr};
}

std::string QuoteLiteral(string_view text) {
  CheckValueSize(text.size());
  std::string out = text.find('\\') == string_view::npos ? "'" : "E'";
  for (const char c : text) out.append(c == '\'' || c == '\\' ? 2 : 1, c);
  CheckValueSize(out.size());
  return out += '\'';
}

// The words that PostgreSQL does not take as a name in every place.
constexpr string_view kReservedWords =
    " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case"
    " cast char character check coalesce collate collation column concurrently constraint create cross current_catalog"
    " current_date current_role current_schema current_time current_timestamp current_user dec decimal default"
    " deferrable desc distinct do else end except exists extract false fetch float for foreign freeze from full grant"
    " greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join"
    " lateral leading least left like limit localtime localtimestamp national natural nchar none normalize not notnull"
    " null nullif numeric offset on only or order out outer overlaps overlay placing position precision primary real"
    " references returning right row select session_user setof similar smallint some substring symmetric table"
    " tablesample then time timestamp to trailing treat trim true union unique user using values varchar variadic"
    " verbose when where window with ";

std::string QuoteIdentifier(string_view name) {
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || IsDigit(c); };
  const bool bare = !name.empty() && !IsDigit(name[0]) && std::ranges::all_of(name, is_plain) &&
                    kReservedWords.find(fmt::format(" {} ", name)) == string_view::npos;
  std::string out = bare ? std::string(name) : Quoted(name, '"');
  CheckValueSize(out.size());
  return out;
}

std::optional<size_t> TakeNumber(string_view& text) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

bool Take(string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

void AppendFormatted(std::string& out, char type, std::optional<string_view> value) {
  if (type == 's') return AppendChecked(out, value.value_or(""));
  if (type == 'L') return AppendChecked(out, value ? QuoteLiteral(*value) : "NULL");
  if (!value) throw Error(sqlstate::kNullNotAllowed, "null values cannot be formatted as an SQL identifier");
  AppendChecked(out, QuoteIdentifier(*value));
}

// A specifier is %[position$][-][width]type.
bool Format(std::string& out, const Arguments& args) {
  if (!args[0]) return false;
  string_view rest = *args[0];
  for (size_t next = 1; !rest.empty();) {
    if (!Take(rest, '%') || rest.starts_with('%')) {
      out += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    std::optional<size_t> width = TakeNumber(rest);
    if (width && Take(rest, '$')) next = *std::exchange(width, std::nullopt);
    const bool left_aligned = !width && Take(rest, '-');
    if (!width) width = TakeNumber(rest);
    if (rest.empty() || string_view("sIL").find(rest[0]) == string_view::npos) {
      throw Error(sqlstate::kBadParameter, "unrecognized format() specifier in {}", Excerpt(*args[0]))
          .WithHint("Use %s, %I or %L, or %% for a percent sign.");
    }
    if (next == 0) throw Error(sqlstate::kBadParameter, "format() numbers its arguments from 1");
    if (next >= args.Count()) throw Error(sqlstate::kBadParameter, "too few arguments for format()");
    const size_t start = out.size();
    AppendFormatted(out, rest[0], args[next++]);
    rest.remove_prefix(1);
    if (!width) continue;
    const size_t padding = *width - std::min(*width, CharacterCount(string_view(out).substr(start)));
    CheckValueSize(UInt128{padding} + out.size());
    out.insert(left_aligned ? out.size() : start, padding, ' ');
  }
  return true;
}

void AddVariadic(FunctionRegistry& registry, string_view name, Kernel kernel, const FunctionDoc& doc) {
  registry.Add({.name = name,
                .params = {TypeId::kText},
                .result = TypeId::kText,
                .kernel = kernel,
                .variadic = true,
                .strict = false,
                .casts_to_text = true,
                .doc = doc});
}

}  // namespace

void RegisterTextAssembly(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<Concatenate>("||").casts_to_text = true;
  registry.Add<Concatenate>("||").Signature({kBytea, kBytea}, kBytea);
  AddVariadic(registry, "concat", Assemble<Concat>,
              {"The arguments that are not NULL, joined.", "concat('a', NULL, 2)", "a2"});
  AddVariadic(registry, "concat_ws", Assemble<ConcatWithSeparator>,
              {"The other arguments that are not NULL, joined by the first.", "concat_ws('-', 'a', NULL, 2)", "a-2"});
  AddVariadic(registry, "format", Assemble<Format>,
              {"Fills in a template: `%s` is a text, `%I` a quoted name and `%L` a quoted literal. `%2$-8s` gives an "
               "argument's number and a width.",
               "format('%s is %L', 'x', 1)", "x is '1'"});
  registry.Add<Repeat>("repeat", {"A text, n times.", "repeat('ab', 3)", "ababab"});
  registry.Add<Pad<true>>("lpad", {"Filled at the start, or cut, to a length.", "lpad('7', 3, '0')", "007"});
  registry.Add<Pad<false>>("rpad", {"Filled at the end, or cut, to a length.", "rpad('hi', 5, 'xy')", "hixyx"});
  registry.Add<ToHex>("to_hex", {"An integer in hexadecimal.", "to_hex(255)", "ff"});
  registry.Add<QuoteLiteral>("quote_literal", {"A value as an SQL literal.", "quote_literal('it''s')", "'it''s'"})
      .casts_to_text = true;
  registry.Add<QuoteIdentifier>("quote_ident",
                                {"A name, quoted if SQL needs that.", "quote_ident('My Table')", "\"My Table\""});
}

}  // namespace tailrace
