#include "operators/match/match_merger.h"

#include <algorithm>

namespace tailrace {

void MatchMerger::Drain(std::span<const std::unique_ptr<MatchWorker>> workers) {
  Wave parts;
  std::vector<Finding> findings;
  std::vector<MatchOutput::Problem> problems;
  for (const std::unique_ptr<MatchWorker>& worker : workers) {
    if (!worker) continue;
    std::ranges::move(worker->output.TakeRows(), std::back_inserter(parts));
    std::ranges::move(std::exchange(worker->findings, {}), std::back_inserter(findings));
    std::ranges::move(worker->output.TakeProblems(), std::back_inserter(problems));
  }
  std::stable_sort(problems.begin(), problems.end());

  Batch all;
  Column stamps;
  RowList order;
  if (!parts.empty()) {
    all = Batch::Concat(std::exchange(parts, {}));
    std::vector<SortKey> keys = LeadingColumns(layout_.node.ordering.partition.size());
    keys.insert(keys.begin(), {all.columns.size() - 1});
    order = SortedRows(all, keys);
    stamps = all.columns.back();
    all.columns.pop_back();
  }

  Selection rest = order;
  const auto give = [&](size_t count) {
    if (count == 0) return;
    const Selection some = std::exchange(rest, rest.subspan(count)).first(count);
    layout_.node.GivesAllRows() ? WriteRowsOf(findings, some) : emit_(all.Take(some));
  };
  for (const MatchOutput::Problem& problem : problems) {
    const auto is_earlier = [&](uint32_t row) { return stamps.Get<int64_t>(row) < problem.stamp; };
    give(std::partition_point(rest.begin(), rest.end(), is_earlier) - rest.begin());
    if (reader_.Satisfied()) return;
    if (problem.is_fatal) throw Error(problem.rejection.error);
    context_.Reject(problem.rejection);
  }
  give(rest.size());
}

void MatchMerger::WriteRowsOf(std::span<const Finding> findings, Selection order) {
  if (!writer_) writer_ = std::make_unique<MatchWorker>(layout_, /*lists=*/false);
  for (size_t i = 0; i < order.size() && !reader_.Satisfied(); ++i) {
    const Finding& finding = findings[order[i]];
    const int64_t matches = std::exchange(finding.partition->matches, finding.earlier_matches);
    writer_->output.Add(writer_->Trace(finding), *finding.partition);
    finding.partition->matches = matches;
    const std::vector<MatchOutput::Problem> problems = writer_->output.TakeProblems();
    if (writer_->output.Rows() < kWaveRows && i + 1 < order.size() && problems.empty()) continue;
    for (Batch& batch : writer_->output.TakeRows()) {
      batch.columns.pop_back();
      emit_(batch);
    }
    for (const MatchOutput::Problem& problem : problems) context_.Reject(problem.rejection);
  }
}

}  // namespace tailrace
