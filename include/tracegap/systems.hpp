// What serves models and simulators alike.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap {

std::string name_of(const AnySystem& system);

/// As for a model. A simulator's policy is one of ours, or a list of actions.
GivenPolicy read_policy(const std::filesystem::path& path, const AnySystem& system,
                        std::optional<std::size_t> start_node = {});

/// The trace in the JSON of a result, or of just its witness. Throws `InputError`.
std::vector<Step> read_witness(const std::filesystem::path& path);

/// A system in a ranking.
template <class Result>
struct Candidate {
  std::string name;
  /// Its place among those that were given.
  std::size_t index;
  Result result;
};

/// Evaluates the policy in each candidate, and puts the closest to `first` first. The candidates
/// share alpha, so the chance of any false alarm is at most alpha.
std::vector<Candidate<Comparison>> rank(const AnySystem& first,
                                        const std::vector<AnySystem>& candidates,
                                        const GivenPolicy& policy,
                                        const CompareOptions& options = {});
std::vector<Candidate<Bounds>> rank_exactly(const Model& first,
                                            const std::vector<Model>& candidates,
                                            const GivenPolicy& policy,
                                            const ExactOptions& options = {});

/// The divergence of a result, if its run got that far.
std::optional<double> divergence_of(const Comparison& result);
std::optional<double> divergence_of(const Bounds& result);

}  // namespace tracegap
