// The comparisons that one process runs at once.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "host/tools/batch/result_lines.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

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
  ~Lanes();

  /// Gives a free lane one task, or several of a sweep. `sharing` lanes will share the threads.
  /// Where tasks come in order, each model is read once.
  void submit(std::vector<std::size_t> tasks, std::size_t sharing);
  /// Returns as soon as there is something, or after a few milliseconds.
  std::vector<BatchRow> collect();
  /// The running tasks' shares that are done, added up.
  [[nodiscard]] double running_share() const;

 private:
  struct Job {
    std::vector<std::size_t> tasks;
    unsigned threads;
    /// The first lane to need a model reads it.
    std::array<std::shared_future<Model>, 2> models;
    /// The tasks that have no line yet.
    std::set<std::size_t> open{};
  };

  void close();
  void serve(std::size_t lane);
  void run(Job& job, std::size_t lane);
  void run_together(Job& job, const DiffOptions& options);
  [[nodiscard]] Model second_of(const Job& job, std::size_t task) const;
  template <class Result>
  void answer(Job& job, std::size_t task, Result result);
  void finish(Job& job, const std::string& line);
  [[nodiscard]] DiffOptions options_for(const Job& job, std::size_t lane);

  const BatchPlan& plan_;
  Allowance allowance_;
  FinishRow finish_row_;
  std::vector<std::size_t> last_use_;
  std::map<std::size_t, std::shared_future<Model>> models_;
  std::vector<std::atomic<double>> shares_;
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::vector<BatchRow> finished_;
  std::vector<std::thread> threads_;
};

}  // namespace tracegap::batching
