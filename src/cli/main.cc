#include <sched.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.h"
#include "connectors/text_converter.h"

namespace tailrace {
namespace {

constexpr size_t kMaxThreads = 1024;

size_t AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// A second signal ends the process the hard way, in case the first finds it stuck on a write.
void HandleSignals() {
  SystemClock();  // It has to exist before a handler can wake it.
  struct sigaction stop {};
  stop.sa_handler = [](int /*signal*/) { RequestInterrupt(); };
  stop.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &stop, nullptr);
  sigaction(SIGTERM, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

struct Arguments {
  std::vector<std::string> paths;
  std::vector<std::string> commands;
  std::string format;
  OutputOptions output;
  std::string on_error;
  EngineOptions engine{.threads = AvailableCores()};
};

void AddScriptOptions(CLI::App& command, Arguments& arguments) {
  command.add_option("SCRIPT", arguments.paths, "Files of SQL statements, run in order");
  command.add_option("-c,--command", arguments.commands, "SQL to run, after any scripts")->allow_extra_args(false);
}

void AddEngineOptions(CLI::App& command, Arguments& arguments) {
  command.add_option("--threads", arguments.engine.threads, "Default: all cores")
      ->check(CLI::Range(size_t{1}, kMaxThreads));
  command.add_option("--batch-rows", arguments.engine.batch_rows, "The most rows that a step takes from an input")
      ->check(CLI::Range(size_t{1}, size_t{1} << 40))
      ->capture_default_str();
  command.add_option("--on-error", arguments.on_error, "Stop at a bad row, or set it aside in tailrace.rejected")
      ->check(CLI::IsMember({"fail", "skip"}));
  command.add_flag("--keep-state", arguments.engine.keep_state,
                   "Free no state as time passes, to see that no result changes");
}

OutputFormat FormatNamed(const std::string& name) {
  if (name == "table") return OutputFormat::kTable;
  if (name == "csv") return OutputFormat::kCsv;
  return name == "jsonl" ? OutputFormat::kJsonl : OutputFormat::kNone;
}

int Main(int argc, char** argv) {
  CLI::App app("Tailrace runs SQL continuously over files and pipes.", "tailrace");
  app.footer(
      "Example:\n  tailrace run -c \"SELECT window_start, count(*)\n"
      "    FROM TUMBLE('trips.csv', dropoff, INTERVAL '1' HOUR) GROUP BY window_start\"");
  app.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
  app.require_subcommand(1);
  Arguments arguments;

  CLI::App& run = *app.add_subcommand("run", "Run a script, until its inputs end");
  AddScriptOptions(run, arguments);
  AddEngineOptions(run, arguments);
  run.add_option("--format", arguments.format, "Default: table on a terminal, else csv")
      ->check(CLI::IsMember({"table", "csv", "jsonl", "none"}));
  run.add_flag("--escape-formulas", arguments.output.escape_formulas,
               "In CSV, put ' before text that a spreadsheet would run as a formula");

  CLI::App& check = *app.add_subcommand("check", "Report the errors and notices of a script without running it");
  AddScriptOptions(check, arguments);

  CLI::App& test = *app.add_subcommand("test", "Run sqllogictest files");
  test.add_option("FILE", arguments.paths, "Files of test records")->required();
  AddEngineOptions(test, arguments);
  test.add_flag("--restart-every-step", arguments.engine.restart_every_step,
                "Save and restore all state after each step");

  std::vector<Script> scripts;
  try {
    app.parse(argc, argv);
    if (arguments.paths.empty() && arguments.commands.empty()) throw CLI::RequiredError("A script or -c 'SQL'");
    for (const std::string& path : arguments.paths)
      scripts.push_back({path, ScriptText(ReadWholeFile(LocalFileSystem(), path))});
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  } catch (const Error& error) {
    std::fputs(Describe(error).c_str(), stderr);
    return kExitUsage;
  }
  for (const std::string& sql : arguments.commands) scripts.push_back({"", sql});
  if (!arguments.on_error.empty())
    arguments.engine.on_error = arguments.on_error == "fail" ? OnError::kFail : OnError::kSkip;
  if (!arguments.format.empty()) arguments.output.format = FormatNamed(arguments.format);

  HandleSignals();
  if (check.parsed()) return CheckCommand(scripts, arguments.engine);
  if (test.parsed()) return TestCommand(scripts, arguments.engine);
  return RunCommand(scripts, arguments.engine, arguments.output);
}

}  // namespace
}  // namespace tailrace

int main(int argc, char** argv) {
  try {
    return tailrace::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("ERROR 53200: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tailrace: %s\n", error.what());
  }
  return tailrace::kExitError;
}
