// Holds a search to its limits on time and memory.
#pragma once

#include <exception>
#include <functional>
#include <utility>

#include "kernels/portability.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

/// Work is counted in table entries read, at a few nanoseconds each. Searches that give up do so by
/// work, never by the clock, so that every machine gives the same answer.
class WorkBudget {
 public:
  enum class End { kFinished, kOutOfMemory, kStopped };
  struct Stopped : std::exception {};
  struct OutOfMemory : Error {
    OutOfMemory()
        : Error(
              "this needs more memory than `max_memory` allows. Raise it, or use a smaller "
              "model.") {}
  };

  /// Memory that counts against the budget while this lives.
  class Claim {
   public:
    explicit Claim(WorkBudget& budget) : budget_(&budget) {}
    Claim(Claim&& other) noexcept
        : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    /// Both must be of one budget.
    Claim& operator=(Claim&& other) noexcept {
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Claim() { release(bytes_); }

    /// Throws `OutOfMemory`.
    void add(u64 bytes) {
      if (bytes > budget_->free_bytes_) throw OutOfMemory();
      budget_->free_bytes_ -= bytes;
      bytes_ += bytes;
    }
    void release(u64 bytes) {
      budget_->free_bytes_ += bytes;
      bytes_ -= bytes;
    }
    void set(u64 bytes) {
      release(bytes_);
      add(bytes);
    }

   private:
    WorkBudget* budget_;
    u64 bytes_ = 0;
  };

  WorkBudget(u64 max_bytes, std::function<bool()> keep_going)
      : free_bytes_(max_bytes), keep_going_(std::move(keep_going)) {}

  /// Throws `Stopped` if `keep_going` says so.
  void spend(u64 work) {
    work_ += work;
    if (work_ < next_poll_) return;
    next_poll_ = work_ + kWorkBetweenPolls;
    if (keep_going_ && !keep_going_()) throw Stopped();
  }

  /// Says which limit ended the work, if any did.
  template <class Work>
  static End attempt(Work work) try {
    work();
    return End::kFinished;
  } catch (const Stopped&) {
    return End::kStopped;
  } catch (const OutOfMemory&) {
    return End::kOutOfMemory;
  }

  /// Returns false if the work ran out of memory, where other work may still fit.
  template <class Work>
  static bool fits(Work work) {
    const End end = attempt(work);
    if (end == End::kStopped) throw Stopped();
    return end == End::kFinished;
  }

  [[nodiscard]] u64 work() const { return work_; }
  [[nodiscard]] u64 free_bytes() const { return free_bytes_; }

 private:
  /// About a millisecond, and still brief where each entry misses the cache.
  static constexpr u64 kWorkBetweenPolls = 1 << 18;

  u64 free_bytes_;
  std::function<bool()> keep_going_;
  u64 work_ = 0;
  u64 next_poll_ = 0;
};

/// For callers whose `on_progress` throws to end the run.
inline std::function<bool()> reporting_to(const std::function<void()>& on_progress) {
  return [on_progress] {
    if (on_progress) on_progress();
    return true;
  };
}

}  // namespace tracegap
