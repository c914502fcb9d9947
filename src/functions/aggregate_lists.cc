#include "data/array.h"
#include "data/jsonb.h"
#include "data/value_text.h"
#include "functions/aggregate_bag.h"
#include "functions/aggregate_families.h"
#include "functions/aggregate_packing.h"

// The aggregates whose result lists the rows. They keep them packed behind their sort keys, so the bag is in order.
namespace tailrace {
namespace {

using PackedRows = BagAccumulator<std::string_view, OrderedBag<std::string_view>>;

// The arguments of a group's different rows, and how often each is to be listed.
struct Listing {
  std::vector<Column> args;
  std::vector<int64_t> counts;
};

void AppendTimes(std::string& out, std::string_view piece, int64_t times) {
  if (piece.empty()) return;
  CheckValueSize(out.size() + static_cast<UInt128>(piece.size()) * times);
  for (; times > 0; --times) out += piece;
}

// Each value but the first follows its own delimiter.
void JoinStrings(const Listing& rows, std::string& out) {
  std::string piece;
  for (size_t row = 0; row < rows.counts.size(); ++row) {
    const auto value = rows.args[0].Get<std::string_view>(row);
    piece = rows.args[1].IsNull(row) ? "" : rows.args[1].Get<std::string_view>(row);
    piece += value;
    if (row == 0) out = value;
    AppendTimes(out, piece, rows.counts[row] - (row == 0 ? 1 : 0));
  }
}

void BuildArray(const Listing& rows, std::string& out) {
  std::string element;
  for (size_t row = 0; row < rows.counts.size(); ++row) {
    element.clear();
    AppendElement(element, rows.args[0], row);
    AppendTimes(out, element, rows.counts[row]);
  }
}

void BuildJsonbArray(const Listing& rows, const TimeZone& zone, std::string& out) {
  JsonbArrayBuilder array(out);
  std::string element;
  for (size_t row = 0; row < rows.counts.size(); ++row) {
    element.clear();
    AppendAsJsonb(element, rows.args[0], row, zone);
    CheckValueSize(out.size() + static_cast<UInt128>(element.size()) * rows.counts[row]);
    for (int64_t i = 0; i < rows.counts[row]; ++i) array.Next() += element;
  }
  array.Finish();
  CheckJsonbDepth({out});
}

// As to_jsonb spells it, which for timestamps is not as a cast does.
std::string FieldName(const Column& keys, size_t row, const TimeZone& zone) {
  if (keys.IsNull(row)) throw Error(sqlstate::kBadParameter, "field name must not be null");
  std::string name;
  AppendAsJsonb(name, keys, row, zone);
  if (const Jsonb json{name}; json.GetKind() == Jsonb::Kind::kString) return std::string(json.String());
  name.clear();
  AppendValue(name, keys, row, zone);
  return name;
}

void BuildJsonbObject(const Listing& rows, const TimeZone& zone, std::string& out) {
  JsonbObjectBuilder object(out);
  for (size_t row = 0; row < rows.counts.size(); ++row) {
    AppendAsJsonb(object.Next(FieldName(rows.args[0], row, zone)), rows.args[1], row, zone);
  }
  object.Finish();
  CheckJsonbDepth({out});
}

class List final : public PackedRows {
 public:
  List(AggregateCall call, PayloadLayout& layout) : PackedRows(layout), call_(std::move(call)) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const Listing rows = Find(group) != nullptr ? Read(*Find(group)) : Listing();
    if (rows.counts.empty()) return result.SetNull(row);
    std::string out;
    if (call_.kind == AggregateKind::kStringAgg) JoinStrings(rows, out);
    if (call_.kind == AggregateKind::kArrayAgg) BuildArray(rows, out);
    if (call_.kind == AggregateKind::kJsonbAgg) BuildJsonbArray(rows, call_.zone, out);
    if (call_.kind == AggregateKind::kJsonbObjectAgg) BuildJsonbObject(rows, call_.zone, out);
    result.Set(row, out);
  }

 private:
  // With DISTINCT the sort keys are among the arguments, so rows with equal arguments are equal.
  Listing Read(const OrderedBag<std::string_view>& bag) const {
    const bool has_pairs = call_.kind == AggregateKind::kStringAgg || call_.kind == AggregateKind::kJsonbObjectAgg;
    Listing rows;
    for (const AggregateCall::Part& part : std::span(call_.parts).last(has_pairs ? 2 : 1)) {
      rows.args.emplace_back(part.type, bag.Counts().size());
    }
    bag.ForEach([&](std::string_view packed, int64_t count) {
      if (count < 0) return;
      Unpack(call_.parts, packed, rows.args, rows.counts.size());
      rows.counts.push_back(call_.distinct ? 1 : count);
    });
    return rows;
  }

  AggregateCall call_;
};

class Collect final : public PackedRows {
 public:
  using PackedRows::PackedRows;

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    ByteWriter out;
    if (const auto* bag = Find(group)) {
      bag->ForEach([&](std::string_view value, int64_t count) {
        out.Put(value);
        out.Put(count);
      });
    }
    result.Set(row, out.Bytes());
  }
};

}  // namespace

std::unique_ptr<Accumulator> MakeList(const AggregateCall& call, PayloadLayout& layout) {
  return std::make_unique<List>(call, layout);
}

std::unique_ptr<Accumulator> MakeCollect(PayloadLayout& layout) { return std::make_unique<Collect>(layout); }

}  // namespace tailrace
