#include <sys/random.h>

#include <random>

#include "base/clock.h"
#include "base/random.h"
#include "functions/row_adapter.h"

// The functions that give another value at each call.
namespace tailrace {
namespace {

double RandomFraction() {
  thread_local Random random([] {
    std::random_device device;
    return uint64_t{device()} << 32 | device();
  }());
  return random.Unit();
}

// From the kernel's generator, since people use these as tokens that must not be guessed.
UInt128 SecretBits() {
  thread_local std::array<UInt128, 16> pool;  // A request of up to 256 bytes is never cut short.
  thread_local size_t left = 0;
  if (left == 0) {
    if (getrandom(pool.data(), sizeof pool, 0) != sizeof pool) {
      throw Error(sqlstate::kIo, "could not generate random values");
    }
    left = pool.size();
  }
  return pool[--left];
}

Int128 RandomUuid() {
  constexpr UInt128 kFixedBits = UInt128{0xF} << 76 | UInt128{0b11} << 62;
  constexpr UInt128 kVersionAndVariant = UInt128{4} << 76 | UInt128{0b10} << 62;
  return static_cast<Int128>((SecretBits() & ~kFixedBits) | kVersionAndVariant);
}

TimestampTz StepTimestamp() { return {SystemClock().Now()}; }

}  // namespace

void RegisterVolatile(FunctionRegistry& registry) {
  const auto mark = [](Overload& overload) { overload.is_volatile = true; };
  mark(registry.Add<RandomFraction>("random",
                                    {"A random number from 0 up to 1, for each row.", "floor(random())", "0"}));
  mark(registry.Add<RandomUuid>(
      "gen_random_uuid", {"A random UUID of version 4, for each row.", "substr(gen_random_uuid()::text, 15, 1)", "4"}));
  mark(registry.Add<StepTimestamp>(
      "clock_timestamp", {"The wall clock as each row is computed.", "clock_timestamp() > '2020-01-01'", "true"}));
}

}  // namespace tailrace
