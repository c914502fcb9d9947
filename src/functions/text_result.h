#pragma once

#include <string>
#include <string_view>

#include "functions/function.h"

// Ways to make a text result without an allocation for each row.
namespace tailrace {

// Room for a result whose size is known.
inline char* AllocateText(KernelCall& call, UInt128 size) {
  CheckValueSize(size);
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
  CheckValueSize(out.size() + text.size());
  out += text;
}

inline std::string_view KeepText(KernelCall& call, std::string_view text) {
  CheckValueSize(text.size());
  return call.result.Arena().Copy(text);
}

}  // namespace tailrace
