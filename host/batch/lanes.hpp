// The comparisons that one process runs at once.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "host/batch/result_lines.hpp"
#include "host/batch/task.hpp"

namespace tracegap::batching {

/// What a process may use.
struct Allowance {
  unsigned lanes;
  unsigned threads;
  /// Lanes take these in turn.
  std::vector<unsigned> gpus;
};

/// A small comparison spends much of its time on the host, so a GPU needs several to stay full.
Allowance allowance_for(const Plan& plan, const BatchOptions& options, const Cluster::Place& place,
                        unsigned gpus);

class Lanes {
 public:
  struct Finished {
    std::size_t task;
    std::string line;
  };

  /// The plan must outlive the lanes.
  Lanes(const Plan& plan, Allowance allowance, FinishRow finish_row);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  /// Drops what is running.
  ~Lanes();

  /// Only while a lane is free. `sharing` rows will share the threads. Where tasks come in order,
  /// each model is read once.
  void submit(std::size_t task, std::size_t sharing);
  /// Returns as soon as there is something, or after a few milliseconds.
  std::vector<Finished> collect();
  /// The running tasks' shares that are done, added up.
  [[nodiscard]] double running_share() const;

 private:
  struct Job {
    std::size_t task;
    unsigned threads;
    /// The first lane to need a model reads it.
    std::array<std::shared_future<Model>, 2> models;
  };

  void close();
  void serve(std::size_t lane);
  std::string run(const Job& job, std::size_t lane);

  const Plan& plan_;
  Allowance allowance_;
  FinishRow finish_row_;
  std::vector<std::size_t> last_use_;
  std::map<std::size_t, std::shared_future<Model>> models_;
  std::vector<std::atomic<double>> shares_;
  std::atomic<bool> closing_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::vector<Finished> finished_;
  std::vector<std::thread> threads_;
};

}  // namespace tracegap::batching
