#include "engine/stream.h"

#include <algorithm>

#include "engine/change/succession.h"
#include "engine/dataflow.h"

namespace tailrace {

Stream::Stream(StreamDefinition definition, Runtime& runtime)
    : definition_(std::make_shared<const StreamDefinition>(std::move(definition))),
      runtime_(runtime),
      number_(runtime.NumberFor("stream")) {
  name = definition_->name;
  columns = definition_->columns;
  sequence = Sequence::kOfInput;
  lifetime = definition_->GetLifetime();
}

std::shared_ptr<Feed> Stream::CurrentFeed() {
  const auto make = [this] {
    if (feed_ && definition_->is_retained) {
      throw Error(sqlstate::kWrongState, "a retained stream has one pass, but the readers of \"{}\" have several", name)
          .WithHint("Drop the views and sinks that were added after it had begun to be read.");
    }
    return FeedNumbered(runtime_.agenda.NextNumber());
  };
  std::shared_ptr<Feed> feed =
      runtime_.succession != nullptr ? runtime_.succession->PassOver(*definition_, make) : nullptr;
  if (!feed && !runtime_.IsRebuilding()) {
    const bool rereads = definition_->connector && definition_->connector->CanReread() && !definition_->is_retained;
    feed = !feed_ || (feed_->HasBegun() && rereads) ? make() : feed_;
  }
  const std::string question = fmt::format("pass over {}", number_);
  if (!feed) return FeedNumbered(runtime_.Learn(question, [this] { return runtime_.agenda.NextNumber(); }));
  if (runtime_.facts != nullptr) runtime_.facts->Note(question, feed->Number());
  return feed;
}

std::shared_ptr<Feed> Stream::FeedNumbered(int64_t number) {
  std::erase_if(by_number_, [](const auto& known) { return known.second.expired(); });
  std::shared_ptr<Feed> feed = by_number_[number].lock();
  if (!feed) by_number_[number] = feed = std::make_shared<Feed>(definition_, runtime_, number);
  if (!feed_ || feed_->Number() < number) feed_ = feed;
  return feed;
}

RowCursor Stream::Read(const ReadRequest& request) {
  if (runtime_.succession == nullptr || !runtime_.succession->GivesHistory(*CurrentFeed())) return ReadBatches({});
  return CurrentFeed()->ReadHistory(request.columns);
}

// Only a guess, but one that tells a file of facts from one of dimensions.
std::optional<size_t> Stream::CountRows() const {
  constexpr size_t kBytesPerRow = 100;
  const std::optional<uint64_t> bytes = runtime_.Learn(fmt::format("size of {}", number_), [this] {
    return definition_->connector ? definition_->connector->Bytes() : std::nullopt;
  });
  return bytes ? std::optional(*bytes / kBytesPerRow + 1) : std::nullopt;
}

void Stream::Attach(Inlet& inlet) {
  const std::shared_ptr<Feed> feed = CurrentFeed();
  passes_[&inlet] = feed;
  if (inlet.Owner().IsKept()) feed->Keep();
  feed->Add(inlet);
}

std::vector<Stream*> StreamsOf(const Plan& plan) {
  std::vector<Stream*> streams;
  for (const Plan* node : NodesOf(plan)) {
    if (auto* stream = dynamic_cast<Stream*>(SourceOf(*node))) streams.push_back(stream);
  }
  return streams;
}

}  // namespace tailrace
