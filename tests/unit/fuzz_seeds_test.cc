// Runs the fuzz targets on their seeds, so that they keep working between runs of the fuzzer.
#include <gtest/gtest.h>

#include "../fuzz/targets.h"
#include "base/file.h"

namespace tailrace {
namespace {

TEST(FuzzSeedsTest, EachTargetHasSeedsAndPassesThem) {
  for (const std::string_view target : kFuzzTargets) {
    const std::vector<std::string> seeds =
        LocalFileSystem().Match(TAILRACE_FUZZ_SEEDS "/" + std::string(target) + "/*");
    EXPECT_FALSE(seeds.empty()) << target;
    for (const std::string& path : seeds) Fuzz(target, ReadWholeFile(LocalFileSystem(), path));
  }
}

}  // namespace
}  // namespace tailrace
