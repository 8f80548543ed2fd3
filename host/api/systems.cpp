#include "tracegap/systems.hpp"

#include <algorithm>
#include <tuple>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/results/policies.hpp"
#include "host/systems/description.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap {
namespace {

/// With no divergence to go by, the system whose difference took longest to find is the closest.
double ease_of_finding(const Comparison& result) {
  return -static_cast<double>(result.found_after.value_or(0));
}

double ease_of_finding(const Bounds& /*result*/) {
  return 0;
}

template <class Result, class System, class Evaluate>
std::vector<Candidate<Result>> ranked(const std::vector<System>& candidates, Evaluate evaluate_in) {
  std::vector<Candidate<Result>> ranking;
  ranking.reserve(candidates.size());
  for (const System& candidate : candidates)
    ranking.push_back({candidate.name(), ranking.size(), evaluate_in(candidate)});
  std::ranges::stable_sort(ranking, {}, [](const Candidate<Result>& candidate) {
    constexpr double kLargestDivergence = 2;
    return std::tuple{candidate.result.verdict == Verdict::kDifferent,
                      candidate.result.verdict == Verdict::kUndecided,
                      divergence_of(candidate.result).value_or(kLargestDivergence),
                      ease_of_finding(candidate.result)};
  });
  return ranking;
}

template <class Given>
std::vector<Candidate<Comparison>> ranked_by_sampling(const AnySystem& first,
                                                      const std::vector<AnySystem>& candidates,
                                                      const Given& policy, CompareOptions each) {
  each.alpha /= static_cast<double>(candidates.size());
  return ranked<Comparison>(
      candidates, [&](const AnySystem& other) { return evaluate(first, other, policy, each); });
}

}  // namespace

GivenPolicy read_policy(const std::filesystem::path& path, const AnySystem& system,
                        std::optional<std::size_t> start_node) {
  if (system.can(&Abilities::tables)) return read_policy(path, *system.model(), start_node);
  const Simulator::Description description = description_of(system);
  const std::size_t width = description.action_ranges.size();
  if (width == 0) {
    // The readers take a model, of which they then need only the name and the actions.
    const ModelData outline{system.name(), {}, description.actions, {}, {}, {}, {}};
    return read_policy(path, Model(std::make_shared<ModelData>(outline)), start_node);
  }
  require(!start_node, "`start_node` is for a policy graph, which needs listed actions.");
  const std::string name = path.string();
  return {formats::read_number_lines(plain_text(read_file(path), name), name, width), name};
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
  return ranked_by_sampling(first, candidates, policy, options);
}

std::vector<Candidate<Comparison>> rank(const AnySystem& first,
                                        const std::vector<AnySystem>& candidates,
                                        const Agent& agent, const CompareOptions& options) {
  return ranked_by_sampling(first, candidates, agent, options);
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
