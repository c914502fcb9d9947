#include "storage/checkpoint_store.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "simulated_disk.h"

// Against maps. Each owner has one container.
namespace tailrace {
namespace {

using SavedEntries = std::map<std::pair<PartId, std::string>, std::string>;
using Owners = std::map<uint64_t, SavedEntries>;

struct OpenStore {
  explicit OpenStore(SimulatedDisk& disk, StoreOptions options = {.has_threads = false, .slack_bytes = 0},
                     const std::string& path = "/data")
      : folder(disk, path), lane(options.has_threads), store(folder, lane, options) {
    for (const auto& counted : store.Last().census) {
      const uint64_t owner = counted.first.owner;
      const std::unique_ptr<StateHome> home = store.HomeOf(owner);
      for (const PartId part : home->SavedBy(0).Parts()) {
        home->SavedBy(0).Read(part, [&](std::string_view changes) { Apply(owner, part, changes); });
      }
    }
    store.FinishLoading();
  }
  ~OpenStore() { lane.Finish(); }

  void Write(uint64_t owner, Delta delta) {
    if (delta.replaces)
      std::erase_if(owners[owner], [&](const auto& entry) { return entry.first.first == delta.part; });
    Apply(owner, delta.part, delta.changes.Bytes());
    store.HomeOf(owner)->SinkFor(0).Write(std::move(delta));
  }

  void ChangeAtRandom(Random& random) {
    // The number of an owner that has gone is not used again.
    const uint64_t oldest = store.Last().number / 6;
    owners.erase(owners.begin(), owners.lower_bound(oldest));
    for (int64_t deltas = random.Below(5); deltas > 0; --deltas) {
      Delta delta{.part = {random.Below(2) - 1, static_cast<uint32_t>(random.Below(2))},
                  .replaces = random.Below(8) == 0};
      for (int64_t changes = random.Below(5); changes > 0; --changes) {
        const std::string key = std::to_string(random.Below(4));
        random.Below(4) == 0 ? delta.Erase(key) : delta.Put(key, std::string(random.Below(30), 'a' + random.Below(26)));
      }
      Write(oldest + random.Below(2), std::move(delta));
    }
    std::erase_if(owners, [](const auto& owner) { return owner.second.empty(); });
  }

  void Commit(std::optional<uint64_t> entries = std::nullopt) {
    Census census;
    for (const auto& [owner, held] : owners) census[{owner, 0}] = entries.value_or(held.size());
    InLane([&] { store.Commit(1, census, "image"); });
  }

  void InLane(std::function<void()> task) { lane.Await(lane.Add(std::move(task))); }

  void Apply(uint64_t owner, PartId part, std::string_view changes) {
    ForEachChange(changes, [&](std::string_view key, std::optional<std::string_view> value) {
      owners[owner].erase({part, std::string(key)});
      if (value) owners[owner][{part, std::string(key)}] = *value;
    });
  }

  DataFolder folder;
  Lane lane;
  CheckpointStore store;
  Owners owners;
};

size_t FolderBytes(SimulatedDisk& disk) {
  size_t bytes = 0;
  for (const auto& [path, content] : disk.FilesIn("/data")) bytes += content.size();
  return bytes;
}

TEST(CheckpointStore, GivesBackTheLastCommitAndStaysSmall) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    SimulatedDisk disk;
    Owners committed;
    for (int run = 0; run < 25; ++run) {
      OpenStore open(disk, {.has_threads = seed % 2 == 0, .slack_bytes = 0});
      ASSERT_EQ(open.owners, committed);
      for (int64_t left = 1 + random.Below(8); left > 0; --left) {
        open.ChangeAtRandom(random);
        open.Commit();
      }
      committed = open.owners;
      if (random.Below(2) == 0) open.InLane([&] { open.store.FinishMerge(); });
      open.ChangeAtRandom(random);
    }
    EXPECT_LT(FolderBytes(disk), 8000);  // Without merges it would be over twice that.
  }
}

TEST(CheckpointStore, HasTheOldOrTheNewCheckpointAfterALossOfPowerAtAnyCall) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed / 100);
    SimulatedDisk disk;
    OpenStore(disk).Commit();
    Owners committed;
    Owners next;
    disk.CrashAt(disk.Calls() + static_cast<int64_t>(seed % 100));
    try {
      for (OpenStore open(disk);; committed = next) {
        open.ChangeAtRandom(random);
        next = open.owners;
        open.Commit();
      }
    } catch (const Error&) {
      seed % 3 == 0 ? disk.Restart() : disk.LosePower(seed);
    }
    {
      OpenStore open(disk);
      ASSERT_TRUE(open.owners == committed || open.owners == next);
      open.ChangeAtRandom(random);
      open.Commit();
      committed = open.owners;
    }
    disk.LosePower(seed);
    ASSERT_EQ(OpenStore(disk).owners, committed);
  }
}

TEST(CheckpointStore, NamesTheFileThatIsDamaged) {
  SimulatedDisk disk;
  for (const char* key : {"a", "b"}) {
    OpenStore open(disk, {.has_threads = false});
    Delta delta;
    delta.Put(key, "value");
    open.Write(1, std::move(delta));
    open.Commit();
  }
  const auto refusal = [&]() -> std::string {
    try {
      const OpenStore open(disk);
      return "none";
    } catch (const Error& error) {
      return error.what();
    }
  };
  for (const std::string path : {"/data/checkpoint", "/data/state-000001"}) {
    const std::string intact = *disk.Get(path);
    for (size_t at = 0; at < intact.size(); ++at) {
      std::string flipped = intact;
      flipped[at] ^= static_cast<char>(1 << at % 8);
      for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
        disk.Put(path, damaged);
        ASSERT_TRUE(refusal().starts_with(path + " is damaged")) << "at byte " << at;
      }
    }
    disk.Remove(path);
    EXPECT_EQ(refusal(), path + " is damaged: the file is missing");
    disk.Put(path, intact);
  }
  EXPECT_EQ(OpenStore(disk).owners[1].size(), 2);
}

TEST(CheckpointStore, CopiesOnlyWhatIsCommitted) {
  Random random(1);
  SimulatedDisk disk;
  Owners committed;
  {
    OpenStore open(disk);
    for (int i = 0; i < 9; ++i) {
      open.ChangeAtRandom(random);
      open.Commit();
    }
    committed = open.owners;
    Delta large;
    large.Put("key", std::string(size_t{1} << 20, 'x'));
    open.Write(1, std::move(large));
    open.store.CopyTo(DataFolder(disk, "/backup"));
  }
  disk.LosePower(1);
  ASSERT_FALSE(committed.empty());
  EXPECT_EQ(OpenStore(disk, {.has_threads = false}, "/backup").owners, committed);
}

// A container counts a large value and its patches as one.
TEST(CheckpointStore, DoesNotMergeAgainWhatAMergeCouldNotShrink) {
  SimulatedDisk disk;
  OpenStore open(disk, {.has_threads = false, .slack_bytes = 100000});
  for (int i = 0; i < 20; ++i) {
    Delta delta;
    delta.Put(std::to_string(i), std::string(i == 0 ? 500000 : 10, 'x'));
    open.Write(1, std::move(delta));
    open.Commit(/*entries=*/1);
  }
  EXPECT_LE(open.store.Last().files.back().number, 3);
}

}  // namespace
}  // namespace tailrace
