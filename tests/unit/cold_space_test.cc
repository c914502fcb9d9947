#include "state/spill/cold_space.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "base/hash.h"
#include "runtime/worker_pool.h"
#include "state/spill/key_filter.h"
#include "state/spill/process_memory.h"
#include "state/spill/spiller.h"

namespace tailrace {
namespace {

struct Ballast final : Spillable {
  size_t ResidentBytes() const override { return bytes; }
  void Evict(double share, Parallel& /*workers*/) override {
    bytes -= static_cast<size_t>(share * static_cast<double>(bytes));
  }

  size_t bytes = 0;
};

std::string ScratchPath(const std::string& name) { return fmt::format("{}{}-{}", testing::TempDir(), name, getpid()); }

TEST(ColdSpace, IsAnOrderedMapOfItsOwn) {
  WorkerPool workers(1);
  const std::string folder = ScratchPath("cold");
  {
    Spiller spiller({.folder = folder}, workers);
    Ballast owner;
    ColdSpace spaces[] = {{spiller, owner}, {spiller, owner}};
    std::map<std::string, std::string> models[2];
    EXPECT_FALSE(std::filesystem::exists(folder));
    std::mt19937 random(1);
    const auto any_key = [&] { return std::string(1 + random() % 2, static_cast<char>(random() % 16 * 17)); };
    for (int round = 0; round < 500; ++round) {
      ColdSpace& space = spaces[round % 2];
      auto& model = models[round % 2];
      Delta delta;
      const std::string put = any_key();
      delta.Put(put, model[put] = std::string(random() % 3, 'v'));
      const std::string other = any_key();
      if (random() % 3 == 0 && model.erase(other) > 0) delta.Erase(other);
      space.Write(delta);
      if (random() % 20 == 0 && put < other) {
        space.EraseRange(put, other);
        model.erase(model.lower_bound(put), model.lower_bound(other));
      }

      std::map<std::string, std::string> seen;
      space.Scan(other, {},
                 [&](std::string_view key, std::string_view value) { return seen.emplace(key, value).second; });
      ASSERT_EQ(seen, std::map(model.lower_bound(other), model.end()));
      const std::string_view keys[] = {put, other};
      seen.clear();
      space.Get(keys, [&](size_t i, std::string_view value) { seen.emplace(keys[i], value); });
      auto expected = model;
      std::erase_if(expected, [&](const auto& entry) { return entry.first != put && entry.first != other; });
      ASSERT_EQ(seen, expected);
    }
    EXPECT_TRUE(std::filesystem::exists(folder));
  }
  EXPECT_FALSE(std::filesystem::exists(folder));
}

TEST(Spiller, EvictsOnlyBeyondTheLimit) {
  WorkerPool workers(1);
  for (const size_t limit : {size_t{1} << 16, size_t{1} << 40}) {
    Spiller spiller({.limit = limit}, workers);
    Ballast owner;
    const ColdSpace space(spiller, owner);
    owner.bytes = 1 << 20;
    spiller.Relieve();
    EXPECT_EQ(owner.bytes < 1 << 20, limit < 1 << 20);
  }
}

TEST(AvailableMemory, IsTheLowestLimitOfAnyGroupAbove) {
  const std::filesystem::path root = ScratchPath("groups");
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  write("proc/self/cgroup", "4:memory:/unseen\n0::/a/b\n");
  write("sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_GT(AvailableMemory(root), 5000);
  write("sys/fs/cgroup/a/memory.max", "5000\n");
  EXPECT_EQ(AvailableMemory(root), 5000);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  EXPECT_EQ(AvailableMemory(root), 4000);
  std::filesystem::remove_all(root);
}

TEST(KeyFilter, MissesNoKeyAndInventsFew) {
  constexpr uint64_t kKeys = 100000;
  KeyFilter filter;
  for (uint64_t key = 0; key < kKeys; ++key) filter.Add(HashBytes(std::to_string(key)));
  size_t invented = 0;
  for (uint64_t key = 0; key < kKeys; ++key) {
    ASSERT_TRUE(filter.MayHold(HashBytes(std::to_string(key))));
    invented += filter.MayHold(HashBytes(std::to_string(kKeys + key))) ? 1 : 0;
  }
  EXPECT_LT(invented, kKeys / 20);
}

}  // namespace
}  // namespace tailrace
