#include "connectors/nexmark_generator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "base/hash.h"
#include "base/random.h"

namespace tailrace {
namespace {

constexpr int64_t kCycle = 50;
constexpr int64_t kAuctionsPerCycle = 3;
constexpr int64_t kFirstId = 1000;

// Each of these has a random sequence of its own in each event, so leaving a column out does not change the others.
enum class Draw : uint8_t {
  kName,
  kEmail,
  kCard,
  kCity,
  kState,
  kItem,
  kDescription,
  kPrice,
  kReserve,
  kExpiry,
  kPerson,
  kCategory,
  kAuction,
  kChannel,
  kExtra,
};

struct Event {
  const NexmarkOptions& options;
  int64_t number;

  Random For(Draw draw) const {
    return Random(HashCombine(HashCombine(kHashSeed, options.seed), number * 16 + static_cast<uint64_t>(draw)));
  }
  int64_t Milliseconds(int64_t events_ahead = 0) const {
    return (number + events_ahead) * 1000 / options.events_per_second;
  }
  int64_t Time() const { return options.start_time + Milliseconds() * kMillisecond; }
  // Both count from zero.
  int64_t NewestPerson() const { return number / kCycle; }
  int64_t NewestAuction() const {
    return number / kCycle * kAuctionsPerCycle + std::min(number % kCycle, kAuctionsPerCycle) - 1;
  }
};

template <size_t kSize>
std::string_view OneOf(Random random, const std::array<std::string_view, kSize>& choices) {
  return choices[random.Below(kSize)];
}

// Between 3 and limit - 1 characters.
std::string Words(Random& random, int64_t limit, char space = ' ') {
  std::string text(3 + random.Below(limit - 3), space);
  for (char& c : text) {
    if (random.Below(13) != 0) c = static_cast<char>('a' + random.Below(26));
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

// Letters that bring a record of `used` bytes to `target` on average.
std::string_view Padding(const Event& event, size_t used, size_t target, TextArena& arena) {
  if (used > target) return "";
  Random random = event.For(Draw::kExtra);
  const auto missing = static_cast<int64_t>(target - used);
  const int64_t spread = (missing + 2) / 5;
  const auto size = static_cast<size_t>(missing - spread + random.Below(2 * spread));
  constexpr size_t kLettersPerDraw = 8;  // The leading base-26 digits of a random fraction.
  char* letters = arena.Allocate(size + kLettersPerDraw);
  for (size_t at = 0; at < size; at += kLettersPerDraw) {
    UInt128 digits = random.Next();
    for (size_t i = 0; i < kLettersPerDraw; ++i) {
      digits = static_cast<UInt128>(static_cast<uint64_t>(digits)) * 26;
      letters[at + i] = static_cast<char>('a' + (digits >> 64));
    }
  }
  return {letters, size};
}

// Log-uniform from 100 to 100,000,000.
int64_t Price(Random random) { return std::llround(100 * std::pow(10.0, 6 * random.Unit())); }

// Mostly the hot person; otherwise a recent one, or one of the next ten.
int64_t SomePerson(const Event& event, int64_t hot_offset) {
  Random random = event.For(Draw::kPerson);
  if (random.Below(4) != 0) return event.NewestPerson() / 100 * 100 + hot_offset;
  const int64_t people = event.NewestPerson() + 1;
  const int64_t active = std::min<int64_t>(people, 1000);
  return people - active + random.Below(active + 10);
}

int64_t SomeAuction(const Event& event) {
  Random random = event.For(Draw::kAuction);
  const int64_t newest = event.NewestAuction();
  if (random.Below(2) != 0) return newest / 100 * 100;
  const int64_t oldest = std::max<int64_t>(newest - 100, 0);
  return oldest + random.Below(newest - oldest + 11);
}

std::string Name(const Event& event) {
  static constexpr std::array<std::string_view, 11> kFirst = {"Peter", "Paul",  "Luke",  "John",   "Saul",  "Vicky",
                                                              "Kate",  "Julie", "Sarah", "Deiter", "Walter"};
  static constexpr std::array<std::string_view, 9> kLast = {"Shultz", "Abrams", "Spencer", "White", "Bartels",
                                                            "Walton", "Smith",  "Jones",   "Noris"};
  const int64_t pair = event.For(Draw::kName).Below(kFirst.size() * kLast.size());
  return fmt::format("{} {}", kFirst[pair / kLast.size()], kLast[pair % kLast.size()]);
}

std::string Email(const Event& event) {
  Random random = event.For(Draw::kEmail);
  const std::string user = Words(random, 7);
  return fmt::format("{}@{}.com", user, Words(random, 5));
}

std::string Card(const Event& event) {
  Random random = event.For(Draw::kCard);
  std::array<int64_t, 4> groups;
  for (int64_t& group : groups) group = random.Below(10000);
  return fmt::format("{:04}", fmt::join(groups, " "));
}

std::string_view City(const Event& event) {
  static constexpr std::array<std::string_view, 10> kCities = {
      "Phoenix", "Los Angeles", "San Francisco", "Boise", "Portland", "Bend", "Redmond", "Seattle", "Kent", "Cheyenne"};
  return OneOf(event.For(Draw::kCity), kCities);
}

std::string_view State(const Event& event) {
  static constexpr std::array<std::string_view, 6> kStates = {"AZ", "CA", "ID", "OR", "WA", "WY"};
  return OneOf(event.For(Draw::kState), kStates);
}

std::string_view PersonExtra(const Event& event, TextArena& arena) {
  const size_t text =
      Name(event).size() + Email(event).size() + Card(event).size() + City(event).size() + State(event).size();
  return Padding(event, 8 + text, 200, arena);
}

std::string ItemName(const Event& event) {
  Random random = event.For(Draw::kItem);
  return Words(random, 20);
}

std::string Description(const Event& event) {
  Random random = event.For(Draw::kDescription);
  return Words(random, 100);
}

// On average an auction lasts until a hundred more have opened.
int64_t Expiry(const Event& event) {
  const int64_t horizon = event.Milliseconds(100 * kCycle / kAuctionsPerCycle) - event.Milliseconds();
  return event.Time() + (1 + event.For(Draw::kExpiry).Below(std::max<int64_t>(2 * horizon, 1))) * kMillisecond;
}

struct Channel {
  std::string name;
  std::string url;
};

constexpr int64_t kHotChannels = 4;
constexpr int64_t kOtherChannels = 10000;

int32_t ReverseBits(uint32_t value) {
  uint32_t reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return static_cast<int32_t>(reversed);
}

std::vector<Channel> MakeChannels() {
  Random random(0);
  const auto base_url = [&random] {
    std::string url = "https://www.nexmark.com/";
    for (int level = 0; level < 3; ++level) url += Words(random, 5, '_') + '/';
    return url + "item.htm?query=1";
  };
  std::vector<Channel> channels;
  for (const char* name : {"Google", "Facebook", "Baidu", "Apple"}) channels.push_back({name, base_url()});
  for (uint32_t i = 0; i < kOtherChannels; ++i) {
    std::string url = base_url();
    if (random.Below(10) != 0) url += fmt::format("&channel_id={}", std::abs(int64_t{ReverseBits(i)}));
    channels.push_back({fmt::format("channel-{}", i), std::move(url)});
  }
  return channels;
}

// The channels are the same for every seed and are never freed, so columns can point into them.
const Channel& SomeChannel(const Event& event) {
  static const auto* const kChannels = new std::vector<Channel>(MakeChannels());
  Random random = event.For(Draw::kChannel);
  return (*kChannels)[random.Below(2) != 0 ? random.Below(kHotChannels) : kHotChannels + random.Below(kOtherChannels)];
}

struct ColumnRecipe {
  const char* name;
  TypeId type;
  void (*fill)(const NexmarkOptions& options, std::span<const int64_t> events, Column& column);
};

// `Value` gives an integer, a string to copy, or a view of text that lasts: for ever, or in the arena it asked for.
template <typename Value>
ColumnRecipe Recipe(const char* name, TypeId type, Value /*value*/) {
  return {name, type, [](const NexmarkOptions& options, std::span<const int64_t> events, Column& column) {
            for (size_t row = 0; row < events.size(); ++row) {
              const Event event{options, events[row]};
              if constexpr (std::is_invocable_v<Value, Event, TextArena&>) {
                column.MutableValues<std::string_view>()[row] = Value()(event, column.Arena());
              } else if constexpr (std::is_same_v<std::invoke_result_t<Value, Event>, std::string_view>) {
                column.MutableValues<std::string_view>()[row] = Value()(event);
              } else {
                column.Set(row, Value()(event));
              }
            }
          }};
}

struct TableRecipe {
  int64_t first_slot;  // The table has the events in [first_slot, end_slot) of each cycle.
  int64_t end_slot;
  std::vector<ColumnRecipe> columns;
};

constexpr TypeId kBigInt = TypeId::kBigInt;
constexpr TypeId kText = TypeId::kText;
constexpr TypeId kTimestamp = TypeId::kTimestamp;

std::vector<ColumnRecipe> PersonColumns() {
  return {
      Recipe("id", kBigInt, [](Event e) { return kFirstId + e.NewestPerson(); }),
      Recipe("name", kText, [](Event e) { return Name(e); }),
      Recipe("emailAddress", kText, [](Event e) { return Email(e); }),
      Recipe("creditCard", kText, [](Event e) { return Card(e); }),
      Recipe("city", kText, [](Event e) { return City(e); }),
      Recipe("state", kText, [](Event e) { return State(e); }),
      Recipe("dateTime", kTimestamp, [](Event e) { return e.Time(); }),
      Recipe("extra", kText, [](Event e, TextArena& arena) { return PersonExtra(e, arena); }),
  };
}

std::vector<ColumnRecipe> AuctionColumns() {
  return {
      Recipe("id", kBigInt, [](Event e) { return kFirstId + e.NewestAuction(); }),
      Recipe("itemName", kText, [](Event e) { return ItemName(e); }),
      Recipe("description", kText, [](Event e) { return Description(e); }),
      Recipe("initialBid", kBigInt, [](Event e) { return Price(e.For(Draw::kPrice)); }),
      Recipe("reserve", kBigInt, [](Event e) { return Price(e.For(Draw::kPrice)) + Price(e.For(Draw::kReserve)); }),
      Recipe("dateTime", kTimestamp, [](Event e) { return e.Time(); }),
      Recipe("expires", kTimestamp, [](Event e) { return Expiry(e); }),
      Recipe("seller", kBigInt, [](Event e) { return kFirstId + SomePerson(e, 0); }),
      Recipe("category", kBigInt, [](Event e) { return 10 + e.For(Draw::kCategory).Below(5); }),
      Recipe("extra", kText,
             [](Event e, TextArena& arena) {
               return Padding(e, 48 + ItemName(e).size() + Description(e).size(), 500, arena);
             }),
  };
}

std::vector<ColumnRecipe> BidColumns() {
  return {
      Recipe("auction", kBigInt, [](Event e) { return kFirstId + SomeAuction(e); }),
      // The reference generator adds the first id twice.
      Recipe("bidder", kBigInt, [](Event e) { return 2 * kFirstId + SomePerson(e, 1); }),
      Recipe("price", kBigInt, [](Event e) { return Price(e.For(Draw::kPrice)); }),
      Recipe("channel", kText, [](Event e) { return std::string_view(SomeChannel(e).name); }),
      Recipe("url", kText, [](Event e) { return std::string_view(SomeChannel(e).url); }),
      Recipe("dateTime", kTimestamp, [](Event e) { return e.Time(); }),
      Recipe("extra", kText, [](Event e, TextArena& arena) { return Padding(e, 32, 100, arena); }),
  };
}

TableRecipe RecipeOf(NexmarkTable table) {
  switch (table) {
    case NexmarkTable::kPerson:
      return {0, 1, PersonColumns()};
    case NexmarkTable::kAuction:
      return {1, 1 + kAuctionsPerCycle, AuctionColumns()};
    case NexmarkTable::kBid:
      return {1 + kAuctionsPerCycle, kCycle, BidColumns()};
  }
  TR_UNREACHABLE();
}

}  // namespace

Schema NexmarkSchema(NexmarkTable table) {
  Schema schema;
  for (const ColumnRecipe& column : RecipeOf(table).columns) schema.push_back({column.name, column.type});
  return schema;
}

Batch GenerateNexmark(const NexmarkOptions& options, int64_t first_event, int64_t end_event,
                      const std::vector<bool>& wanted) {
  const TableRecipe table = RecipeOf(options.table);
  std::vector<int64_t> events;
  for (int64_t cycle = first_event / kCycle * kCycle; cycle < end_event; cycle += kCycle) {
    const int64_t end = std::min(cycle + table.end_slot, end_event);
    for (int64_t event = std::max(cycle + table.first_slot, first_event); event < end; ++event) events.push_back(event);
  }
  Batch batch;
  batch.rows = events.size();
  batch.columns.resize(table.columns.size());
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (!wanted[i]) continue;
    batch.columns[i] = Column(table.columns[i].type, events.size());
    table.columns[i].fill(options, events, batch.columns[i]);
  }
  return batch;
}

}  // namespace tailrace
