#include "plan/rules/rule_set.h"

namespace tailrace {

Schema RuleSet::Columns() const {
  Schema columns = {{"instant", instant_type}};
  for (const RuleHead& head : heads) columns.insert(columns.end(), head.attributes.begin(), head.attributes.end());
  if (heads.size() > 1) columns.push_back({"rule", TypeId::kBigInt});
  return columns;
}

ColumnList RuleSet::ColumnsOf(size_t rule) const {
  size_t first = 1;
  for (size_t i = 0; i < rule; ++i) first += heads[i].attributes.size();
  ColumnList columns = ColumnRange(first, heads[rule].attributes.size());
  columns.insert(columns.begin(), 0);
  return columns;
}

}  // namespace tailrace
