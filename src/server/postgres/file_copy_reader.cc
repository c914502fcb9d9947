#include <algorithm>

#include "server/postgres/copy_reader.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {
namespace {

struct CsvRecordShape {
  size_t fields = 1;
  size_t lines = 1;
  bool is_whole = false;
};

CsvRecordShape TakeCsvRecord(std::string_view& text, const CopyOptions& options) {
  CsvRecordShape record;
  bool is_quoted = false;
  size_t i = 0;
  for (; i < text.size() && !record.is_whole; ++i) {
    const char c = text[i];
    if (c == options.quote) {
      is_quoted = !is_quoted;
    } else if (!is_quoted) {
      record.fields += c == options.delimiter ? 1 : 0;
      record.is_whole = c == '\n';
    } else if (c == '\n') {
      ++record.lines;
    } else if (c == options.escape && i + 1 < text.size() && (text[i + 1] == c || text[i + 1] == options.quote)) {
      ++i;
    }
  }
  text.remove_prefix(i);
  return record;
}

class FileCopyReader final : public CopyReader {
 public:
  explicit FileCopyReader(const CopyTarget& target) : target_(target) {}

  void Add(std::string_view bytes) override {
    has_nul_ = has_nul_ || bytes.find('\0') != std::string_view::npos;
    bytes_.Append(bytes);
  }

  Upload Finish(std::vector<ast::Option>& options) override {
    DropEndMarker();
    options = target_.options.for_reader;
    if (target_.options.format == CopyOptions::Format::kCsv) SettleCsv(options);
    return {.bytes = std::move(bytes_)};
  }

 private:
  // psql sends the line that ends the data in a script.
  void DropEndMarker() {
    const std::string_view all = bytes_.View();
    for (const std::string_view marker : {"\n\\.\n", "\n\\.\r\n", "\n\\."}) {
      if (all.ends_with(marker) || all == marker.substr(1)) return bytes_.Resize(all.size() + 1 - marker.size());
    }
  }

  // The engine's reader detects whatever it is not told, and PostgreSQL detects nothing.
  void SettleCsv(std::vector<ast::Option>& options) const {
    const auto settle = [&](const std::string& name, std::string value) {
      const bool is_absent = std::ranges::count(options, name, &ast::Option::name) == 0;
      if (is_absent) options.push_back({name, std::move(value)});
      return is_absent;
    };
    const CopyOptions& csv = target_.options;
    settle("format", "csv");
    settle("delimiter", {csv.delimiter});
    settle("quote", {csv.quote});
    settle("escape", {csv.escape});
    settle("null", csv.null);
    settle("trailing_delimiter", "false");
    settle("timestamp_format", "month_first");
    if (settle("thousands_separator", "")) settle("decimal_separator", ".");
    if (settle("encoding", "utf-8") && has_nul_) CheckEncoding({"\0", 1});
    // A header is passed over. The reader would match its names to the columns.
    settle("header", "false");
    std::string_view head = bytes_.View();
    const size_t header_lines = csv.header ? TakeCsvRecord(head, csv).lines : 0;
    if (settle("skip_rows", std::to_string(header_lines)) && csv.for_reader.empty()) CheckWidth(head, header_lines + 1);
  }

  // The reader would leave out further fields, if most records at the start had them.
  void CheckWidth(std::string_view head, size_t line) const {
    for (int i = 0; i < 100 && !head.empty(); ++i) {
      const CsvRecordShape record = TakeCsvRecord(head, target_.options);
      if (record.fields > target_.columns.size())
        throw Error(sqlstate::kBadRecord, "COPY {}, line {}: extra data after last expected column", target_.name,
                    line);
      line += record.lines;
    }
  }

  const CopyTarget& target_;
  ByteBuffer bytes_;
  bool has_nul_ = false;
};

}  // namespace

std::unique_ptr<CopyReader> MakeFileCopyReader(const CopyTarget& target) {
  return std::make_unique<FileCopyReader>(target);
}

}  // namespace tailrace::postgres
