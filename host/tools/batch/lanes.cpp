#include "host/tools/batch/lanes.hpp"

#include <algorithm>
#include <utility>

#include "host/api/model_diff.hpp"
#include "host/api/planner.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/core/memory.hpp"
#include "kernels/portability.hpp"
#include "kernels/workers.hpp"
#include "tracegap/error.hpp"

namespace tracegap::batching {
namespace {

/// Of each list of changed entries. Whole lists would be nearly all of a large sweep's memory.
constexpr std::size_t kMostSweptEntries = 10;
/// Enough to fill a GPU.
constexpr u64 kMostRowsTogether = 1024;
/// One lane makes its rows ready, or winds them up, while the other has the GPU.
constexpr unsigned kLanesPerGpu = 2;
/// Under a budget, a pair needs about this many times its models' own bytes on the host.
constexpr u64 kHeldPerResidentByte = 3;
constexpr u64 kLeastHeldBytes = 1 << 20;
/// The trees that are searched together fit the smallest GPU, and still keep the largest busy.
constexpr u64 kMostForestBytes = u64{1} << 30;
constexpr u64 kForestBytesPerHistory = 40;
constexpr u64 kForestBytesPerChoice = 20;

/// The rows of a sweep whose beliefs can be searched together, in so much of the host's memory.
u64 rows_together(const Model& model, const Task& task, u64 row_bytes, u64 room) {
  const std::optional<u64> budget = task.narrowing.value_or(Narrowing{}).histories;
  if (!budget) return room / row_bytes;
  const u64 held = 2 * resident_bytes(model) * kHeldPerResidentByte + kLeastHeldBytes;
  const u64 tree =
      *budget * (kForestBytesPerHistory + model.actions().size() * kForestBytesPerChoice);
  return std::min(room / std::min(held, row_bytes), kMostForestBytes / std::min(tree, row_bytes));
}

}  // namespace

Allowance allowance_for(const BatchPlan& plan, const BatchOptions& options,
                        const Cluster::Place& place, unsigned gpus) {
  const auto ranks = static_cast<unsigned>(place.local_ranks);
  Allowance allowance{
      options.jobs, static_cast<unsigned>(kernels::Workers(options.defaults.threads).size()), {}};
  allowance.threads =
      std::clamp(std::thread::hardware_concurrency() / ranks, 1U, allowance.threads);
  for (unsigned gpu = static_cast<unsigned>(place.local_rank) % std::max(gpus, 1U); gpu < gpus;
       gpu += ranks)
    allowance.gpus.push_back(gpu);
  const Model* swept = plan.swept ? &*plan.swept : nullptr;
  const u64 resident = swept != nullptr ? 2 * resident_bytes(*swept) : 0;
  u64 row_bytes = 1;
  for (const Task& task : plan.tasks) row_bytes = std::max(row_bytes, task.options.max_memory);
  row_bytes = memory_limit(row_bytes, resident);
  const u64 memory = machine_memory() / ranks;
  const auto gpu_lanes = static_cast<unsigned>(kLanesPerGpu * allowance.gpus.size());
  const Request request{.options = options.defaults, .narrowing = &options.narrowing};
  if (swept != nullptr && gpu_lanes > 0 && check_for_models(request).first().run == nullptr) {
    const u64 fitting = rows_together(*swept, plan.tasks[0], row_bytes, memory / 2 / gpu_lanes);
    const u64 jobs = options.jobs != 0 ? options.jobs : kMostRowsTogether * gpu_lanes;
    allowance.lanes = static_cast<unsigned>(std::min<u64>(gpu_lanes, fitting == 0 ? 1 : jobs));
    allowance.rows = std::clamp<u64>(fitting, 1, jobs / allowance.lanes);
    // A lane's threads rest while it waits for the GPU.
    allowance.threads *= std::min(allowance.lanes, kLanesPerGpu);
  } else if (allowance.lanes == 0) {
    allowance.lanes = static_cast<unsigned>(
        std::clamp<u64>(memory / row_bytes, 1, std::max(allowance.threads, gpu_lanes)));
  }
  allowance.lanes =
      static_cast<unsigned>(std::min<std::size_t>({allowance.lanes, plan.tasks.size(), 1024}));
  return allowance;
}

Lanes::Lanes(const BatchPlan& plan, Allowance allowance, FinishRow finish_row)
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

void Lanes::submit(std::vector<std::size_t> tasks, std::size_t sharing) {
  const std::size_t task = tasks[0];
  Job job{std::move(tasks),
          std::max(allowance_.threads /
                       static_cast<unsigned>(std::clamp<std::size_t>(sharing, 1, allowance_.lanes)),
                   1U),
          {}};
  job.open.insert(job.tasks.begin(), job.tasks.end());
  for (std::size_t side = 0; side < 2 && plan_.tasks[task].error.empty(); ++side) {
    const std::size_t source = plan_.tasks[task].sources[side];
    if (!models_.contains(source)) {
      models_[source] = std::async(std::launch::deferred, [this, source] {
        return plan_.swept ? *plan_.swept : load(plan_.sources[source]);
      });
    }
    job.models[side] = models_[source];
  }
  std::erase_if(models_, [&](const auto& entry) { return last_use_[entry.first] <= task; });
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(job));
  changed_.notify_all();
}

std::vector<BatchRow> Lanes::collect() {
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
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const auto fail = [&](const char* error) {
      for (const std::size_t task : job.tasks) {
        if (job.open.contains(task)) finish(job, error_line(plan_, task, error));
      }
    };
    try {
      run(job, lane);
    } catch (const std::bad_alloc&) {
      fail(kOutOfMemory);
    } catch (const std::exception& error) {
      fail(error.what());
    }
    shares_[lane] = 0;
    lock.lock();
  }
}

void Lanes::finish(Job& job, const std::string& line) {
  BatchRow row = row_in(line);
  const std::scoped_lock lock(mutex_);
  job.open.erase(finished_.emplace_back(std::move(row)).row - 1);
  changed_.notify_all();
}

DiffOptions Lanes::options_for(const Job& job, std::size_t lane) {
  const Task& task = plan_.tasks[job.tasks[0]];
  DiffOptions options{task.narrowing.value_or(Narrowing{}), task.options};
  CompareOptions& comparing = options.comparing;
  if (comparing.threads == 0) comparing.threads = job.threads;
  comparing.gpu = allowance_.gpus.empty() ? 0 : allowance_.gpus[lane % allowance_.gpus.size()];
  const auto goes_on = [this, lane](double share) {
    shares_[lane] = std::min(share, 1.0);
    return !closing_;
  };
  comparing.on_progress =
      [goes_on, budget = comparing.episodes.value_or(kDefaultEpisodes)](const Progress& progress) {
        return goes_on(progress.share > 0
                           ? progress.share
                           : static_cast<double>(progress.episodes) / static_cast<double>(budget));
      };
  options.on_progress = [goes_on](const DiffProgress& progress) { return goes_on(progress.share); };
  return options;
}

template <class Result>
void Lanes::answer(Job& job, std::size_t task, Result result) {
  std::vector<std::string> notes = job.models[0].get().notes();
  // A perturbed copy was never read, so it has no notes.
  if (!plan_.swept) std::ranges::copy(job.models[1].get().notes(), std::back_inserter(notes));
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  for (std::string& note : result.notes) note = spelled_note(plan_, note);
  result.shortfall = spelled_note(plan_, result.shortfall);
  if constexpr (std::is_same_v<Result, Diff>) {
    if (result.stopped == Stop::kInterrupted) return;
    if (auto& changes = result.explanation; changes && plan_.swept) {
      for (std::vector<ChangedEntry>* list : {&changes->ranked, &changes->harmless})
        list->resize(std::min(list->size(), kMostSweptEntries));
    }
  }
  finish(job, result_line(plan_, task, finish_row_(plan_.tasks[task], std::move(result))));
}

void Lanes::run(Job& job, std::size_t lane) {
  const Task& task = plan_.tasks[job.tasks[0]];
  if (!task.error.empty()) throw Error(task.error);
  const DiffOptions options = options_for(job, lane);
  const Model& first = job.models[0].get();
  if (job.tasks.size() > 1) {
    run_together(job, options);
  } else if (task.narrowing) {
    answer(job, job.tasks[0], diff(first, second_of(job, job.tasks[0]), options));
  } else {
    Comparison result = compare(first, second_of(job, job.tasks[0]), options.comparing);
    if (!result.interrupted) answer(job, job.tasks[0], std::move(result));
  }
}

Model Lanes::second_of(const Job& job, std::size_t task) const {
  const std::optional<PerturbOptions>& change = plan_.tasks[task].perturbation;
  return change ? perturb(job.models[0].get(), *change).model : job.models[1].get();
}

void Lanes::run_together(Job& job, const DiffOptions& options) {
  const auto attempt = [&](std::size_t task, const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      finish(job, error_line(plan_, task, error.what()));
    }
  };
  const kernels::Workers workers(options.comparing.threads);
  std::vector<std::optional<Model>> made(job.tasks.size());
  workers.for_ranges(made.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    attempt(job.tasks[i], [&] { made[i] = second_of(job, job.tasks[i]); });
  });
  std::vector<Model> rivals;
  std::vector<std::size_t> tasks;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (const std::optional<Model>& model = made[i]) {
      rivals.push_back(*model);
      tasks.push_back(job.tasks[i]);
    }
  }
  std::vector<DiffOutcome> outcomes =
      diff_models(job.models[0].get(), rivals, options, options.narrowing.time_limit);
  workers.for_ranges(tasks.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    attempt(tasks[i], [&] { answer(job, tasks[i], result_of(std::move(outcomes[i]))); });
  });
}

}  // namespace tracegap::batching
