#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "host/stats/e_process.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::stats {

/// The register of bets. Only these can give a p-value, and the suite of equal systems fails unless
/// each of them is placed there, and is fair.
enum class Bet {
  kTreeEdges,
  kTreeActions,
  kTreeObservations,
  kTreeSteps,
  kTreeSteered,
  kLogHistories,
  kLogActions,
  kLogObservations,
  kLogSteps,
  kLogAnyAction,
  kLogChances,
  kLogRarity,
  kLogRewards,
  kLogNumbers,
  kLogSets,
  kLogAbsence,
  /// Each enrolled critic of transitions is a family of its own under this name.
  kCritic,
  kRestored,
  kRule,
  /// A family for each setting of a sampler.
  kSetting,
  kExcess,
  kRecurrence,
  kCount
};

inline constexpr auto kBetNames = std::to_array<std::string_view>(
    {"tree-edges",    "tree-actions", "tree-observations", "tree-steps",  "tree-steered",
     "log-histories", "log-actions",  "log-observations",  "log-steps",   "log-any-action",
     "log-chances",   "log-rarity",   "log-rewards",       "log-numbers", "log-sets",
     "log-absence",   "critic",       "restored",          "rule",        "setting",
     "excess",        "recurrence"});
static_assert(kBetNames.size() == static_cast<std::size_t>(Bet::kCount));

/// Families of bets on the same data, each with a share of one wealth.
class Portfolio {
 public:
  /// Before the first `settle`. Shares are in proportion to the weights. A member is listed as
  /// "critic-events" is.
  void enrol(Bet bet, double weight = 1, std::string_view member = "");
  /// Takes each one's wealth so far, from a start of 1, in the order of enrolment.
  void settle(std::span<const double> log_wealths);

  [[nodiscard]] double p_value() const { return whole_.p_value(); }
  /// The place of the one that held most when the whole was at its height.
  [[nodiscard]] std::size_t richest() const { return richest_; }
  /// Adds those whose wealth has ever moved.
  void list(std::vector<Details::Bet>& bets) const;

 private:
  struct Holding {
    std::string name;
    double weight;
    EProcess wealth{};
  };

  std::vector<Holding> holdings_;
  double weights_ = 0;
  EProcess whole_;
  std::size_t richest_ = 0;
};

}  // namespace tracegap::stats
