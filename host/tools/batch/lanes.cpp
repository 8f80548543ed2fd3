#include "host/tools/batch/lanes.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "host/api/model_diff.hpp"
#include "host/api/planner.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/core/memory.hpp"
#include "host/tools/batch/results_file.hpp"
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
u64 rows_together(const Model& model, const RowTask& task, u64 row_bytes, u64 room) {
  const std::optional<u64> budget = task.options.narrowing.histories;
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
  for (const RowTask& task : plan.tasks)
    row_bytes = std::max(row_bytes, task.options.comparing.max_memory);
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
      lanes_(allowance_.lanes) {
  for (std::size_t task = 0; task < plan.tasks.size(); ++task) {
    if (!plan.tasks[task].error.empty()) continue;
    for (const std::size_t source : plan.tasks[task].sources) last_use_[source] = task;
  }
}

void Lanes::submit(std::vector<std::size_t> tasks, std::size_t sharing) {
  const std::size_t first = tasks[0];
  const RowTask& task = plan_.tasks[first];
  Job job{std::move(tasks), task.options};
  for (std::size_t side = 0; side < 2 && task.error.empty(); ++side) {
    const std::size_t source = task.sources[side];
    const auto read = [this, source] {
      return plan_.swept ? AnySystem(*plan_.swept) : load(plan_.sources[source]);
    };
    job.systems[side] =
        systems_.emplace(source, std::async(std::launch::deferred, read)).first->second;
  }
  std::erase_if(systems_, [&](const auto& entry) { return last_use_[entry.first] <= first; });

  const std::scoped_lock lock(mutex_);
  Lane& lane = *std::ranges::find_if(lanes_, [](const Lane& each) { return !each.job; });
  CompareOptions& comparing = job.options.comparing;
  const auto sharers = static_cast<unsigned>(std::clamp<std::size_t>(sharing, 1, lanes_.size()));
  if (comparing.threads == 0) comparing.threads = std::max(allowance_.threads / sharers, 1U);
  const std::vector<unsigned>& gpus = allowance_.gpus;
  comparing.gpu = gpus.empty() ? 0 : gpus[(&lane - lanes_.data()) % gpus.size()];
  const auto goes_on = [this, &lane](double share) {
    lane.share = std::min(share, 1.0);
    return !closing_;
  };
  const auto budget = static_cast<double>(comparing.episodes.value_or(kDefaultEpisodes));
  comparing.on_progress = [=](const Progress& it) {
    return goes_on(it.share > 0 ? it.share : static_cast<double>(it.episodes) / budget);
  };
  job.options.on_progress = [=](const DiffProgress& it) { return goes_on(it.share); };
  lane.job = std::move(job);
  if (lane.thread.joinable()) return lane.given.notify_one();
  try {
    lane.thread = std::jthread([this, &lane](const std::stop_token& stop) { serve(stop, lane); });
  } catch (const std::exception&) {
    throw Error("out of memory or threads for its rows. Lower `jobs`.");
  }
}

std::vector<BatchRow> Lanes::collect() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(4), [&] { return !finished_.empty(); });
  return std::exchange(finished_, {});
}

double Lanes::running_share() const {
  double sum = 0;
  for (const Lane& lane : lanes_) sum += lane.share;
  return sum;
}

void Lanes::serve(const std::stop_token& stop, Lane& lane) noexcept {
  std::unique_lock lock(mutex_);
  while (lane.given.wait(lock, stop, [&] { return lane.job.has_value(); }) && lane.job) {
    Job& job = *lane.job;
    lock.unlock();
    attempt(job, 0, job.tasks.size(), [&] { run(job); });
    if (closing_) return;
    std::vector<BatchRow> rows(job.lines.size());
    std::ranges::transform(job.lines, rows.begin(), row_in);
    lock.lock();
    std::ranges::move(rows, std::back_inserter(finished_));
    lane.share = 0;
    lane.job.reset();
    changed_.notify_all();
  }
}

void Lanes::attempt(Job& job, std::size_t begin, std::size_t end,
                    const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    const formats::Json fields{{"verdict", nullptr},
                               {"error", spelled_error(plan_, message_of(error))}};
    for (std::size_t place = begin; place < end; ++place) {
      if (job.lines[place].empty()) job.lines[place] = result_line(plan_, job.tasks[place], fields);
    }
  }
}

template <class Result>
void Lanes::answer(Job& job, std::size_t place, Result result) {
  // An interrupted row must not write its files.
  if (closing_) return;
  const RowTask& task = plan_.tasks[job.tasks[place]];
  std::vector<std::string> notes = job.systems[0].get().notes();
  // A perturbed copy was never read, so it has no notes.
  if (!plan_.swept) std::ranges::copy(job.systems[1].get().notes(), std::back_inserter(notes));
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  for (std::string& note : result.notes) note = spelled_note(plan_, note);
  result.shortfall = spelled_note(plan_, result.shortfall);
  if constexpr (std::is_same_v<Result, Diff>) {
    if (auto& changes = result.explanation; changes && plan_.swept) {
      for (std::vector<ChangedEntry>* list : {&changes->ranked, &changes->harmless})
        list->resize(std::min(list->size(), kMostSweptEntries));
    }
  }
  formats::Json fields = finish_row_(task, std::move(result));
  // It would make equal results look different.
  fields.erase("device_detail");
  if (const formats::Json p_value = fields["p_value"]; plan_.family && p_value.is_number())
    fields["p_adjusted"] =
        std::min(p_value.get<double>() * static_cast<double>(*plan_.family), 1.0);
  fields["fingerprint"] = task.fingerprint;
  job.lines[place] = result_line(plan_, job.tasks[place], std::move(fields));
}

void Lanes::run(Job& job) {
  if (const std::string& error = plan_.tasks[job.tasks[0]].error; !error.empty())
    throw Error(error);
  const DiffOptions& options = job.options;
  const AnySystem& system = job.systems[0].get();
  const auto second = [&](std::size_t place) {
    const std::optional<PerturbOptions>& change = plan_.tasks[job.tasks[place]].perturbation;
    return change ? AnySystem(perturb(*system.model(), *change).model) : job.systems[1].get();
  };
  if (!plan_.is_diff) return answer(job, 0, compare(system, second(0), options.comparing));
  if (job.tasks.size() == 1) return answer(job, 0, diff(system, second(0), options));

  const Model& first = *system.model();
  const kernels::Workers workers(options.comparing.threads);
  std::vector<Model> rivals(job.tasks.size(), first);
  workers.for_ranges(rivals.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    attempt(job, i, i + 1, [&] { rivals[i] = *second(i).model(); });
  });
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < rivals.size(); ++i) {
    if (!job.lines[i].empty()) continue;
    rivals[places.size()] = rivals[i];
    places.push_back(i);
  }
  std::vector<DiffOutcome> outcomes = diff_models(first, std::span(rivals).first(places.size()),
                                                  options, options.narrowing.time_limit);
  workers.for_ranges(places.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    attempt(job, places[i], places[i] + 1,
            [&] { answer(job, places[i], result_of(std::move(outcomes[i]))); });
  });
}

}  // namespace tracegap::batching
