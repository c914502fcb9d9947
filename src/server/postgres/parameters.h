#pragma once

#include <optional>
#include <string_view>

#include "base/time_zone.h"
#include "data/column.h"
#include "server/postgres/oids.h"

namespace tailrace::postgres {

// Of a DECIMAL, or an array of them. The digits of such a parameter are those of its value, as a literal's are.
inline bool HasDigits(Type type) { return type.id == TypeId::kDecimal || type.element_id == TypeId::kDecimal; }

// Each gives one row. `type` is what the statement's description says.
Column NullParameter(Type type);
Column TextParameter(std::string_view text, Type type, const TimeZone& zone);
Column BinaryParameter(std::string_view bytes, Type type, Oid oid);

}  // namespace tailrace::postgres
