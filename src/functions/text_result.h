#pragma once

#include <string>
#include <string_view>

#include "functions/function.h"

// Ways to make a text result without an allocation for each row.
namespace tailrace {

inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

[[noreturn]] inline void ThrowTextTooLong() {
  throw Error(sqlstate::kLimitExceeded, "the result would be longer than {} MiB", kMaxTextBytes >> 20);
}

inline void CheckTextSize(UInt128 size) {
  if (size > kMaxTextBytes) ThrowTextTooLong();
}

// Room for a result whose size is known.
inline char* AllocateText(KernelCall& call, UInt128 size) {
  CheckTextSize(size);
  return call.result.Arena().Allocate(static_cast<size_t>(size));
}

// Gives the end of the copy.
inline char* Put(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

// This thread's buffer, emptied, for a result whose size is not known.
inline std::string& ScratchText() {
  constexpr size_t kMaxKeptBytes = size_t{1} << 20;
  thread_local std::string scratch;
  scratch.clear();
  if (scratch.capacity() > kMaxKeptBytes) scratch.shrink_to_fit();
  return scratch;
}

// For a loop whose output can be many times its input.
inline void AppendChecked(std::string& out, std::string_view text) {
  CheckTextSize(out.size() + text.size());
  out += text;
}

inline std::string_view KeepText(KernelCall& call, std::string_view text) {
  CheckTextSize(text.size());
  return call.result.Arena().Copy(text);
}

}  // namespace tailrace
