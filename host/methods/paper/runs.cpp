#include "host/methods/paper/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "host/core/checks.hpp"
#include "host/methods/paper/bootstrap.hpp"
#include "host/methods/paper/learner.hpp"
#include "host/methods/paper/unfold.hpp"
#include "host/methods/tree/findings.hpp"
#include "host/stats/moments.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::paper {
namespace {

/// By checkpoint, the value of each run.
using Curves = std::vector<std::vector<double>>;

/// Checkpoints grow by a quarter, within these limits: enough for a smooth curve.
constexpr u64 kLeastCheckpointGap = 64;
constexpr u64 kMostCheckpointGap = u64{1} << 24;
/// The histories at which the models are asked for a witness. Each costs a forward pass.
constexpr std::size_t kWitnessNodes = 64;

/// A lucky sample lifts the maximum until a later round tries it again, so rounds are short.
u64 round_after(u64 done) {
  constexpr u64 kDonePerRoundEpisode = 64;
  constexpr u64 kLeastRound = 16;
  return std::max(done / kDonePerRoundEpisode, kLeastRound);
}

class Runs {
 public:
  Runs(const RunsSettings& settings, const kernels::Workers& workers, const OpenBackend& open,
       Comparison& result)
      : settings_(settings), workers_(workers), open_(open), result_(result) {
    const u64 budget = settings.episodes / (u64{2} * settings.runs);
    for (u64 done = 0; done < budget; checkpoints_.push_back(done)) {
      done = std::min(budget,
                      done + std::clamp<u64>(done / 4, kLeastCheckpointGap, kMostCheckpointGap));
    }
  }

  /// The first run of the pair that was asked for also gives the policy and the witness.
  Curves of(const AlignedPair& models, bool describes) {
    ModelPair pair(models, settings_.seed, workers_);
    const kernels::PaperEpisode episode{static_cast<u32>(models.observations.size())};
    pair.use(open_(pair, episode));
    TreeSpec spec = pair.tree_spec(settings_.horizon, settings_.tree_bytes());
    spec.observations += kernels::PaperEpisode::kExtraObservations;
    Curves curves(checkpoints_.size());
    for (u32 run = 0; run < settings_.runs && !result_.interrupted; ++run) {
      Tree tree(spec);
      MeanLearner learner(settings_.gamma, episode.dead);
      u64 done = 0;
      for (std::size_t i = 0; i < checkpoints_.size(); ++i) {
        while (done < checkpoints_[i] && !result_.interrupted) {
          if (done > 0) learner.grow(tree, workers_);
          const u64 round = std::min(checkpoints_[i] - done, round_after(done));
          play(pair, tree, round);
          learner.update(tree, workers_);
          done += round;
        }
        curves[i].push_back(learner.root_value());
      }
      for (const NodeId node : tree.nodes()) result_.process_steps += 4 * tree.node_visits(node);
      result_.search.memory_limited = result_.search.memory_limited || tree.memory_limited();
      if (describes && run == 0) describe(tree, learner, pair);
    }
    return curves;
  }

  void conclude(const Curves& pair, const Curves& self) {
    PaperRuns& runs = result_.paper.emplace();
    for (std::size_t i = 0; i < checkpoints_.size(); ++i) {
      const auto point = [&](const Curves& curves) {
        const auto moments = stats::moments_of(curves[i]);
        return Details::Point{checkpoints_[i], moments.mean, std::sqrt(moments.variance)};
      };
      result_.details.curve.push_back(point(pair));
      runs.self_curve.push_back(point(self));
    }
    const auto p_value = [&](std::size_t i) {
      return bootstrap_p_value(pair[i], self[i], settings_.alpha, settings_.seed);
    };
    result_.p_value = p_value(checkpoints_.size() - 1);
    for (std::size_t i = checkpoints_.size(); i > 0 && p_value(i - 1) <= settings_.alpha; --i)
      runs.significant_from = checkpoints_[i - 1];
    runs.values = pair.back();
    runs.self_values = self.back();
    runs.self_divergence = stats::moments_of(self.back()).mean;
    const double mean = stats::moments_of(pair.back()).mean;
    if (runs.self_divergence > 0) runs.ratio = mean / runs.self_divergence;
    const auto [low, high] = bootstrap_interval(pair.back(), settings_.alpha, settings_.seed);
    result_.estimate = {mean, low, high};
    if (result_.p_value > settings_.alpha) return;
    result_.verdict = Verdict::kDifferent;
    result_.witness = std::move(witness_);
  }

 private:
  void play(CountSource& source, Tree& tree, u64 episodes) {
    const PlayedRound played =
        play_round(source, tree, {result_.episodes, episodes, 1},
                   [&](u64 done) { return settings_.goes_on({done, 1, false}); });
    result_.episodes += played.episodes;
    result_.interrupted = played.interrupted;
    tree.absorb(played.counts, workers_);
  }

  void describe(const Tree& tree, const MeanLearner& learner, const ModelPair& pair) {
    const auto tester = [&](NodeId node) -> std::optional<EdgeId> {
      if (tree.node_visits(node) == 0) return std::nullopt;
      return tree.edge(node, learner.best_action(node));
    };
    fill_policy(tree, tester, pair.alphabet(), settings_, result_);
    std::vector<NodeId> reached;
    for (const EdgeId edge : edges_taken(tree, tester)) reached.push_back(tree.node_of(edge));

    // These counts do not tell the systems apart, so the models judge the policy's busiest
    // histories.
    std::ranges::stable_sort(reached, std::greater(),
                             [&](NodeId node) { return tree.node_visits(node); });
    reached.resize(std::min<std::size_t>(reached.size(), kWitnessNodes));
    BranchId best{tree.edge(kRoot, learner.best_action(kRoot)), 0};
    double most = 0;
    for (const NodeId node : reached) {
      for (const EdgeId edge : tree.edges_of(node)) {
        const ChancePair chances = chances_at(edge, tree, pair);
        for_each_of_either(chances[0], chances[1], [&](u32 observation, double p1, double p2) {
          const double worth = as_double(tree.node_visits(node)) * (p1 - p2) * (p1 - p2);
          if (!separated(p1, p2) || worth <= most) return;
          most = worth;
          best = {edge, observation};
        });
      }
    }
    if (most > 0) witness_ = finding_at(best, tree, pair).witness;
    fill_details(tree, finding_at(best.edge, tree, pair), result_.details);
  }

  const RunsSettings& settings_;
  const kernels::Workers& workers_;
  const OpenBackend& open_;
  Comparison& result_;
  std::vector<u64> checkpoints_;
  std::optional<Witness> witness_;
};

/// Puts tables in the place of PSRs, and notes what had to be clipped.
void unfold_psrs(AlignedPair& models, const RunsSettings& settings, Comparison& result) {
  std::array<std::optional<Dynamics>, 2> tables;
  const Predictors predictors(models);
  for (std::size_t side = 0; side < 2; ++side) {
    if (std::holds_alternative<Dynamics>(models.systems[side])) continue;
    tables[side] = unfold(predictors[side], static_cast<u32>(models.actions.size()),
                          settings.horizon + (models.reset_step ? 1 : 0), settings.max_memory / 4);
  }
  result.clipped = predictors.report_clipping(result.notes);
  for (std::size_t side = 0; side < 2; ++side) {
    if (auto& table = tables[side]) models.systems[side] = std::move(*table);
  }
}

}  // namespace

Comparison compare_runs(AlignedPair models, const RunsSettings& settings,
                        const kernels::Workers& workers, const OpenBackend& open) {
  require(settings.episodes >= u64{2} * settings.runs,
          fmt::format("`episodes` must be at least {}, since it is shared among twice `runs`.",
                      2 * settings.runs));
  Comparison result;
  result.notes = models.notes;
  unfold_psrs(models, settings, result);

  Runs runs(settings, workers, open, result);
  const Curves pair = runs.of(models, true);
  models.systems[1] = models.systems[0];
  const Curves self = result.interrupted ? Curves() : runs.of(models, false);
  if (!result.interrupted) runs.conclude(pair, self);
  if (result.search.memory_limited) {
    result.notes.emplace_back(
        "A tree stopped growing at its memory limit. A larger `max_memory` looks further.");
  }
  return result;
}

}  // namespace tracegap::paper
