#include "data/jsonb.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/array.h"
#include "data/json_syntax.h"
#include "data/jsonb_number.h"
#include "data/value_text.h"

namespace tailrace {
namespace {

constexpr SqlState kUntranslatable{"22P05"};

// Passes a scalar, or the header of a container. Gives how many values follow inside it.
size_t SkipToken(const char*& in) {
  const char tag = *in;
  if (tag == Jsonb::kArray || tag == Jsonb::kObject) {
    const size_t size = Jsonb{{in, Jsonb::kHeaderBytes}}.Size();
    in += Jsonb::kHeaderBytes;
    return tag == Jsonb::kObject ? 2 * size : size;
  }
  if (tag == Jsonb::kString) {
    in += std::strlen(in) + 1;
  } else {
    in = tag >= Jsonb::kNegative && tag <= Jsonb::kPositive ? SkipJsonbNumber(in) : in + 1;
  }
  return 0;
}

bool KeyLess(std::string_view a, std::string_view b) { return a.size() != b.size() ? a.size() < b.size() : a < b; }

size_t Open(std::string& out, Jsonb::Tag tag) {
  out.append(Jsonb::kHeaderBytes, tag);
  return out.size() - Jsonb::kHeaderBytes;
}

void Close(std::string& out, size_t start, size_t size) {
  CheckValueSize(out.size() - start);
  StoreUnaligned(&out[start + 1], __builtin_bswap32(static_cast<uint32_t>(size)));
}

// JSON's readers expect ISO 8601: a T before the time, and minutes in the offset.
std::string IsoTimestamp(std::string text, bool has_offset) {
  text[text.find(' ')] = 'T';
  const size_t end = std::min(text.find(' '), text.size());  // BC may follow.
  if (has_offset && text[end - 3] != ':') text.insert(end, ":00");
  return text;
}

}  // namespace

Jsonb::Kind Jsonb::GetKind() const {
  constexpr Kind kByTag[] = {Kind::kNull,    Kind::kString,  Kind::kNumber, Kind::kNumber, Kind::kNumber,
                             Kind::kBoolean, Kind::kBoolean, Kind::kArray,  Kind::kObject};
  return kByTag[bytes[0] - kNull];
}

std::string_view Jsonb::KindName() const {
  constexpr std::string_view kNames[] = {"null", "string", "number", "boolean", "array", "object"};
  return kNames[static_cast<size_t>(GetKind())];
}

std::optional<Jsonb> Jsonb::Find(std::string_view key) const {
  if (!IsObject()) return std::nullopt;
  for (JsonbCursor cursor(*this); !cursor.AtEnd(); cursor.Next()) {
    const std::string_view found = cursor.Next().String();
    if (found == key) return cursor.Next();
    if (found.size() > key.size()) break;
  }
  return std::nullopt;
}

std::optional<Jsonb> Jsonb::At(int64_t index) const {
  if (!IsArray()) return std::nullopt;
  const auto size = static_cast<int64_t>(Size());
  if (index < -size || index >= size) return std::nullopt;
  JsonbCursor cursor(*this);
  for (index = index < 0 ? index + size : index; index > 0; --index) cursor.Next();
  return cursor.Next();
}

Jsonb JsonbCursor::Next() {
  const char* end = rest_.data();
  for (size_t pending = 1; pending > 0; --pending) pending += SkipToken(end);
  const Jsonb value{{rest_.data(), end}};
  rest_.remove_prefix(value.bytes.size());
  return value;
}

void AppendJsonbString(std::string& out, std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw Error(kUntranslatable, "jsonb cannot hold the character \\u0000");
  out.push_back(Jsonb::kString);
  out += text;
  out += '\0';
}

void AppendAsJsonb(std::string& out, const Column& column, size_t row, const TimeZone& zone) {
  const Type type = column.GetType();
  if (column.IsNull(row)) {
    out.push_back(Jsonb::kNull);
  } else if (type.id == TypeId::kJsonb) {
    out += column.Get<std::string_view>(row);
  } else if (type.id == TypeId::kText) {
    AppendJsonbString(out, column.Get<std::string_view>(row));
  } else if (type.id == TypeId::kBoolean) {
    out.push_back(column.Get<bool>(row) ? Jsonb::kTrue : Jsonb::kFalse);
  } else if (type.IsArray()) {
    const Column elements = ArrayElements(column.Get<std::string_view>(row), type.Element());
    JsonbArrayBuilder array(out);
    for (size_t i = 0; i < elements.Size(); ++i) AppendAsJsonb(array.Next(), elements, i, zone);
    array.Finish();
  } else if (type.IsFloat() ? std::isfinite(column.Get<double>(row)) : type.IsNumber()) {
    AppendJsonbNumber(out, ValueText(column, row));
  } else if (type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz) {
    AppendJsonbString(out, IsoTimestamp(ValueText(column, row, zone), type.id == TypeId::kTimestampTz));
  } else {
    AppendJsonbString(out, ValueText(column, row));
  }
}

JsonbArrayBuilder::JsonbArrayBuilder(std::string& out) : out_(out), start_(Open(out, Jsonb::kArray)) {}

std::string& JsonbArrayBuilder::Next() {
  CheckValueSize(out_.size() - start_);
  ++size_;
  return out_;
}

void JsonbArrayBuilder::Finish() { Close(out_, start_, size_); }

JsonbObjectBuilder::JsonbObjectBuilder(std::string& out) : out_(out), start_(Open(out, Jsonb::kObject)) {}

std::string& JsonbObjectBuilder::Next(std::string_view key) {
  CheckValueSize(out_.size() - start_);
  if (!members_.empty()) members_.back().end = out_.size();
  members_.push_back({out_.size(), key.size()});
  AppendJsonbString(out_, key);
  return out_;
}

void JsonbObjectBuilder::Finish() {
  const auto less = [&](const Member& a, const Member& b) {
    return KeyLess({&out_[a.begin + 1], a.key_size}, {&out_[b.begin + 1], b.key_size});
  };
  const auto misplaced = [&](const Member& a, const Member& b) { return !less(a, b); };
  if (std::ranges::adjacent_find(members_, misplaced) == members_.end()) return Close(out_, start_, members_.size());

  members_.back().end = out_.size();
  std::ranges::sort(members_,
                    [&](const Member& a, const Member& b) { return less(a, b) || (!less(b, a) && a.begin < b.begin); });
  const size_t unsorted_end = out_.size();
  size_t size = 0;
  for (size_t i = 0; i < members_.size(); ++i) {
    if (i + 1 < members_.size() && !less(members_[i], members_[i + 1])) continue;
    out_.append(out_, members_[i].begin, members_[i].end - members_[i].begin);
    ++size;
  }
  out_.erase(start_ + Jsonb::kHeaderBytes, unsorted_end - start_ - Jsonb::kHeaderBytes);
  Close(out_, start_, size);
}

void CheckJsonbDepth(Jsonb value) {
  if (value.bytes.size() <= kMaxJsonDepth * Jsonb::kHeaderBytes) return;
  std::vector<size_t> pending = {1};  // By level.
  for (const char* in = value.bytes.data(); !pending.empty();) {
    --pending.back();
    if (*in >= Jsonb::kArray && pending.size() > kMaxJsonDepth) ThrowJsonTooDeep();
    pending.push_back(SkipToken(in));
    while (!pending.empty() && pending.back() == 0) pending.pop_back();
  }
}

void ThrowJsonTooDeep() {
  throw Error(sqlstate::kTooComplex, "JSON is nested more than {} levels deep", kMaxJsonDepth);
}

}  // namespace tailrace
