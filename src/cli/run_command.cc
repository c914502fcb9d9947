#include <cstdio>

#include "cli/commands.h"
#include "engine/engine.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

void PrintError(const std::string& text) { std::fputs(text.c_str(), stderr); }

class CountingWriter final : public RowWriter {
 public:
  void Write(const Wave& wave) override { rows_ += CountRows(wave); }
  void End() override { PrintError(fmt::format("{} {}\n", rows_, rows_ == 1 ? "row" : "rows")); }

 private:
  size_t rows_ = 0;
};

class Terminal final : public Client {
 public:
  explicit Terminal(OutputFormat format) : format_(format) {}

  std::unique_ptr<RowWriter> OpenResult(const Schema& schema, const TimeZone& zone, Parallel& workers) override {
    if (format_ == OutputFormat::kNone) return std::make_unique<CountingWriter>();
    const auto make = format_ == OutputFormat::kTable ? MakeTableEncoder
                      : format_ == OutputFormat::kCsv ? MakeCsvEncoder
                                                      : MakeJsonEncoder;
    return MakeEncodingWriter(make(schema, {.zone = zone}), LocalFileSystem().Create("-"), Compression::kNone, workers);
  }

  void Notice(const std::string& text) override { PrintError(fmt::format("NOTICE: {}\n", Printable(text))); }

 private:
  OutputFormat format_;
};

// Reports what `action` throws. An interrupt is no failure.
int Attempt(const Script& script, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted) return kExitDone;
    PrintError(Describe(error, script.text, script.name));
    return kExitError;
  }
  return kExitDone;
}

}  // namespace

int RunCommand(const std::vector<Script>& scripts, const EngineOptions& options, OutputFormat format) {
  Terminal terminal(format);
  Engine engine(options, LocalFileSystem(), SystemClock(), terminal);
  Script current;
  const int status = Attempt(current, [&] {
    std::vector<std::vector<ast::Statement>> parsed;
    for (const Script& script : scripts) parsed.push_back(ParseScript((current = script).text));
    for (size_t i = 0; i < scripts.size(); ++i) {
      current = scripts[i];
      for (const ast::Statement& statement : parsed[i]) engine.Execute(statement);
    }
    engine.RunToEnd();
  });
  return std::max(status, Attempt(current, [&] { engine.Shutdown(); }));
}

int CheckCommand(const std::vector<Script>& scripts, EngineOptions options) {
  options.mode = EngineOptions::Mode::kCheck;
  Terminal terminal(OutputFormat::kNone);
  Engine engine(options, LocalFileSystem(), SystemClock(), terminal);
  int status = kExitDone;
  for (const Script& script : scripts) {
    std::vector<ast::Statement> statements;
    status |= Attempt(script, [&] { statements = ParseScript(script.text); });
    for (const ast::Statement& statement : statements) status |= Attempt(script, [&] { engine.Execute(statement); });
  }
  return status;
}

}  // namespace tailrace
