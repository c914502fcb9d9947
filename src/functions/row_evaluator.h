#pragma once

#include <cstring>
#include <deque>
#include <unordered_map>
#include <vector>

#include "functions/expr.h"

namespace tailrace {

// Where the value of a column of one row lies. It has room for a value of any storage.
struct ValueSlot {
  static constexpr size_t kBytes = 16;

  static ValueSlot Of(Column& column) { return {column.MutableValues<std::byte>(), column.MutableNulls()}; }

  template <typename T>
  T Get() const {
    return LoadUnaligned<T>(value);
  }
  // Text is not copied.
  template <typename T>
  void Set(const T& to) const {
    std::memcpy(value, &to, sizeof to);
    *null = false;
  }
  void SetNull() const { *null = true; }
  void Assign(const ValueSlot& from) const {
    std::memcpy(value, from.value, kBytes);
    *null = *from.null;
  }
  // Likewise.
  void Load(const Column& column, size_t row) const;

  std::byte* value = nullptr;
  bool* null = nullptr;
};

// Evaluates an expression on one row at a time, for a search in which each result decides what is asked next. It runs
// the kernels that Evaluator runs, on columns of one row that are allocated once. It is for one thread.
class RowEvaluator {
 public:
  // The expression has to outlive it.
  RowEvaluator(const Expr& expr, std::span<const Type> columns, int64_t now = 0);
  RowEvaluator(const RowEvaluator&) = delete;
  RowEvaluator(RowEvaluator&&) = default;

  // Where to put a column's value. It stays there from one evaluation to the next.
  const ValueSlot& Input(size_t column) const { return inputs_[column]; }
  // One row, valid until the next evaluation. Throws if it fails.
  const Column& Evaluate();
  // Whether a condition is true.
  bool Holds();

 private:
  struct Node {
    const Expr* expr = nullptr;  // Null if there is nothing to compute.
    Column result;
    ValueSlot slot;
    std::vector<Node*> args;
    std::vector<Column> arg_columns;
  };

  Node& AddNode(Column result);
  Node& Compile(const Expr& expr, int64_t now, std::unordered_map<const Expr*, Node*>& compiled);
  static void Run(Node& node) {
    if (node.expr != nullptr) Compute(node);
  }
  static bool IsTrue(Node& node);
  static void Compute(Node& node);
  static void Call(Node& node);
  static void Logical(Node& node);
  static void Case(Node& node);
  static void Coalesce(Node& node);
  static void Try(Node& node);

  std::deque<Node> nodes_;  // The columns first.
  std::vector<ValueSlot> inputs_;
  std::vector<Node*> text_makers_;
  Node* root_;
};

}  // namespace tailrace
