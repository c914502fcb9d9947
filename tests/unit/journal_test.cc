#include "storage/journal.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "simulated_disk.h"
#include "storage/frame.h"

namespace tailrace {
namespace {

using Records = std::vector<std::string>;

constexpr const char* kFirstFile = "/data/journal-000001";
constexpr const char* kSecondFile = "/data/journal-000002";

struct OpenJournal {
  // A checkpoint would say whether there is one.
  OpenJournal(SimulatedDisk& disk, bool exists) : folder(disk, "/data") {
    if (exists) {
      journal.Recover(1, [&](std::string_view record) { found.emplace_back(record); });
    } else {
      journal.StartFile();
    }
  }

  void Commit(const Records& records) {
    for (const std::string& record : records) journal.Append(record);
    journal.Commit();
    lane.CheckNotFailed();
  }

  DataFolder folder;
  Lane lane{/*has_thread=*/false};
  Journal journal{folder, lane};
  Records found;
};

// The message with which it is refused, which has to leave it as it is.
std::string Refusal(SimulatedDisk& disk) {
  const auto before = disk.FilesIn("/data");
  try {
    const OpenJournal open(disk, true);
  } catch (const Error& error) {
    EXPECT_EQ(error.state, sqlstate::kCorrupt);
    EXPECT_EQ(disk.FilesIn("/data"), before);
    return error.what();
  }
  return "none";
}

TEST(Journal, CutsOffATornTailAndGoesOnFromThere) {
  SimulatedDisk disk;
  OpenJournal(disk, false).Commit({"a", "b"});
  const std::string intact = *disk.Get(kFirstFile);
  // A record that holds whole frames must not pass for the commits after a damaged one.
  OpenJournal(disk, true).Commit({"c", intact});
  const std::string whole = *disk.Get(kFirstFile);

  for (size_t size = intact.size(); size < whole.size(); ++size) {
    std::string holed = whole;
    holed[size] = static_cast<char>(~holed[size]);
    for (const std::string& torn : {whole.substr(0, size), whole.substr(0, size) + std::string(99, '\xFF'), holed}) {
      if (torn.starts_with(whole)) continue;
      disk.Put(kFirstFile, torn);
      OpenJournal(disk, true).Commit({"d"});
      ASSERT_EQ(OpenJournal(disk, true).found, (Records{"a", "b", "d"})) << "at byte " << size;
    }
  }
}

TEST(Journal, NamesTheFileThatIsDamagedAnywhereElse) {
  SimulatedDisk disk;
  size_t last_commit = 0;
  {
    OpenJournal open(disk, false);
    open.Commit({"a"});
    open.journal.StartFile();
    open.Commit({"b", "c"});
    last_commit = disk.Get(kSecondFile)->size();
    open.Commit({"d"});
  }
  for (const std::string path : {kFirstFile, kSecondFile}) {
    const std::string intact = *disk.Get(path);
    for (size_t at = 0; at < (path == kFirstFile ? intact.size() : last_commit); ++at) {
      std::string damaged = intact;
      damaged[at] ^= static_cast<char>(1 << at % 8);
      disk.Put(path, damaged);
      ASSERT_TRUE(Refusal(disk).starts_with(path + " is damaged")) << "at byte " << at;
    }
    disk.Put(path, intact);
  }
  EXPECT_EQ(OpenJournal(disk, true).found, (Records{"a", "b", "c", "d"}));
  disk.Remove(kFirstFile);
  EXPECT_EQ(Refusal(disk), std::string(kFirstFile) + " is damaged: the file is missing");
}

TEST(Journal, KeepsEveryCommitAndNoPartOfOneThroughALossOfPower) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SimulatedDisk disk;
    OpenJournal(disk, false).Commit({});
    Records committed;
    Records with_next;
    disk.CrashAt(disk.Calls() + static_cast<int64_t>(seed % 25));
    try {
      OpenJournal open(disk, true);
      for (int i = 0;; ++i, committed = with_next) {
        if (i % 3 == 2) open.journal.StartFile();
        const Records next{std::to_string(i), std::string(40, 'x')};
        with_next.insert(with_next.end(), next.begin(), next.end());
        open.Commit(next);
      }
    } catch (const Error&) {
      disk.LosePower(seed);
    }
    const Records found = OpenJournal(disk, true).found;
    ASSERT_TRUE(found == committed || found == with_next) << "seed " << seed;
    disk.LosePower(seed);
    ASSERT_EQ(OpenJournal(disk, true).found, found) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tailrace
