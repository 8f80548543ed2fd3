#include "host/belief/bounds/kl_rate.hpp"

#include <bit>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <map>
#include <numeric>
#include <random>
#include <utility>

namespace tracegap {
namespace {

using BeliefPair = std::array<Belief, 2>;

/// Solving takes the cube of this at worst: a few seconds.
constexpr std::size_t kMostChainStates = 2048;
/// Pairs that agree in all but these last bits are one state of the chain.
constexpr int kDroppedBits = 12;
/// Independent runs, and Student's t for a 99% interval from so many.
constexpr std::size_t kRateRuns = 32;
constexpr double kRateQuantile = 2.744;
/// A run's first half is for forgetting the start. Runs double in length, between these limits.
constexpr u64 kShortestRateRun = 64;
constexpr u64 kLongestRateRun = 1 << 15;

/// The next step's KL. `chances` is left with each system's predictions.
double step_kl(const Predictors& systems, const Scoring& scoring, const BeliefPair& beliefs,
               ChancePair& chances) {
  for (std::size_t side = 0; side < 2; ++side)
    systems[side].predict(beliefs[side], 0, chances[side]);
  double sum = 0;
  for_each_of_either(chances[0], chances[1],
                     [&](u32, double p1, double p2) { sum += scoring.term(p1, p2, 1, 1).reward; });
  // What is left of these is a PSR's rounding.
  std::erase_if(chances[0],
                [&](const Weighted& seen) { return weight_of(chances[1], seen.index) == 0; });
  return sum;
}

BeliefPair after_seeing(const Predictors& systems, const BeliefPair& beliefs, u32 observation) {
  BeliefPair next;
  for (std::size_t side = 0; side < 2; ++side)
    systems[side].advance(beliefs[side], 0, observation, next[side]);
  return next;
}

struct RewardChain {
  std::vector<double> rewards;
  std::vector<std::vector<Weighted>> moves;
};

/// The chain that the first system drives the pair of beliefs through, if it is small. It ends at
/// an infinite reward.
std::optional<RewardChain> belief_chain(const Predictors& systems, const Scoring& scoring,
                                        u64 max_bytes, const std::function<bool()>& keep_going) {
  RewardChain chain;
  std::vector<BeliefPair> pairs{systems.starts()};
  std::map<std::vector<u64>, u32> known;
  ChancePair chances;
  u64 bytes = 0;
  for (std::size_t state = 0; state < pairs.size(); ++state) {
    chain.rewards.push_back(step_kl(systems, scoring, pairs[state], chances));
    if (std::isinf(chain.rewards.back())) return chain;
    std::vector<Weighted>& moves = chain.moves.emplace_back();
    for (const auto& [observation, chance] : chances[0]) {
      BeliefPair next = after_seeing(systems, pairs[state], observation);
      std::vector<u64> key{next[0].size()};
      for (const Belief& belief : next) {
        for (const auto& [index, weight] : belief) {
          key.push_back(index);
          key.push_back((std::bit_cast<u64>(weight) + (1 << (kDroppedBits - 1))) >> kDroppedBits);
        }
      }
      const auto [entry, fresh] = known.try_emplace(std::move(key), pairs.size());
      moves.push_back({entry->second, chance});
      if (!fresh) continue;
      pairs.push_back(std::move(next));
      bytes += 2 * (entry->first.size() + pairs.size()) * sizeof(double);
      if (pairs.size() > kMostChainStates || bytes > max_bytes / 2 || !keep_going()) return {};
    }
    bytes += moves.size() * sizeof(Weighted);
  }
  return chain;
}

/// The long-run mean reward from state 0, which nothing leads back to. It takes the states out one
/// by one, as Grassmann, Taksar and Heyman do, so nothing is subtracted and slow mixing does no
/// harm. One that is left with no way out stands for its closed class.
std::optional<double> long_run_mean(const RewardChain& chain,
                                    const std::function<bool()>& keep_going) {
  const std::size_t count = chain.rewards.size();
  std::vector<std::vector<double>> moves(count, std::vector<double>(count));
  for (std::size_t state = 0; state < count; ++state) {
    for (const auto& [next, chance] : chain.moves[state]) moves[state][next] += chance;
  }
  std::vector<double> rewards = chain.rewards;
  std::vector<double> times(count, 1);
  std::vector<double> means(count);
  for (std::size_t gone = count; gone-- > 1;) {
    if (!keep_going()) return {};
    const std::vector<double>& exits = moves[gone];
    moves[gone][gone] = 0;
    const double leaving = std::accumulate(exits.begin(), exits.end(), 0.0);
    if (leaving == 0) {
      means[gone] = rewards[gone] / times[gone];
      continue;
    }
    for (std::size_t state = 0; state < gone; ++state) {
      const double visits = std::exchange(moves[state][gone], 0) / leaving;
      if (visits == 0) continue;
      for (std::size_t next = 0; next < count; ++next) moves[state][next] += visits * exits[next];
      rewards[state] += visits * rewards[gone];
      times[state] += visits * times[gone];
    }
  }
  return std::inner_product(means.begin(), means.end(), moves[0].begin(), 0.0);
}

/// Draws one observation from the first system. Returns the step's exact KL.
double draw_step(const Predictors& systems, const Scoring& scoring, BeliefPair& beliefs,
                 std::mt19937_64& random) {
  thread_local ChancePair chances;
  const double kl = step_kl(systems, scoring, beliefs, chances);
  if (chances[0].empty()) return kl;
  double left = static_cast<double>(random() >> 11) * 0x1p-53;
  auto seen = chances[0].begin();
  for (; seen + 1 != chances[0].end() && left >= seen->weight; ++seen) left -= seen->weight;
  beliefs = after_seeing(systems, beliefs, seen->index);
  return kl;
}

std::optional<KlRate> sampled_rate(const Predictors& systems, const Scoring& scoring,
                                   const std::function<bool()>& keep_going) {
  std::optional<KlRate> rate;
  for (u64 length = kShortestRateRun; length <= kLongestRateRun; length *= 2) {
    std::array<double, kRateRuns> means{};
    for (std::size_t run = 0; run < kRateRuns; ++run) {
      std::mt19937_64 random(run);
      BeliefPair beliefs = systems.starts();
      std::array<double, 2> halves{};
      for (u64 step = 0; step < length; ++step) {
        if (!keep_going()) return rate;
        double& half = halves[2 * step / length];
        half += draw_step(systems, scoring, beliefs, random);
        if (std::isinf(half)) return KlRate{kInfinite, kInfinite, kInfinite, false};
      }
      means[run] = 2 * halves[1] / static_cast<double>(length);
    }
    const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(means);
    const double margin = kRateQuantile * std::sqrt(variance / kRateRuns);
    rate = {mean, std::max(mean - margin, 0.0), mean + margin, true};
  }
  return rate;
}

}  // namespace

std::optional<KlRate> kl_rate(const Predictors& systems, u64 max_bytes,
                              const std::function<bool()>& keep_going) {
  const Scoring scoring(systems.pair(), TraceMeasure::kKullbackLeibler, 1);
  const std::optional<RewardChain> chain = belief_chain(systems, scoring, max_bytes, keep_going);
  if (!chain) return sampled_rate(systems, scoring, keep_going);
  const std::optional<double> mean =
      std::isinf(chain->rewards.back()) ? kInfinite : long_run_mean(*chain, keep_going);
  if (!mean) return {};
  return KlRate{*mean, *mean, *mean, false};
}

}  // namespace tracegap
