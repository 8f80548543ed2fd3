#include "tracegap/systems.hpp"

#include <algorithm>
#include <utility>

#include "host/live/model_simulator.hpp"

namespace tracegap {
namespace {

template <class Result, class System, class Evaluate>
std::vector<Candidate<Result>> ranked(const std::vector<System>& candidates, Evaluate evaluate_in) {
  std::vector<Candidate<Result>> ranking;
  ranking.reserve(candidates.size());
  for (const System& candidate : candidates)
    ranking.push_back({name_of(candidate), ranking.size(), evaluate_in(candidate)});
  std::ranges::stable_sort(ranking, {}, [](const Candidate<Result>& candidate) {
    constexpr double kLargestDivergence = 2;
    return std::pair{candidate.result.verdict == Verdict::kDifferent,
                     divergence_of(candidate.result).value_or(kLargestDivergence)};
  });
  return ranking;
}

}  // namespace

std::string name_of(const AnySystem& system) {
  return live::outline_of(system).name();
}

GivenPolicy read_policy(const std::filesystem::path& path, const AnySystem& system,
                        std::optional<std::size_t> start_node) {
  return read_policy(path, live::outline_of(system), start_node);
}

std::optional<double> divergence_of(const Comparison& result) {
  return result.estimate ? std::optional(result.estimate->divergence) : std::nullopt;
}

std::optional<double> divergence_of(const Bounds& result) {
  return result.divergence;
}

std::vector<Candidate<Comparison>> rank(const AnySystem& first,
                                        const std::vector<AnySystem>& candidates,
                                        const GivenPolicy& policy, const CompareOptions& options) {
  CompareOptions each = options;
  each.alpha /= static_cast<double>(candidates.size());
  return ranked<Comparison>(
      candidates, [&](const AnySystem& other) { return evaluate(first, other, policy, each); });
}

std::vector<Candidate<Bounds>> rank_exactly(const Model& first,
                                            const std::vector<Model>& candidates,
                                            const GivenPolicy& policy,
                                            const ExactOptions& options) {
  return ranked<Bounds>(candidates, [&](const Model& other) {
    return evaluate_exactly(first, other, policy, options);
  });
}

}  // namespace tracegap
