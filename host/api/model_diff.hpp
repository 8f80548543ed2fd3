#pragma once

#include <exception>
#include <span>
#include <variant>
#include <vector>

#include "tracegap/diff.hpp"

namespace tracegap {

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
