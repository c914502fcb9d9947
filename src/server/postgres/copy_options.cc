#include "server/postgres/copy_options.h"

#include <algorithm>

#include "base/error.h"
#include "data/number_text.h"

namespace tailrace::postgres {
namespace {

char CopyCharacter(const ast::Option& option) {
  // Files take this spelling of a tab too.
  if (option.value == "\\t") return '\t';
  if (option.value.size() == 1) return option.value[0];
  throw Error(sqlstate::kNotSupported, "COPY {} must be a single one-byte character", option.name).At(option.offset);
}

bool CopySwitch(const ast::Option& option) {
  if (const std::optional<bool> value = ParseBoolean(option.value)) return *value;
  if (option.name == "header" && EqualsIgnoringCase(option.value, "match"))
    throw Error(sqlstate::kNotSupported, "HEADER MATCH is not supported").At(option.offset);
  throw Error(sqlstate::kSyntax, "{} requires a Boolean value", option.name).At(option.offset);
}

CopyOptions::Format CopyFormatOf(const ast::Copy& copy) {
  const auto option = std::ranges::find(copy.options, "format", &ast::Option::name);
  if (option == copy.options.end() || EqualsIgnoringCase(option->value, "text")) return CopyOptions::Format::kText;
  if (EqualsIgnoringCase(option->value, "csv")) return CopyOptions::Format::kCsv;
  if (EqualsIgnoringCase(option->value, "binary")) return CopyOptions::Format::kBinary;
  if (!copy.query) return CopyOptions::Format::kOfFiles;
  throw Error(sqlstate::kBadParameter, "COPY format {} not recognized", Excerpt(option->value))
      .WithHint("It is text, csv or binary.")
      .At(option->offset);
}

}  // namespace

CopyOptions::CopyOptions(const ast::Copy& copy) : format(CopyFormatOf(copy)) {
  if (format == Format::kOfFiles) {
    for_reader = copy.options;
    return;
  }
  if (format == Format::kCsv) {
    delimiter = ',';
    null.clear();
  }
  for (const ast::Option& option : copy.options) Take(option, /*is_out=*/copy.query != nullptr);
  if (std::ranges::count(copy.options, "escape", &ast::Option::name) == 0) escape = quote;
  CheckConsistent();
}

void CopyOptions::Take(const ast::Option& option, bool is_out) {
  const std::string& name = option.name;
  const auto require = [&](bool holds, SqlState state, std::string_view problem) {
    if (!holds) throw Error(state, "COPY option {} {}", Excerpt(name), problem).At(option.offset);
  };
  if (name == "delimiter" || name == "null")
    require(format != Format::kBinary, sqlstate::kSyntax, "is not available in BINARY mode");
  if (name == "quote" || name == "escape" || name == "force_quote")
    require(format == Format::kCsv, sqlstate::kNotSupported, "is available only in CSV mode");
  require(name != "force_null" && name != "force_not_null", sqlstate::kNotSupported, "is not supported");

  if (name == "delimiter") {
    delimiter = CopyCharacter(option);
  } else if (name == "null") {
    null = option.value;
  } else if (name == "quote") {
    quote = CopyCharacter(option);
  } else if (name == "escape") {
    escape = CopyCharacter(option);
  } else if (name == "header") {
    header = CopySwitch(option);
    require(!header || format != Format::kBinary, sqlstate::kNotSupported, "is not available in BINARY mode");
  } else if (name == "force_quote") {
    require(is_out, sqlstate::kNotSupported, "is available only in COPY TO");
    force_quote.push_back(option);
  } else if (name == "freeze") {
    CopySwitch(option);  // It is advice on PostgreSQL's storage.
  } else if (name == "format" || (name == "encoding" && LooseName(option.value) == "utf8")) {
    return;
  } else if (format == Format::kCsv && !is_out) {
    for_reader.push_back(option);
  } else {
    require(name != "encoding", sqlstate::kNotSupported, "can only be UTF8 here");
    require(false, sqlstate::kSyntax, "is not recognized");
  }
}

void CopyOptions::CheckConsistent() const {
  const auto refuse_if = [](bool is_wrong, std::string_view problem) {
    if (is_wrong) throw Error(sqlstate::kBadParameter, "COPY {}", problem);
  };
  const bool is_csv = format == Format::kCsv;
  refuse_if(delimiter == '\n' || delimiter == '\r', "delimiter cannot be newline or carriage return");
  refuse_if(null.find_first_of("\r\n") != std::string::npos, "null text cannot use newline or carriage return");
  refuse_if(!is_csv && (delimiter == '\\' || delimiter == '.' || IsDigit(delimiter) || ToUpper(delimiter) != delimiter),
            "delimiter cannot be a character that an escape may have");
  refuse_if(is_csv && delimiter == quote, "delimiter and quote must be different");
  refuse_if(null.find(delimiter) != std::string::npos, "delimiter must not appear in the null text");
  refuse_if(is_csv && null.find(quote) != std::string::npos, "quote must not appear in the null text");
}

}  // namespace tailrace::postgres
