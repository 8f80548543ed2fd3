#include "kernels/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tracegap::kernels {
namespace {

// Longer than most of the serial stretches between two passes of a round, so that a helper is
// seldom put to sleep just before it is needed. Waking it takes tens of microseconds.
constexpr std::chrono::microseconds kSpinTime{200};

std::size_t thread_count(unsigned asked) {
  cpu_set_t allowed;
  // The call fails on a machine with more cores than the set has bits.
  const unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? static_cast<unsigned>(CPU_COUNT(&allowed))
                             : std::max(std::thread::hardware_concurrency(), 1U);
  return asked == 0 ? cores : std::min(asked, cores);
}

}  // namespace

/// Lets threads wait for a condition on atomic variables: first by spinning, then asleep.
class Wakeup {
 public:
  template <class Condition>
  void wait_until(const Condition& holds) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (!holds()) {
      if (std::chrono::steady_clock::now() > deadline) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, holds);
        return;
      }
      std::this_thread::yield();
    }
  }

  /// Call it after a change that may make the condition hold.
  void notify() {
    // Once the lock is ours, a waiter that missed the change is asleep, and will hear of it.
    {
      const std::scoped_lock lock(mutex_);
    }
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// One call of `for_ranges`.
class RangeLoop {
 public:
  RangeLoop(std::size_t count, std::size_t grain, const Workers::RangeTask& task)
      : count_(count), grain_(grain), task_(task) {}

  [[nodiscard]] std::size_t tasks() const { return (count_ + grain_ - 1) / grain_; }

  void take_tasks(std::size_t worker) noexcept {
    // So a caller needs scratch space for no more workers than there are tasks.
    if (worker >= tasks()) return;
    try {
      for (std::size_t begin = 0; (begin = next_.fetch_add(grain_)) < count_;) {
        task_(begin, std::min(begin + grain_, count_), worker);
      }
    } catch (...) {
      next_ = count_;
      if (!failed_.test_and_set()) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::size_t count_;
  std::size_t grain_;
  const Workers::RangeTask& task_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic_flag failed_;
  std::exception_ptr failure_;
};

/// Helper threads, which are started when first needed. The caller waits only for those that joined
/// its loop in time, so a helper that a busy machine leaves unscheduled holds up nothing.
class Workers::Pool {
 public:
  ~Pool() {
    closing_ = true;
    loop_opened_.notify();
  }

  /// Returns false, having done nothing, if another loop is running.
  bool try_run(RangeLoop& loop, std::size_t threads) {
    if (in_use_.test_and_set()) return false;
    start_helpers(threads - 1);
    loop_ = &loop;
    ++loops_opened_;
    loop_opened_.notify();
    loop.take_tasks(0);
    // A helper counts itself in before it reads `loop_`. So it finds null, or it is waited for.
    loop_ = nullptr;
    helper_left_.wait_until([&] { return helping_ == 0; });
    in_use_.clear();
    return true;
  }

 private:
  void start_helpers(std::size_t wanted) {
    try {
      while (helpers_.size() < wanted) {
        helpers_.emplace_back([this, worker = helpers_.size() + 1] { help(worker); });
      }
    } catch (const std::exception&) {
      return;  // The system has no more threads to give. Fewer do the same work.
    }
  }

  void help(std::size_t worker) {
    for (std::uint64_t seen = 0;;) {
      loop_opened_.wait_until([&] { return loops_opened_ != seen || closing_; });
      if (closing_) return;
      seen = loops_opened_;
      if (loop_ == nullptr) continue;
      ++helping_;
      if (RangeLoop* loop = loop_) loop->take_tasks(worker);
      if (--helping_ == 0) helper_left_.notify();
    }
  }

  std::atomic_flag in_use_;
  std::atomic<RangeLoop*> loop_ = nullptr;
  std::atomic<std::uint64_t> loops_opened_ = 0;
  std::atomic<std::size_t> helping_ = 0;
  std::atomic<bool> closing_ = false;
  Wakeup loop_opened_;
  Wakeup helper_left_;
  // Last, so that they are joined before anything that they use is destroyed.
  std::vector<std::jthread> helpers_;
};

Workers::Workers(unsigned threads)
    : size_(thread_count(threads)), pool_(std::make_unique<Pool>()) {}

Workers::~Workers() = default;

void Workers::for_ranges(std::size_t count, std::size_t grain, const RangeTask& task) const {
  RangeLoop loop(count, grain, task);
  const std::size_t threads = std::min(size_, loop.tasks());
  if (threads <= 1 || !pool_->try_run(loop, threads)) loop.take_tasks(0);
  loop.rethrow_failure();
}

}  // namespace tracegap::kernels
