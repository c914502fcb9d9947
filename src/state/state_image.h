#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "state/state_store.h"

namespace tailrace {

// A home in memory, for the tests that throw operators away and build them again.
class StateImage final : public StateHome {
 public:
  DeltaSink& SinkFor(size_t container) override { return Of(container); }
  const SavedParts& SavedBy(size_t container) override { return Of(container); }

  // Takes all that a store which it tracks has not saved, and gives the heads.
  static std::string Capture(StateStore& state, Parallel& workers);
  // Of the entries, without those that later changes have outdated.
  size_t Bytes() const;

 private:
  struct Entries final : DeltaSink, SavedParts {
    void Write(Delta delta) override;
    std::vector<PartId> Parts() const override;
    void Read(PartId part, const std::function<void(std::string_view)>& take) const override;

    std::mutex mutex;
    std::map<PartId, std::vector<std::string>> parts;
  };

  Entries& Of(size_t container);

  std::deque<Entries> containers_;
};

}  // namespace tailrace
