#include "engine/materialized_view.h"

#include "plan/late_rows.h"

namespace tailrace {

MaterializedView::MaterializedView(std::string view_name, const PlanPtr& bound, Emit emit)
    : plan_(Optimize(bound, emit)), readers_(bound->columns.size()) {
  name = std::move(view_name);
  columns = plan_->columns;
  append_only = plan_->append_only;
  sequence = plan_->sequence;
  if (MarksLateRows()) plan_ = WithLateMark(plan_);
}

void MaterializedView::CreateState(StateStore& state) {
  if (append_only) {
    appended_ = &state.Create<RowBuffer>();
  } else {
    changing_ = &state.Create<RowSet>(TypesOf(SchemaOf(plan_->columns)));
  }
}

void MaterializedView::Consume(Wave wave) {
  for (const Batch& batch : wave) {
    if (append_only) {
      appended_->Append(batch);
    } else {
      changing_->Apply(batch);
    }
  }
  readers_.Consume(std::move(wave));
}

}  // namespace tailrace
