#include "host/api/diff_each.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>

#include "host/api/devices/gpus.hpp"
#include "host/api/model_diff.hpp"
#include "host/api/planner.hpp"
#include "host/belief/bounds/scoring.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/core/memory.hpp"
#include "kernels/workers.hpp"

namespace tracegap {
namespace {

/// The pairs in hand may have this part of the machine's memory.
constexpr u64 kMachinePerHeldByte = 2;
/// Under a budget, a pair needs about this many times its models' own bytes on the host.
constexpr u64 kHeldPerResidentByte = 3;
constexpr u64 kLeastHeldBytes = 1 << 20;
/// The trees that are searched together fit the smallest GPU, and still keep the largest busy.
constexpr u64 kMostForestBytes = u64{1} << 30;
constexpr u64 kForestBytesPerHistory = 40;
constexpr u64 kForestBytesPerChoice = 20;
/// One group is made ready, or wound up, while the other has the GPU.
constexpr std::size_t kGpuLanes = 2;
constexpr std::chrono::milliseconds kBetweenReports{20};

/// Each lane takes a group of rivals at a time.
struct Division {
  std::size_t lanes;
  std::size_t group;
  unsigned threads;
};

bool works_from_tables(const DiffOptions& options) {
  return check_for_models(request_for(options)).first().run == nullptr;
}

/// On the CPU a thread is quickest with a pair to itself.
Division divide(const Model& first, std::size_t rivals, const DiffOptions& options) {
  const CompareOptions& comparing = options.comparing;
  const std::size_t threads = kernels::Workers(comparing.threads).size();
  const u64 resident = 2 * resident_bytes(first);
  const u64 limit = memory_limit(comparing.max_memory, resident);
  const u64 room = machine_memory() / kMachinePerHeldByte;
  if (!works_from_tables(options) || !obstacle_to_gpu(comparing).empty()) {
    const std::size_t lanes = std::clamp<u64>(room / limit, 1, std::min(threads, rivals));
    return {lanes, 1, static_cast<unsigned>(threads / lanes)};
  }
  u64 group = room / kGpuLanes / limit;
  if (const std::optional<u64> budget = options.narrowing.histories) {
    const u64 tree =
        *budget * (kForestBytesPerHistory + first.actions().size() * kForestBytesPerChoice);
    const u64 held = std::min(resident * kHeldPerResidentByte + kLeastHeldBytes, limit);
    group = std::min(room / kGpuLanes / held, kMostForestBytes / std::min(tree, limit));
  }
  return {group == 0 ? 1 : kGpuLanes, std::max<u64>(group, 1), static_cast<unsigned>(threads)};
}

class RivalQueue {
 public:
  RivalQueue(const Model& first, const Rivals& rivals, const DiffOptions& options)
      : first_(first),
        rivals_(rivals),
        options_(options),
        division_(divide(first, rivals.count, options)) {}

  void run() {
    std::vector<std::future<void>> lanes;
    // Whatever is thrown here, the lanes stop before their futures wait for them.
    const std::unique_ptr<RivalQueue, void (*)(RivalQueue*)> stopper(
        this, [](RivalQueue* self) { self->stopped_ = true; });
    running_ = division_.lanes;
    lanes.reserve(division_.lanes);
    for (std::size_t lane = 0; lane < division_.lanes; ++lane)
      lanes.push_back(std::async(std::launch::async, [this] { work(); }));
    for (std::size_t ended = 0; deliver(ended);) {
      const double share = static_cast<double>(ended) / static_cast<double>(rivals_.count);
      if (options_.on_progress &&
          !options_.on_progress({Verdict::kUndetected, 0, kInfinite, share}))
        return;
    }
    for (std::future<void>& lane : lanes) lane.get();
  }

 private:
  using Ended = std::vector<std::pair<std::size_t, DiffOutcome>>;

  /// Returns whether more may come.
  bool deliver(std::size_t& count) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kBetweenReports, [&] { return !ended_.empty() || running_ == 0; });
    Ended ended = std::exchange(ended_, {});
    const bool has_more = running_ != 0;
    lock.unlock();
    count += ended.size();
    for (auto& [index, outcome] : ended) {
      std::optional<Diff> result;
      try {
        result = result_of(std::move(outcome));
      } catch (const Error& error) {
        rivals_.on_error(index, error);
      }
      if (result && result->stopped != Stop::kInterrupted)
        rivals_.on_result(index, std::move(*result));
    }
    return has_more;
  }

  void work() {
    const std::unique_ptr<RivalQueue, void (*)(RivalQueue*)> leaver(this, [](RivalQueue* self) {
      const std::scoped_lock lock(self->mutex_);
      if (std::uncaught_exceptions() > 0) self->stopped_ = true;
      --self->running_;
      self->changed_.notify_one();
    });
    for (std::size_t begin = 0;
         !stopped_ && (begin = next_.fetch_add(division_.group)) < rivals_.count;) {
      Ended ended = compare_group(begin, std::min(division_.group, rivals_.count - begin));
      const std::scoped_lock lock(mutex_);
      std::ranges::move(ended, std::back_inserter(ended_));
      changed_.notify_one();
    }
  }

  Ended compare_group(std::size_t begin, std::size_t count) {
    DiffOptions options = options_;
    options.comparing.threads = division_.threads;
    options.on_progress = [this](const DiffProgress&) { return !stopped_; };
    options.comparing.on_progress = [this](const Progress&) { return !stopped_; };
    std::vector<std::optional<Model>> made(count);
    Ended ended(count);
    kernels::Workers(division_.threads)
        .for_ranges(count, 1, [&](std::size_t i, std::size_t, std::size_t) {
          ended[i].first = begin + i;
          try {
            made[i] = rivals_.make(begin + i);
            if (!works_from_tables(options))
              ended[i].second = diff(first_, *std::exchange(made[i], std::nullopt), options);
          } catch (const Error&) {
            ended[i].second = std::current_exception();
          }
        });
    std::vector<Model> models;
    for (const std::optional<Model>& model : made) {
      if (model) models.push_back(*model);
    }
    std::vector<DiffOutcome> outcomes =
        diff_models(first_, models, options, options.narrowing.time_limit);
    for (std::size_t i = 0, place = 0; i < count; ++i) {
      if (made[i]) ended[i].second = std::move(outcomes[place++]);
    }
    return ended;
  }

  const Model& first_;
  const Rivals& rivals_;
  const DiffOptions& options_;
  Division division_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  Ended ended_;
  std::size_t running_ = 0;
};

}  // namespace

void diff_each(const Model& first, const Rivals& rivals, const DiffOptions& options) {
  if (rivals.count > 0) RivalQueue(first, rivals, options).run();
}

}  // namespace tracegap
