#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "history.h"
#include "record.h"

namespace linear_road {

// Its type, its time, and the fields that linear_road.sql lists, with 0 for those that it does not have.
using Answer = std::array<int64_t, 6>;

// Works out the right answers from the rules, a record at a time. It knows nothing of how the traffic is made.
class Validator {
 public:
  Validator(int expressways, std::optional<History> history)
      : history_(history), minutes_(static_cast<size_t>(expressways) * 2 * kSegments), accidents_(expressways) {}

  // For all records of one second. A balance includes what is charged in that second.
  void Take(std::span<const Record> records, std::vector<Answer>& answers) {
    answers.clear();
    for (size_t i = 0; i < records.size(); ++i) {
      if (i + kPrefetchDistance < records.size()) __builtin_prefetch(&VehicleOf(records[i + kPrefetchDistance]));
      if (records[i].type == kReport) TakeReport(records[i], answers);
    }
    for (const Record& record : records) {
      if (record.type == kBalance) answers.push_back({2, record.time, record.qid, VehicleOf(record).balance});
      if (record.type != kDailySpend || !history_ || record.day == 0 || record.vid >= history_->Vehicles()) continue;
      const History::Row row = history_->Of(record.vid, record.day);
      if (row.xway == record.xway) answers.push_back({3, record.time, record.qid, row.tolls});
    }
  }

 private:
  static constexpr int kLavMinutes = 5;
  static constexpr int kSegmentsAhead = 4;
  static constexpr int kReportsToStop = 4;
  static constexpr size_t kPrefetchDistance = 16;

  struct Place {
    auto operator<=>(const Place&) const = default;

    int pos = -1;
    int16_t xway = -1;
    uint8_t dir = 0;
    uint8_t lane = 0;
  };

  // It is small, since 512 expressways have 80 million.
  struct Vehicle {
    Place place;
    int time : 28 = 0;
    int reports_from_there : 4 = 0;  // Up to one more than kReportsToStop.
    int quoted = 0;
    int64_t balance = 0;
  };

  struct Minute {
    int number = -1;
    int cars = 0;
    int reports = 0;
    int speeds = 0;
  };

  struct Accident {
    Place place;
    int detected_in;  // Minutes.
    int cleared_in = INT32_MAX;
  };

  void TakeReport(const Record& report, std::vector<Answer>& answers) {
    Vehicle& vehicle = VehicleOf(report);
    const auto [pos, xway, dir, lane] = vehicle.place;
    const bool begins_trip = xway < 0 || (report.lane == kEntryLane && report.time > vehicle.time + 60);
    const bool crosses = begins_trip || pos / kFeetInSegment != report.Seg();
    const int minute = report.time / 60;

    Minute& present = MinutesOf(report)[minute % (kLavMinutes + 1)];
    if (present.number != minute) present = {minute};
    present.cars += crosses || vehicle.time / 60 != minute ? 1 : 0;
    ++present.reports;
    present.speeds += report.spd;
    NoteStops(vehicle, report);
    vehicle.time = report.time;
    if (!crosses) return;

    if (!begins_trip) vehicle.balance += vehicle.quoted;
    vehicle.quoted = 0;
    if (report.lane != kExitLane) vehicle.quoted = Quote(report, answers);
  }

  int Quote(const Record& report, std::vector<Answer>& answers) {
    const int minute = report.time / 60;
    Minute past;
    for (const Minute& one : MinutesOf(report)) {
      if (one.number >= minute || one.number < minute - kLavMinutes) continue;
      past.reports += one.reports;
      past.speeds += one.speeds;
      if (one.number == minute - 1) past.cars = one.cars;
    }
    const int64_t lav = past.reports == 0 ? 0 : std::lround(static_cast<double>(past.speeds) / past.reports);
    const std::optional<int> accident = NearestAccident(report);
    const int toll = past.cars > 50 && lav < 40 && !accident ? 2 * (past.cars - 50) * (past.cars - 50) : 0;
    answers.push_back({0, report.time, report.vid, lav, toll});
    if (accident) answers.push_back({1, report.time, report.vid, report.xway, report.dir, *accident});
    return toll;
  }

  void NoteStops(Vehicle& vehicle, const Record& report) {
    const Place place{report.pos, static_cast<int16_t>(report.xway), static_cast<uint8_t>(report.dir),
                      static_cast<uint8_t>(report.lane)};
    if (place != vehicle.place && vehicle.reports_from_there >= kReportsToStop && stopped_[vehicle.place]-- == 2) {
      for (Accident& accident : accidents_[vehicle.place.xway]) {
        if (accident.place == vehicle.place) accident.cleared_in = std::min(accident.cleared_in, report.time / 60);
      }
    }
    vehicle.reports_from_there = place == vehicle.place ? std::min(+vehicle.reports_from_there, kReportsToStop) + 1 : 1;
    vehicle.place = place;
    if (vehicle.reports_from_there == kReportsToStop && ++stopped_[place] == 2)
      accidents_[report.xway].push_back({place, report.time / 60});
  }

  // Its segment.
  std::optional<int> NearestAccident(const Record& report) {
    const int step = report.dir == 0 ? 1 : -1;
    int nearest = kSegmentsAhead + 1;
    for (const Accident& accident : accidents_[report.xway]) {
      const int ahead = (accident.place.pos / kFeetInSegment - report.Seg()) * step;
      const bool is_visible = accident.detected_in < report.time / 60 && report.time / 60 <= accident.cleared_in;
      if (is_visible && accident.place.dir == report.dir && ahead >= 0) nearest = std::min(nearest, ahead);
    }
    return nearest <= kSegmentsAhead ? std::optional(report.Seg() + nearest * step) : std::nullopt;
  }

  Vehicle& VehicleOf(const Record& record) {
    constexpr int kPage = 1 << 16;
    while (record.vid / kPage >= std::ssize(vehicles_)) vehicles_.emplace_back(kPage);
    return vehicles_[record.vid / kPage][record.vid % kPage];
  }

  std::array<Minute, kLavMinutes + 1>& MinutesOf(const Record& report) {
    return minutes_[(report.xway * 2 + report.dir) * kSegments + report.Seg()];
  }

  std::optional<History> history_;
  std::vector<std::vector<Vehicle>> vehicles_;                // In pages, so that growing copies none.
  std::vector<std::array<Minute, kLavMinutes + 1>> minutes_;  // The last ones of each segment.
  std::map<Place, int> stopped_;
  std::vector<std::vector<Accident>> accidents_;  // By expressway.
};

}  // namespace linear_road
