#include "storage/lane.h"

#include <gtest/gtest.h>

#include <future>
#include <numeric>

#include "base/error.h"

namespace tailrace {
namespace {

TEST(Lane, RunsTasksInOrderAlsoThoseThatTasksAdd) {
  for (const bool has_thread : {false, true}) {
    std::vector<int> done;
    {
      Lane lane(has_thread);
      for (int i = 0; i < 99; ++i) lane.Add([&done, i] { done.push_back(i); });
      lane.Add([&] {
        lane.Add([&] { done.push_back(100); });
        done.push_back(99);
      });
    }
    std::vector<int> expected(101);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(done, expected);
  }
}

TEST(Lane, RunsNothingAfterAFailure) {
  for (const bool has_thread : {false, true}) {
    Lane lane(has_thread);
    lane.Await(lane.Add([] {}));
    lane.Add([] { throw Error(sqlstate::kIo, "lost"); });
    const uint64_t later = lane.Add([] { ADD_FAILURE(); }, /*bytes=*/size_t{1} << 30);
    lane.AwaitRoom();
    EXPECT_THROW(lane.Await(later), Error);
    EXPECT_THROW(lane.CheckNotFailed(), Error);
    EXPECT_TRUE(lane.HasFailed());
  }
}

TEST(Lane, HasRoomOnlyOnceALargeTaskIsDone) {
  Lane lane(/*has_thread=*/true);
  std::promise<void> go;
  const uint64_t ticket = lane.Add([gate = go.get_future().share()] { gate.wait(); }, /*bytes=*/size_t{1} << 30);
  auto was_done = std::async(std::launch::async, [&] {
    lane.AwaitRoom();
    return lane.IsDone(ticket);
  });
  EXPECT_FALSE(lane.IsDone(ticket));
  go.set_value();
  EXPECT_TRUE(was_done.get());
}

}  // namespace
}  // namespace tailrace
