#include "plan/explain.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "data/interval.h"

namespace tailrace {
namespace {

std::string LengthText(int64_t length, bool in_months = false) {
  return Quoted(IntervalText(in_months ? Interval{length} : Interval{0, length / kDay, length % kDay}), '\'');
}

std::string WindowText(const WindowSpec& window, const std::string& time) {
  const auto* grid = std::get_if<WindowGrid>(&window.shape);
  if (grid == nullptr)
    return fmt::format("SESSION({}, {})", time, LengthText(std::get<SessionGap>(window.shape).micros));
  const bool tumbles = grid->slide == grid->size;
  std::vector<std::string> args = {time};
  if (!tumbles) args.push_back(LengthText(grid->slide, grid->in_months));
  args.push_back(LengthText(grid->size, grid->in_months));
  if (grid->offset != 0) args.push_back("offset => " + LengthText(grid->offset));
  if (!grid->zone.IsUtc()) args.push_back("time_zone => " + Quoted(grid->zone.Name(), '\''));
  return fmt::format("{}({})", tumbles ? "TUMBLE" : grid->cumulative ? "CUMULATE" : "HOP", Join(args, ", "));
}

std::string Clause(std::string_view keyword, std::span<const std::string> parts) {
  return parts.empty() ? "" : fmt::format(" {} {}", keyword, Join(parts, ", "));
}

std::string NodeText(const Plan& plan) {
  const std::vector<std::string> out = NamesOf(SchemaOf(plan.columns));
  const std::vector<std::string> in = plan.input ? NamesOf(SchemaOf(plan.input->columns)) : out;
  std::vector<std::string> parts;
  const Overloaded describe{
      [&](const ScanNode& scan) {
        return fmt::format("Scan {} ({}){}", scan.relation->name, Join(out, ", "),
                           scan.on_time ? " without late rows" : "");
      },
      [&](const ValuesNode& values) { return fmt::format("Values ({} x {})", values.rows.rows, out.size()); },
      [&](const MapNode& map) {
        for (size_t i = 0; i < out.size(); ++i) {
          const std::string text = ExprText(*map.outputs[i], in);
          parts.push_back(text == out[i] ? text : fmt::format("{} AS {}", text, out[i]));
        }
        return fmt::format("Map ({}){}", Join(parts, ", "), map.filter ? " where " + ExprText(*map.filter, in) : "");
      },
      [&](const WindowNode& node) {
        for (const size_t key : node.partition) parts.push_back(in[key]);
        return "Window " + WindowText(node.window, in[node.window.time]) + Clause("by", parts);
      },
      [&](const AggregateNode& node) {
        return fmt::format("Aggregate ({}){}{}, emitting {}", Join(std::span(out).last(node.calls.size()), ", "),
                           Clause("by", std::span(in).first(node.keys)),
                           node.window ? " over " + WindowText(*node.window, in[node.window->time]) : "",
                           node.final ? "final rows" : "changes");
      },
      [&](const FinalizeNode& /*node*/) { return std::string("Finalize"); },
      [&](const SortNode& sort) {
        for (const SortKey& key : sort.keys) {
          const char* nulls = key.nulls_first == key.descending ? "" : key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
          parts.push_back(in[key.column] + (key.descending ? " DESC" : "") + nulls);
        }
        return "Sort" + Clause("by", parts);
      },
      [&](const LimitNode& limit) {
        return "Limit " + (limit.count ? std::to_string(*limit.count) : "all") +
               (limit.skip > 0 ? fmt::format(" offset {}", limit.skip) : "");
      }};
  return std::visit(describe, plan.node);
}

struct StateNote {
  std::string text;
  bool unbounded = false;
};

std::optional<StateNote> NoteOnState(const Plan& plan) {
  const auto held = [&](std::string_view what, std::optional<size_t> closing) {
    if (!closing || !plan.columns[*closing].time.advances) {
      return StateNote{fmt::format("{}; nothing frees it before the input ends", what), true};
    }
    return StateNote{fmt::format("{}; freed as the watermark passes {}", what, plan.columns[*closing].name)};
  };
  if (const auto* node = plan.As<AggregateNode>()) {
    if (node->window) return held("a group per key and window or slice", 0);
    const bool keeps_values = std::ranges::any_of(node->calls, &AggregateCall::distinct);
    if (node->keys == 0 && !keeps_values) return StateNote{"one group"};
    return held(node->keys == 0 ? "the distinct values" : "a group per key", ClosingColumn(plan.columns, node->keys));
  }
  if (const auto* node = plan.As<WindowNode>();
      node != nullptr && std::holds_alternative<SessionGap>(node->window.shape)) {
    return held("the rows of open session windows", plan.columns.size() - 1);
  }
  if (plan.As<FinalizeNode>() != nullptr) {
    return held("the rows that are not final", ClosingColumn(plan.columns, plan.columns.size()));
  }
  if (const auto* sort = plan.As<SortNode>()) {
    if (sort->needed) return StateNote{fmt::format("the first {} rows", *sort->needed)};
    return held("the rows", ReleaseColumn(*sort, plan.input->columns));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> Explain(const Plan& plan) {
  std::vector<std::string> lines;
  std::string indent;
  for (const Plan* node = &plan; node != nullptr; node = node->input.get(), indent += "  ") {
    lines.push_back(indent + NodeText(*node));
    if (const std::optional<StateNote> note = NoteOnState(*node)) lines.push_back(indent + "| state: " + note->text);
  }
  return lines;
}

bool StateIsUnbounded(const Plan& plan) {
  return NoteOnState(plan).value_or(StateNote()).unbounded || (plan.input && StateIsUnbounded(*plan.input));
}

bool UsesNow(const Plan& plan) {
  const auto reads_clock = [](const ExprPtr& expr) {
    return expr && AnyNode(*expr, [](const Expr& node) { return node.kind == Expr::Kind::kNow; });
  };
  const auto* map = plan.As<MapNode>();
  if (map != nullptr && (reads_clock(map->filter) || std::ranges::any_of(map->outputs, reads_clock))) return true;
  return plan.input && UsesNow(*plan.input);
}

}  // namespace tailrace
