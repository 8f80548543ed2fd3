#include "host/methods/tokens/kernel_test.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <numeric>

#include "host/core/hashing.hpp"

namespace tracegap::tokens {
namespace {

constexpr Eigen::Index kShufflesAtOnce = 64;
constexpr Eigen::Index kLeastShuffles = 256;
constexpr double kMostShuffles = 2e5;
/// Enough that so many would be as extreme at a p-value of alpha.
constexpr double kShufflesPerLevel = 20;
/// Beyond that, a p-value is not worth the time to make exact.
constexpr double kPlainlyLarge = 0.1;

/// A row for each sample: its side less the mean side of its prompt, under each shuffle.
using Signs = Eigen::Array<float, Eigen::Dynamic, kShufflesAtOnce, Eigen::RowMajor>;
using PerShuffle = Eigen::Array<float, 1, kShufflesAtOnce>;

struct Site {
  u64 prompt;
  std::size_t position;
  u32 unit;
  u32 previous;
};

/// Two samples are alike by the features that they share. Most count for more if they are rare.
struct Kernel {
  u64 (*key)(const Site&);
  double (*weight)(double count, std::size_t position);
};

constexpr u64 in_place(const Site& it) {
  return hashed(hashed(it.prompt, it.position), it.unit);
}
constexpr double by_rarity(double count, std::size_t /*position*/) {
  return 1 / (count + 4);
}
enum KernelName { kHamming, kOpenings, kBag, kBigrams, kKernelCount };
constexpr std::array<Kernel, kKernelCount> kKernels{{
    {in_place, [](double, std::size_t) { return 1.0; }},
    {in_place, [](double count,
                  std::size_t at) { return by_rarity(count, at) / static_cast<double>(at + 1); }},
    {[](const Site& it) { return u64{it.unit}; }, by_rarity},
    {[](const Site& it) { return hashed(hashed(0, it.previous), it.unit); }, by_rarity},
}};

/// One number for each sample, with what it means if the second side's is less, and is greater.
enum Trait { kCommonness, kRepeats, kLength, kTraitCount };
constexpr std::array<std::array<const char*, 2>, kTraitCount> kTraitTexts{{
    {"The second draws rarer tokens, as with a higher temperature or a wider cut.",
     "The second draws commoner tokens, as with a lower temperature or a narrower cut."},
    {"The second repeats tokens less, as with a penalty on repeats.",
     "The second repeats tokens more."},
    {"The second's completions are shorter.", "The second's completions are longer."},
}};

struct Feature {
  Site site;
  /// Once for each time that a sample has it.
  std::vector<u32> holders{};
};

class Statistics {
 public:
  explicit Statistics(const Samples& samples) : samples_(samples) {
    for (const auto& all : samples.by_prompt) {
      for (const Sample& sample : all) rows_.emplace_back(&sample, &all - samples.by_prompt.data());
    }
    for (std::size_t k = 0; k < kKernelCount; ++k) {
      for (u32 row = 0; row < rows_.size(); ++row) {
        for_sites(row, [&](const Site& site) {
          const auto [entry, is_new] =
              index_[k].try_emplace(kKernels[k].key(site), features_[k].size());
          if (is_new) features_[k].push_back({site});
          features_[k][entry->second].holders.push_back(row);
        });
      }
    }
    traits_.setZero(kTraitCount, std::ssize(rows_));
    for (u32 row = 0; row < rows_.size(); ++row) {
      absl::flat_hash_set<u32> seen;
      const auto length = static_cast<float>(rows_[row].first->units.size());
      for_sites(row, [&](const Site& site) {
        traits_(kCommonness, row) +=
            std::log(static_cast<float>(feature_at(kBag, site).holders.size())) / length;
        traits_(kRepeats, row) += seen.insert(site.unit).second ? 0 : 1 / length;
      });
      traits_(kLength, row) = length;
    }
  }

  /// Those of these shuffles, a statistic to a row. Shuffle 0 leaves the sides as they are.
  Eigen::ArrayXXf of_shuffles(Eigen::Index first, u64 seed) {
    Signs signs(std::ssize(rows_), kShufflesAtOnce);
    Eigen::Index row = 0;
    for (const auto& all : samples_.by_prompt) {
      const auto seconds = static_cast<u64>(std::ranges::count(all, 1U, &Sample::side));
      const float mean = static_cast<float>(seconds) / static_cast<float>(all.size());
      std::array<u64, kShufflesAtOnce> undealt{};
      undealt.fill(seconds);
      for (u64 left = all.size(); left > 0; --left, ++row) {
        for (Eigen::Index i = 0; i < kShufflesAtOnce; ++i) {
          const bool is_second =
              first + i == 0
                  ? rows_[row].first->side == 1
                  : ((hashed(hashed(seed, row), first + i) >> 32) * left >> 32) < undealt[i];
          undealt[i] -= is_second ? 1 : 0;
          signs(row, i) = (is_second ? 1.0F : 0.0F) - mean;
        }
      }
    }
    if (first == 0) signs_ = signs.col(0);
    Eigen::ArrayXXf values(Eigen::Index{kKernelCount} + kTraitCount, kShufflesAtOnce);
    for (std::size_t k = 0; k < kKernelCount; ++k) {
      PerShuffle total = PerShuffle::Zero();
      for (const Feature& feature : features_[k]) {
        if (feature.holders.front() == feature.holders.back()) continue;
        PerShuffle gap = PerShuffle::Zero();
        for (const u32 holder : feature.holders) gap += signs.row(holder);
        total +=
            gap.square() * static_cast<float>(kKernels[k].weight(
                               static_cast<double>(feature.holders.size()), feature.site.position));
      }
      values.row(static_cast<Eigen::Index>(k)) = total;
    }
    // Each shuffle by itself, so that equal ones give equal sums.
    for (Eigen::Index t = 0; t < kTraitCount; ++t) {
      PerShuffle gap = PerShuffle::Zero();
      for (row = 0; row < signs.rows(); ++row) gap += signs.row(row) * traits_(t, row);
      values.row(kKernelCount + t) = gap.square();
    }
    return values;
  }

  [[nodiscard]] Outcome explain(std::size_t statistic) const {
    const std::size_t k = statistic < kKernelCount ? statistic : std::size_t{kBag};
    // A z-score for each, which is positive if the second side has more of it.
    std::vector<double> scores;
    for (const Feature& feature : features_[k]) {
      double gap = 0;
      double variance = 1;
      for (const u32 holder : feature.holders) {
        gap += signs_[holder];
        variance += signs_[holder] * signs_[holder];
      }
      scores.push_back(gap / std::sqrt(variance));
    }
    Outcome outcome;
    for (u32 row = 0; row < rows_.size(); ++row) {
      Marked& marked = outcome.marked.emplace_back(rows_[row].first->completion);
      for_sites(row, [&](const Site& site) {
        const double score = scores[index_[k].at(kKernels[k].key(site))];
        marked.evidence.push_back(score * std::abs(score) * signs_[row] /
                                  static_cast<double>(feature_at(k, site).holders.size()));
      });
    }
    Cause& cause = outcome.causes.emplace_back(
        Cause{.kind = "text", .text = "", .effect = NAN, .interval = {NAN, NAN}});
    if (statistic >= kKernelCount) {
      const auto trait = static_cast<Eigen::Index>(statistic - kKernelCount);
      cause.text = kTraitTexts[trait][(traits_.row(trait).transpose() * signs_).sum() > 0 ? 1 : 0];
      return outcome;
    }
    const auto& [site, holders] =
        features_[k][std::ranges::max_element(scores, {}, [](double it) { return std::abs(it); }) -
                     scores.begin()];
    const Completion& example = *rows_[holders[0]].first->completion;
    const std::vector<std::string> units = samples_.spelled(example);
    const auto seconds =
        std::ranges::count_if(holders, [&](u32 row) { return rows_[row].first->side == 1; });
    const std::string prompt = logs::prompt_label(example);
    cause.text =
        fmt::format("\"{}{}\" comes {} times in the first and {} in the second{}{}.",
                    k == kBigrams && site.position > 0 ? units[site.position - 1] : "",
                    units[site.position], std::ssize(holders) - seconds, seconds,
                    k < kBag ? fmt::format(", at position {}", site.position + 1) : "",
                    k < kBag && !prompt.empty() ? " after the prompt \"" + prompt + "\"" : "");
    return outcome;
  }

 private:
  void for_sites(u32 row, auto visit) const {
    const auto& [sample, prompt] = rows_[row];
    for (std::size_t at = 0; at < sample->units.size(); ++at)
      visit(
          Site{hashed(0, prompt), at, sample->units[at], at > 0 ? sample->units[at - 1] : ~u32{0}});
  }
  [[nodiscard]] const Feature& feature_at(std::size_t k, const Site& site) const {
    return features_[k][index_[k].at(kKernels[k].key(site))];
  }

  const Samples& samples_;
  std::vector<std::pair<const Sample*, u64>> rows_;
  std::array<std::vector<Feature>, kKernelCount> features_;
  std::array<absl::flat_hash_map<u64, u32>, kKernelCount> index_;
  Eigen::ArrayXXf traits_;
  Eigen::ArrayXf signs_;
};

/// Puts each statistic on about the scale of the log of its p-value, by its mean excess over its
/// ninth decile. All shuffles are treated alike, so the test stays exact.
Eigen::ArrayXXd surprises_of(const Eigen::ArrayXXf& values) {
  Eigen::ArrayXXd surprises = values.cast<double>();
  for (auto row : surprises.rowwise()) {
    std::vector<double> sorted(row.begin(), row.end());
    const auto decile = sorted.begin() + std::ssize(sorted) * 9 / 10;
    std::ranges::nth_element(sorted, decile);
    const double excess =
        std::reduce(decile, sorted.end()) / static_cast<double>(sorted.end() - decile) - *decile;
    constexpr double kRounding = 1e-5;
    row = ((row - *decile) / (excess + kRounding * (1 + *decile))).min(500.0);
  }
  return surprises;
}

}  // namespace

bool kernel_can_reject(const Samples& samples, double level) {
  double log_ways = 0;
  for (const auto& all : samples.by_prompt) {
    const auto seconds = static_cast<double>(std::ranges::count(all, 1U, &Sample::side));
    const auto count = static_cast<double>(all.size());
    log_ways +=
        std::lgamma(count + 1) - std::lgamma(seconds + 1) - std::lgamma(count - seconds + 1);
  }
  return log_ways > std::log(kShufflesPerLevel / level);
}

std::optional<Outcome> kernel_test(const Samples& samples, stats::Ledger alpha, u64 seed,
                                   const std::function<bool()>& goes_on) {
  Statistics statistics(samples);
  Eigen::ArrayXXf values(Eigen::Index{kKernelCount} + kTraitCount, 0);
  Eigen::ArrayXXd surprises;
  double p_value = 1;
  // The first round can only end the test with a pass, so only the second's p-value can reject.
  for (const double wanted :
       {double{kLeastShuffles}, std::min(kShufflesPerLevel / alpha.level(), kMostShuffles)}) {
    Eigen::Index done = values.cols();
    values.conservativeResize(
        Eigen::NoChange,
        std::max(done, static_cast<Eigen::Index>(wanted) / kShufflesAtOnce * kShufflesAtOnce));
    for (; done < values.cols(); done += kShufflesAtOnce) {
      if (!goes_on()) return {};
      values.middleCols(done, kShufflesAtOnce) = statistics.of_shuffles(done, seed);
    }
    surprises = surprises_of(values);
    const Eigen::ArrayXd joint = surprises.exp().colwise().sum();
    constexpr double kTie = 1 - 1e-4;
    p_value = (joint >= joint[0] * kTie).cast<double>().mean();
    if (p_value > std::max(kPlainlyLarge, alpha.level())) break;
  }
  Eigen::Index best = 0;
  surprises.col(0).maxCoeff(&best);
  Outcome outcome = alpha.rejects(p_value) ? statistics.explain(best) : Outcome();
  outcome.p_value = alpha.adjusted(p_value);
  return outcome;
}

}  // namespace tracegap::tokens
