// Pairs of models made ready for the belief search.
#pragma once

#include <deque>

#include "host/belief/search/search.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {

class Subjects {
 public:
  /// With `table_bytes` of 0, the filters work from the models alone.
  Subjects& add(const Model& first, const Model& second, u32 horizon,
                belief::Objective objective = belief::Objective::kDivergence,
                u64 table_bytes = 1 << 28) {
    const AlignedPair& pair = pairs_.emplace_back(align(first, second, {.ignore_rewards = true}));
    const Predictors* kin = systems_.empty() ? nullptr : &systems_.front();
    systems_.push_back(Predictors(pair).tabulated(table_bytes, kernels::Workers(1), kin));
    subjects_.push_back({&systems_.back(), belief::scorer_for(pair, objective, kGamma),
                         horizon + (pair.reset_step ? 1 : 0)});
    return *this;
  }

  [[nodiscard]] std::span<const belief::Subject> all() const { return subjects_; }

  static constexpr double kGamma = 0.95;

 private:
  std::deque<AlignedPair> pairs_;
  std::deque<Predictors> systems_;
  std::vector<belief::Subject> subjects_;
};

struct Searched {
  std::vector<double> values;
  std::vector<u64> histories;
  /// Of each best tester, node by node: its action, then its observations.
  std::vector<std::vector<std::size_t>> testers;
  u32 passes = 0;
};

/// Runs passes until no pair can go on.
inline Searched finish(
    belief::BeliefSearch& search, std::size_t pairs,
    const std::function<bool()>& keep_going = [] { return true; }) {
  Searched searched;
  const auto is_open = [&] {
    bool any = false;
    for (u32 pair = 0; pair < pairs; ++pair) any = any || search.can_go_on(pair);
    return any;
  };
  for (; is_open(); ++searched.passes) search.run_pass(keep_going);
  for (const belief::BestTester& tester : search.best_testers()) {
    const auto pair = static_cast<u32>(searched.values.size());
    searched.values.push_back(search.lower(pair));
    searched.histories.push_back(search.histories(pair));
    std::vector<std::size_t>& listed = searched.testers.emplace_back();
    for (const Policy::Node& node : tester.policy) {
      listed.push_back(node.action);
      for (const Policy::Branch& branch : node.next) listed.push_back(branch.observation);
    }
  }
  return searched;
}

inline Searched search_on_cpu(const Subjects& subjects, std::optional<u64> budget,
                              unsigned threads = 1, u64 max_bytes = 1 << 28) {
  const kernels::Workers workers(threads);
  belief::BeliefSearch search(subjects.all(), max_bytes, budget, workers);
  return finish(search, subjects.all().size());
}

}  // namespace tracegap::test
