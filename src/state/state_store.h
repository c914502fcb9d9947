#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

// Operators keep state only in containers, so saving and restoring are written once, for these.
class Container {
 public:
  virtual ~Container() = default;
  virtual void Save(ByteWriter& out) const = 0;
  // Into a container that is new.
  virtual void Restore(ByteReader& in) = 0;
  // Rows, groups or keys, whichever it holds.
  virtual size_t CountEntries() const { return 0; }
};

// One number, such as a count or a position in time.
class Cell final : public Container {
 public:
  explicit Cell(int64_t initial) : value(initial) {}
  void Save(ByteWriter& out) const override { out.Put(value); }
  void Restore(ByteReader& in) override { value = in.Get<int64_t>(); }

  int64_t value;
};

// The containers of one dataflow. Operators that are built again from the same plan create the same containers.
class StateStore {
 public:
  template <typename T, typename... Args>
  T& Create(Args&&... args) {
    return static_cast<T&>(*containers_.emplace_back(std::make_unique<T>(std::forward<Args>(args)...)));
  }

  // In the order of their creation.
  const std::vector<std::unique_ptr<Container>>& Containers() const { return containers_; }

  std::string Save() const {
    ByteWriter out;
    for (const auto& container : containers_) container->Save(out);
    return std::move(out.Bytes());
  }

  void Restore(std::string_view saved) {
    ByteReader in(saved);
    for (const auto& container : containers_) container->Restore(in);
    if (!in.AtEnd()) throw Error(sqlstate::kCorrupt, "saved state does not belong to this query");
  }

 private:
  std::vector<std::unique_ptr<Container>> containers_;
};

}  // namespace tailrace
