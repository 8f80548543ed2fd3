#include "host/belief/search/search.hpp"

#include <algorithm>
#include <cmath>

#include "host/belief/search/gpu_tables.hpp"
#include "host/systems/model/filter.hpp"

namespace tracegap::belief {
namespace {

using kernels::beliefs::kLeastReward;

/// Of the effort, from one pass to the next. Near the end of a budget it falls to the least.
constexpr double kEffortGrowth = 1.5;
constexpr double kLeastEffortGrowth = 1.05;
/// By then every history that a float can weigh has been tried.
constexpr double kMostEffort = 1e30;
/// A pass that is cut short leaves a tree that depends on the order of the work, so only one that
/// grows out of all proportion is.
constexpr u64 kMostOverrun = 4;
constexpr u64 kOverrunHistories = 1024;
/// As a `Test`, and then as a node of a policy.
constexpr u64 kBytesPerTest = 100;
/// Each level takes memory, so what lies deeper is left out.
constexpr u32 kDeepestSearch = 1000;

std::vector<const Predictors*> systems_of(std::span<const Subject> subjects) {
  std::vector<const Predictors*> systems;
  for (const Subject& subject : subjects) systems.push_back(subject.systems);
  return systems;
}

/// Each test's children, as a list through their places that ends with 0.
struct Children {
  std::vector<u32> first;
  std::vector<u32> next;
};

BestTester tester_from(std::span<const Test> tests, const Children& children, u32 root) {
  // By more than rounding, so that the first of equals is kept.
  constexpr double kWeightier = 1 + 1e-6;
  BestTester tester;
  std::vector<u32> places{root};
  std::vector<Policy::Branch> branches;
  u32 top = root;
  double top_worth = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Test& test = tests[places[i]];
    if (test.reward >= kLeastReward && test.weight * test.reward > top_worth * kWeightier) {
      top = places[i];
      top_worth = test.weight * test.reward;
    }
    branches.clear();
    for (u32 child = children.first[places[i]]; child != 0; child = children.next[child])
      branches.push_back({tests[child].observation, child});
    std::ranges::sort(branches, {}, &Policy::Branch::observation);
    for (auto& [observation, node] : branches)
      places.push_back(static_cast<u32>(std::exchange(node, places.size())));
    tester.policy.push_back({test.action, branches});
  }
  if (top_worth == 0) return tester;
  std::vector<IndexedStep> history;
  for (u32 place = top; place != root; place = tests[place].parent)
    history.push_back({tests[tests[place].parent].action, tests[place].observation});
  std::ranges::reverse(history);
  tester.weightiest.emplace(std::move(history), tests[top].action);
  return tester;
}

}  // namespace

Scorer scorer_for(const AlignedPair& pair, Objective objective, double gamma) {
  constexpr double kPsrZero = 1e-9;
  const bool are_tables = std::holds_alternative<Dynamics>(pair.systems[0]) &&
                          std::holds_alternative<Dynamics>(pair.systems[1]);
  return {objective, pair.reset_step, gamma, are_tables ? 0 : kPsrZero};
}

BeliefSearch::BeliefSearch(std::span<const Subject> subjects, u64 max_bytes,
                           std::optional<u64> budget, const kernels::Workers& workers)
    : systems_(systems_of(subjects)),
      max_bytes_(max_bytes),
      budget_(budget),
      workers_(workers),
      records_(subjects.size()),
      on_cpu_(systems_,
              std::min(std::ranges::max(subjects, {}, &Subject::steps).steps, kDeepestSearch),
              max_bytes, workers) {
  for (const auto& [systems, scorer, steps] : subjects) {
    pairs_.push_back({scorer, static_cast<u32>(systems->pair().actions.size()),
                      static_cast<u32>(systems->pair().observations.size()),
                      std::min(steps, kDeepestSearch), 1, 1, 0,
                      budget ? kMostOverrun * *budget + kOverrunHistories : ~u64{0}});
  }
}

void BeliefSearch::rescale(u32 pair) {
  pairs_[pair].scale = static_cast<float>(std::max(lower(pair), kLeastReward));
}

void BeliefSearch::seed(const std::function<std::vector<Trace>(u32 pair)>& traces_for,
                        const std::function<bool()>& keep_going) {
  on_cpu_.for_each_tree(pairs_, [&](u32 pair, Walker& walker) {
    pairs_[pair].effort = 1;
    for (const Trace& trace : traces_for(pair)) {
      if (!std::isfinite(lower(pair)) || has_spent_budget(pair)) return;
      rescale(pair);
      const std::size_t steps = std::min<std::size_t>(trace.size(), pairs_[pair].steps);
      walker.plant(pair, std::span(trace).first(steps - 1));
      if (!keep_going()) return;
    }
  });
}

double BeliefSearch::next_effort(u32 pair) const {
  double growth = kEffortGrowth;
  if (budget_) {
    // The histories grow about as the effort does.
    const double room = static_cast<double>(*budget_) / static_cast<double>(histories(pair) + 1);
    growth = std::clamp(std::sqrt(room), kLeastEffortGrowth, growth);
  }
  // With less, nothing would be due.
  const double least = kLeastEffortGrowth / forest().root(pair).priority;
  return std::max({records_[pair].effort * growth, least, 1.0});
}

bool BeliefSearch::can_go_on(u32 pair) const {
  return !records_[pair].is_retired && !has_spent_budget(pair) && !out_of_memory() &&
         std::isfinite(lower(pair)) && next_effort(pair) < kMostEffort;
}

void BeliefSearch::run_pass(const std::function<bool()>& keep_going) {
  for (u32 pair = 0; pair < pairs_.size(); ++pair) {
    pairs_[pair].effort = can_go_on(pair) ? static_cast<float>(next_effort(pair)) : 0;
    rescale(pair);
  }
  if (!in_use_->run_pass(pairs_, keep_going)) return;
  for (u32 pair = 0; pair < pairs_.size(); ++pair) {
    if (pairs_[pair].effort == 0) continue;
    records_[pair].effort = pairs_[pair].effort;
    records_[pair].passes.push_back({histories(pair), lower(pair)});
  }
}

double BeliefSearch::recent_gain(u32 pair) const {
  const std::vector<Milestone>& passes = records_[pair].passes;
  const auto later =
      std::ranges::upper_bound(passes, histories(pair) / 4, {}, &Milestone::histories);
  return later == passes.begin() || lower(pair) == 0 ? 1 : 1 - later[-1].lower / lower(pair);
}

bool BeliefSearch::suits_gpu() const {
  return std::ranges::all_of(systems_, [](const Predictors* systems) {
    return std::ranges::all_of(std::array{systems->filter(0), systems->filter(1)},
                               [](const Filter* each) { return each && each->shown(); });
  });
}

void BeliefSearch::move_to(kernels::Gpu& gpu, u64 max_bytes) {
  before_moving_ = {pairs_, records_};
  on_gpu_ = plant_on_gpu(gpu, systems_, pairs_, on_cpu_.cells(), max_bytes, workers_);
  in_use_ = on_gpu_.get();
}

void BeliefSearch::return_to_cpu() {
  if (!on_gpu_) return;
  in_use_ = &on_cpu_;
  on_gpu_.reset();
  std::tie(pairs_, records_) = std::move(before_moving_);
}

std::vector<BestTester> BeliefSearch::best_testers() {
  // The subtrees at one depth share no histories, so few of them can each hold this share.
  const u64 most_tests = max_bytes_ / kBytesPerTest;
  u64 histories = 0;
  u64 levels = 0;
  for (const Pair& pair : pairs_) {
    histories += pair.histories;
    levels += pair.steps;
  }
  const bool may_overflow = is_on_gpu() && histories > most_tests;
  const std::vector<Test> tests = in_use_->best_tests(
      may_overflow ? static_cast<double>(levels) / static_cast<double>(most_tests) : 0);
  Children children{std::vector<u32>(tests.size()), std::vector<u32>(tests.size())};
  for (auto place = static_cast<u32>(pairs_.size()); place < tests.size(); ++place)
    children.next[place] = std::exchange(children.first[tests[place].parent], place);
  std::vector<BestTester> testers(pairs_.size());
  workers_.for_ranges(testers.size(), 1, [&](std::size_t pair, std::size_t, std::size_t) {
    testers[pair] = tester_from(tests, children, static_cast<u32>(pair));
  });
  return testers;
}

}  // namespace tracegap::belief
