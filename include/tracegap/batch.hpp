// Many comparisons at once.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tracegap/diff.hpp"
#include "tracegap/log.hpp"
#include "tracegap/perturb.hpp"

namespace tracegap {

/// Processes that share a batch, as under MPI. Each makes the same call on the same files. Rank 0
/// hands out the rows, and alone gets the results. Only the calling thread uses this.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  struct Place {
    int rank;
    int ranks;
    /// Among the ranks on this machine.
    int local_rank;
    int local_ranks;
  };

  [[nodiscard]] virtual Place place() const = 0;
  /// Messages between two ranks keep their order.
  virtual void send(int rank, const std::string& message) = 0;
  /// The sender and the message, if one has come. It does not wait.
  virtual std::optional<std::pair<int, std::string>> receive() = 0;
};

struct BatchProgress {
  std::size_t finished;
  std::size_t rows;
  /// The share that is done of the rows that this call has to run.
  double share;
};

struct BatchResult;

struct BatchOptions {
  /// A manifest's columns override these. `threads` is for all rows together, and `max_memory` for
  /// each. `gpu` and `on_progress` are not used.
  TRACEGAP_OPTION_GROUP(CompareOptions, defaults);
  TRACEGAP_OPTION_GROUP(ReadOptions, reading);
  TRACEGAP_OPTION(std::filesystem::path, output, {},
                  .help =
                      "Append each result as a line of JSON; run again, it does only what is "
                      "missing");
  TRACEGAP_OPTION(unsigned, jobs, 0,
                  .help = "The rows to run at once; 0 chooses by the cores, GPUs and memory");
  Cluster* cluster = nullptr;
  /// Called on the calling thread, many times a second. Returning false drops the running rows.
  std::function<bool(const BatchProgress&)> on_progress{};
  /// How the rows' notes name options. A manifest's errors name its columns.
  Spelling spelling = Spelling::kField;
  TRACEGAP_OPTION(std::filesystem::path, csv, {}, .help = "Write the results as a table");
  TRACEGAP_OPTION(std::filesystem::path, report, {},
                  .help = "Write a page with the table and a chart");
  /// Called on rank 0 before `csv` and `report` are written, so that a full disk loses no result.
  std::function<void(const BatchResult&)> on_result{};
  TRACEGAP_OPTION(bool, diff, false, .help = "Answer each row as 'diff' does, not as 'compare'");
  /// These are for each row, and a manifest's columns only with `diff`.
  TRACEGAP_OPTION_GROUP(Narrowing, narrowing);
  /// `max_memory` is that of `defaults`.
  TRACEGAP_OPTION_GROUP(LogOptions, logs);
};

/// By default it is the divergence paper's experiment.
struct SweepOptions {
  TRACEGAP_OPTION(std::vector<Perturbation>, kinds,
                  std::vector({Perturbation::kSwapTransition, Perturbation::kSwapObservation,
                               Perturbation::kSpreadTransitions,
                               Perturbation::kSpreadObservations}),
                  .help = "What to change", .choices = kPerturbationNames);
  TRACEGAP_OPTION(std::vector<double>, strengths, {1}, .help = "How much, where 1 is the paper's",
                  .range = above(0).to(1));
  TRACEGAP_OPTION(std::uint32_t, seeds, 10,
                  .help = "The copies of each kind and strength, at seeds from 0",
                  .range = from(1));
  /// `diff` is taken to be set. Rows that are searched together share one `max_memory`.
  TRACEGAP_OPTION_GROUP(BatchOptions, batch);
};

struct BatchRow {
  /// Counts from 1.
  std::size_t row = 0;
  std::string first;
  std::string second;
  /// Empty if the row failed, and `error` says why.
  std::optional<Verdict> verdict;
  std::string error;
  std::optional<Estimate> estimate;
  /// In a matrix, multiplied by the number of pairs.
  double p_value = 1;
  std::uint64_t episodes = 0;
  /// The whole result, as in the output file.
  std::string json;
  /// In a sweep, what made the second model.
  std::optional<PerturbOptions> perturbation{};
};

struct BatchResult {
  /// The finished rows, in order.
  std::vector<BatchRow> rows;
  /// Of a matrix, its models.
  std::vector<std::string> models;
  /// The rows that the output file already had.
  std::size_t reused = 0;
  bool interrupted = false;
  double seconds = 0;
  std::vector<std::string> notes;
  /// Of a sweep, its model's name.
  std::optional<std::string> swept{};
};

/// Runs each row of a table with the columns `first` and `second`. A row's answer is that of
/// `compare` or `diff`. Throws `Error` if the manifest cannot be read, or an output cannot be
/// written or is also an input or another output.
BatchResult batch(const std::filesystem::path& manifest, const BatchOptions& options = {});

/// A model or a log, or the file of one.
using ModelSource = std::variant<std::filesystem::path, Model, Log>;

/// Compares all pairs, each at alpha over their number, so that the chance of any false alarm is
/// at most alpha.
BatchResult matrix(const std::vector<ModelSource>& models, const BatchOptions& options = {});

/// `diff` of a model against the copies that `perturb` makes of it: a row for each kind, strength
/// and seed, in that order. Throws `Error` if the model cannot be read or is a PSR, and as `batch`
/// does. A kind that has nothing to change is an error of its rows.
BatchResult sweep(const ModelSource& model, const SweepOptions& options = {});

}  // namespace tracegap
