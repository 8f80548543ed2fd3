#include "host/io/logs/row_evidence.hpp"

#include <absl/container/flat_hash_map.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "host/core/hashing.hpp"

namespace tracegap::logs {
namespace {

constexpr std::size_t kRowsOfSymbols = 20'000;
constexpr std::size_t kRowsOfNumbers = 2000;
constexpr std::size_t kNumbersToRegress = 48;
constexpr std::size_t kPartsOfAnAction = 4;
/// A layout must gain so many nats, so many more for each row, and so many times the other's.
constexpr double kPlainGain = 15;
constexpr double kPlainGainOfARow = 0.02;
constexpr double kPlainRatio = 3;
/// Actions that are held help on both sides. A lead of this much a row needs only half that ratio.
constexpr double kWideLeadOfARow = 0.5;

constexpr u32 kMostLanes = 1024;
constexpr u32 kLeastRowsOfALane = 4;
constexpr u32 kFewestEndingsToStop = 256;
constexpr u32 kMostEndings = 4096;
constexpr std::size_t kNumbersToMatch = 4;
constexpr std::size_t kPlacesToCount = 4096;
/// At most this share of logs whose episodes are independent seem to have lanes.
constexpr double kChanceOfLanes = 1e-4;
constexpr double kLeastLeadOfLanes = 0.04;

/// How much better a row's action is foretold from its observation once the one in the row above is
/// known too, and once the one below is, in nats.
using Gains = std::array<double, 2>;

// Each forecast is a Dirichlet process that falls back on the one that knows less.
Gains gains_on_symbols(const LogData& log, const std::vector<u32>& rows) {
  absl::flat_hash_map<u64, double> counts;
  const auto shown = [&](u32 row) { return log.observations.symbol(row); };
  Gains gains{};
  for (const u32 row : rows) {
    const LogSeries& actions = log.actions;
    const u32 action = actions.is_real()
                           ? u32{actions.numbers[0][row] > actions.numbers[0][rows[0]]}
                           : actions.symbol(row);
    const auto forecast_and_learn = [&](u64 context, double base) {
      const double same = counts[hashed(~context, action)]++;
      return (same + base) / (counts[context]++ + 1);
    };
    const double alone = forecast_and_learn(hashed(2, shown(row)), forecast_and_learn(0, 0.5));
    for (u32 below = 0; below < 2; ++below) {
      const u64 both = hashed(hashed(below, shown(row)), shown(row + 2 * below - 1));
      gains[below] += std::log(forecast_and_learn(both, alone) / alone);
    }
  }
  return gains;
}

Gains gains_on_numbers(const LogData& log, const std::vector<u32>& rows) {
  const LogSeries& actions = log.actions;
  const auto width =
      static_cast<Eigen::Index>(std::min(log.observations.numbers.size(), kNumbersToRegress));
  const auto parts = static_cast<Eigen::Index>(std::min(
      actions.is_real() ? actions.numbers.size() : actions.names.size(), kPartsOfAnAction));
  // The row's own numbers, a neighbour's, and the action's.
  Eigen::MatrixXd table(rows.size(), 2 * width + parts);
  Gains gains{};
  for (u32 below = 0; below < 2; ++below) {
    for (Eigen::Index i = 0; const u32 row : rows) {
      for (Eigen::Index j = 0; j < width; ++j) {
        table(i, j) = log.observations.numbers[j][row];
        table(i, width + j) = log.observations.numbers[j][row + 2 * below - 1];
      }
      for (u32 j = 0; j < parts; ++j) {
        table(i, 2 * width + j) = actions.is_real() ? actions.numbers[j][row]
                                                    : static_cast<double>(actions.symbol(row) == j);
      }
      ++i;
    }
    table = table.array().isFinite().select(table, 0);
    table.rowwise() -= table.colwise().mean().eval();
    for (auto column : table.colwise()) column.normalize();
    // A row of the Cholesky factor has what each column in turn explains of that row's own.
    Eigen::MatrixXd products = table.transpose() * table;
    products.diagonal().array() += 1e-9;
    const Eigen::MatrixXd factor = products.llt().matrixL();
    for (const auto& part : factor.bottomRows(parts).rowwise()) {
      const double explained = part.segment(width, width).squaredNorm();
      const double left = part.tail(parts).squaredNorm() + 1e-4;
      gains[below] += static_cast<double>(rows.size()) / 2 * std::log1p(explained / left) -
                      static_cast<double>(width);
    }
  }
  return gains;
}

u32 length_of(const LogData& log, u32 episode) {
  return log.starts[episode + 1] - log.starts[episode];
}

/// Lanes that all end at one step leave a long stretch, and then a single row for each other lane.
bool lanes_end_together(const LogData& log, u32 lanes) {
  const u32 long_one = length_of(log, 0) > 1 ? 0 : lanes - 1;
  if (log.episodes() < std::max(lanes, kLeastRowsOfALane)) return false;
  const u32 rows = length_of(log, long_one);
  if (rows < kLeastRowsOfALane * lanes || rows % lanes != 1) return false;
  // The log may stop in its last episode.
  for (u32 episode = 0; episode + 1 < std::max(log.episodes(), lanes + 1); ++episode) {
    if (length_of(log, episode) != (episode % lanes == long_one ? rows : 1)) return false;
  }
  return true;
}

int sign(double number) {
  return number > 0 ? 1 : number < 0 ? -1 : 0;
}

/// For each place in a symbol such as (3, 4), every symbol's number there.
using SymbolNumbers = std::vector<std::vector<double>>;

/// Empty unless all are numbers.
SymbolNumbers numbers_of(const Symbols& symbols) {
  SymbolNumbers spelt;
  std::vector<double> numbers;
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    if (!read_numbers(symbols.name(symbol), numbers)) return {};
    if (symbol == 0) spelt.resize(std::min(numbers.size(), kNumbersToMatch));
    numbers.resize(spelt.size());
    for (std::size_t i = 0; i < spelt.size(); ++i) spelt[i].push_back(numbers[i]);
  }
  return spelt;
}

/// Of pairs of rows so far apart with an ending between them, those in which the later row fits the
/// earlier better than the like row after another ending does. Independent episodes win as often as
/// they lose.
struct Match {
  double lead = 0;
  double decided = 0;
  double pairs = 0;

  [[nodiscard]] double rate() const { return lead / std::max(pairs, 1.0); }
};

/// Episodes that are sorted or repeated are alike at a lag of their own length.
Match match_across_endings(const LogData& log, const SymbolNumbers& spelt, u32 lag,
                           bool skips_own_lengths) {
  const LogSeries& shown = log.observations;
  // How often each symbol came later, and did so after each other. Some share a place.
  std::vector<u32> singles(kPlacesToCount);
  std::vector<u32> doubles(kPlacesToCount);
  Match match;
  for (u32 episode = 1; episode < std::min(log.episodes(), kMostEndings); ++episode) {
    if (std::has_single_bit(episode) && episode >= kFewestEndingsToStop && skips_own_lengths &&
        match.rate() < kLeastLeadOfLanes)
      break;
    const u64 lot = hashed(lag, episode);
    const u32 offset = lot % std::max(lag - 1, 1U);
    const u64 later = u64{log.starts[episode]} + offset;
    const u64 other = u64{log.starts[(lot >> 32) % log.episodes()]} + offset;
    if (later < lag || std::max(later, other) >= log.starts.back() ||
        (skips_own_lengths && lag % std::max(length_of(log, episode - 1), 1U) == 0))
      continue;
    int votes = 0;
    const std::size_t width = shown.is_real() ? shown.numbers.size() : spelt.size();
    for (std::size_t i = 0; i < std::min(width, kNumbersToMatch); ++i) {
      const auto at = [&](u64 row) {
        return shown.is_real() ? shown.numbers[i][row] : spelt[i][shown.symbol(row)];
      };
      const double earlier = at(later - lag);
      votes += sign(std::abs(at(other) - earlier) - std::abs(at(later) - earlier));
    }
    if (!shown.is_real()) {
      const u64 earlier = hashed(0, shown.symbol(later - lag));
      const auto counts = [&](u64 row) {
        return std::tie(doubles[hashed(earlier, shown.symbol(row)) % kPlacesToCount],
                        singles[shown.symbol(row) % kPlacesToCount]);
      };
      const auto [both, alone] = counts(later);
      const auto [others_both, others_alone] = counts(other);
      votes += 2 * sign(both / (alone + 1.0) - others_both / (others_alone + 1.0));
      ++both;
      ++alone;
    }
    match = {match.lead + sign(votes), match.decided + int{votes != 0}, match.pairs + 1};
  }
  return match;
}

}  // namespace

Layout layout_by_rows(const LogData& log) {
  const std::size_t most = log.observations.is_real() ? kRowsOfNumbers : kRowsOfSymbols;
  std::vector<u32> rows;
  for (u32 episode = 0; episode < log.episodes() && rows.size() < most; ++episode) {
    for (u32 row = log.starts[episode] + 1; row + 1 < log.starts[episode + 1] && rows.size() < most;
         ++row) {
      if (!log.actions.is_blank(row)) rows.push_back(row);
    }
  }
  // A regression on fewer rows than this fits anything.
  if (rows.size() <= 8 * std::min(log.observations.numbers.size(), kNumbersToRegress))
    return Layout::kAuto;
  const auto [above, below] =
      log.observations.is_real() ? gains_on_numbers(log, rows) : gains_on_symbols(log, rows);
  const auto count = static_cast<double>(rows.size());
  const double lead = std::abs(above - below);
  const double ratio = lead > kWideLeadOfARow * count ? kPlainRatio / 2 : kPlainRatio;
  const double needed =
      std::max(kPlainGain + kPlainGainOfARow * count, ratio * std::min(above, below));
  return above > needed ? Layout::kAfter : below > needed ? Layout::kBefore : Layout::kAuto;
}

std::optional<u32> lanes_in(const LogData& log) {
  const SymbolNumbers spelt = numbers_of(log.observations.names);
  for (u32 lanes = 2; lanes <= std::min(kMostLanes, log.starts.back() / kLeastRowsOfALane);
       ++lanes) {
    if (lanes_end_together(log, lanes)) return lanes;
    const Match match = match_across_endings(log, spelt, lanes, true);
    // Hoeffding's bound, with the chance shared among the lags.
    const double goal = std::sqrt(2 * match.decided * std::log(lanes * lanes / kChanceOfLanes));
    // A drift from episode to episode shows at the lags beside it too.
    const auto stands_above = [&](u32 lag) {
      return match.rate() > 2 * match_across_endings(log, spelt, lag, false).rate();
    };
    if (match.lead > goal && stands_above(lanes - 1) && stands_above(lanes + 1)) return lanes;
  }
  return std::nullopt;
}

}  // namespace tracegap::logs
