#include "connectors/partitioner.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "formats/value_writer.h"

namespace tailrace {
namespace {

constexpr std::string_view kNullFolder = "__HIVE_DEFAULT_PARTITION__";
constexpr size_t kLongestName = 255;  // NAME_MAX of Linux's file systems.
constexpr size_t kMostKeys = 12;      // So that a path stays within PATH_MAX.

void AppendEscaped(std::string_view text, std::string& out) {
  // DuckDB takes NULL for NULL as well.
  bool looks_null = text == kNullFolder || EqualsIgnoringCase(text, "null");
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x80 || std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.';
    if (plain && !std::exchange(looks_null, false)) {
      out += c;
    } else {
      fmt::format_to(std::back_inserter(out), "%{:02X}", byte);
    }
  }
}

// The name at the end of `path` keeps its start, and gets a tilde and a hash of the whole.
void Shorten(std::string& path, size_t name) {
  const std::string ending = fmt::format("~{:016x}", HashBytes(std::string_view(path).substr(name)));
  size_t end = CharacterStart(path, name + kLongestName - ending.size());
  if (const size_t escape = path.find('%', end - 2); escape < end) end = escape;
  path.replace(end, std::string::npos, ending);
}

size_t FindKey(const Schema& schema, const std::string& name) {
  auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end()) {
    found = std::ranges::find_if(schema, [&](const Field& field) { return EqualsIgnoringCase(field.name, name); });
  }
  if (found != schema.end()) return found - schema.begin();
  throw Error(sqlstate::kUndefinedColumn, "partition_by names \"{}\", which is no column of the sink", name)
      .WithHint(fmt::format("It has: {}.", Join(NamesOf(schema), ", ")));
}

}  // namespace

Partitioner::Partitioner(const Schema& schema, const std::vector<std::string>& names, const TimeZone& zone)
    : zone_(zone) {
  if (names.size() > kMostKeys)
    throw Error(sqlstate::kLimitExceeded, "partition_by has more than {} columns", kMostKeys);
  for (const std::string& name : names) {
    const size_t key = FindKey(schema, name);
    if (std::ranges::count(keys_, key) > 0)
      throw Error(sqlstate::kDuplicateColumn, "partition_by names \"{}\" twice", name);
    keys_.push_back(key);
    AppendEscaped(schema[key].name, prefixes_.emplace_back());
    prefixes_.back() += '=';
  }
  for (size_t i = 0; i < schema.size(); ++i) {
    if (std::ranges::count(keys_, i) > 0) continue;
    others_.push_back(i);
    file_schema_.push_back(schema[i]);
  }
  if (others_.empty() && !keys_.empty())
    throw Error(sqlstate::kBadParameter, "partition_by leaves no column for the files");
}

std::vector<Partitioner::Share> Partitioner::Split(const Batch& batch) const {
  if (keys_.empty()) return {{"", batch}};
  std::vector<ValueWriter> values;
  values.reserve(keys_.size());
  for (const size_t key : keys_) values.emplace_back(batch.columns[key], zone_);
  std::vector<Share> shares;
  std::vector<RowList> rows;
  absl::flat_hash_map<std::string, size_t> numbers;
  std::string folder;
  for (size_t row = 0, share = 0; row < batch.rows; ++row) {
    const auto repeats = [&](size_t key) {
      return IdenticalValues(batch.columns[key], row - 1, batch.columns[key], row);
    };
    if (row == 0 || !std::ranges::all_of(keys_, repeats)) {
      folder.clear();
      bool shortened = false;
      for (size_t i = 0; i < keys_.size(); ++i) {
        const size_t name = folder.size();
        folder += prefixes_[i];
        values[i].IsNull(row) ? void(folder += kNullFolder) : AppendEscaped(values[i].Text(row), folder);
        if (folder.size() - name > kLongestName) {
          Shorten(folder, name);
          shortened = true;
        }
        folder += '/';
      }
      share = numbers.try_emplace(folder, shares.size()).first->second;
      if (share == shares.size()) {
        shares.push_back({.folder = folder, .shortened = shortened});
        rows.emplace_back();
      }
    }
    rows[share].push_back(static_cast<uint32_t>(row));
  }
  const Batch others = batch.Project(others_);
  for (size_t i = 0; i < shares.size(); ++i) shares[i].rows = shares.size() == 1 ? others : others.Take(rows[i]);
  return shares;
}

}  // namespace tailrace
