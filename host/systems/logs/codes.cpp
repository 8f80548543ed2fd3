#include "host/systems/logs/codes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace tracegap::logs {
namespace {

/// So many distinct numbers can each be compared on its own.
constexpr int kFewNumbers = 16;

std::vector<double> numbers_spelled_by(std::span<const std::string> names) {
  std::vector<double> numbers;
  std::vector<double> read;
  for (const std::string& name : names)
    numbers.push_back(read_numbers(name, read) && read.size() == 1 ? read[0] : NAN);
  return numbers;
}

bool count_up(std::span<const double> numbers) {
  const auto records_in = [](const auto& range) {
    double most = -HUGE_VAL;
    double records = 0;
    for (const double number : range)
      records += number > std::exchange(most, std::max(most, number)) ? 1 : 0;
    return records;
  };
  // Among n independent draws, the log of n are records, and that is also their variance.
  const double usual = std::log1p(static_cast<double>(numbers.size()));
  return std::max(records_in(numbers), records_in(numbers | std::views::reverse)) >
         usual + 4 * std::sqrt(usual);
}

struct NumberUse {
  double number;
  u32 times = 0;
  /// The last that has it.
  u32 episode = 0;
};

/// From the greatest number down.
std::vector<NumberUse> uses_in(const LogData& log, std::span<const double> numbers) {
  std::vector<NumberUse> uses;
  for (const double number : numbers) uses.push_back({number});
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    for (u32 row = log.starts[episode]; row < log.starts[episode + 1]; ++row) {
      if (log.observations.is_blank(row)) continue;
      NumberUse& use = uses[log.observations.symbol(row)];
      use = {use.number, use.times + 1, episode};
    }
  }
  std::erase_if(uses,
                [](const NumberUse& use) { return use.times == 0 || std::isnan(use.number); });
  std::ranges::sort(uses, std::greater(), &NumberUse::number);
  return uses;
}

// A bet that runs down the numbers, and loses all at a hole. These odds on a number that comes
// once, and on one that comes more often, are fair for a Poisson count of any mean.
bool are_handed_out(std::span<const NumberUse> uses) {
  constexpr double kOddsOnOnce = 1.7;
  constexpr double kOddsOnMore = 0.9;
  constexpr double kPlainWealth = 100;
  constexpr u32 kLeastTurns = 4;
  // The newest codes are the greatest, so a bet that begins further down has less to stake.
  const double fresh_stake = 1 / static_cast<double>(uses.size());
  double wealth = 1;
  u32 turns = 0;
  for (std::size_t i = 1; i < uses.size(); ++i) {
    const NumberUse& last = uses[i - 1];
    const NumberUse& use = uses[i];
    wealth *= use.number != last.number - 1 ? 0 : use.times == 1 ? kOddsOnOnce : kOddsOnMore;
    if (last.times == 1 && use.times == 1 && last.episode != use.episode) ++turns;
    if (wealth < fresh_stake) {
      wealth = fresh_stake;
      turns = 0;
    }
    if (turns >= kLeastTurns && wealth > kPlainWealth) return true;
  }
  return false;
}

}  // namespace

std::vector<double> measured_numbers(std::span<const std::string> names) {
  std::vector<double> numbers = numbers_spelled_by(names);
  if (std::ranges::count_if(numbers, [](double it) { return !std::isnan(it); }) <= kFewNumbers)
    numbers.clear();
  return numbers;
}

SignsOfCodes signs_of_codes(const LogData& log, std::span<const double> numbers) {
  if (numbers.empty()) return {};
  const std::vector<NumberUse> uses = uses_in(log, numbers);
  const auto hole = std::ranges::adjacent_find(
      uses, [](double above, double below) { return below != above - 1; }, &NumberUse::number);
  return {count_up(numbers), hole == uses.end(), are_handed_out(uses)};
}

}  // namespace tracegap::logs
