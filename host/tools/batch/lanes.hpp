// The comparisons that one process runs at once.
#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

inline const char* message_of(const std::exception& error) {
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return is_memory ? "out of memory. Lower `max_memory` or `jobs`." : error.what();
}

/// What a process may use.
struct Allowance {
  unsigned lanes;
  unsigned threads;
  /// Lanes take these in turn.
  std::vector<unsigned> gpus;
  /// The most that a lane takes at once.
  std::size_t rows = 1;
};

/// A small comparison spends much of its time on the host, so a GPU needs several to stay full.
/// In a sweep, each of a GPU's lanes takes many rows at once.
Allowance allowance_for(const BatchPlan& plan, const BatchOptions& options,
                        const Cluster::Place& place, unsigned gpus);

class Lanes {
 public:
  /// The plan must outlive the lanes.
  Lanes(const BatchPlan& plan, Allowance allowance, FinishRow finish_row);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  /// Drops what is running.
  ~Lanes() { closing_ = true; }

  /// Gives a free lane one task, or several of a sweep. `sharing` lanes will share the threads.
  /// Where tasks come in order, each file is read once.
  void submit(std::vector<std::size_t> tasks, std::size_t sharing);
  /// Returns as soon as there is something, or after a few milliseconds.
  std::vector<BatchRow> collect();
  /// The running tasks' shares that are done, added up.
  [[nodiscard]] double running_share() const;

 private:
  struct Job {
    std::vector<std::size_t> tasks;
    DiffOptions options;
    /// The first lane to need one reads it.
    std::array<std::shared_future<AnySystem>, 2> systems{};
    /// By the task's place in the job, once it has one.
    std::vector<std::string> lines = std::vector<std::string>(tasks.size());
  };
  struct Lane {
    /// It is busy while it has one.
    std::optional<Job> job;
    std::condition_variable_any given;
    std::atomic<double> share;
    /// It lasts, since starting one takes as long as a small row.
    std::jthread thread;
  };

  void serve(const std::stop_token& stop, Lane& lane) noexcept;
  void run(Job& job);
  /// Whatever `step` throws becomes the line of each task in the range that has none yet.
  void attempt(Job& job, std::size_t begin, std::size_t end, const std::function<void()>& step);
  template <class Result>
  void answer(Job& job, std::size_t place, Result result);

  const BatchPlan& plan_;
  Allowance allowance_;
  FinishRow finish_row_;
  std::vector<std::size_t> last_use_;
  std::map<std::size_t, std::shared_future<AnySystem>> systems_;
  std::atomic<bool> closing_ = false;
  /// For `finished_`, and for whether a lane has a job.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<BatchRow> finished_;
  /// Last, so that their threads end before the rest goes.
  std::vector<Lane> lanes_;
};

}  // namespace tracegap::batching
