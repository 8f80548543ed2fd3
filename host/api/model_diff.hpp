#pragma once

#include <exception>
#include <span>
#include <variant>
#include <vector>

#include "tracegap/diff.hpp"

namespace tracegap {

/// Whether `diff` works two models' bounds out, or leaves the job to `compare`.
bool works_from_tables(const CompareOptions& options);
void check_diff_options(const DiffOptions& options, bool for_models);

/// Holds an `Error` where the pair has no result.
using DiffOutcome = std::variant<Diff, std::exception_ptr>;

/// Throws the error, if that is what it holds.
Diff result_of(DiffOutcome outcome);

/// The strongest answer on two models, within the time.
Diff diff_models(const Model& first, const Model& second, const DiffOptions& options,
                 double seconds);

/// The same on one model against each of some others, whose beliefs are searched
/// together. The `seconds` and the options' limits are for each pair.
std::vector<DiffOutcome> diff_models(const Model& first, std::span<const Model> rivals,
                                     const DiffOptions& options, double seconds);

}  // namespace tracegap
