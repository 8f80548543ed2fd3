// The threads of one comparison.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace tracegap::kernels {

class Workers {
 public:
  /// Takes the items `begin` to `end - 1`. No two running tasks have the same `worker`.
  using RangeTask = std::function<void(std::size_t begin, std::size_t end, std::size_t worker)>;

  /// 0 asks for a thread per core that this process may use, which is also the most that is given.
  explicit Workers(unsigned threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Covers the items below `count` with tasks of `grain` items, handed out in order. The calling
  /// thread is worker 0. If a task throws, no more are handed out, and the call throws likewise.
  /// A call that is made during another runs on its own thread alone.
  void for_ranges(std::size_t count, std::size_t grain, const RangeTask& task) const;

 private:
  class Pool;
  std::size_t size_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace tracegap::kernels
