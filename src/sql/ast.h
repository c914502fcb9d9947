#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/text.h"
#include "data/type.h"

// The syntax tree. Every `offset` is a byte position in the script, for the caret of an error.
namespace tailrace::ast {

struct Name {
  std::string text;  // As written, less the quotes.
  bool quoted = false;
  size_t offset = 0;

  bool Matches(std::string_view declared) const {
    return quoted ? text == declared : EqualsIgnoringCase(text, declared);
  }
};

struct TypeName {
  Type type;                          // A bare DECIMAL has precision 0.
  std::optional<int64_t> max_length;  // VARCHAR(n)
};

// Special syntax is reduced to calls of these functions:
//   operators          by their symbol, with != as <>
//   NOT x              not(x); likewise around IS NOT, NOT LIKE, NOT IN and NOT BETWEEN
//   IS NULL            is_null(x); also IS UNKNOWN, ISNULL
//   IS DISTINCT FROM   is_distinct_from(x, y); x IS TRUE is not(is_distinct_from(x, TRUE))
//   LIKE and the like  like, ilike, similar_to(x, pattern [, escape]); also ~~ and ~~*
//   AT TIME ZONE       timezone(zone, x)
//   EXTRACT            extract('unit', x), with the unit as a string
//   POSITION(a IN b)   position(b, a)
//   SUBSTRING, OVERLAY substring(x, from [, for]), overlay(x, placing, from [, for])
//   TRIM               btrim, ltrim, rtrim(x [, characters])
//   CURRENT_TIMESTAMP  now(); CURRENT_DATE and LOCALTIMESTAMP are casts of it
// TYPE 'text' is a cast of a string; INTERVAL '5' SECOND is a cast of the string '5 second'.
struct Expr {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,     // text: "true" or "false"
    kNumber,      // text: as written. A minus sign directly before a number is part of it, unless :: follows.
    kString,      // text: the value
    kColumn,      // name, and perhaps qualifier
    kStar,        // perhaps qualifier. In a select list, or as the one argument of count(*).
    kCall,        // text: the function, in lower case
    kCast,        // args: the value
    kAnd,         // args: two or more
    kOr,          // args: two or more
    kCase,        // args: (condition, result)..., else. A missing ELSE is NULL.
    kSimpleCase,  // args: operand, (value, result)..., else
    kIn,          // args: operand, values...
    kBetween,     // args: operand, low, high. `symmetric` if so written.
    kDefault,     // DEFAULT in VALUES
  };

  Kind kind = Kind::kNull;
  size_t offset = 0;
  std::string text;
  std::vector<Expr> args;
  Name name;
  std::optional<Name> qualifier;
  TypeName type;
  bool symmetric = false;
  bool distinct = false;               // f(DISTINCT ...)
  std::shared_ptr<const Expr> filter;  // f(...) FILTER (WHERE ...)
};

// `name = value` in WITH (...) and `name => value` in read_csv(...).
struct Option {
  std::string name;   // In lower case unless quoted. Any word will do, reserved or not, and so will a string.
  std::string value;  // A string's value, or a number or a word as written. "true" if left out.
  size_t offset = 0;
};

struct Query;
using QueryPtr = std::shared_ptr<const Query>;
struct TableRef;

struct NamedTable {
  std::optional<Name> schema;
  Name name;
};

// FROM 'path', or read_csv('path', ...) and read_json('path', ...), which add the option `format` (csv or jsonl).
struct FileTable {
  std::string path;
  std::vector<Option> options;
};

enum class WindowKind : uint8_t { kTumble, kHop, kCumulate, kSession };

// In either spelling. PARTITION BY without parentheses takes one key.
struct WindowTable {
  WindowKind kind = WindowKind::kTumble;
  std::shared_ptr<const TableRef> input;
  std::vector<Expr> partition_by;  // Columns. SESSION only.
  Name time;
  std::vector<Expr> lengths;   // (size), (slide, size), (step, size) or (gap): the parser checks the count.
  std::optional<Expr> offset;  // `offset =>`, or one more positional argument as in Flink. Not for SESSION.
  std::optional<Expr> time_zone;
};

struct TableRef {
  std::variant<NamedTable, FileTable, QueryPtr, WindowTable> source;
  std::optional<Name> alias;
  std::vector<Name> column_aliases;
  size_t offset = 0;
};

struct SelectItem {
  Expr expr;
  std::optional<Name> alias;
};

struct Select {
  bool distinct = false;
  std::vector<SelectItem> items;
  std::optional<TableRef> from;
  std::optional<Expr> where;
  std::vector<Expr> group_by;
  std::optional<Expr> having;
};

struct Values {
  std::vector<std::vector<Expr>> rows;
};

struct OrderItem {
  Expr expr;
  bool descending = false;
  std::optional<bool> nulls_first;
};

struct CommonTable {
  Name name;
  std::vector<Name> columns;
  QueryPtr query;
};

// `TABLE name`, and a query in parentheses with clauses of its own, become SELECT * FROM that.
struct Query {
  std::vector<CommonTable> with;
  std::variant<Select, Values> body;
  std::vector<OrderItem> order_by;
  std::optional<Expr> limit;  // Also FETCH FIRST n ROWS ONLY. Absent for LIMIT ALL.
  std::optional<Expr> skip;   // OFFSET
  size_t offset = 0;
};

enum class ObjectKind : uint8_t { kStream, kView, kMaterializedView, kSink };

struct ColumnDefinition {
  Name name;
  std::optional<TypeName> type;  // May be left out of a computed column.
  std::optional<Expr> computed;  // AS (expr), AS expr, or GENERATED ALWAYS AS (expr) [STORED]
  bool not_null = false;
};

struct Watermark {
  Name column;
  Expr expr;
};

// CREATE [OR REPLACE] kind [IF NOT EXISTS] name ...
struct Create {
  ObjectKind kind = ObjectKind::kStream;
  Name name;
  bool or_replace = false;
  bool if_not_exists = false;
  std::vector<Option> options;
  std::vector<ColumnDefinition> columns;  // A stream's. The list may be absent, or hold only the watermark.
  std::optional<Watermark> watermark;
  std::vector<Name> column_aliases;  // A view's.
  QueryPtr query;
  bool emit_final = false;
};

struct Drop {
  ObjectKind kind = ObjectKind::kStream;
  std::vector<Name> names;
  bool if_exists = false;
  bool cascade = false;
};

struct Insert {
  Name stream;
  std::vector<Name> columns;
  QueryPtr query;
};

// ADVANCE STREAM stream TO time
struct Advance {
  Name stream;
  Expr time;
};

// [EXPLAIN] query [EMIT FINAL], or [EXPLAIN] SUBSCRIBE [TO] name | (query) | query [EMIT FINAL], where EMIT FINAL may
// also stand inside the parentheses. SUBSCRIBE name is SUBSCRIBE (SELECT * FROM name).
struct Run {
  QueryPtr query;
  bool subscribe = false;
  bool emit_final = false;
  bool explain = false;
};

// EXPLAIN [MATERIALIZED VIEW | VIEW | SINK] name
struct ExplainObject {
  Name name;
};

// DESCRIBE name, DESCRIBE 'file' and DESCRIBE query, each as a query.
struct Describe {
  QueryPtr query;
};

// SHOW STREAMS | VIEWS | MATERIALIZED VIEWS | SINKS, or with no kind, SHOW TABLES | OBJECTS.
struct ShowObjects {
  std::optional<ObjectKind> kind;
};

// SHOW CREATE [kind] name
struct ShowCreate {
  Name name;
};

// SET name {= | TO} value and SHOW name. TIME ZONE is the name `timezone`.
struct Setting {
  std::string name;  // In lower case.
  std::optional<std::string> value;
};

struct Statement {
  std::variant<Create, Drop, Insert, Advance, Run, ExplainObject, Describe, ShowObjects, ShowCreate, Setting> node;
  size_t offset = 0;
  std::string text;  // As written, without the semicolon.
};

}  // namespace tailrace::ast
