#include "host/paper/runs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "host/api/devices.hpp"
#include "host/estimate/findings.hpp"
#include "host/model/accumulator.hpp"
#include "host/paper/bootstrap.hpp"
#include "host/paper/learner.hpp"
#include "host/paper/unfold.hpp"

namespace tracegap::paper {
namespace {

/// By checkpoint, the value of each run.
using Curves = std::vector<std::vector<double>>;

/// A lucky sample lifts the maximum until a later round tries it again, so rounds are short.
u64 round_after(u64 done) {
  return std::max<u64>(done / 64, 16);
}

class Runs {
 public:
  Runs(const CompareOptions& options, const kernels::Workers& workers, Comparison& result)
      : options_(options), workers_(workers), result_(result) {
    const u64 budget = options.episodes / (u64{2} * options.runs);
    for (u64 done = 0; done < budget; checkpoints_.push_back(done)) {
      done = std::min(budget, done + std::clamp<u64>(done / 4, 64, u64{1} << 24));
    }
  }

  /// The first run of the pair that was asked for also gives the policy and the witness.
  Curves of(const AlignedPair& models, bool describes) {
    ModelPair pair(models, options_.seed, workers_, Method::kPaper);
    ChosenDevice chosen = choose_device(pair, options_, workers_);
    pair.use(std::move(chosen.backend));
    result_.device = chosen.device;
    result_.device_detail = std::move(chosen.detail);
    Curves curves(checkpoints_.size());
    for (u32 run = 0; run < options_.runs && !result_.interrupted; ++run) {
      estimate::Tree tree(pair.shape(options_.horizon, options_.max_memory / 2));
      Learner learner(options_.gamma, pair.systems().dead);
      u64 done = 0;
      for (std::size_t i = 0; i < checkpoints_.size(); ++i) {
        while (done < checkpoints_[i] && !result_.interrupted) {
          if (done > 0) learner.grow(tree, workers_);
          const u64 round = std::min(checkpoints_[i] - done, round_after(done));
          play_round(pair.backend_for(tree), tree, round);
          learner.update(tree, workers_);
          done += round;
        }
        curves[i].push_back(learner.root_value());
      }
      for (u32 node = 0; node < tree.nodes(); ++node)
        result_.process_steps += 4 * tree.node_visits(node);
      result_.search.memory_limited = result_.search.memory_limited || tree.memory_limited();
      if (describes && run == 0) describe(tree, learner, pair);
    }
    return curves;
  }

  void conclude(const Curves& pair, const Curves& self) {
    PaperRuns& runs = result_.paper.emplace();
    for (std::size_t i = 0; i < checkpoints_.size(); ++i) {
      const auto point = [&](const Curves& curves) {
        const Moments moments = moments_of(curves[i]);
        return Details::Point{checkpoints_[i], moments.mean, std::sqrt(moments.variance)};
      };
      result_.details.curve.push_back(point(pair));
      runs.self_curve.push_back(point(self));
    }
    const auto p_value = [&](std::size_t i) {
      return bootstrap_p_value(pair[i], self[i], options_.alpha, options_.seed);
    };
    result_.p_value = p_value(checkpoints_.size() - 1);
    for (std::size_t i = checkpoints_.size(); i > 0 && p_value(i - 1) <= options_.alpha; --i)
      runs.significant_from = checkpoints_[i - 1];
    runs.values = pair.back();
    runs.self_values = self.back();
    runs.self_divergence = moments_of(self.back()).mean;
    const double mean = moments_of(pair.back()).mean;
    if (runs.self_divergence > 0) runs.ratio = mean / runs.self_divergence;
    const auto [low, high] = bootstrap_interval(pair.back(), options_.alpha, options_.seed);
    result_.estimate = {mean, low, high};
    if (result_.p_value > options_.alpha) return;
    result_.verdict = Verdict::kDifferent;
    result_.witness = std::move(witness_);
  }

 private:
  void play_round(kernels::Backend& backend, estimate::Tree& tree, u64 episodes) {
    const u64 end = result_.episodes + episodes;
    const u64 launch = std::max<u64>(backend.steps_per_launch() / tree.levels().size(), 1);
    backend.freeze(tree.view(1));
    while (result_.episodes < end && !result_.interrupted) {
      const u64 count = std::min(launch, end - result_.episodes);
      backend.run(result_.episodes, count);
      result_.episodes += count;
      result_.interrupted =
          options_.on_progress && !options_.on_progress({result_.episodes, 1, false});
    }
    tree.absorb(backend.collect(), workers_);
  }

  void describe(const estimate::Tree& tree, const Learner& learner, const ModelPair& pair) {
    const Alphabet& alphabet = pair.alphabet();
    Policy& policy =
        result_.policy = {alphabet.actions, alphabet.observations, {},
                          options_.horizon, options_.gamma,        alphabet.reset_step};
    std::vector<u32> reached{estimate::kRoot};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      Policy::Node& node =
          policy.nodes.emplace_back(Policy::Node{learner.best_action(reached[i]), {}});
      result_.details.policy_visits.push_back(tree.node_visits(reached[i]));
      tree.for_each_branch(
          tree.edge(reached[i], learner.best_action(reached[i])),
          [&](const estimate::Branch& branch) {
            if (branch.child == estimate::kNoChild || tree.node_visits(branch.child) == 0) return;
            node.next.push_back({branch.observation, reached.size()});
            reached.push_back(branch.child);
          });
      std::ranges::sort(node.next, {}, &Policy::Branch::observation);
    }
    result_.search = {tree.nodes(),
                      static_cast<u32>(tree.levels().size() - (alphabet.reset_step ? 1 : 0)), 1,
                      tree.memory_limited()};

    // These counts do not tell the systems apart, so the models judge the policy's busiest
    // histories.
    std::ranges::stable_sort(reached, std::greater(),
                             [&](u32 node) { return tree.node_visits(node); });
    reached.resize(std::min<std::size_t>(reached.size(), 64));
    estimate::Spot best{tree.edge(estimate::kRoot, learner.best_action(estimate::kRoot)), 0};
    double most = 0;
    for (const u32 node : reached) {
      for (u32 edge = tree.edge(node, 0); edge < tree.edge(node + 1, 0); ++edge) {
        const ChancePair chances = estimate::chances_at(edge, tree, pair);
        for_each_of_either(chances[0], chances[1], [&](u32 observation, double p1, double p2) {
          const double worth = estimate::as_double(tree.node_visits(node)) * (p1 - p2) * (p1 - p2);
          if (!separated(p1, p2) || worth <= most) return;
          most = worth;
          best = {edge, observation};
        });
      }
    }
    if (most > 0) witness_ = estimate::witness_at(best, tree, pair);
    estimate::describe_tree(tree, pair, best.edge, result_.details);
  }

  const CompareOptions& options_;
  const kernels::Workers& workers_;
  Comparison& result_;
  std::vector<u64> checkpoints_;
  std::optional<Witness> witness_;
};

}  // namespace

Comparison compare_runs(const AlignedPair& models, const CompareOptions& options,
                        const kernels::Workers& workers) {
  Comparison result;
  result.notes = models.notes;
  AlignedPair tables = models;
  const Predictors predictors(models);
  for (std::size_t side = 0; side < 2; ++side) {
    if (std::holds_alternative<Dynamics>(models.systems[side])) continue;
    tables.systems[side] =
        unfold(predictors[side], static_cast<u32>(models.actions.size()),
               options.horizon + (models.reset_step ? 1 : 0), options.max_memory / 4);
  }
  result.clipped = predictors.report_clipping(result.notes);

  Runs runs(options, workers, result);
  const Curves pair = runs.of(tables, true);
  tables.systems[1] = tables.systems[0];
  const Curves self = runs.of(tables, false);
  if (!result.interrupted) runs.conclude(pair, self);
  if (result.search.memory_limited) {
    result.notes.emplace_back(
        "A tree stopped growing at its memory limit. A larger `max_memory` looks further.");
  }
  return result;
}

}  // namespace tracegap::paper
