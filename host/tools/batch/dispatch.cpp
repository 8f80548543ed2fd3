#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "host/core/output_guard.hpp"
#include "host/core/stopwatch.hpp"
#include "host/tools/batch/lanes.hpp"
#include "host/tools/batch/results_file.hpp"
#include "kernels/cuda/runtime.hpp"
#include "tracegap/error.hpp"

namespace tracegap::batching {
namespace {

// A message is one of these letters, and then its text.
constexpr char kOffer = 'o';   // Lanes, then the digest of the plan.
constexpr char kUnable = 'u';  // The error.
constexpr char kRow = 'r';   // From rank 0, the lanes that share, and tasks; to it, a result line.
constexpr char kStop = 's';  // From rank 0; and back, as a rank's last word.

using MakePlan = std::function<BatchPlan()>;

/// Ranks that see other files would give other answers.
std::string digest_of(const BatchPlan& plan) {
  std::string all;
  for (const RowTask& task : plan.tasks) all += task.fingerprint + ' ';
  return std::to_string(std::hash<std::string>()(all));
}

/// Counting them starts the driver, which takes time.
unsigned gpus_for(const BatchOptions& options) {
  return options.defaults.device == Device::kCpu ? 0 : kernels::count_gpus();
}

std::size_t divided_up(std::size_t whole, std::size_t parts) {
  return (whole + parts - 1) / parts;
}

/// Passes over any other message.
void await_stop(Cluster& cluster) {
  for (auto message = cluster.receive(); !message || message->second[0] != kStop;
       message = cluster.receive()) {
    if (!message) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void help(Cluster& cluster, const MakePlan& make_plan, const BatchOptions& options,
          FinishRow finish_row) {
  try {
    const BatchPlan plan = make_plan();
    const Allowance allowance = allowance_for(plan, options, cluster.place(), gpus_for(options));
    Lanes lanes(plan, allowance, finish_row);
    cluster.send(0, fmt::format("{}{} {}", kOffer, allowance.lanes, digest_of(plan)));
    for (auto message = cluster.receive(); !message || message->second[0] != kStop;
         message = cluster.receive()) {
      if (message) {
        std::istringstream numbers(message->second.substr(1));
        std::size_t sharing = 0;
        numbers >> sharing;
        lanes.submit({std::istream_iterator<std::size_t>(numbers), {}}, sharing);
      } else {
        for (const BatchRow& row : lanes.collect()) cluster.send(0, kRow + row.json);
      }
    }
  } catch (const std::exception& error) {
    // Whatever went wrong, rank 0 waits for this rank's last word.
    cluster.send(0, kUnable + std::string(message_of(error)));
    await_stop(cluster);
  }
  cluster.send(0, {kStop});
}

/// Throws `Error` if a file that the batch writes is also an input or another output.
void guard_outputs(const BatchPlan& plan, const BatchOptions& options) {
  OutputGuard guard;
  guard.reads(plan.manifest);
  for (const std::filesystem::path& input : plan.inputs) guard.reads(input);
  for (const auto& [writer, path] : {std::pair{"`output`", options.output},
                                     {"`output`", superseded_path(options.output)},
                                     {"`csv`", options.csv},
                                     {"`report`", options.report}}) {
    guard.writes(writer, path);
  }
  check_writable("`csv`", options.csv);
  check_writable("`report`", options.report);
  for (const RowTask& task : plan.tasks) {
    try {
      guard.writes(fmt::format("the policy of line {}", task.line), task.policy_out);
      guard.writes(fmt::format("the report of line {}", task.line), task.report);
    } catch (const Error& error) {
      throw InputError(plan.manifest.string(), task.line, error.what());
    }
  }
}

/// Lets the other ranks go, however rank 0 leaves.
class Dismissal {
 public:
  explicit Dismissal(Cluster* cluster) : cluster_(cluster) {}
  Dismissal(const Dismissal&) = delete;
  Dismissal& operator=(const Dismissal&) = delete;

  ~Dismissal() {
    if (cluster_ == nullptr) return;
    const int ranks = cluster_->place().ranks;
    for (int rank = 1; rank < ranks; ++rank) cluster_->send(rank, {kStop});
    for (int gone = 1; gone < ranks; ++gone) await_stop(*cluster_);
  }

 private:
  Cluster* cluster_;
};

class Dispatcher {
 public:
  Dispatcher(const BatchPlan& plan, const BatchOptions& options, const Cluster::Place& place,
             BatchResult& result)
      : plan_(plan), options_(options), result_(result), ranks_(place.ranks) {
    std::vector<std::string> earlier(plan.tasks.size());
    if (!options.output.empty()) {
      file_ = std::make_unique<ResultsFile>(options.output);
      earlier = file_->resume(plan, result.notes);
    }
    for (std::size_t task = 0; task < earlier.size(); ++task) {
      if (earlier[task].empty()) {
        waiting_.insert(task);
      } else {
        keep(row_in(earlier[task]));
      }
    }
    result.reused = result.rows.size();
    allowance_ = allowance_for(plan, options, place, gpus_for(options));
    ranks_[0].lanes = allowance_.lanes;
    // The other ranks have yet to make their offers, so each is taken to be like this one.
    const std::size_t rows = std::max<std::size_t>(waiting_.size(), 1);
    const std::size_t lanes = allowance_.lanes * ranks_.size();
    job_rows_ = divided_up(rows, lanes * divided_up(rows, lanes * allowance_.rows));
  }

  void run(FinishRow finish_row) {
    Lanes lanes(plan_, allowance_, finish_row);
    while (result_.rows.size() < plan_.tasks.size() && !result_.interrupted) {
      // First, so that a rank whose offer has come gets its share of the jobs.
      while (const auto message =
                 options_.cluster != nullptr ? options_.cluster->receive() : std::nullopt)
        hear(message->first, message->second);
      hand_out(lanes);
      for (BatchRow& row : lanes.collect()) finish(0, std::move(row));
      const auto done = static_cast<double>(result_.rows.size() - result_.reused);
      const auto wanted = static_cast<double>(plan_.tasks.size() - result_.reused);
      const double share = std::min((done + lanes.running_share()) / wanted, 1.0);
      result_.interrupted = options_.on_progress &&
                            !options_.on_progress({result_.rows.size(), plan_.tasks.size(), share});
    }
    result_.interrupted = result_.rows.size() < plan_.tasks.size();
    std::ranges::sort(result_.rows, {}, &BatchRow::row);
  }

 private:
  struct Rank {
    std::size_t lanes = 0;
    /// For each busy lane, the tasks that it has yet to finish.
    std::vector<std::set<std::size_t>> running;

    [[nodiscard]] std::size_t free_lanes() const { return lanes - running.size(); }
  };

  /// Neighbouring rows cost alike, so a job takes its rows from all over the plan.
  std::set<std::size_t> take_job() {
    std::set<std::size_t> job;
    for (std::size_t from = 0; job.size() < job_rows_ && !waiting_.empty();) {
      auto next = waiting_.lower_bound(from);
      if (next == waiting_.end()) next = waiting_.begin();
      from = *next + plan_.tasks.size() / job_rows_;
      job.insert(waiting_.extract(next));
    }
    return job;
  }

  /// Each job goes to the rank with the most lanes free.
  void hand_out(Lanes& lanes) {
    while (!waiting_.empty()) {
      const auto rank = std::ranges::max_element(ranks_, {}, &Rank::free_lanes);
      if (rank->free_lanes() == 0) return;
      const std::set<std::size_t>& job = rank->running.emplace_back(take_job());
      const std::size_t sharing =
          divided_up(plan_.tasks.size() - result_.rows.size(), ranks_.size() * job_rows_);
      if (rank == ranks_.begin()) {
        lanes.submit({job.begin(), job.end()}, sharing);
      } else {
        options_.cluster->send(static_cast<int>(rank - ranks_.begin()),
                               fmt::format("{}{} {}", kRow, sharing, fmt::join(job, " ")));
      }
    }
  }

  void hear(int rank, const std::string& message) {
    const std::string text = message.substr(1);
    if (message[0] == kRow) return finish(rank, row_in(text));
    if (message[0] == kOffer && text.ends_with(' ' + digest_of(plan_))) {
      ranks_[rank].lanes = std::stoul(text);
      return;
    }
    result_.notes.push_back(fmt::format(
        "Rank {} {}: {}", rank,
        ranks_[rank].lanes == 0 ? "took no part" : "gave up, and the others took its rows",
        message[0] == kOffer ? "it sees other files than rank 0. Put them on a shared file system."
                             : spelled_note(plan_, text)));
    for (std::set<std::size_t>& job : ranks_[rank].running) waiting_.merge(job);
    ranks_[rank] = {};
  }

  void finish(int rank, BatchRow row) {
    const std::size_t task = row.row - 1;
    for (std::set<std::size_t>& job : ranks_[rank].running) job.erase(task);
    std::erase(ranks_[rank].running, std::set<std::size_t>());
    if (file_) file_->add(task, row.json);
    keep(std::move(row));
  }

  void keep(BatchRow row) {
    row.perturbation = plan_.tasks.at(row.row - 1).perturbation;
    result_.rows.push_back(std::move(row));
  }

  const BatchPlan& plan_;
  const BatchOptions& options_;
  BatchResult& result_;
  std::unique_ptr<ResultsFile> file_;
  Allowance allowance_{};
  /// The rows that a lane is given at once.
  std::size_t job_rows_ = 1;
  std::set<std::size_t> waiting_;
  std::vector<Rank> ranks_;
};

}  // namespace

BatchResult run_plan(const MakePlan& make_bare_plan, const BatchOptions& options,
                     FinishRow finish_row) {
  const Stopwatch stopwatch;
  const auto make_plan = [&] {
    BatchPlan plan = make_bare_plan();
    check_row_options({options.narrowing, options.defaults}, plan.is_diff, plan.has_log());
    add_fingerprints(plan);
    return plan;
  };
  BatchResult result;
  const Cluster::Place place =
      options.cluster != nullptr ? options.cluster->place() : Cluster::Place{0, 1, 0, 1};
  if (place.rank != 0) {
    help(*options.cluster, make_plan, options, finish_row);
    return result;
  }
  const Dismissal dismissal(options.cluster);
  const BatchPlan plan = make_plan();
  guard_outputs(plan, options);
  result.notes = plan.notes;
  for (const Source& source : plan.sources) {
    if (plan.family) result.models.push_back(source.name);
  }
  if (plan.swept) result.swept = plan.sources[0].name;
  Dispatcher(plan, options, place, result).run(finish_row);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap::batching
