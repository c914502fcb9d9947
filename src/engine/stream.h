#pragma once

#include "engine/dataflow.h"
#include "engine/feed.h"

namespace tailrace {

// A stream or a file. Dataflows share a pass over it until that has started; later ones get a new pass if the input
// can be read again, and otherwise join in where it is.
class Stream final : public Source {
 public:
  Stream(StreamDefinition definition, Runtime& runtime)
      : definition_(std::make_shared<const StreamDefinition>(std::move(definition))), runtime_(runtime) {
    name = definition_->name;
    columns = definition_->columns;
    sequence = Sequence::kOfInput;
    if (definition_->extent == Extent::kBounded) lifetime = Lifetime::kBounded;
  }

  const StreamDefinition& Definition() const { return *definition_; }
  bool StoresRows() const override { return false; }

  std::shared_ptr<Feed> CurrentFeed() override {
    const bool rereads = definition_->connector && definition_->connector->CanReread();
    if (!feed_ || (feed_->Started() && rereads)) feed_ = std::make_shared<Feed>(definition_, runtime_);
    return feed_;
  }

  void Attach(Dataflow& dataflow) override {
    if (dataflow.GetFeed()->RowsTaken() > 0) {
      runtime_.notice(
          fmt::format("the earlier rows of \"{}\" are not stored, so {} starts from now", name, dataflow.Name()));
    }
    dataflow.GetFeed()->Add(dataflow);
  }
  void Detach(Dataflow& dataflow) override { dataflow.GetFeed()->Remove(dataflow); }

 private:
  std::shared_ptr<const StreamDefinition> definition_;
  Runtime& runtime_;
  std::shared_ptr<Feed> feed_;
};

}  // namespace tailrace
