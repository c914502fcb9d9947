#include "state/spill/evicted_keys.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace tailrace {
namespace {

constexpr size_t kTimerKeyOffset = 1 + sizeof(int64_t);
constexpr uint64_t kSignBit = uint64_t{1} << 63;

uint64_t DigestOf(std::string_view value) { return HashBytes(value) | 1; }

int64_t TimeInName(std::string_view name) {
  return static_cast<int64_t>(__builtin_bswap64(LoadUnaligned<uint64_t>(name.data() + 1)) ^ kSignBit);
}

}  // namespace

EvictedKeys::EvictedKeys(ColdSpace& space, size_t key_group)
    : space_(space), values_(static_cast<char>(2 * key_group)), timers_from_(TimerName(kNever, {})) {}

std::string EvictedKeys::TimerName(int64_t time, std::string_view key) const {
  std::string name(kTimerKeyOffset, static_cast<char>(values_ + 1));
  StoreUnaligned(&name[1], __builtin_bswap64(static_cast<uint64_t>(time) ^ kSignBit));
  return name.append(key);
}

void EvictedKeys::ScanValues(std::string_view from,
                             const std::function<bool(std::string_view, std::string_view)>& visit) const {
  space_.Scan(NameOf(from), TimerName(INT64_MIN, {}),
              [&](std::string_view name, std::string_view value) { return visit(KeyIn(name), value); });
}

bool EvictedKeys::NoteFetched(std::string_view key, std::optional<std::string_view> value) {
  if (!fetched_.emplace(key, value ? DigestOf(*value) : kNoValue).second) return false;
  fetched_bytes_ += 64 + key.size();
  if (value) --count_;
  return value.has_value();
}

void EvictedKeys::Fetch(std::string_view key, Reader read) {
  const std::string name = NameOf(key);
  const std::string_view names[] = {name};
  space_.Get(names, [&](size_t /*i*/, std::string_view value) {
    if (NoteFetched(key, value)) read(key, value);
  });
  NoteFetched(key, std::nullopt);
}

void EvictedKeys::FetchAll(Reader read) {
  if (count_ == 0) return;
  ScanValues(taken_to_, [&](std::string_view key, std::string_view value) {
    if (NoteFetched(key, value)) read(key, value);
    return true;
  });
}

std::optional<KeyPlace> EvictedKeys::TakeDue(int64_t limit, size_t most_keys, Reader read) {
  if (FirstTimer() >= limit) return std::nullopt;
  Delta erasures;
  std::vector<std::string> names;
  std::string next = TimerName(kNever, {});
  space_.Scan(timers_from_, next, [&](std::string_view timer, std::string_view /*value*/) {
    if (TimeInName(timer) >= limit || erasures.count == most_keys) {
      next = timer;
      return false;
    }
    erasures.Erase(timer);
    if (!IsFetched(timer.substr(kTimerKeyOffset))) names.push_back(NameOf(timer.substr(kTimerKeyOffset)));
    return true;
  });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const std::vector<std::string_view> views(names.begin(), names.end());
  space_.Get(views, [&](size_t i, std::string_view value) {
    read(KeyIn(views[i]), value);
    --count_;
    erasures.Erase(views[i]);
  });
  space_.Write(erasures);
  first_timer_ = TimeInName(timers_from_ = std::move(next));
  if (FirstTimer() >= limit) return std::nullopt;
  return KeyPlace{first_timer_, timers_from_.substr(kTimerKeyOffset)};
}

std::optional<KeyPlace> EvictedKeys::TakeNext(size_t most_keys, Reader read) {
  if (count_ == 0) return std::nullopt;
  ScanValues(taken_to_, [&](std::string_view key, std::string_view value) {
    if (IsFetched(key)) return true;
    if (most_keys-- == 0) {
      taken_to_ = key;
      return false;
    }
    read(key, value);
    return --count_ > 0;
  });
  return count_ > 0 ? std::optional(KeyPlace{0, taken_to_}) : std::nullopt;
}

void EvictedKeys::EraseAll() { space_.EraseRange(NameOf({}), TimerName(kNever, {})); }

void EvictedKeys::Eviction::Add(std::string_view key, uint64_t hash, std::string_view value, int64_t timer) {
  hashes_.push_back(hash);
  first_timer_ = std::min(first_timer_, timer);
  if (timer != kNever) timers_.push_back(keys_.TimerName(timer, key));
  const auto fetched = keys_.fetched_.find(absl::string_view(key.data(), key.size()));
  if (fetched != keys_.fetched_.end()) {
    kept_.push_back(&fetched->second);
    if (fetched->second == DigestOf(value)) return;
  }
  delta_.Put(keys_.NameOf(key), value);
  WriteIfFull();
}

void EvictedKeys::Eviction::WriteIfFull() {
  if (delta_.changes.Bytes().size() < size_t{512} << 10) return;
  keys_.space_.Write(delta_);
  delta_.changes.Bytes().clear();
  delta_.count = 0;
}

void EvictedKeys::Eviction::Finish() {
  for (uint64_t* digest : kept_) *digest = kNoValue;
  for (const auto& [key, digest] : keys_.fetched_) {
    if (digest != kNoValue) delta_.Erase(keys_.NameOf(key));
  }
  std::ranges::sort(timers_);
  for (const std::string& timer : timers_) {
    delta_.Put(timer, {});
    WriteIfFull();
  }
  keys_.space_.Write(delta_);

  // A filter cannot forget, so it is made anew once most of its keys have gone.
  const size_t count = keys_.count_ + hashes_.size();
  if (keys_.filtered_ > 4 * count + 1024) {
    KeyFilter filter;
    keys_.ScanValues({}, [&](std::string_view key, std::string_view /*value*/) {
      filter.Add(HashBytes(key));
      return true;
    });
    keys_.filter_ = std::move(filter);
    keys_.filtered_ = count;
  } else {
    for (const uint64_t hash : hashes_) keys_.filter_.Add(hash);
    keys_.filtered_ += hashes_.size() - kept_.size();
  }
  keys_.count_ = count;
  keys_.fetched_ = {};
  keys_.fetched_.rehash(0);
  keys_.fetched_bytes_ = 0;
  keys_.first_timer_ = std::min(keys_.first_timer_, first_timer_);
  if (!timers_.empty()) keys_.timers_from_ = std::min(keys_.timers_from_, timers_.front());
}

}  // namespace tailrace
