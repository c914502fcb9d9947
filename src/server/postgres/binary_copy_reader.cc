#include <optional>
#include <vector>

#include "server/postgres/copy_reader.h"
#include "server/postgres/values.h"
#include "server/postgres/wire.h"

// COPY's binary format: a header, rows as DataRow has them, and -1 in place of a count of fields.
namespace tailrace::postgres {
namespace {

class BinaryCopyReader final : public RowCopyReader {
 public:
  explicit BinaryCopyReader(const CopyTarget& target) : RowCopyReader(target), values_(target.columns.size()) {
    for (const Field& field : target.columns) oids_.push_back(OidOf(field.type));
  }

 private:
  size_t Decode(std::string& bytes, bool is_last) override {
    std::string_view rest = bytes;
    has_begun_ = has_begun_ || TakeHeader(rest);
    while (has_begun_ && !has_ended_ && TakeRecord(rest)) ++line_;
    if (has_ended_ && !rest.empty()) throw Error(sqlstate::kBadRecord, "received copy data after EOF marker");
    if (is_last && (!has_begun_ || !rest.empty())) throw Error(sqlstate::kBadRecord, "unexpected EOF in COPY data");
    return bytes.size() - rest.size();
  }

  // These two take nothing, and give false, unless all of it is there.
  static bool TakeHeader(std::string_view& rest) {
    if (!kBinaryCopySignature.starts_with(rest.substr(0, kBinaryCopySignature.size())))
      throw Error(sqlstate::kBadRecord, "COPY file signature not recognized");
    const size_t fixed = kBinaryCopySignature.size() + 8;
    if (rest.size() < fixed) return false;
    if (LoadNumber<uint32_t>(&rest[fixed - 8]) >> 16 != 0)
      throw Error(sqlstate::kBadRecord, "unrecognized critical flags in COPY file header");
    const size_t size = fixed + LoadNumber<uint32_t>(&rest[fixed - 4]);
    if (rest.size() < size) return false;
    rest.remove_prefix(size);
    return true;
  }

  bool TakeRecord(std::string_view& rest) {
    if (rest.size() < 2) return false;
    const auto count = LoadNumber<int16_t>(rest.data());
    has_ended_ = count == -1;
    if (!has_ended_ && count != std::ssize(values_))
      throw Error(sqlstate::kBadRecord, "row field count is {}, expected {}", count, values_.size());
    size_t at = 2;
    for (int i = 0; i < count; ++i) {
      if (rest.size() < at + 4) return false;
      const auto size = LoadNumber<int32_t>(&rest[at]);
      if (size < -1) throw Error(sqlstate::kBadRecord, "invalid field size");
      at += 4;
      values_[i] = size == -1 ? std::string_view() : rest.substr(at, size);
      at += std::max(size, 0);
    }
    if (rest.size() < at) return false;
    rest.remove_prefix(at);
    if (!has_ended_) StoreRow();
    return true;
  }

  void StoreRow() {
    const size_t row = AddRow();
    for (size_t i = 0; i < values_.size(); ++i) {
      field_ = &target_.columns[i];
      values_[i].data() == nullptr ? Columns()[i].SetNull(row) : ReadBinary(values_[i], oids_[i], Columns()[i], row);
    }
    field_ = nullptr;
  }

  std::vector<Oid> oids_;
  std::vector<std::string_view> values_;  // Of one row. A NULL points nowhere.
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<CopyReader> MakeBinaryCopyReader(const CopyTarget& target) {
  return std::make_unique<BinaryCopyReader>(target);
}

}  // namespace tailrace::postgres
