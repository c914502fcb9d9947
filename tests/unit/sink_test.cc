// File sinks, driven as sink_writer.h describes, on a disk that crashes at every call.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>

#include "base/text.h"
#include "connectors/file_sink.h"
#include "runtime/worker_pool.h"
#include "simulated_disk.h"

namespace tailrace {
namespace {

using Lines = std::vector<std::string>;
using Settings = std::vector<ast::Option>;

const Schema kSinkSchema = {{"k", TypeId::kText}, {"v", TypeId::kText}};

// As far as it can be unpacked.
std::string Unpacked(std::string_view bytes) {
  const auto decompressor = Decompressor::For(*DetectCompression(bytes, /*at_end=*/true));
  if (!decompressor) return std::string(bytes);
  std::string text;
  for (std::string piece(4096, '\0'); !bytes.empty();) {
    std::span<char> room(piece);
    decompressor->Run(bytes, room);
    text.append(piece.data(), room.data());
  }
  return text;
}

Lines Sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

// The engine's part. Its journal and checkpoints are durable at once, when their errands are run.
class Job {
 public:
  static constexpr int64_t kSteps = 12;

  Job(Settings settings, uint64_t seed) : sink(Options(std::move(settings)), TimeZone(), false), random_(seed) {}

  // One process. False if it has failed.
  bool Live() {
    try {
      Run();
      return true;
    } catch (const Error& error) {
      failure = error.message;
      return false;
    }
  }

  // Each row as "k,v". Whatever can be seen is checked to be whole, with one header in each file.
  Lines Visible() {
    Lines rows;
    for (const auto& [path, bytes] : disk.FilesIn("out")) {
      if (path.find("/.") != std::string::npos || bytes.empty()) continue;
      const size_t key = path.find("k=");
      const std::string folder = key == std::string::npos ? "" : path.substr(key + 2, 1) + ",";
      std::string text = Unpacked(bytes);
      EXPECT_TRUE(text.empty() || text.ends_with('\n')) << path;
      if (!sink.json) {
        EXPECT_TRUE(text.starts_with(folder.empty() ? "k,v\n" : "v\n")) << path;
        text.erase(0, text.find('\n') + 1);
      }
      for (const char* syntax : {"\"k\":", "\"v\":", "\"", "{", "}"}) {
        for (size_t at = 0; (at = text.find(syntax, at)) != std::string::npos;) text.erase(at, std::strlen(syntax));
      }
      for (size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1) {
        rows.push_back(folder + text.substr(at, end - at));
      }
    }
    return Sorted(rows);
  }

  Lines Durable() const {
    Lines rows;
    for (const Rows& step : journal_) {
      for (const Lines& row : step) rows.push_back(Join(row, ","));
    }
    return Sorted(rows);
  }

  SinkWorld World() {
    return {disk,
            workers_,
            [this] { return now; },
            [this](const std::string& text) { notices.push_back(text); },
            [this](const std::string& path) { return disk.Create(path == "-" ? "out/stdout" : path); },
            [this] { RunErrands(); }};
  }

  SimulatedDisk disk;
  FileSink sink;
  std::string failure;
  Lines notices;
  int64_t now = 0;
  int64_t steps = kSteps;

 private:
  using Rows = std::vector<Lines>;

  bool Chance(uint64_t one_in) { return random_() % one_in == 0; }

  // A step that was not durable has other rows in the next life.
  Rows NewRows() {
    Rows rows(Chance(4) ? 0 : 1 + random_() % 5);
    for (Lines& row : rows) row = {std::string(1, "abc"[random_() % 3]), std::to_string(++serial_)};
    return rows;
  }

  void Run() {
    errands_.clear();
    const std::unique_ptr<SinkWriter> writer = sink.Start(kSinkSchema, World(), history_);
    const int64_t written = history_ ? writer->StepsWritten() : 0;
    if (!history_) history_.emplace();
    const auto replayed = static_cast<int64_t>(journal_.size());
    EXPECT_TRUE(history_->step <= written && written <= replayed);
    for (int64_t step = written + 1; step <= steps; ++step) {
      now += kSecond;
      Rows rows = step <= replayed ? journal_[step - 1] : NewRows();
      if (step > replayed) errands_.emplace_back([this, rows] { journal_.push_back(rows); });
      std::ranges::shuffle(rows, random_);
      if (!rows.empty()) writer->Write({TextBatch(2, rows)});
      writer->EndStep();
      if (Chance(2)) writer->Release();
      Seal(*writer, step);
      if (step >= replayed && Chance(writer->WantsCheckpoint() ? 2 : 5)) Checkpoint(*writer, step, /*last=*/false);
      if (Chance(2)) RunErrands();
    }
    writer->End();
    Checkpoint(*writer, steps, /*last=*/true);
    RunErrands();
  }

  void Seal(SinkWriter& writer, int64_t step) {
    std::optional<Handover> handover = writer.Seal();
    if (!handover) return;
    errands_.emplace_back([this, step, receipt = handover->receipt] {
      if (!receipt.empty()) history_->receipts.push_back({step, receipt});
    });
    errands_.push_back(handover->publish);
  }

  void Checkpoint(SinkWriter& writer, int64_t step, bool last) {
    writer.Release();
    Seal(writer, step);
    const SinkCut cut = writer.Cut(last);
    errands_.push_back(cut.prepare);
    errands_.emplace_back([this, step, state = cut.state] { history_ = SinkHistory{step, state}; });
    errands_.push_back(cut.commit);
  }

  void RunErrands() {
    for (; !errands_.empty(); errands_.pop_front()) {
      if (errands_.front()) errands_.front()();
      if (sink.guarantee != Guarantee::kExactlyOnce || sink.path == "-") continue;
      EXPECT_TRUE(std::ranges::includes(Durable(), Visible())) << "a row can be seen that may be taken back";
    }
  }

  WorkerPool workers_{1};
  std::mt19937_64 random_;
  int64_t serial_ = 0;
  std::deque<Errand> errands_;
  std::vector<Rows> journal_;
  std::optional<SinkHistory> history_;
};

struct SinkCase {
  const char* name;
  Settings settings;
};

class SinkCrashTest : public testing::TestWithParam<SinkCase> {
 protected:
  static std::unique_ptr<Job> NewJob(uint64_t seed) {
    auto job = std::make_unique<Job>(GetParam().settings, seed);
    job->disk.Put("out/.keep", "");
    return job;
  }

  static void Finish(Job& job) {
    ASSERT_TRUE(job.Live()) << job.failure;
    job.disk.LosePower(0);
    if (job.sink.guarantee == Guarantee::kExactlyOnce) {
      ASSERT_EQ(job.Visible(), job.Durable());
    } else {
      ASSERT_TRUE(std::ranges::includes(job.Visible(), job.Durable()));
    }
    const auto files = job.disk.FilesIn("out");
    ASSERT_TRUE(job.Live()) << job.failure;
    for (const auto& [path, bytes] : job.disk.FilesIn("out")) ASSERT_EQ(bytes, files.at(path)) << path;
  }
};

TEST_P(SinkCrashTest, SurvivesACrashAtEveryCall) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    for (int64_t call = 0;; ++call) {
      SCOPED_TRACE(fmt::format("seed {}, call {}", seed, call));
      const std::unique_ptr<Job> job = NewJob(seed);
      Random random(seed * 1000 + call);
      job->disk.CrashAt(call);
      if (job->Live()) break;
      // And at up to two more, while it recovers.
      for (uint64_t crashes = 0; job->disk.HasCrashed(); ++crashes) {
        random.Below(3) == 0 ? job->disk.Restart() : job->disk.LosePower(random.Next());
        if (crashes == seed % 3) break;
        job->disk.CrashAt(job->disk.Calls() + random.Below(10));
        ASSERT_TRUE(job->Live() || job->disk.HasCrashed()) << job->failure;
      }
      job->disk.CrashAt(-1);
      ASSERT_NO_FATAL_FAILURE(Finish(*job));
    }
  }
}

TEST_P(SinkCrashTest, SurvivesAFullDisk) {
  for (uint64_t capacity = 0; capacity < 75; capacity += 7) {
    SCOPED_TRACE(capacity);
    const std::unique_ptr<Job> job = NewJob(1);
    job->disk.SetCapacity(capacity);
    ASSERT_FALSE(job->Live());
    EXPECT_NE(job->failure.find("No space left"), std::string::npos) << job->failure;
    job->disk.SetCapacity(UINT64_MAX);
    ASSERT_NO_FATAL_FAILURE(Finish(*job));
  }
}

TEST_P(SinkCrashTest, SurvivesAFailedSync) {
  for (int64_t sync = 0;; ++sync) {
    SCOPED_TRACE(sync);
    const std::unique_ptr<Job> job = NewJob(2);
    job->disk.FailSync(sync);
    if (job->Live()) {
      ASSERT_EQ(job->disk.Syncs(), sync) << "a failure was ignored";
      break;
    }
    ASSERT_NO_FATAL_FAILURE(Finish(*job));
  }
}

const ast::Option kFolder = {"path", "out/"};
const ast::Option kByKey = {"partition_by", "k"};
const ast::Option kMayRepeat = {"guarantee", "at_least_once"};

INSTANTIATE_TEST_SUITE_P(
    Sinks, SinkCrashTest,
    testing::Values(SinkCase{"Csv", {{"path", "out/a.csv"}}}, SinkCase{"Json", {{"path", "out/a.jsonl"}}},
                    SinkCase{"Gzip", {{"path", "out/a.csv.gz"}}}, SinkCase{"Zstd", {{"path", "out/a.jsonl.zst"}}},
                    SinkCase{"RepeatingCsv", {{"path", "out/a.csv"}, kMayRepeat}},
                    SinkCase{"RepeatingGzip", {{"path", "out/a.csv.gz"}, kMayRepeat}},
                    SinkCase{"RepeatingZstd", {{"path", "out/a.jsonl.zst"}, kMayRepeat}},
                    SinkCase{"FolderBySize", {kFolder, {"roll_size", "20B"}}},
                    SinkCase{"Partitions", {kFolder, kByKey, {"roll_interval", "5 seconds"}}},
                    SinkCase{"PackedPartitions",
                             {kFolder, kByKey, {"compression", "zstd"}, {"format", "jsonl"}, {"roll_size", "50B"}}},
                    SinkCase{"RepeatingPartitions", {kFolder, kByKey, {"roll_interval", "5 seconds"}, kMayRepeat}}),
    [](const auto& tested) { return tested.param.name; });

TEST(SinkTest, NoticesAFileThatOthersHaveChanged) {
  const std::pair<const char*, std::function<void(SimulatedDisk&, std::string)>> changes[] = {
      {"removed", [](SimulatedDisk& disk, const std::string&) { disk.Remove("out/a.csv"); }},
      {"shortened", [](SimulatedDisk& disk, const std::string& bytes) { disk.Put("out/a.csv", bytes.substr(0, 20)); }},
      {"added to", [](SimulatedDisk& disk, const std::string& bytes) { disk.Put("out/a.csv", bytes + "x,1\n"); }},
      {"changed", [](SimulatedDisk& disk, std::string bytes) { disk.Put("out/a.csv", bytes.replace(4, 1, "x")); }},
  };
  for (const auto& [how, change] : changes) {
    Job job({{"path", "out/a.csv"}}, 1);
    job.disk.Put("out/a.csv", "old");
    ASSERT_TRUE(job.Live());
    change(job.disk, *job.disk.Get("out/a.csv"));
    const auto files = job.disk.FilesIn("out");
    EXPECT_FALSE(job.Live());
    EXPECT_EQ(job.failure, fmt::format("\"out/a.csv\", which a sink writes to, was {} by something else", how));
    EXPECT_EQ(job.disk.FilesIn("out"), files);
  }
}

TEST(SinkTest, NoticesAChangeWhileItRuns) {
  Job job({{"path", "a.csv"}}, 1);
  const std::unique_ptr<SinkWriter> writer = job.sink.Start(kSinkSchema, job.World(), std::nullopt);
  writer->Release();
  writer->Seal()->publish();
  job.disk.Put("a.csv", "");
  writer->Write({TextBatch(2, std::vector<Lines>{{"a", "1"}})});
  writer->EndStep();
  EXPECT_THROW(writer->Seal()->publish(), Error);
}

TEST(SinkTest, AStepThatIsTooLargeToHoldWaitsOutOfSight) {
  Job job({{"path", "out/a.csv"}}, 1);
  job.disk.Put("out/a.csv", "");
  const std::unique_ptr<SinkWriter> writer = job.sink.Start(kSinkSchema, job.World(), std::nullopt);
  std::string expected = "k,v\n";
  for (int i = 0; expected.size() < kMostHeldBytes + (2 << 20); ++i) {
    const Lines row = {std::to_string(i), std::string(1 << 20, 'x')};
    writer->Write({TextBatch(2, std::vector<Lines>{row})});
    expected += Join(row, ",") + "\n";
  }
  writer->EndStep();
  const Handover handover = *writer->Seal();
  EXPECT_LT(handover.bytes, kMostHeldBytes);
  EXPECT_EQ(job.disk.FilesIn("out"), (std::map<std::string, std::string>{{"out/a.csv", ""}}));
  handover.publish();
  EXPECT_TRUE(job.disk.Get("out/a.csv") == expected);
  EXPECT_EQ(job.sink.Start(kSinkSchema, job.World(), SinkHistory{.receipts = {{7, handover.receipt}}})->StepsWritten(),
            7);
}

TEST(SinkTest, APartAppearsWithTheCheckpointAfterItsTime) {
  Job job({kFolder, {"roll_interval", "10 seconds"}}, 1);
  const std::unique_ptr<SinkWriter> writer = job.sink.Start(kSinkSchema, job.World(), std::nullopt);
  EXPECT_EQ(writer->ReleaseTime(), kNever);
  job.now = kSecond;
  writer->Write({TextBatch(2, std::vector<Lines>{{"a", "1"}})});
  ASSERT_EQ(writer->ReleaseTime(), 11 * kSecond);
  for (job.now = 10 * kSecond; job.now <= 11 * kSecond; job.now += kSecond) {
    writer->Release();
    EXPECT_EQ(writer->WantsCheckpoint(), job.now == 11 * kSecond);
    const SinkCut cut = writer->Cut(/*last=*/false);
    cut.prepare();
    EXPECT_EQ(job.Visible(), Lines());
    cut.commit();
  }
  EXPECT_EQ(job.disk.Get("out/part-00000001.csv"), "k,v\na,1\n");
}

TEST(SinkTest, ManyPartitionsNeedOneDescriptorAndBoundedState) {
  constexpr int kKeys = 20000;
  Job job({kFolder, kByKey}, 1);
  const std::unique_ptr<SinkWriter> writer = job.sink.Start(kSinkSchema, job.World(), std::nullopt);
  for (int first = 0; first < kKeys; first += 1000) {
    std::vector<Lines> rows(1000);
    for (int i = 0; i < 1000; ++i) rows[i] = {std::to_string(first + i), "x"};
    writer->Write({TextBatch(2, rows)});
  }
  EXPECT_TRUE(writer->WantsCheckpoint()) << "the oldest parts are closed";
  writer->End();
  EXPECT_EQ(job.disk.FilesIn("out").size(), size_t{kKeys});
  EXPECT_EQ(job.disk.MostOpenFiles(), 1U);
}

TEST(SinkTest, APipeLosesNoRowAndGetsOnlyFinalOnes) {
  for (int64_t call = 0;; ++call) {
    Job job({{"path", "-"}, {"format", "jsonl"}}, 1);
    job.disk.Put("out/stdout", "");
    job.disk.CrashAt(call);
    if (job.Live()) break;
    job.disk.Restart();
    std::string printed = *job.disk.Get("out/stdout");
    job.disk.Put("out/before", printed.erase(printed.rfind('\n') + 1));
    ASSERT_TRUE(job.Live());
    Lines rows = job.Visible();
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    ASSERT_EQ(rows, job.Durable()) << call;
  }
}

}  // namespace
}  // namespace tailrace
