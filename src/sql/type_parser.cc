#include "sql/type_parser.h"

#include <charconv>

#include "data/interval.h"

namespace tailrace {
namespace {

using TokenKind = Token::Kind;

constexpr int64_t kMaxTextLength = INT32_MAX;
constexpr int kRealBits = 24;
constexpr int kDoubleBits = 53;

int64_t ParseModifier(TokenCursor& tokens, std::string_view what, int64_t least, int64_t most) {
  const Token& token = tokens.Peek();
  if (token.kind != TokenKind::kNumber || !std::ranges::all_of(token.text, IsDigit)) tokens.Fail("a whole number");
  int64_t value = -1;
  std::from_chars(token.text.data(), token.text.data() + token.text.size(), value);
  if (value < least || value > most) {
    throw Error(sqlstate::kBadParameter, "{} must be between {} and {}", what, least, most).At(token.offset);
  }
  tokens.Take();
  return value;
}

// What stands in parentheses after a type's name.
void ParseModifiers(TokenCursor& tokens, ast::TypeName& name) {
  switch (name.type.id) {
    case TypeId::kDecimal: {
      const int64_t precision = ParseModifier(tokens, "the precision of a DECIMAL", 1, kMaxPrecision);
      const int64_t scale = tokens.Accept(",") ? ParseModifier(tokens, "the scale of this DECIMAL", 0, precision) : 0;
      name.type = Type::Decimal(static_cast<int>(precision), static_cast<int>(scale));
      break;
    }
    case TypeId::kText:
      name.max_length = ParseModifier(tokens, "the length of a VARCHAR", 1, kMaxTextLength);
      break;
    case TypeId::kDouble:
      if (ParseModifier(tokens, "the precision of a FLOAT", 1, kDoubleBits) <= kRealBits) name.type = TypeId::kReal;
      break;
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kInterval:
      // Flink scripts say TIMESTAMP(3) everywhere. Times keep their microseconds whatever it says.
      ParseModifier(tokens, "the precision of a time", 0, 9);
      break;
    default:
      throw Error(sqlstate::kSyntax, "type {} takes no modifier", name.type.Name()).At(tokens.Offset());
  }
}

TypeId ParseTypeWords(TokenCursor& tokens) {
  tokens.Accept("pg_catalog .");
  if (tokens.Accept("double precision")) return TypeId::kDouble;
  if (tokens.Accept("character varying") || tokens.Accept("char varying")) return TypeId::kText;
  if (tokens.Accept("timestamp_ltz")) return TypeId::kTimestampTz;
  if (tokens.AtAny({"char", "character"})) tokens.Unsupported("CHAR", "Use TEXT or VARCHAR(n).");
  tokens.Refuse({"array", "map", "row", "timetz"});
  if (!tokens.AtName()) tokens.Fail("a type");
  const Token& token = tokens.Take();
  if (const std::optional<TypeId> id = FindType(token.text)) return *id;
  throw Error(sqlstate::kUndefinedObject, "type {} does not exist", Excerpt(token.text))
      .WithHint(SuggestType(token.text))
      .At(token.offset);
}

// As in PostgreSQL, a length between the brackets means nothing.
void ParseArraySuffix(TokenCursor& tokens, ast::TypeName& name) {
  const bool has_keyword = tokens.Accept("array");
  const bool has_brackets = tokens.Accept("[");
  if (!has_keyword && !has_brackets) return;
  if (has_brackets) {
    if (!tokens.At("]")) ParseModifier(tokens, "the length of an array", 0, INT32_MAX);
    tokens.Expect("]");
  }
  if (tokens.AtAny({"[", "array"})) {
    tokens.Unsupported("an array of more than one dimension", "JSONB can hold nested arrays.");
  }
  if (name.max_length) tokens.Unsupported("an array of VARCHAR(n)", "Use TEXT[].");
  name.type = Type::ArrayOf(name.type);
}

bool IsPlainNumber(std::string_view text) {
  text = Trim(text);
  return !text.empty() && text.find_last_of("+-") + 1 <= 1 && text.find_first_not_of("+-.0123456789") == text.npos;
}

}  // namespace

ast::TypeName ParseType(TokenCursor& tokens) {
  ast::TypeName name{ParseTypeWords(tokens)};
  if (tokens.Accept("(")) {
    ParseModifiers(tokens, name);
    tokens.Expect(")");
  }
  if (name.type.id == TypeId::kTime && tokens.At("with time zone")) tokens.Unsupported("TIME WITH TIME ZONE");
  if (name.type.id == TypeId::kTime || name.type.id == TypeId::kTimestamp) tokens.Accept("without time zone");
  if (name.type.id == TypeId::kTimestamp &&
      (tokens.Accept("with time zone") || tokens.Accept("with local time zone"))) {
    name.type = TypeId::kTimestampTz;
  }
  ParseArraySuffix(tokens, name);
  return name;
}

ast::TypeName ParseTypeOfCast(TokenCursor& tokens) {
  tokens.Accept("pg_catalog .");
  const bool may_be_one = tokens.AtName() && !tokens.At("char");  // Only "char" in quotes is.
  const std::optional<Type> type = may_be_one ? FindCatalogType(tokens.Peek().text) : std::nullopt;
  if (!type) return ParseType(tokens);
  tokens.Take();
  ast::TypeName name{*type};
  ParseArraySuffix(tokens, name);
  return name;
}

void ParseCollation(TokenCursor& tokens) {
  tokens.Accept("pg_catalog .");
  const ast::Name name = tokens.ExpectLabel();
  if (name.Matches("default") || name.Matches("C") || name.Matches("POSIX") || name.Matches("ucs_basic")) return;
  throw Error(sqlstate::kUndefinedObject, "collation {} does not exist", Excerpt(name.text))
      .WithHint("Text sorts by its bytes, as under COLLATE \"C\".")
      .At(name.offset);
}

std::optional<Type> FindCatalogType(std::string_view name) {
  using enum SystemType;
  if (name == "oid" || name == "xid") return TypeId::kBigInt;
  if (name == "name" || name == "char" || name == "bpchar") return TypeId::kText;
  const SystemType system = name == "regclass"                            ? kRegClass
                            : name == "regtype"                           ? kRegType
                            : name == "regnamespace"                      ? kRegNamespace
                            : name == "regrole"                           ? kRegRole
                            : name == "regproc"                           ? kRegProc
                            : name == "int2vector" || name == "oidvector" ? kVector
                                                                          : kNone;
  if (system == kNone) return std::nullopt;
  Type type(system == kVector ? TypeId::kText : TypeId::kBigInt);
  type.system = system;
  return type;
}

bool AtTypedLiteral(const TokenCursor& tokens) {
  if (!tokens.At(TokenKind::kWord)) return false;
  if (tokens.At("interval") && tokens.At(TokenKind::kNumber, 1)) return true;
  if (tokens.At("double precision")) return tokens.At(TokenKind::kString, 2);
  size_t next = 1;
  if (tokens.At("(", 1) && tokens.At(TokenKind::kNumber, 2)) {
    next = tokens.At(",", 3) && tokens.At(TokenKind::kNumber, 4) ? 6 : 4;
    if (!tokens.At(")", next - 1)) return false;
  }
  return (tokens.At(TokenKind::kString, next) || tokens.AtAny({"with time zone", "without time zone"}, next)) &&
         FindType(tokens.Peek().text);
}

std::string ParseIntervalLiteral(TokenCursor& tokens) {
  std::string text = tokens.At(TokenKind::kNumber) ? tokens.Take().text : tokens.ExpectString("an interval");
  // With these fields the text reads as it does without them.
  for (const char* fields : {"day to second", "day to minute", "hour to second", "hour to minute"}) {
    if (!IsPlainNumber(text) && tokens.Accept(fields)) return text;
  }
  // The shortest spellings, such as s and d, are more likely to be aliases.
  const Token& unit = tokens.Peek();
  if (unit.kind != TokenKind::kWord || unit.text.size() < 2 || !FindIntervalUnit(unit.text)) return text;
  if (tokens.At("to", 1)) tokens.Unsupported("this range of interval fields", "Name the units: '1 year 2 months'.");
  if (!IsPlainNumber(text)) return text;
  tokens.Take();
  if (tokens.Accept("(")) {
    ParseModifier(tokens, "the precision of an interval", 0, 9);
    tokens.Expect(")");
  }
  return text + ' ' + unit.text;
}

}  // namespace tailrace
