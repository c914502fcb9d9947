#pragma once

#include <cstddef>
#include <functional>

namespace tailrace {

// Fork and join: all that an operator knows of threads.
class Parallel {
 public:
  virtual ~Parallel() = default;
  virtual size_t Threads() const = 0;

  // Runs task(0) to task(count - 1) and waits for them. If some throw, the first of those is rethrown.
  // `rows` is the size of the whole job: a small one is done before another thread could wake, so it runs inline.
  void For(size_t count, size_t rows, const std::function<void(size_t)>& task) {
    if (count > 1 && rows >= min_shared_rows_ && Threads() > 1) return Share(count, task);
    for (size_t i = 0; i < count; ++i) task(i);
  }
  // How many tasks a job of this size is worth.
  size_t TasksFor(size_t rows) const { return rows >= min_shared_rows_ ? Threads() : 1; }
  // Tests lower the threshold, so that a handful of rows takes the parallel paths.
  void ShareEveryJob() { min_shared_rows_ = 0; }

 private:
  virtual void Share(size_t count, const std::function<void(size_t)>& task) = 0;

  size_t min_shared_rows_ = 2048;
};

}  // namespace tailrace
