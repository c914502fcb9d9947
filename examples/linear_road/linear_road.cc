// Linear Road's input, and a driver that feeds it to an engine and judges the answers.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <future>
#include <thread>

#include "scoreboard.h"
#include "traffic.h"

namespace linear_road {
namespace {

using Clock = Scoreboard::Clock;

struct Settings {
  int expressways = 1;
  unsigned seed = 1;
  int seconds = Traffic::kSeconds;
  int real_seconds = 600;
  bool has_history = true;
  std::vector<std::string> engine;
};

// False once nobody reads.
bool WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

// The text keeps its memory from one second to the next.
std::string_view Format(std::span<const Record> records, std::string& lines) {
  lines.clear();
  for (const Record& record : records) record.AppendTo(lines);
  return lines;
}

void PrintTraffic(const Settings& settings) {
  Traffic traffic(settings.expressways, settings.seed);
  std::string lines;
  for (int time = 0; time < settings.seconds && WriteAll(STDOUT_FILENO, Format(traffic.Next(), lines));) ++time;
}

void PrintHistory(const Settings& settings) {
  const History history{settings.expressways};
  std::string lines;
  for (int vid = 0; vid < history.Vehicles(); ++vid) {
    for (int day = 1; day <= History::kDays; ++day)
      AppendLine(lines, vid, day, history.Of(vid, day).xway, history.Of(vid, day).tolls);
    if (lines.size() > size_t{1} << 16 && !WriteAll(STDOUT_FILENO, std::exchange(lines, {}))) return;
  }
  WriteAll(STDOUT_FILENO, lines);
}

void ReadAnswers(int descriptor, Scoreboard& board) {
  std::vector<char> block(size_t{1} << 20);
  std::vector<Answer> answers;
  Answer answer{};
  size_t field = 0;
  for (ssize_t size = 0; (size = read(descriptor, block.data(), block.size())) > 0; answers.clear()) {
    for (const char c : std::string_view(block.data(), size)) {
      if (c == '\n') {
        answers.push_back(std::exchange(answer, {}));
        field = 0;
      } else if (c == ',' && field + 1 < answer.size()) {
        ++field;
      } else if (c >= '0' && c <= '9' && answer[field] < INT64_MAX / 100) {
        answer[field] = 10 * answer[field] + (c - '0');
      } else {
        answer[0] = -1;
      }
    }
    board.Receive(answers);
  }
  board.End();
}

// As fast as it is taken, and the last seconds by the clock, once the engine has caught up.
void Feed(const Settings& settings, int descriptor, Scoreboard& board) {
  Traffic traffic(settings.expressways, settings.seed);
  Validator validator(settings.expressways,
                      settings.has_history ? std::optional(History{settings.expressways}) : std::nullopt);
  // A second is made while the one before it is fed.
  std::array<std::string, 2> lines;
  std::vector<Answer> answers;
  const auto make = [&](int time) {
    const std::vector<Record>& records = traffic.Next();
    Format(records, lines[time % 2]);
    validator.Take(records, answers);
    board.Expect(time, answers);
    return std::ssize(records);
  };
  const Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> due;
  int64_t count = 0;
  std::future<ptrdiff_t> next = std::async(std::launch::async, make, 0);
  for (int time = 0; time < settings.seconds; ++time) {
    const ptrdiff_t records = next.get();
    if (time + 1 < settings.seconds) next = std::async(std::launch::async, make, time + 1);
    if (due) {
      *due += std::chrono::seconds(1);
    } else if (time >= settings.seconds - settings.real_seconds) {
      if (time >= 2) board.AwaitTolls(time - 2);
      due = Clock::now();
      std::cout << count << " records were fed ahead, in " << std::chrono::duration<double>(*due - start).count()
                << " s" << std::endl;
    }
    if (due) {
      board.SetDue(time, *due);
      std::this_thread::sleep_until(*due);
    }
    if (!WriteAll(descriptor, lines[time % 2])) return;
    count += records;
  }
  std::cout << count << " records in all\n";
}

bool Drive(Settings settings) {
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  if (pipe2(input.data(), O_CLOEXEC) != 0 || pipe2(output.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category());
  for (const int descriptor : {input[0], output[0]}) fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  std::vector<char*> words(settings.engine.size() + 1);
  std::ranges::transform(settings.engine, words.begin(), [](std::string& word) { return word.data(); });
  pid_t engine = 0;
  const int failure = posix_spawnp(&engine, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), settings.engine[0]);
  close(input[0]);
  close(output[1]);

  Scoreboard board(settings.seconds);
  std::thread reader(ReadAnswers, output[0], std::ref(board));
  Feed(settings, input[1], board);
  close(input[1]);
  reader.join();
  int status = 0;
  rusage usage{};
  wait4(engine, &status, 0, &usage);
  std::cout << "the engine took " << usage.ru_utime.tv_sec + usage.ru_stime.tv_sec << " s of CPU and "
            << usage.ru_maxrss / 1024 << " MiB" << (status == 0 ? "\n" : ", and FAILED\n");
  return board.Report() && status == 0;
}

}  // namespace
}  // namespace linear_road

int main(int argc, char** argv) try {
  linear_road::Settings settings;
  CLI::App app("Linear Road's input, and a driver that judges an engine's answers");
  app.require_subcommand(1);
  CLI::App* history = app.add_subcommand("history", "Print the tolls of the last ten weeks");
  CLI::App* traffic = app.add_subcommand("traffic", "Print the reports and requests");
  CLI::App* drive = app.add_subcommand("drive", "Feed those to an engine, and check each answer and its deadline");
  for (CLI::App* command : {history, traffic, drive}) {
    command->add_option("L", settings.expressways, "The number of expressways")->required()->check(CLI::Range(1, 4096));
    if (command == history) continue;
    command->add_option("--seed", settings.seed)->capture_default_str();
    command->add_option("--seconds", settings.seconds, "Of the run")
        ->check(CLI::Range(1, 86'400))
        ->capture_default_str();
  }
  drive->add_option("--real-time", settings.real_seconds, "The last so many seconds go by the clock")
      ->capture_default_str();
  drive->add_flag("!--no-history", settings.has_history, "The engine has an empty history");
  drive->add_option("ENGINE", settings.engine, "After --, a command that answers standard input")->required();
  CLI11_PARSE(app, argc, argv);

  std::signal(SIGPIPE, SIG_IGN);
  if (history->parsed()) linear_road::PrintHistory(settings);
  if (traffic->parsed()) linear_road::PrintTraffic(settings);
  return !drive->parsed() || linear_road::Drive(settings) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
