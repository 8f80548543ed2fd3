// A batch's rows, ready to run.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/core/options.hpp"
#include "host/io/text/json.hpp"
#include "tracegap/batch.hpp"

namespace tracegap::batching {

/// A model or a log that rows share.
struct Source {
  /// As the first row to use it wrote it, so that results do not depend on the working folder.
  std::string name;
  ModelSource origin;
  ReadOptions reading;
  LogOptions log_reading;
  bool is_log = false;
  /// Whether it could not be read when the batch began.
  bool missing = false;
};

/// Throws `Error`.
AnySystem load(const Source& source);

struct RowTask {
  std::array<std::string, 2> names;
  std::array<std::size_t, 2> sources{};
  /// `compare` takes only their `comparing`.
  DiffOptions options;
  std::filesystem::path policy_out{};
  std::filesystem::path report{};
  std::vector<std::pair<std::string, std::string>> extra{};
  /// Set where the row itself is faulty.
  std::string error{};
  /// Of all that the answer depends on.
  std::string fingerprint{};
  /// In the manifest.
  std::size_t line = 0;
  /// Present where the second model is made from the first.
  std::optional<PerturbOptions> perturbation{};
};

struct BatchPlan {
  /// Whether the rows are answered by `diff`.
  bool is_diff;
  Spelling spelling;
  std::vector<Source> sources{};
  std::vector<RowTask> tasks{};
  /// The comparisons that share alpha, in a matrix.
  std::optional<std::size_t> family{};
  /// Empty in a matrix or a sweep.
  std::filesystem::path manifest{};
  /// Every file that a row names as a model, a faulty row's too.
  std::vector<std::filesystem::path> inputs{};
  std::vector<std::string> notes{};
  /// In a sweep, the one model. The rows differ only in their perturbations of it.
  std::optional<Model> swept{};

  [[nodiscard]] bool has_log() const { return std::ranges::any_of(sources, &Source::is_log); }
};

std::string_view name_of(Perturbation kind);

/// Throws `Error` unless a row can run with these, on two models or else with a log.
void check_row_options(const DiffOptions& options, bool is_diff, bool has_log);

/// Throws `InputError` if it is not a table with the two columns. A faulty row only gets an error.
BatchPlan parse_manifest(std::string_view text, const std::filesystem::path& path,
                         const BatchOptions& options);
BatchPlan all_pairs(const std::vector<ModelSource>& models, const BatchOptions& options);
/// Throws `Error` if the model cannot be read or perturbed at all.
BatchPlan perturbed_copies(const ModelSource& model, const SweepOptions& options);

/// Those that bear on the answer and are not at their defaults, as text. So a new option leaves
/// the fingerprints of stored rows as they were.
template <class Group>
std::string changed_options(Group group, const std::vector<std::string_view>& except = {}) {
  Group defaults;
  const Options before = without(options_of(defaults), except);
  const Options after = without(options_of(group), except);
  std::string changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i].declaration().affects_answer && after[i].text() != before[i].text())
      changes += ' ' + after[i].name() + '=' + after[i].text();
  }
  return changes;
}

/// They tell whether a stored result is still the answer to a row. This reads every file once.
void add_fingerprints(BatchPlan& plan);

/// Writes the files that a row asks for, and returns the fields of its result. Output is the
/// business of the layer above.
using FinishRow = formats::Json (*)(const RowTask& task,
                                    const std::variant<Comparison, Diff>& result);

/// Hands the rows out to this process's lanes and to other ranks, as they come free. Every rank
/// makes its own plan, and only rank 0 gets the results.
BatchResult run_plan(const std::function<BatchPlan()>& make_bare_plan, const BatchOptions& options,
                     FinishRow finish_row);

/// A note, or a row's error, with options as the batch's caller spells them. In an error, a
/// manifest's options are its columns.
std::string spelled_note(const BatchPlan& plan, std::string_view note);
std::string spelled_error(const BatchPlan& plan, std::string_view error);

}  // namespace tracegap::batching
