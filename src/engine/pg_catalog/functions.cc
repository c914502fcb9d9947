#include "engine/pg_catalog/functions.h"

#include <array>
#include <chrono>
#include <cmath>
#include <thread>

#include "base/clock.h"
#include "engine/pg_catalog/object_names.h"
#include "engine/session.h"
#include "engine/settings.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "functions/row_adapter.h"
#include "plan/predicates.h"

namespace tailrace::pg_catalog {

// The arguments have the types of the parameters.
struct SystemCall {
  Session& GetSession() const { return catalog.GetSession(); }
  bool IsTrue(size_t index) const {
    return index < args.size() && args[index]->IsConstant() && !args[index]->constant.IsNull(0) &&
           args[index]->constant.Get<bool>(0);
  }

  std::string_view name;
  Exprs args;
  SystemCatalog& catalog;
};

struct SystemFunction {
  std::string_view name;
  ExprPtr (*bind)(const SystemCall&);
  size_t required = 0;
  std::array<Type, 3> parameters{};  // Unknown where there is none. If one such is required, it takes any type.
};

namespace {

constexpr Type kOid = TypeId::kBigInt;
constexpr Type kNumber = TypeId::kBigInt;
constexpr Type kString = TypeId::kText;
constexpr Type kFlag = TypeId::kBoolean;
constexpr Type kRelation = TypeOfNames(SystemType::kRegClass);

ExprPtr TextConstant(std::string_view text) { return MakeConstant(Column::Of(TypeId::kText, text)); }
ExprPtr NumberConstant(int64_t number, Type type = kNumber) { return MakeConstant(Column::Of(type, number)); }

template <auto kFunction>
ExprPtr RowCall(std::string_view name, const Exprs& args, bool is_volatile = false) {
  return MakeExpr({.kind = Expr::Kind::kCall,
                   .type = kString,
                   .args = args,
                   .name = name,
                   .kernel = RowAdapter<kFunction>::Run,
                   .is_volatile = is_volatile});
}

ExprPtr CurrentUser(const SystemCall& call) { return TextConstant(call.GetSession().identity.user); }
ExprPtr CurrentDatabase(const SystemCall& call) { return TextConstant(call.GetSession().identity.database); }
ExprPtr CurrentSchema(const SystemCall& /*call*/) { return TextConstant(kPublic.name); }
ExprPtr BackendPid(const SystemCall& call) {
  return NumberConstant(call.GetSession().identity.process_id, TypeId::kInteger);
}

ExprPtr CurrentSchemas(const SystemCall& call) {
  const ExprPtr text = MakeCase(call.args[0], TextConstant("{pg_catalog,public}"), TextConstant("{public}"));
  return MakeCast(text, Type::ArrayOf(kString), {});
}

ExprPtr Version(const SystemCall& call) {
  return TextConstant(fmt::format("PostgreSQL {} (Tailrace)", ReadSetting("server_version", call.GetSession())));
}

// Nothing for NULL.
std::optional<std::string> ConstantText(const SystemCall& call, size_t index) {
  if (!std::ranges::all_of(call.args, &Expr::IsConstant))
    throw Error(sqlstate::kNotSupported, "the arguments of {} must be constants", call.name);
  const Column& value = call.args[index]->constant;
  return value.IsNull(0) ? std::nullopt : std::optional(std::string(value.Get<std::string_view>(0)));
}

ExprPtr CurrentSetting(const SystemCall& call) {
  const std::optional<std::string> name = ConstantText(call, 0);
  if (!name || (call.IsTrue(1) && !FindSetting(*name, call.GetSession()))) return MakeNull(kString);
  return TextConstant(ReadSetting(*name, call.GetSession()));
}

ExprPtr SetConfig(const SystemCall& call) {
  Session& session = call.GetSession();
  const std::optional<std::string> name = ConstantText(call, 0);
  if (session.is_describing) return MakeNull(kString);
  if (!name) throw Error(sqlstate::kNullNotAllowed, "set_config requires the name of a parameter");
  ChangeSetting(*name, ConstantText(call, 1), /*is_local=*/call.IsTrue(2), session);
  return TextConstant(ReadSetting(*name, session));
}

template <SystemType kKind, bool kMustExist>
ExprPtr ReadName(const SystemCall& call) {
  return ReadObjectName(kKind, call.args[0], kMustExist, call.catalog);
}

template <SystemType kKind>
ExprPtr PrintName(const SystemCall& call) {
  return PrintObjectName(kKind, call.args[0], call.catalog);
}

ExprPtr TypeOfArgument(const SystemCall& call) {
  return NumberConstant(ColumnType::Of(call.args[0]->type).GetOid(), TypeOfNames(SystemType::kRegType));
}

ExprPtr FormatTypeCall(const SystemCall& call) {
  return RowCall<FormatType>(call.name, {call.args[0], MakeCoalesce(call.args[1], NumberConstant(-1))});
}

ExprPtr UserById(const SystemCall& call) {
  const ExprPtr is_owner = MakeCall("=", {call.args[0], NumberConstant(kOwner.oid)}, {});
  const ExprPtr is_connected = MakeCall("=", {call.args[0], NumberConstant(kConnectedRole)}, {});
  return MakeCase(is_owner, TextConstant(kOwner.name), MakeCase(is_connected, CurrentUser(call), MakeNull(kString)));
}

// Only information_schema is not on the path.
ExprPtr TableIsVisible(const SystemCall& call) {
  Exprs hidden;
  for (const Class& relation : call.catalog.GetObjects().classes) {
    if (relation.schema.oid == kInformationSchema.oid) hidden.push_back(NumberConstant(relation.oid));
  }
  return MakeNot(MakeIn(call.args[0], hidden, {}));
}

ExprPtr GetIndexDefinition(const SystemCall& call) {
  const Objects& objects = call.catalog.GetObjects();
  TextsByOid texts;  // With the number of a column, or 0, above the 32 bits of the index's.
  for (const Class& index : objects.classes) {
    if (index.kind != Class::Kind::kIndex) continue;
    texts.Add(index.oid, IndexDefinition(index, objects, /*with_schema=*/!call.IsTrue(2)));
    Oid key = index.oid;
    for (const Attribute& attribute : index.attributes) texts.Add(key += Oid{1} << 32, QuoteName(attribute.name));
  }
  if (call.args.size() == 1) return texts.TextOf(call.args[0]);
  return texts.TextOf(
      MakeCall("+", {call.args[0], MakeCall("*", {call.args[1], NumberConstant(Oid{1} << 32)}, {})}, {}));
}

ExprPtr GetConstraintDefinition(const SystemCall& call) {
  TextsByOid texts;
  for (const Class& relation : call.catalog.GetObjects().classes) {
    for (const Constraint& one : relation.constraints)
      texts.Add(one.oid, call.IsTrue(1) ? one.pretty_definition : one.definition);
  }
  return texts.TextOf(call.args[0]);
}

ExprPtr GetViewDefinition(const SystemCall& call) {
  TextsByOid texts;
  for (const Class& view : call.catalog.GetObjects().classes) {
    if (view.kind == Class::Kind::kView || view.kind == Class::Kind::kMaterializedView)
      texts.Add(view.oid, ViewDefinition(view));
  }
  return texts.TextOf(call.args[0]);
}

std::string ResultText(const Procedure& procedure) { return FormatType(procedure.result.GetOid(), -1); }
std::string StatementText(const Procedure& procedure) { return std::string(procedure.statement); }

template <std::string (*kDescribe)(const Procedure&)>
ExprPtr DescribeFunction(const SystemCall& call) {
  TextsByOid texts;
  for (const Procedure& procedure : call.catalog.GetObjects().procedures)
    texts.Add(procedure.oid, kDescribe(procedure));
  return texts.TextOf(call.args[0]);
}

std::string_view EncodingName(int64_t number) { return number == 6 ? "UTF8" : ""; }

std::string PrettySize(int64_t bytes) {
  constexpr std::string_view kUnits[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
  auto size = static_cast<long double>(bytes);
  size_t unit = 0;
  for (; unit + 1 < std::size(kUnits) && std::abs(std::round(size)) >= 10 * 1024; ++unit) size /= 1024;
  return fmt::format("{} {}", std::llround(size), kUnits[unit]);
}

std::string_view Sleep(double seconds) {
  using SteadyClock = std::chrono::steady_clock;
  for (const auto start = SteadyClock::now();
       std::chrono::duration<double>(SteadyClock::now() - start).count() < seconds;) {
    ThrowIfInterrupted();  // This is also where others get their turns.
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return "";
}

ExprPtr SleepCall(const SystemCall& call) { return RowCall<Sleep>(call.name, call.args, /*is_volatile=*/true); }

ExprPtr FirstArgument(const SystemCall& call) { return call.args[0]; }
ExprPtr NoText(const SystemCall& /*call*/) { return MakeNull(kString); }
ExprPtr NoNumber(const SystemCall& /*call*/) { return MakeNull(kNumber); }
template <bool kValue>
ExprPtr Always(const SystemCall& /*call*/) {
  return MakeBoolean(kValue);
}

// Every call in every statement is looked for here, so they are sorted.
constexpr SystemFunction kSystemFunctions[] = {
    {"col_description", NoText, 2, {kOid, kNumber}},
    {"current_catalog", CurrentDatabase},
    {"current_database", CurrentDatabase},
    {"current_role", CurrentUser},
    {"current_schema", CurrentSchema},
    {"current_schemas", CurrentSchemas, 1, {kFlag}},
    {"current_setting", CurrentSetting, 1, {kString, kFlag}},
    {"current_user", CurrentUser},
    {"format_type", FormatTypeCall, 2, {kOid, kNumber}},
    {"obj_description", NoText, 1, {kOid, kString}},
    {"pg_backend_pid", BackendPid},
    {"pg_collation_is_visible", Always<true>, 1, {kOid}},
    {"pg_encoding_to_char",
     [](const SystemCall& call) { return RowCall<EncodingName>(call.name, call.args); },
     1,
     {kNumber}},
    {"pg_function_is_visible", Always<true>, 1, {kOid}},
    {"pg_get_constraintdef", GetConstraintDefinition, 1, {kOid, kFlag}},
    {"pg_get_expr", FirstArgument, 2, {kString, kOid, kFlag}},
    {"pg_get_function_arguments", DescribeFunction<ParameterList>, 1, {kOid}},
    {"pg_get_function_identity_arguments", DescribeFunction<ParameterList>, 1, {kOid}},
    {"pg_get_function_result", DescribeFunction<ResultText>, 1, {kOid}},
    {"pg_get_function_sqlbody", NoText, 1, {kOid}},
    {"pg_get_functiondef", DescribeFunction<StatementText>, 1, {kOid}},
    {"pg_get_indexdef", GetIndexDefinition, 1, {kOid, kNumber, kFlag}},
    {"pg_get_ruledef", NoText, 1, {kOid, kFlag}},
    {"pg_get_serial_sequence", NoText, 2, {kString, kString}},
    {"pg_get_statisticsobjdef_columns", NoText, 1, {kOid}},
    {"pg_get_triggerdef", NoText, 1, {kOid, kFlag}},
    {"pg_get_userbyid", UserById, 1, {kOid}},
    {"pg_get_viewdef", GetViewDefinition, 1, {kRelation, kFlag}},
    {"pg_is_in_recovery", Always<false>},
    {"pg_relation_is_publishable", Always<false>, 1, {kRelation}},
    {"pg_relation_size", NoNumber, 1, {kRelation}},
    {"pg_size_pretty", [](const SystemCall& call) { return RowCall<PrettySize>(call.name, call.args); }, 1, {kNumber}},
    {"pg_sleep", SleepCall, 1, {TypeId::kDouble}},
    {"pg_table_is_visible", TableIsVisible, 1, {kOid}},
    {"pg_table_size", NoNumber, 1, {kRelation}},
    {"pg_total_relation_size", NoNumber, 1, {kRelation}},
    {"pg_type_is_visible", Always<true>, 1, {kOid}},
    {"pg_typeof", TypeOfArgument, 1},
    {"regclassin", ReadName<SystemType::kRegClass, true>, 1, {kString}},
    {"regclassout", PrintName<SystemType::kRegClass>, 1, {kOid}},
    {"regnamespacein", ReadName<SystemType::kRegNamespace, true>, 1, {kString}},
    {"regnamespaceout", PrintName<SystemType::kRegNamespace>, 1, {kOid}},
    {"regprocin", ReadName<SystemType::kRegProc, true>, 1, {kString}},
    {"regprocout", PrintName<SystemType::kRegProc>, 1, {kOid}},
    {"regrolein", ReadName<SystemType::kRegRole, true>, 1, {kString}},
    {"regroleout", PrintName<SystemType::kRegRole>, 1, {kOid}},
    {"regtypein", ReadName<SystemType::kRegType, true>, 1, {kString}},
    {"regtypeout", PrintName<SystemType::kRegType>, 1, {kOid}},
    {"session_user", CurrentUser},
    {"set_config", SetConfig, 3, {kString, kString, kFlag}},
    {"shobj_description", NoText, 2, {kOid, kString}},
    {"to_regclass", ReadName<SystemType::kRegClass, false>, 1, {kString}},
    {"to_regnamespace", ReadName<SystemType::kRegNamespace, false>, 1, {kString}},
    {"to_regrole", ReadName<SystemType::kRegRole, false>, 1, {kString}},
    {"to_regtype", ReadName<SystemType::kRegType, false>, 1, {kString}},
    {"user", CurrentUser},
    {"version", Version},
};
static_assert(std::ranges::is_sorted(kSystemFunctions, {}, &SystemFunction::name));

// Null if it does not convert.
ExprPtr AsParameter(const ExprPtr& arg, Type parameter, SystemCatalog& catalog) {
  const bool is_literal = arg->type.id == TypeId::kUnknown;
  if (parameter == kRelation && (is_literal || arg->type.id == TypeId::kText)) {
    return ReadObjectName(parameter.system, MakeCast(arg, kString, {}), /*must_exist=*/true, catalog);
  }
  const bool converts = is_literal || arg->type.id == parameter.id ||
                        (arg->type.IsInteger() && parameter.IsInteger()) ||
                        (arg->type.IsNumber() && parameter.IsFloat());
  return converts ? MakeCast(arg, parameter, {}) : nullptr;
}

}  // namespace

const SystemFunction* FindSystemFunction(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kSystemFunctions, name, {}, &SystemFunction::name);
  return found != std::end(kSystemFunctions) && found->name == name ? found : nullptr;
}

ExprPtr BindSystemCall(const SystemFunction& function, std::span<const ExprPtr> args, SystemCatalog& catalog) {
  SystemCall call{function.name, {}, catalog};
  for (size_t i = 0; i < std::min(args.size(), function.parameters.size()); ++i) {
    const Type parameter = function.parameters[i];
    ExprPtr arg = parameter != Type()     ? AsParameter(args[i], parameter, catalog)
                  : i < function.required ? args[i]
                                          : nullptr;
    if (arg) call.args.push_back(std::move(arg));
  }
  if (args.size() >= function.required && call.args.size() == args.size()) return function.bind(call);
  std::vector<std::string> types;
  for (const ExprPtr& arg : args) types.push_back(arg->type.Name());
  throw Error(sqlstate::kUndefinedFunction, "function {}({}) does not exist", function.name, Join(types, ", "));
}

}  // namespace tailrace::pg_catalog
