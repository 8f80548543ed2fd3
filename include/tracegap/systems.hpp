// What serves models and simulators alike.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap {

/// As for a model. A simulator's policy is one of ours, or a list of actions. A continuous action
/// is a line of numbers, and only `agent_for` follows those.
GivenPolicy read_policy(const std::filesystem::path& path, const AnySystem& system,
                        std::optional<std::size_t> start_node = {});

/// The rule in the JSON of a result, or of just its finding. Throws `InputError`.
TransitionRule read_rule(const std::filesystem::path& path);
TransitionRule parse_rule(std::string_view text, const std::string& name = "<text>");

/// As `compare` with `same_seed`, but on that one episode: its seed and its actions.
Comparison replay(const AnySystem& first, const AnySystem& second,
                  const FirstDifference& difference, const CompareOptions& options = {});

/// What `replay` takes. Of a finding, only the rule and its texts are read; and of a first
/// difference, the seed and the actions.
using Replayable = std::variant<std::vector<Step>, TransitionFinding, FirstDifference>;

/// From the JSON of a witness, a finding or a result. A result gives its witness, or its finding if
/// it has no witness that looks at every step. Throws `InputError`.
Replayable read_replayable(const std::filesystem::path& path);
Replayable parse_replayable(std::string_view text, const std::string& name = "<text>");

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
/// With no divergence, the closest is the one whose difference took the most steps to find.
std::vector<Candidate<Comparison>> rank(const AnySystem& first,
                                        const std::vector<AnySystem>& candidates,
                                        const Agent& agent, const CompareOptions& options = {});
std::vector<Candidate<Bounds>> rank_exactly(const Model& first,
                                            const std::vector<Model>& candidates,
                                            const GivenPolicy& policy,
                                            const ExactOptions& options = {});

/// The divergence of a result, if its run got that far.
std::optional<double> divergence_of(const Comparison& result);
std::optional<double> divergence_of(const Bounds& result);

}  // namespace tracegap
