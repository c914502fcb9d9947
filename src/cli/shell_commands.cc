#include <absl/cleanup/cleanup.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/shell.h"
#include "connectors/text_converter.h"
#include "engine/catalog.h"
#include "runtime/worker_pool.h"
#include "sql/token_cursor.h"

// The backslash commands.
namespace tailrace {
namespace {

using Kind = ast::ObjectKind;
using Argument = std::string_view;

constexpr size_t kMaxIncludeDepth = 64;
constexpr std::string_view kFormatNames[] = {"table", "csv", "jsonl", "none"};  // In the order of OutputFormat.

constexpr std::string_view kHelpAfterCommands = R"(
A statement ends with a semicolon. Try:
  SELECT * FROM 'trips.csv' LIMIT 5;
  DESCRIBE 'trips.csv';

Tab completes, Up and Ctrl-R recall, Alt-Enter adds a line.
Ctrl-C cancels a statement, and Ctrl-D quits.
)";

bool IsPattern(std::string_view text) { return !text.starts_with('\'') && text.find_first_of("*?") != text.npos; }

// A name as SQL spells it, or a pattern with * and ?.
bool FitsPattern(const std::string& name, std::string_view pattern) {
  if (pattern.starts_with('"')) return ScanToken(pattern, 0).text == name;
  return pattern.empty() || fnmatch(std::string(pattern).c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace

std::span<const Shell::Command> Shell::Commands() {
  static constexpr Command kCommands[] = {
      {"\\d", "[NAME]", "list all objects, or show the columns of one or of a 'file'",
       [](Shell& shell, Argument name) { shell.Describe(name); }},
      {"\\d+", "NAME", "show the statement that created an object",
       [](Shell& shell, Argument name) { shell.ShowDefinition(name); }},
      {"\\ds", "[PATTERN]", "list streams", [](Shell& shell, Argument like) { shell.List(Kind::kStream, like); }},
      {"\\dt", "[PATTERN]", "list tables", [](Shell& shell, Argument like) { shell.List(Kind::kTable, like); }},
      {"\\dv", "[PATTERN]", "list views", [](Shell& shell, Argument like) { shell.List(Kind::kView, like); }},
      {"\\dm", "[PATTERN]", "list materialized views",
       [](Shell& shell, Argument like) { shell.List(Kind::kMaterializedView, like); }},
      {"\\dk", "[PATTERN]", "list sinks", [](Shell& shell, Argument like) { shell.List(Kind::kSink, like); }},
      {"\\di", "[PATTERN]", "list indexes", [](Shell& shell, Argument like) { shell.List(Kind::kIndex, like); }},
      {"\\df", "[PATTERN]", "list your functions, or look up built-in ones",
       [](Shell& shell, Argument like) { shell.DescribeFunctions(like); }},
      {"\\format", "[FORMAT]", "show results as table, csv, jsonl or none",
       [](Shell& shell, Argument name) { shell.SetFormat(name); }},
      {"\\timing", "[on|off]", "show how long each statement takes",
       [](Shell& shell, Argument setting) { shell.SetTiming(setting); }},
      {"\\i", "FILE", "run the statements and commands of a file",
       [](Shell& shell, Argument path) { shell.Include(path); }},
      {"\\?", "", "show this help", [](Shell& shell, Argument /*none*/) { shell.Help(); }},
      {"\\q", "", "quit", [](Shell& shell, Argument /*none*/) { shell.quitting_ = true; }},
  };
  return kCommands;
}

void Shell::RunCommand(std::string_view line) {
  line = Trim(line);
  if (line.ends_with(';')) line = Trim(line.substr(0, line.size() - 1));  // Out of habit.
  const size_t space = std::min(line.find_first_of(" \t"), line.size());
  std::string name(line.substr(0, space));
  if (!name.starts_with('\\')) name = EqualsIgnoringCase(name, "help") ? "\\?" : "\\q";
  if (name == "\\quit") name = "\\q";
  if (name == "\\h" || name == "\\help") name = "\\?";
  const std::span<const Command> commands = Commands();
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    throw Error(sqlstate::kSyntax, "there is no command {}", name).WithHint("\\? lists the commands.");
  }
  const std::string_view argument = Trim(line.substr(space));
  if (argument.empty() && !command->argument.empty() && !command->argument.starts_with('[')) {
    throw Error(sqlstate::kSyntax, "{} needs an argument", name)
        .WithHint(fmt::format("Write {} {}.", name, command->argument));
  }
  command->run(*this, argument);
}

void Shell::Help() {
  std::string text;
  for (const Command& command : Commands()) {
    text += fmt::format("  {:<18}{}\n", fmt::format("{} {}", command.name, command.argument), command.about);
  }
  Print(text.append(kHelpAfterCommands));
}

void Shell::List(std::optional<Kind> kind, std::string_view pattern) {
  std::vector<std::vector<std::string>> rows;
  for (const Backend::Object& object : backend_.Objects()) {
    if (object.kind != kind.value_or(object.kind) || !FitsPattern(object.ShortName(), pattern)) continue;
    rows.push_back(
        {object.name, fmt::format("{}{}", KindName(object.kind), object.is_set_aside ? " (set aside)" : "")});
  }
  std::ranges::sort(rows);
  WorkerPool workers(1);
  const Schema schema = {{"name", TypeId::kText}, {"kind", TypeId::kText}};
  const std::unique_ptr<RowWriter> writer = terminal_.OpenResult(schema, TimeZone(), workers);
  if (!rows.empty()) writer->Write({TextBatch(schema.size(), rows)});
  writer->End();
}

// A caret would point into text that nobody has typed.
void Shell::ExecuteUnseen(const std::string& sql) {
  try {
    backend_.Execute(sql);
  } catch (Error& error) {
    error.offset.reset();
    throw;
  }
}

void Shell::Describe(std::string_view name) {
  if (name.empty() || IsPattern(name)) return List(std::nullopt, name);
  const auto has_no_columns = [&](const Backend::Object& object) {
    const bool is_no_relation = object.kind == Kind::kSink || object.kind == Kind::kIndex || object.IsFunction();
    return is_no_relation && FitsPattern(object.ShortName(), name);
  };
  if (std::ranges::any_of(backend_.Objects(), has_no_columns)) return ShowDefinition(name);
  ExecuteUnseen(fmt::format("DESCRIBE {}", name));
}

void Shell::ShowDefinition(std::string_view name) { ExecuteUnseen(fmt::format("SHOW CREATE {}", name)); }

void Shell::DescribeFunctions(std::string_view pattern) {
  const auto fits = [&](const Backend::Object& object) {
    return object.IsFunction() && FitsPattern(object.ShortName(), pattern);
  };
  if (pattern.empty() || std::ranges::any_of(backend_.Objects(), fits)) {
    return List(Kind::kFunction, pattern);
  }
  std::string like;
  for (const char c : pattern) {
    if (c == '_' || c == '%' || c == '\\') like += '\\';
    like += c == '*' ? '%' : c == '?' ? '_' : c;
  }
  ExecuteUnseen(fmt::format("SELECT name, about, example, gives FROM tailrace.functions WHERE name ILIKE {} ORDER BY 1",
                            Quoted(like, '\'')));
}

void Shell::Include(std::string_view argument) {
  const Token token = ScanToken(argument, 0);
  const bool quoted = token.kind == Token::Kind::kString && token.spelling == argument;
  const std::string path = quoted ? token.text : std::string(argument);
  if (path == "-") throw Error(sqlstate::kBadParameter, "standard input is read by the shell");
  if (including_.size() == kMaxIncludeDepth || std::ranges::count(including_, path) > 0) {
    throw Error(sqlstate::kTooComplex, "\"{}\" includes itself, or is more than {} files deep", path, kMaxIncludeDepth);
  }
  StatementSplitter splitter;
  splitter.Add(ScriptText(ReadWholeFile(LocalFileSystem(), path)));
  including_.push_back(path);
  const absl::Cleanup done = [this] { including_.pop_back(); };
  RunAll(splitter, path);
}

void Shell::SetFormat(std::string_view name) {
  if (!name.empty()) {
    const auto* found = std::ranges::find(kFormatNames, ToLower(name));
    if (found == std::end(kFormatNames)) {
      throw Error(sqlstate::kBadParameter, "there is no format {}", Excerpt(name))
          .WithHint("The formats are table, csv, jsonl and none.");
    }
    terminal_.SetFormat(static_cast<OutputFormat>(found - std::begin(kFormatNames)));
  }
  if (interactive_ || name.empty()) {
    fmt::print(stderr, "The format is {}.\n", kFormatNames[static_cast<size_t>(terminal_.Format())]);
  }
}

void Shell::SetTiming(std::string_view setting) {
  if (!setting.empty() && !EqualsIgnoringCase(setting, "on") && !EqualsIgnoringCase(setting, "off")) {
    throw Error(sqlstate::kBadParameter, "\\timing takes on or off, and not {}", Excerpt(setting));
  }
  timing_ = setting.empty() ? !timing_ : EqualsIgnoringCase(setting, "on");
  if (interactive_) fmt::print(stderr, "Timing is {}.\n", timing_ ? "on" : "off");
}

}  // namespace tailrace
