#pragma once

#include <map>

#include "engine/feed.h"
#include "engine/source.h"

namespace tailrace {

// A stream or a file. Dataflows share a pass over it until that has started; later ones get a new pass if the input
// can be read again, and otherwise join in where it is.
class Stream : public Source {
 public:
  Stream(StreamDefinition definition, Runtime& runtime);

  const StreamDefinition& Definition() const { return *definition_; }
  // The pass that a dataflow would join now.
  std::shared_ptr<Feed> CurrentFeed();

  // Null if there has been none.
  const std::shared_ptr<Feed>& LastFeed() const { return feed_; }

  bool StoresRows() const override { return false; }
  std::optional<size_t> CountRows() const override;
  RowCursor Read(const ReadRequest& request) override;
  void Attach(Inlet& inlet) override;
  void Detach(Inlet& inlet) override { passes_.extract(&inlet).mapped()->Remove(inlet); }
  Origins GetOrigins() override { return {.feeds = {CurrentFeed()}, .policy = definition_->Policy()}; }
  const Publisher* NextPublisher() override { return &CurrentFeed()->Readers(); }

 private:
  std::shared_ptr<Feed> FeedNumbered(int64_t number);

  std::shared_ptr<const StreamDefinition> definition_;
  Runtime& runtime_;
  int64_t number_;
  std::shared_ptr<Feed> feed_;
  std::map<int64_t, std::weak_ptr<Feed>> by_number_;
  std::map<const Inlet*, std::shared_ptr<Feed>> passes_;
};

// The streams that a plan scans itself, and not through a materialized view.
std::vector<Stream*> StreamsOf(const Plan& plan);

}  // namespace tailrace
