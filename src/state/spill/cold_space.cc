#include "state/spill/cold_space.h"

#include "state/spill/cold_store.h"
#include "state/spill/spiller.h"

namespace tailrace {

ColdSpace::ColdSpace(Spiller& spiller, Spillable& owner)
    : spiller_(spiller), owner_(owner), statement_(spiller.statement_) {
  const std::lock_guard lock(spiller_.mutex_);
  ByteWriter number;
  number.PutCount(spiller_.spaces_made_++);
  prefix_ = number.Bytes();
  place_ = spiller_.spaces_.insert(spiller_.spaces_.end(), this);
}

ColdSpace::~ColdSpace() {
  try {
    EraseRange({}, {});
  } catch (const Error&) {  // The entries only take room, and the next write reports the failure.
  }
  const std::lock_guard lock(spiller_.mutex_);
  spiller_.spaces_.erase(place_);
}

// The last byte of a count is below 0x80, so it can be raised.
std::string ColdSpace::UpperBound(std::string_view to) const {
  std::string bound = prefix_;
  if (to.empty()) ++bound.back();
  return bound.append(to);
}

void ColdSpace::Write(const Delta& delta) {
  if (delta.count == 0) return;
  if (store_ == nullptr) store_ = &spiller_.Store();
  store_.load()->Write(prefix_, delta.changes.Bytes());
}

void ColdSpace::EraseRange(std::string_view from, std::string_view to) {
  if (ColdStore* store = store_) store->EraseRange(std::string(prefix_).append(from), UpperBound(to));
}

void ColdSpace::Get(std::span<const std::string_view> keys,
                    const std::function<void(size_t, std::string_view)>& found) const {
  if (const ColdStore* store = store_; store != nullptr && !keys.empty()) store->Get(prefix_, keys, found);
}

void ColdSpace::Scan(std::string_view from, std::string_view to,
                     const std::function<bool(std::string_view, std::string_view)>& visit) const {
  const ColdStore* store = store_;
  if (store == nullptr) return;
  store->Scan(std::string(prefix_).append(from), UpperBound(to),
              [&](std::string_view key, std::string_view value) { return visit(key.substr(prefix_.size()), value); });
}

void ColdSpace::Relieve() const { spiller_.Relieve(); }

}  // namespace tailrace
