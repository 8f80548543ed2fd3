// One row of a batch, ready to run.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tracegap/batch.hpp"

namespace tracegap::batching {

/// A model that rows share.
struct Source {
  /// As the first row to use it wrote it, so that results do not depend on the working folder.
  std::string name;
  ModelSource origin;
  ReadOptions reading;
  /// Whether it could not be read when the batch began.
  bool missing = false;
};

/// Throws `Error`.
Model load(const Source& source);

struct Task {
  std::array<std::string, 2> names;
  std::array<std::size_t, 2> sources{};
  CompareOptions options;
  std::filesystem::path policy_out{};
  std::filesystem::path report{};
  std::vector<std::pair<std::string, std::string>> extra{};
  /// Set where the row itself is faulty.
  std::string error{};
  /// Of all that the answer depends on.
  std::string fingerprint{};
  /// In the manifest.
  std::size_t line = 0;
  /// Present where the row is answered by `diff`.
  std::optional<Narrowing> narrowing{};
  /// Present where the second model is made from the first.
  std::optional<PerturbOptions> perturbation{};
};

struct BatchPlan {
  std::vector<Source> sources{};
  std::vector<Task> tasks{};
  /// The comparisons that share alpha, in a matrix.
  std::optional<std::size_t> family{};
  /// Empty in a matrix or a sweep.
  std::filesystem::path manifest{};
  /// Every file that a row names as a model, a faulty row's too.
  std::vector<std::filesystem::path> inputs{};
  Spelling spelling = Spelling::kField;
  std::vector<std::string> notes{};
  /// In a sweep, the one model. The rows differ only in their perturbations of it.
  std::optional<Model> swept{};
};

std::string_view name_of(Perturbation kind);

/// Throws `Error` unless a row can run with these.
void check_row_options(const CompareOptions& options, const Narrowing* narrowing);

/// Throws `InputError` if it is not a table with the two columns. A faulty row only gets an error.
BatchPlan read_manifest(const std::filesystem::path& path, const BatchOptions& options);
BatchPlan parse_manifest(std::string_view text, const std::filesystem::path& path,
                         const BatchOptions& options);
BatchPlan all_pairs(const std::vector<ModelSource>& models, const BatchOptions& options);
/// Throws `Error` if the model cannot be read or perturbed at all.
BatchPlan perturbed_copies(const ModelSource& model, const SweepOptions& options);

/// Throws `Error` if a file that the batch writes is also an input or another output.
void guard_outputs(const BatchPlan& plan, const BatchOptions& options);

/// A note, or a row's error, with options as the batch's caller spells them. In an error, a
/// manifest's options are its columns.
std::string spelled_note(const BatchPlan& plan, std::string_view note);
std::string spelled_error(const BatchPlan& plan, std::string_view error);

}  // namespace tracegap::batching
