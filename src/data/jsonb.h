#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "data/column.h"

// A JSONB value is held in one canonical form, whose bytes compare as PostgreSQL orders the values. It starts with a
// tag:
//
//   null, false, true   nothing more
//   string              the bytes, then 0
//   number              see data/jsonb_number.h
//   array               the number of elements in 4 bytes, the highest first; then the elements
//   object              the number of keys; then each key, as a string, and its value. Shorter keys come first.
//
// A value inside another is a substring of it, so taking one out copies nothing.
namespace tailrace {

struct Jsonb {
  enum class Kind : uint8_t { kNull, kString, kNumber, kBoolean, kArray, kObject };
  enum Tag : char { kNull = 2, kString, kNegative, kZero, kPositive, kFalse, kTrue, kArray, kObject };
  static constexpr size_t kHeaderBytes = 5;  // Of an array or an object.

  Kind GetKind() const;
  // As jsonb_typeof says it.
  std::string_view KindName() const;
  bool IsArray() const { return bytes[0] == kArray; }
  bool IsObject() const { return bytes[0] == kObject; }
  bool IsScalar() const { return bytes[0] < kArray; }

  bool Boolean() const { return bytes[0] == kTrue; }
  std::string_view String() const { return bytes.substr(1, bytes.size() - 2); }
  // Of an array or an object.
  size_t Size() const { return __builtin_bswap32(LoadUnaligned<uint32_t>(&bytes[1])); }

  // Nothing, too, if this is no object.
  std::optional<Jsonb> Find(std::string_view key) const;
  // From 0, or from the end if negative. Nothing, too, if this is no array.
  std::optional<Jsonb> At(int64_t index) const;

  std::string_view bytes;
};

// Walks over the elements of an array, or over the keys and values of an object in turn.
class JsonbCursor {
 public:
  explicit JsonbCursor(Jsonb container) : rest_(container.bytes.substr(Jsonb::kHeaderBytes)) {}

  bool AtEnd() const { return rest_.empty(); }
  Jsonb Next();

 private:
  std::string_view rest_;
};

// These append a whole value.
void AppendJsonbString(std::string& out, std::string_view text);
// What to_jsonb gives for a value of any type, and null for NULL.
void AppendAsJsonb(std::string& out, const Column& column, size_t row, const TimeZone& zone);

// The two builders append a container to `out`. After each call of Next, the caller appends one value:
//
//   JsonbObjectBuilder object(out);
//   AppendAsJsonb(object.Next("id"), ids, row, zone);
//   object.Finish();
//
// They throw if the container gets too large. Whoever wraps values that may be nested already calls CheckJsonbDepth.
class JsonbArrayBuilder {
 public:
  explicit JsonbArrayBuilder(std::string& out);

  std::string& Next();
  void Finish();

 private:
  std::string& out_;
  size_t start_;
  size_t size_ = 0;
};

// Keys may come in any order. Of equal ones the last wins.
class JsonbObjectBuilder {
 public:
  explicit JsonbObjectBuilder(std::string& out);

  std::string& Next(std::string_view key);
  void Finish();

 private:
  struct Member {
    size_t begin;
    size_t key_size;
    size_t end = 0;
  };

  std::string& out_;
  size_t start_;
  std::vector<Member> members_;
};

void CheckJsonbDepth(Jsonb value);
[[noreturn]] void ThrowJsonTooDeep();

}  // namespace tailrace
