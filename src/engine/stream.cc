#include "engine/stream.h"

#include <algorithm>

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
  const int64_t number = runtime_.Learn(fmt::format("pass over {}", number_), [this] {
    const bool rereads = definition_->connector && definition_->connector->CanReread();
    return !feed_ || (feed_->HasBegun() && rereads) ? runtime_.agenda.NextNumber() : feed_->Number();
  });
  if (!feed_ || feed_->Number() != number) feed_ = std::make_shared<Feed>(definition_, runtime_, number);
  return feed_;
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
