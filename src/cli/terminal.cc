#include "cli/terminal.h"

#include <unistd.h>

#include <cstdio>

#include "base/text.h"

namespace tailrace {
namespace {

void PrintMessage(const std::string& text) { std::fputs(text.c_str(), stderr); }

class CountingWriter final : public RowWriter {
 public:
  void Write(const Wave& wave) override { rows_ += CountRows(wave); }
  void End() override { PrintMessage(fmt::format("{} {}\n", rows_, rows_ == 1 ? "row" : "rows")); }

 private:
  size_t rows_ = 0;
};

}  // namespace

OutputFormat Terminal::Format() const {
  return options_.format.value_or(isatty(STDOUT_FILENO) != 0 ? OutputFormat::kTable : OutputFormat::kCsv);
}

std::unique_ptr<RowWriter> Terminal::OpenResult(const Schema& schema, const TimeZone& zone, Parallel& workers) {
  const OutputFormat format = Format();
  if (format == OutputFormat::kNone) return std::make_unique<CountingWriter>();
  const auto make = format == OutputFormat::kTable ? MakeTableEncoder
                    : format == OutputFormat::kCsv ? MakeCsvEncoder
                                                   : MakeJsonEncoder;
  return MakeEncodingWriter(make(schema, {.zone = zone}), LocalFileSystem().Create("-"), Compression::kNone, workers);
}

void Terminal::Notice(const std::string& text) { PrintMessage(fmt::format("NOTICE: {}\n", Printable(text))); }

void Terminal::PrintError(const Error& error, const Script& script) {
  PrintMessage(Describe(error, script.text, script.name));
}

void Terminal::Yield() { std::fflush(stderr); }

}  // namespace tailrace
