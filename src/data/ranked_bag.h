#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "data/bag.h"

namespace tailrace {

// A bag that finds its n-th least value in logarithmic time: a B+ tree whose inner nodes count what is below them.
// A value with a negative count has no rank.
template <typename T>
class RankedBag final : public PatchedBag<T> {
 public:
  void Add(const T& value, int64_t count) {
    if (count == 0) return;
    this->NoteAdded(value, count);
    size_ += AddBelow(root_, value, count);
    if (root_.children.size() == 1) {
      root_ = Node(std::move(root_.children[0]));
    } else if (root_.items.size() >= kFull) {
      Node parent{{{{}, size_}}};
      parent.children.push_back(std::move(root_));
      root_ = std::move(parent);
      Split(root_, 0);
    }
  }

  int64_t Size() const { return size_; }

  // The rank is from 0 up to Size().
  T At(int64_t rank) const {
    for (const Node* node = &root_;;) {
      size_t i = 0;
      for (; rank >= node->items[i].count; ++i) rank -= node->items[i].Ranks();
      if (node->IsLeaf()) return node->items[i].value;
      node = &node->children[i];
    }
  }

  // Calls visit(value, count), in order.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    ForEachBelow(root_, visit);
  }

  size_t CountBytes() const override {
    size_t values = 1;
    for (const Node* node = &root_; node != nullptr; node = node->IsLeaf() ? nullptr : &node->children[0]) {
      values *= node->items.size();
    }
    return this->BytesOf(values);
  }
  void Save(ByteWriter& out) const override { SaveCounts(*this, out); }
  void Restore(ByteReader& in) override {
    RestoreCounts<T>(in, [this](const T& value, int64_t count) { Add(value, count); });
  }

 private:
  static constexpr size_t kFull = 64;
  static constexpr size_t kSparse = kFull / 4;

  // In an inner node: the value at which a child starts, and the number of ranks in it.
  struct Item {
    Kept<T> value;
    int64_t count;

    int64_t Ranks() const { return std::max<int64_t>(count, 0); }
  };

  struct Node {
    std::vector<Item> items;
    std::vector<Node> children;  // One for each item, or none.

    bool IsLeaf() const { return children.empty(); }
  };

  // Gives the change in the number of ranks.
  static int64_t AddBelow(Node& node, const T& value, int64_t count) {
    if (node.IsLeaf()) return AddToLeaf(node.items, value, count);
    const auto starts_by = [&](const Item& item) { return !ValueLess<T>(value, item.value); };
    size_t i = std::partition_point(node.items.begin() + 1, node.items.end(), starts_by) - node.items.begin() - 1;
    const int64_t change = AddBelow(node.children[i], value, count);
    node.items[i].count += change;
    if (node.children[i].items.size() < kSparse) {
      if (i > 0) --i;
      JoinNext(node, i);
    }
    if (node.children[i].items.size() >= kFull) Split(node, i);
    return change;
  }

  static int64_t AddToLeaf(std::vector<Item>& items, const T& value, int64_t count) {
    auto item =
        std::ranges::partition_point(items, [&](const Item& other) { return ValueLess<T>(other.value, value); });
    if (item == items.end() || ValueLess<T>(value, item->value)) item = items.insert(item, {Kept<T>(value), 0});
    const int64_t before = item->Ranks();
    item->count += count;
    const int64_t after = item->Ranks();
    if (item->count == 0) items.erase(item);
    return after - before;
  }

  static void Split(Node& parent, size_t i) {
    Node& left = parent.children[i];
    Node right;
    MoveTail(left.items, left.items.size() / 2, right.items);
    MoveTail(left.children, left.children.size() / 2, right.children);
    Item item{right.items[0].value, 0};
    for (const Item& moved : right.items) item.count += moved.Ranks();
    parent.items[i].count -= item.count;
    parent.items.insert(parent.items.begin() + i + 1, std::move(item));
    parent.children.insert(parent.children.begin() + i + 1, std::move(right));
  }

  static void JoinNext(Node& parent, size_t i) {
    MoveTail(parent.children[i + 1].items, 0, parent.children[i].items);
    MoveTail(parent.children[i + 1].children, 0, parent.children[i].children);
    parent.items[i].count += parent.items[i + 1].count;
    parent.items.erase(parent.items.begin() + i + 1);
    parent.children.erase(parent.children.begin() + i + 1);
  }

  template <typename Element>
  static void MoveTail(std::vector<Element>& from, size_t first, std::vector<Element>& to) {
    to.insert(to.end(), std::make_move_iterator(from.begin() + first), std::make_move_iterator(from.end()));
    from.resize(first);
    from.shrink_to_fit();
  }

  template <typename Visit>
  static void ForEachBelow(const Node& node, const Visit& visit) {
    for (const Node& child : node.children) ForEachBelow(child, visit);
    if (!node.IsLeaf()) return;
    for (const Item& item : node.items) visit(item.value, item.count);
  }

  Node root_;
  int64_t size_ = 0;
};

}  // namespace tailrace
