#include "host/batch/lanes.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "host/base/files.hpp"
#include "kernels/portability.hpp"
#include "kernels/workers.hpp"
#include "tracegap/error.hpp"
#include "tracegap/log.hpp"

namespace tracegap::batching {
namespace {

Model load(const Source& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source.origin);
  if (path == nullptr) return std::get<Model>(source.origin);
  if (is_log_file(*path))
    throw Error(source.name + " is a log, and a batch takes models. Use 'compare' or 'diff'.");
  return parse_model(read_file(*path), source.name, source.reading);
}

}  // namespace

Allowance allowance_for(const Plan& plan, const BatchOptions& options, const Cluster::Place& place,
                        unsigned gpus) {
  const auto ranks = static_cast<unsigned>(place.local_ranks);
  Allowance allowance{
      options.jobs, static_cast<unsigned>(kernels::Workers(options.defaults.threads).size()), {}};
  allowance.threads =
      std::clamp(std::thread::hardware_concurrency() / ranks, 1U, allowance.threads);
  for (unsigned gpu = static_cast<unsigned>(place.local_rank) % std::max(gpus, 1U); gpu < gpus;
       gpu += ranks)
    allowance.gpus.push_back(gpu);
  if (allowance.lanes == 0) {
    u64 row_bytes = 1;
    for (const Task& task : plan.tasks) row_bytes = std::max(row_bytes, task.options.max_memory);
    const u64 memory =
        static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE)) / ranks;
    const u64 wanted = std::max<u64>(allowance.threads, 2 * allowance.gpus.size());
    allowance.lanes = static_cast<unsigned>(std::clamp<u64>(memory / row_bytes, 1, wanted));
  }
  allowance.lanes =
      static_cast<unsigned>(std::min<std::size_t>({allowance.lanes, plan.tasks.size(), 1024}));
  return allowance;
}

Lanes::Lanes(const Plan& plan, Allowance allowance, FinishRow finish_row)
    : plan_(plan),
      allowance_(std::move(allowance)),
      finish_row_(finish_row),
      last_use_(plan.sources.size()),
      shares_(allowance_.lanes) {
  for (std::size_t task = 0; task < plan.tasks.size(); ++task) {
    if (!plan.tasks[task].error.empty()) continue;
    for (const std::size_t source : plan.tasks[task].sources) last_use_[source] = task;
  }
  threads_.reserve(allowance_.lanes);
  try {
    for (std::size_t lane = 0; lane < allowance_.lanes; ++lane)
      threads_.emplace_back([this, lane] { serve(lane); });
  } catch (const std::exception&) {
    close();
    throw Error("out of memory or threads for its rows. Lower `jobs`.");
  }
}

Lanes::~Lanes() {
  close();
}

void Lanes::close() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Lanes::submit(std::size_t task, std::size_t sharing) {
  Job job{task,
          std::max(allowance_.threads /
                       static_cast<unsigned>(std::clamp<std::size_t>(sharing, 1, allowance_.lanes)),
                   1U),
          {}};
  for (std::size_t side = 0; side < 2 && plan_.tasks[task].error.empty(); ++side) {
    const std::size_t source = plan_.tasks[task].sources[side];
    if (!models_.contains(source))
      models_[source] = std::async(std::launch::deferred, load, std::cref(plan_.sources[source]));
    job.models[side] = models_[source];
  }
  std::erase_if(models_, [&](const auto& entry) { return last_use_[entry.first] <= task; });
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(job));
  changed_.notify_all();
}

std::vector<Lanes::Finished> Lanes::collect() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(4), [&] { return !finished_.empty(); });
  return std::exchange(finished_, {});
}

double Lanes::running_share() const {
  double sum = 0;
  for (const std::atomic<double>& share : shares_) sum += share;
  return sum;
}

void Lanes::serve(std::size_t lane) {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::string line = run(job, lane);
    shares_[lane] = 0;
    lock.lock();
    finished_.push_back({job.task, std::move(line)});
    changed_.notify_all();
  }
}

std::string Lanes::run(const Job& job, std::size_t lane) {
  const Task& task = plan_.tasks[job.task];
  if (!task.error.empty()) return error_line(plan_, job.task, task.error);
  try {
    CompareOptions options = task.options;
    if (options.threads == 0) options.threads = job.threads;
    options.gpu = allowance_.gpus.empty() ? 0 : allowance_.gpus[lane % allowance_.gpus.size()];
    options.on_progress = [&](const Progress& progress) {
      shares_[lane] = progress.share > 0 ? std::min(progress.share, 1.0)
                                         : static_cast<double>(progress.episodes) /
                                               static_cast<double>(task.options.episodes);
      return !closing_;
    };
    const Model& first = job.models[0].get();
    const Model& second = job.models[1].get();
    const auto line_for = [&](auto result) {
      for (const Model* model : {&second, &first})
        result.notes.insert(result.notes.begin(), model->notes().begin(), model->notes().end());
      for (std::string& note : result.notes) note = spelled_note(plan_, note);
      result.shortfall = spelled_note(plan_, result.shortfall);
      return result_line(plan_, job.task, finish_row_(task, std::move(result)));
    };
    if (!task.narrowing) {
      Comparison result = compare(first, second, options);
      return result.interrupted ? "" : line_for(std::move(result));
    }
    const auto on_progress = [&](const DiffProgress& progress) {
      shares_[lane] = std::min(progress.share, 1.0);
      return !closing_;
    };
    Diff result = diff(first, second, {*task.narrowing, options, on_progress});
    return result.stopped == Bounds::Stop::kInterrupted ? "" : line_for(std::move(result));
  } catch (const std::bad_alloc&) {
    return error_line(plan_, job.task, kOutOfMemory);
  } catch (const std::exception& error) {
    return error_line(plan_, job.task, error.what());
  }
}

}  // namespace tracegap::batching
