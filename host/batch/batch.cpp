// Hands rows out, to this process's lanes and to other ranks, as they come free.
#include "tracegap/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/base/checks.hpp"
#include "host/base/stopwatch.hpp"
#include "host/batch/lanes.hpp"
#include "host/batch/result_lines.hpp"
#include "host/batch/results_file.hpp"
#include "kernels/cuda/cuda_backend.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace batching {
namespace {

// A message is one of these letters, and then its text.
constexpr char kOffer = 'o';   // Lanes, then the digest of the plan.
constexpr char kUnable = 'u';  // The error.
constexpr char kRow = 'r';     // From rank 0, the task and the rows left; to it, the result line.
constexpr char kStop = 's';    // From rank 0; and back, as a rank's last word.

using MakePlan = std::function<Plan()>;

/// Ranks that see other files would give other answers.
std::string digest_of(const Plan& plan) {
  std::string all;
  for (const Task& task : plan.tasks) all += task.fingerprint + ' ';
  return std::to_string(std::hash<std::string>()(all));
}

void pause_briefly() {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void help(Cluster& cluster, const MakePlan& make_plan, const BatchOptions& options) {
  try {
    const Plan plan = make_plan();
    const Allowance allowance =
        allowance_for(plan, options, cluster.place(), kernels::count_gpus());
    Lanes lanes(plan, allowance);
    cluster.send(0, fmt::format("{}{} {}", kOffer, allowance.lanes, digest_of(plan)));
    for (auto message = cluster.receive(); !message || message->second[0] != kStop;
         message = cluster.receive()) {
      if (message) {
        const std::string& text = message->second;
        lanes.submit(std::stoul(text.substr(1)), std::stoul(text.substr(text.find(' '))));
      } else {
        for (const Lanes::Finished& done : lanes.collect()) cluster.send(0, kRow + done.line);
      }
    }
  } catch (const Error& error) {
    cluster.send(0, kUnable + std::string(error.what()));
    while (!cluster.receive()) pause_briefly();
  }
  cluster.send(0, {kStop});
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
    for (int gone = 1; gone < ranks;) {
      const auto message = cluster_->receive();
      if (!message) pause_briefly();
      if (message && message->second[0] == kStop) ++gone;
    }
  }

 private:
  Cluster* cluster_;
};

class Dispatcher {
 public:
  Dispatcher(const Plan& plan, const BatchOptions& options, const Cluster::Place& place,
             BatchResult& result)
      : plan_(plan), options_(options), result_(result), free_(place.ranks) {
    std::vector<std::string> earlier(plan.tasks.size());
    if (!options.output.empty()) {
      file_ = std::make_unique<ResultsFile>(options.output);
      earlier = file_->resume(plan, result.notes);
    }
    for (std::size_t task = 0; task < earlier.size(); ++task) {
      if (earlier[task].empty()) {
        pending_.push_back(task);
      } else {
        keep(earlier[task]);
      }
    }
    result.reused = result.rows.size();
    allowance_ = allowance_for(plan, options, place, kernels::count_gpus());
    free_[0] = allowance_.lanes;
  }

  void run() {
    Lanes lanes(plan_, allowance_);
    while (result_.rows.size() < plan_.tasks.size() && !result_.interrupted) {
      hand_out(lanes);
      for (const Lanes::Finished& done : lanes.collect()) finish(0, done.line);
      while (const auto message =
                 options_.cluster != nullptr ? options_.cluster->receive() : std::nullopt)
        hear(message->first, message->second);
      const auto done = static_cast<double>(result_.rows.size() - result_.reused);
      const double share =
          std::min((done + lanes.running_share()) / static_cast<double>(pending_.size()), 1.0);
      result_.interrupted = options_.on_progress &&
                            !options_.on_progress({result_.rows.size(), plan_.tasks.size(), share});
    }
    result_.interrupted = result_.rows.size() < plan_.tasks.size();
    std::ranges::sort(result_.rows, {}, &BatchRow::row);
  }

 private:
  /// Each row goes to the rank with the most lanes free.
  void hand_out(Lanes& lanes) {
    for (; next_ < pending_.size(); ++next_) {
      const auto rank = std::ranges::max_element(free_);
      if (*rank == 0) return;
      --*rank;
      const std::size_t sharing =
          (pending_.size() - (result_.rows.size() - result_.reused) + free_.size() - 1) /
          free_.size();
      if (rank == free_.begin()) {
        lanes.submit(pending_[next_], sharing);
      } else {
        options_.cluster->send(static_cast<int>(rank - free_.begin()),
                               fmt::format("{}{} {}", kRow, pending_[next_], sharing));
      }
    }
  }

  void hear(int rank, const std::string& message) {
    const std::string text = message.substr(1);
    if (message[0] == kRow) {
      finish(rank, text);
    } else if (message[0] == kOffer && text.ends_with(' ' + digest_of(plan_))) {
      free_[rank] = std::stoul(text);
    } else {
      result_.notes.push_back(
          fmt::format("Rank {} took no part: {}", rank,
                      message[0] == kOffer
                          ? "it sees other files than rank 0. Put them on a shared file system."
                          : text));
    }
  }

  void finish(int rank, const std::string& line) {
    ++free_[rank];
    if (file_) file_->append(line);
    keep(line);
  }

  void keep(std::string_view line) {
    result_.rows.push_back(read_line(line.substr(0, line.size() - 1), "a result", 1).row);
  }

  const Plan& plan_;
  const BatchOptions& options_;
  BatchResult& result_;
  std::unique_ptr<ResultsFile> file_;
  Allowance allowance_{};
  std::vector<std::size_t> pending_;
  std::size_t next_ = 0;
  std::vector<std::size_t> free_;  ///< Lanes, by rank.
};

BatchResult run_plan(const MakePlan& make_bare_plan, const BatchOptions& options) {
  const Stopwatch stopwatch;
  const auto make_plan = [&] {
    check_options(options.defaults);
    Plan plan = make_bare_plan();
    add_fingerprints(plan);
    return plan;
  };
  BatchResult result;
  const Cluster::Place place =
      options.cluster != nullptr ? options.cluster->place() : Cluster::Place{0, 1, 0, 1};
  if (place.rank != 0) {
    help(*options.cluster, make_plan, options);
    return result;
  }
  const Dismissal dismissal(options.cluster);
  const Plan plan = make_plan();
  for (const Source& source : plan.sources) {
    if (plan.family) result.models.push_back(source.name);
  }
  Dispatcher(plan, options, place, result).run();
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace
}  // namespace batching

BatchResult batch(const std::filesystem::path& manifest, const BatchOptions& options) {
  return batching::run_plan([&] { return batching::read_manifest(manifest, options); }, options);
}

BatchResult matrix(const std::vector<ModelSource>& models, const BatchOptions& options) {
  return batching::run_plan([&] { return batching::all_pairs(models, options); }, options);
}

}  // namespace tracegap
