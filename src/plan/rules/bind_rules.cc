#include "plan/rules/bind_rules.h"

#include <algorithm>

#include "data/decimal.h"
#include "functions/resolve.h"
#include "plan/rules/definition_binder.h"
#include "plan/rules/rule_timer.h"

namespace tailrace {
namespace {

// Each new one binds the others again.
constexpr size_t kMaxDefinitions = 100;

// A definition keeps the time zone in which it was written.
class ZonedContext final : public BindContext {
 public:
  explicit ZonedContext(BindContext& context) : zone(context.Zone()), context_(context) {}

  PlanPtr Resolve(const ast::NamedTable& table) override { return context_.Resolve(table); }
  PlanPtr Resolve(const ast::FileTable& file) override { return context_.Resolve(file); }
  std::vector<std::shared_ptr<const SqlFunction>> Functions(std::string_view name) override {
    return context_.Functions(name);
  }
  void Notice(const std::string& text) override { context_.Notice(text); }
  TimeZone Zone() const override { return zone; }
  int64_t Now() const override { return context_.Now(); }

  TimeZone zone;

 private:
  BindContext& context_;
};

Schema AttributesOf(const ast::Rule& rule) {
  Schema attributes;
  for (const ast::Rule::Attribute& attribute : rule.attributes) {
    const auto is_same = [&](const Field& other) { return attribute.name.Matches(other.name); };
    if (attribute.name.Matches("instant") || std::ranges::any_of(attributes, is_same)) {
      throw Error(sqlstate::kDuplicateColumn, "attribute \"{}\" specified more than once", attribute.name.text)
          .WithHint(attribute.name.Matches("instant") ? "Every rule has it already: the time of its terminator." : "")
          .At(attribute.name.offset);
    }
    Type type = attribute.type.type;
    if (type == Type(TypeId::kDecimal)) type = QuotientType({}, {});
    if (type == Type::ArrayOf(TypeId::kDecimal)) type = Type::ArrayOf(QuotientType({}, {}));
    attributes.push_back({attribute.name.text, type});
  }
  return attributes;
}

void CheckSameAttributes(const RuleHead& head, const ast::Rule& rule) {
  const auto is_same = [](const Field& a, const Field& b) {
    return EqualsIgnoringCase(a.name, b.name) && a.type == b.type;
  };
  if (std::ranges::equal(head.attributes, AttributesOf(rule), is_same)) return;
  std::vector<std::string> attributes;
  for (const Field& field : head.attributes) attributes.push_back(fmt::format("{}: {}", field.name, field.type.Name()));
  throw Error(sqlstate::kDuplicateTable, "rule \"{}\" already exists with other attributes", head.name)
      .WithHint(
          fmt::format("To add to it, write {}({}). To change it, DROP RULE first.", head.name, Join(attributes, ", ")))
      .At(rule.name.offset);
}

class RuleSetBinder {
 public:
  RuleSetBinder(std::span<const NamedRule> rules, BindContext& context) : context_(context), query_(context_) {
    for (const NamedRule& rule : rules) {
      for (const auto& written : rule.definitions) written_.push_back({written.get(), set_->heads.size()});
      set_->heads.push_back({rule.name, AttributesOf(*rule.definitions[0]->syntax)});
    }
    std::ranges::sort(written_, {}, [](const Written& one) { return one.text->number; });
    if (written_.size() <= kMaxDefinitions) return;
    throw Error(sqlstate::kTooComplex, "a rule, or a cycle of rules, can have at most {} definitions", kMaxDefinitions);
  }

  Plans Bind() {
    ForEachDefinition([&](const ast::Rule& rule, size_t head) {
      CheckSameAttributes(set_->heads[head], rule);
      for (const ast::Name& type : EventTypesOf(rule)) AddStream(type);
    });
    if (streams_.empty()) {
      throw Error(sqlstate::kBadDefinition, "rule \"{}\" reads no stream, so no time would ever pass for it",
                  set_->heads[0].name)
          .WithHint(
              "A timer goes by the event time of the rule's other events. A rule that feeds itself needs a definition "
              "that starts it: write that one first.");
    }
    ForEachDefinition([&](const ast::Rule& rule, size_t head) {
      const auto find = [this](const ast::RuleEvent& event) { return TypeOf(event); };
      set_->definitions.push_back(DefinitionBinder(query_, *set_, find).Bind(rule, head, inputs_));
    });
    const auto has_timer = [](const RuleDefinition& one) { return !one.timer.offsets.empty(); };
    if (std::ranges::any_of(set_->definitions, has_timer)) {
      for (const Stream& stream : streams_) {
        set_->clocks.push_back(inputs_.size());
        inputs_.push_back(Project(stream.type.rows, {&stream.type.time, 1}));
      }
    }
    return Separate(MakePlan(RuleNode{set_}, inputs_));
  }

 private:
  struct Written {
    const WrittenRule* text;
    size_t head;
  };
  struct Stream {
    PlanPtr plan;
    std::string name;
    EventType type;
    PlanColumn time;
  };

  void ForEachDefinition(const std::function<void(const ast::Rule&, size_t)>& visit) {
    for (const Written& written : written_) {
      context_.zone = written.text->zone;
      try {
        visit(*written.text->syntax, written.head);
      } catch (Error& error) {
        if (written.text->is_new) throw;
        error.offset.reset();
        throw error.In("rule " + set_->heads[written.head].name);
      }
    }
  }

  std::optional<size_t> FindHead(const ast::Name& name) const {
    const auto found = std::ranges::find_if(set_->heads, [&](const RuleHead& head) { return name.Matches(head.name); });
    return found != set_->heads.end() ? std::optional<size_t>(found - set_->heads.begin()) : std::nullopt;
  }

  void AddStream(const ast::Name& name) {
    if (FindHead(name)) return;
    try {
      const PlanPtr plan = context_.Resolve(ast::NamedTable{.name = name});
      if (std::ranges::find(streams_, plan, &Stream::plan) != streams_.end()) return;
      CheckIsStream(plan, "a rule", "Look a table up in a condition, as in area IN (SELECT area FROM watched).");
      auto [rows, time, sequence] = query_.TimeRows(plan, "rule");
      const bool by_arrival = rows->As<ArrivalNode>() != nullptr;
      if (by_arrival && rows->lifetime != Lifetime::kOpen) {
        context_.Notice(fmt::format(
            "the rule goes by when the rows of \"{}\" are read, since they have no event time: declare a WATERMARK",
            name.text));
      }
      // Where the order of arrival depends on batches, events of one time go by value.
      if (sequence == Sequence::kArbitrary) {
        SortNode sort{LeadingColumns(plan->columns.size())};
        sort.keys.insert(sort.keys.begin(), {time});
        rows = MakePlan(std::move(sort), rows);
      }
      streams_.push_back(
          {plan, name.text, {.columns = SchemaOf(plan->columns), .rows = rows, .time = time}, rows->columns[time]});
      UniteTime(streams_.front(), streams_.back());
    } catch (const Error& error) {
      throw error.At(name.offset);
    }
  }

  void UniteTime(const Stream& first, const Stream& other) {
    if (first.time.time.wall_clock != other.time.time.wall_clock) {
      const bool is_first = first.time.time.wall_clock;
      throw Error(
          sqlstate::kBadDefinition,
          "the events of a rule go by one clock, but \"{}\" has an event time and \"{}\" has only its time of arrival",
          is_first ? other.name : first.name, is_first ? first.name : other.name)
          .WithHint("Declare a WATERMARK for each stream, or for none.");
    }
    const Type type = other.time.type;
    // A time without a zone is compared as UTC, which is right only if that is the zone.
    const bool mixes_zones =
        (first.time.type.id == TypeId::kTimestampTz) != (type.id == TypeId::kTimestampTz) && !context_.Zone().IsUtc();
    if (first.time.type.IsInteger() != type.IsInteger() || mixes_zones) {
      throw Error(sqlstate::kTypeMismatch,
                  "the events of a rule go by one clock, but the time of \"{}\" is {} and that of \"{}\" is {}",
                  first.name, first.time.type.Name(), other.name, type.Name())
          .WithHint("Give the streams event times of one kind, with a cast or to_timestamp in a computed column.");
    }
    if (set_->instant_type.id == TypeId::kTimestampTz) return;
    set_->instant_type = type.IsInteger()                  ? TypeId::kBigInt
                         : type.id == TypeId::kTimestampTz ? type.id
                                                           : TypeId::kTimestamp;
  }

  EventType TypeOf(const ast::RuleEvent& event) {
    if (IsTimer(event.type)) return {.kind = RuleSource::Kind::kTimer, .columns = TimerColumns(set_->instant_type)};
    if (const std::optional<size_t> head = FindHead(event.type)) {
      Schema columns = set_->heads[*head].attributes;
      columns.insert(columns.begin(), {"instant", set_->instant_type});
      return {RuleSource::Kind::kRule, *head, std::move(columns)};
    }
    return std::ranges::find(streams_, context_.Resolve(ast::NamedTable{.name = event.type}), &Stream::plan)->type;
  }

  Plans Separate(const PlanPtr& all) const {
    if (set_->heads.size() == 1) return {all};
    Plans plans;
    for (size_t rule = 0; rule < set_->heads.size(); ++rule) {
      const ExprPtr number = MakeConstant(Column::Of(TypeId::kBigInt, static_cast<int64_t>(rule)));
      const ExprPtr is_own = MakeCall("=", {ColumnRefs(all->columns).back(), number}, {});
      plans.push_back(Project(Filter(all, is_own), set_->ColumnsOf(rule)));
    }
    return plans;
  }

  ZonedContext context_;
  QueryBinder query_;
  std::shared_ptr<RuleSet> set_ = std::make_shared<RuleSet>();
  std::vector<Written> written_;
  std::vector<Stream> streams_;
  Plans inputs_;
};

}  // namespace

std::vector<ast::Name> EventTypesOf(const ast::Rule& rule) {
  std::vector<ast::Name> types = {rule.terminator.type};
  for (const ast::RuleItem& item : rule.items) {
    if (item.kind != ast::RuleItem::Kind::kCondition) types.push_back(item.event.type);
  }
  for (const ast::RuleAggregate& aggregate : rule.aggregates) types.push_back(aggregate.event.type);
  std::erase_if(types, IsTimer);
  return types;
}

Plans BindRules(std::span<const NamedRule> rules, BindContext& context) { return RuleSetBinder(rules, context).Bind(); }

}  // namespace tailrace
