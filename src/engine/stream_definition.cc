#include "engine/stream_definition.h"

#include <algorithm>

#include "data/decimal.h"
#include "data/interval.h"
#include "functions/cast.h"
#include "plan/bind_expr.h"

namespace tailrace {
namespace {

using Kind = ast::Expr::Kind;
using Mode = EngineOptions::Mode;

class StreamBinder {
 public:
  StreamBinder(std::string name, const Options& options, Runtime& runtime, const TimeZone& zone)
      : options_(options), runtime_(runtime), zone_(zone) {
    stream_.name = std::move(name);
  }

  void Connect(std::vector<std::string> known, bool connect, bool needs_columns) {
    known.insert(known.end(), {"connector", "on_error", "on_late", "idle_timeout", "max_skew", "rate", "envelope"});
    const ConnectorKind* kind = connect || needs_columns ? FindConnector(options_) : nullptr;
    if (connect) {
      const std::vector<std::string> own = (kind != nullptr ? *kind : FileConnector()).options;
      known.insert(known.end(), own.begin(), own.end());
      options_.Allow(known);
    }
    if (kind != nullptr) stream_.connector = kind->make(options_, runtime_.world, zone_);
    if (needs_columns) InferColumns();
    if (!connect) stream_.connector = nullptr;
    if (stream_.connector) stream_.extent = stream_.connector->GetExtent();

    options_.OneOf("envelope", {"append"});
    const bool lenient = stream_.extent == Extent::kEndless || runtime_.options.mode == Mode::kTest;
    stream_.on_error = runtime_.options.on_error.value_or(lenient ? OnError::kSkip : OnError::kFail);
    if (const auto policy = options_.OneOf("on_error", {"fail", "skip"})) {
      stream_.on_error = policy == "fail" ? OnError::kFail : OnError::kSkip;
    }
    stream_.fail_on_late = options_.OneOf("on_late", {"fail", "skip"}) == "fail";
    stream_.idle_timeout = options_.Duration("idle_timeout");
    stream_.max_skew = options_.Duration("max_skew");
    if (stream_.connector) stream_.rate = options_.PositiveNumber("rate");
  }

  void AddColumns(std::span<const ast::ColumnDefinition> definitions) {
    const size_t first = stream_.columns.size();
    for (const ast::ColumnDefinition& column : definitions) {
      if (Scope::Of(stream_.columns).TryFind(column.name)) {
        throw Error(sqlstate::kDuplicateColumn, "column \"{}\" specified more than once", column.name.text)
            .At(column.name.offset);
      }
      Type type = column.type ? column.type->type : Type();
      if (type == Type(TypeId::kDecimal) && !column.computed) type = QuotientType({}, {});
      StreamDefinition::ColumnRule& rule = AddColumn({column.name.text, type}, !column.computed);
      rule.not_null = column.not_null;
      if (column.type) rule.max_length = column.type->max_length;
    }
    for (size_t i = 0; i < definitions.size(); ++i) {
      if (definitions[i].computed) Compute(first + i, *definitions[i].computed);
    }
    if (stream_.connector) stream_.connector->CheckColumns(stream_.fields);
  }

  void SetEventTime(const ast::Name& name, int64_t delay) {
    const size_t index = Scope::Of(stream_.columns).Find(name);
    PlanColumn& column = stream_.columns[index];
    // One bad time in the sample makes the column text. As a time, that row can be named or skipped.
    if (index < retypable_columns_ && column.type.id == TypeId::kText) {
      column.type = stream_.fields[index].type = TypeId::kTimestamp;
    }
    if (!column.type.IsPointInTime()) {
      throw Error(sqlstate::kTypeMismatch, "the event time must be a timestamp or a date, but \"{}\" is {}",
                  column.name, column.type.Name())
          .WithHint("Convert it in a computed column, such as: ts AS (to_timestamp(seconds)).")
          .At(name.offset);
    }
    if (column.time.wall_clock) return;  // Nothing arrives before its time of arrival.
    column.time = {TimeInfo::Order::kEventTime, /*advances=*/true};
    stream_.event_time = index;
    stream_.delay = delay;
  }

  void SetWatermark(const ast::Watermark& watermark) {
    const ast::Expr& expr = watermark.expr;
    const bool delayed = expr.kind == Kind::kCall && expr.text == "-" && expr.args.size() == 2;
    const ast::Expr& time = delayed ? expr.args[0] : expr;
    const Scope scope = Scope::Of(stream_.columns);
    if (time.kind != Kind::kColumn || scope.Find(time.name) != scope.Find(watermark.column)) {
      throw Error(sqlstate::kBadDefinition, "a watermark is its column less a constant interval")
          .WithHint(fmt::format("Write: WATERMARK FOR {0} AS {0} - INTERVAL '5' SECOND.", watermark.column.text))
          .At(expr.offset);
    }
    SetEventTime(watermark.column, 0);
    if (!delayed) return;
    const Column value = BindConstant(expr.args[1], TypeId::kInterval, "WATERMARK", zone_, runtime_.now);
    const Interval delay = Interval::Unpack(value.Get<Int128>(0));
    if (delay.months != 0 || delay.Span() < 0 || delay.Span() > kMaxTime) {
      throw Error(sqlstate::kBadParameter, "the delay of a watermark must not be negative or in months")
          .At(expr.args[1].offset);
    }
    stream_.delay = static_cast<int64_t>(delay.Span());
  }

  StreamDefinition Finish() { return std::move(stream_); }

 private:
  StreamDefinition::ColumnRule& AddColumn(const Field& column, bool is_field) {
    stream_.columns.push_back({column.name, column.type});
    stream_.rules.push_back({is_field ? std::optional(stream_.fields.size()) : std::nullopt});
    if (is_field) stream_.fields.push_back(column);
    return stream_.rules.back();
  }

  void InferColumns() {
    if (!stream_.connector) {
      throw Error(sqlstate::kBadDefinition, "stream \"{}\" has no columns and no source to infer them from",
                  stream_.name);
    }
    if (runtime_.options.mode == Mode::kCheck && !stream_.connector->CanReread()) throw ColumnsUnknown();
    for (const Field& field : stream_.connector->InferColumns()) AddColumn(field, true);
    retypable_columns_ = stream_.columns.size();
  }

  void Compute(size_t index, const ast::Expr& expr) {
    PlanColumn& column = stream_.columns[index];
    if (expr.kind == Kind::kCall && expr.text == "proctime" && expr.args.empty()) {
      if (column.type.id != TypeId::kTimestamp) column.type = TypeId::kTimestampTz;
      column.time = {TimeInfo::Order::kBounded, /*advances=*/true, /*wall_clock=*/true};
      return;
    }
    // It can use the fields, and the computed columns before it.
    Scope scope = Scope::Of(stream_.columns, stream_.name);
    std::vector<ExprPtr> meanings;
    for (size_t i = 0; i < stream_.columns.size(); ++i) {
      const StreamDefinition::ColumnRule& rule = stream_.rules[i];
      scope.items[i].hidden = rule.IsArrivalTime();
      meanings.push_back(rule.computed ? rule.computed : MakeColumnRef(i, stream_.columns[i].type));
    }
    try {
      ExprPtr value = ExprBinder(scope, zone_, "a computed column").BindValue(expr);
      if (AnyNode(*value, [](const Expr& node) { return node.kind == Expr::Kind::kNow; })) {
        throw Error(sqlstate::kNotSupported, "a computed column cannot use now()")
            .WithHint("A column AS (PROCTIME()) is the time of arrival.");
      }
      retypable_columns_ = 0;
      if (column.type != Type()) value = MakeCast(value, column.type, zone_);
      column.type = value->type;
      stream_.rules[index].computed = Substitute(value, meanings);
    } catch (const Error& error) {
      throw error.At(expr.offset);
    }
  }

  const Options& options_;
  Runtime& runtime_;
  TimeZone zone_;
  StreamDefinition stream_;
  size_t retypable_columns_ = 0;  // Inferred, and not yet relied on by an expression.
};

void CheckLengths(Decoded& decoded, uint32_t column, size_t max_length) {
  const Column& texts = decoded.batch.columns[column];
  for (uint32_t row = 0; row < decoded.batch.rows; ++row) {
    const auto text = texts.IsNull(row) ? std::string_view() : texts.Get<std::string_view>(row);
    if (text.size() <= max_length || CharacterCount(text) <= max_length) continue;
    decoded.bad_cells.push_back(
        {row, column, Error(sqlstate::kTextTooLong, "{} is too long for type varchar({})", Excerpt(text), max_length)});
  }
}

}  // namespace

StreamDefinition DefineStream(const ast::Create& create, Runtime& runtime, const TimeZone& zone, bool connect) {
  const Options options(create.options, /*read_environment=*/connect);
  StreamBinder binder(create.name.text, options, runtime, zone);
  const auto is_field = [](const ast::ColumnDefinition& column) { return !column.computed; };
  binder.Connect({}, connect, /*needs_columns=*/std::ranges::none_of(create.columns, is_field));
  binder.AddColumns(create.columns);
  if (create.watermark) binder.SetWatermark(*create.watermark);
  return binder.Finish();
}

StreamDefinition DefineStream(const ast::FileTable& file, Runtime& runtime, const TimeZone& zone) {
  std::vector<ast::Option> all = file.options;
  all.push_back({"path", file.path});
  const Options options(all);
  StreamBinder binder(file.path == "-" ? "stdin" : file.path, options, runtime, zone);
  binder.Connect({"event_time", "delay"}, /*connect=*/true, /*needs_columns=*/true);
  if (const std::optional<std::string> time = options.Text("event_time")) {
    const size_t offset = std::ranges::find(all, "event_time", &ast::Option::name)->offset;
    binder.SetEventTime({*time, false, offset}, options.Duration("delay").value_or(0));
  } else if (options.Has("delay")) {
    throw Error(sqlstate::kBadParameter, "the option \"delay\" needs \"event_time\"");
  }
  return binder.Finish();
}

std::vector<bool> StreamDefinition::WithDependencies(std::vector<bool> wanted) const {
  for (size_t i = 0; i < rules.size(); ++i) {
    if (wanted[i] && rules[i].computed) MarkColumns(*rules[i].computed, wanted);
  }
  return wanted;
}

void StreamDefinition::Complete(Decoded& decoded, const std::vector<bool>& wanted) const {
  Batch& batch = decoded.batch;
  const std::vector<Column> decoded_fields = std::exchange(batch.columns, std::vector<Column>(columns.size()));
  std::vector<uint32_t> column_of_field;
  for (uint32_t i = 0; i < rules.size(); ++i) {
    if (!rules[i].field) continue;
    batch.columns[i] = decoded_fields[*rules[i].field];
    column_of_field.push_back(i);
  }
  for (BadCell& cell : decoded.bad_cells) cell.column = column_of_field[cell.column];

  for (uint32_t i = 0; i < rules.size() && batch.rows > 0; ++i) {
    if (!wanted[i] || rules[i].IsArrivalTime()) continue;
    if (rules[i].computed) {
      Evaluator evaluator(batch, /*now=*/0);
      const Column values = evaluator.Evaluate(*rules[i].computed, AllRows(batch.rows));
      batch.columns[i] = values.Size() == 1 ? values.Repeat(batch.rows) : values;
      for (RowError& failure : evaluator.TakeErrors())
        decoded.bad_cells.push_back({failure.row, i, std::move(failure.error)});
    }
    if (rules[i].max_length) CheckLengths(decoded, i, *rules[i].max_length);
    const bool* nulls = rules[i].not_null || i == event_time ? batch.columns[i].Nulls() : nullptr;
    for (uint32_t row = 0; nulls != nullptr && row < batch.rows; ++row) {
      if (!nulls[row]) continue;
      const char* problem = i == event_time ? "the event time is NULL" : "NULL violates its NOT NULL constraint";
      decoded.bad_cells.push_back({row, i, Error(sqlstate::kNotNullViolation, "{}", problem)});
    }
  }
  std::stable_sort(decoded.bad_cells.begin(), decoded.bad_cells.end(),
                   [](const BadCell& a, const BadCell& b) { return a.row < b.row; });
}

}  // namespace tailrace
