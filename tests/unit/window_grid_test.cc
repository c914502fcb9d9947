#include "functions/window_grid.h"

#include <gtest/gtest.h>

#include "base/calendar.h"

namespace tailrace {
namespace {

// Around changes of an hour, of half an hour, at midnight, and of a whole day.
TEST(WindowGridTest, SlicesAgreeWithTheBoundsOfTheWindowsWhenClocksChange) {
  const std::pair<const char*, CivilDate> changes[] = {
      {"America/New_York", {2024, 3, 10}},   {"America/New_York", {2024, 11, 3}},
      {"Australia/Lord_Howe", {2024, 4, 6}}, {"Australia/Lord_Howe", {2024, 10, 5}},
      {"America/Havana", {2024, 11, 3}},     {"Pacific/Apia", {2011, 12, 30}}};
  const WindowGrid shapes[] = {
      {false, false, 10 * kMinute, 10 * kMinute}, {false, false, 2 * kHour, 2 * kHour}, {false, false, kDay, kDay},
      {false, false, 20 * kMinute, 3 * kHour},    {false, false, 5 * kHour, kHour},     {true, false, kHour, kDay}};
  for (const auto& [zone, date] : changes) {
    for (WindowGrid grid : shapes) {
      grid.zone = TimeZone::Named(zone);
      for (int64_t time = Midnight(date) - kDay; time < Midnight(date) + 2 * kDay; time += 35 * kMinute) {
        const WindowGrid::Slice slice = grid.SliceAt(time);
        ASSERT_TRUE(slice.Holds(time)) << zone << " " << time;
        for (int64_t window = slice.first - 2; window <= slice.last + 2; ++window) {
          for (const int64_t probe : {slice.from, time, slice.to - 1}) {
            ASSERT_EQ(grid.Start(window) <= probe && probe < grid.End(window),
                      slice.first <= window && window <= slice.last)
                << zone << " " << probe;
          }
        }
      }
    }
  }
}

TEST(WindowGridTest, ARepeatedHourHasShortWindowsOfItsOwn) {
  const WindowGrid grid{.slide = kHour, .size = kHour, .zone = TimeZone::Named("America/New_York")};
  const int64_t second_one_o_clock = Midnight({2024, 11, 3}) + 6 * kHour;
  const int64_t window = grid.SliceAt(second_one_o_clock + kMinute).first;
  EXPECT_EQ(grid.Start(window), second_one_o_clock);
  EXPECT_EQ(grid.End(window), second_one_o_clock + kHour);
}

}  // namespace
}  // namespace tailrace
