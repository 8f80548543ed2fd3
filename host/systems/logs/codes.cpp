#include "host/systems/logs/codes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "host/systems/logs/log_data.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::logs {
namespace {

/// So many distinct numbers can each be compared on its own.
constexpr std::size_t kFewNumbers = 16;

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

// A bet that runs up the numbers, and loses all at a hole. These odds on a number that comes once,
// and on one that comes more often, are fair for a Poisson count of any mean.
bool fill_a_range(const LogData& log, std::span<const double> numbers) {
  constexpr double kOddsOnOnce = 1.7;
  constexpr double kOddsOnMore = 0.9;
  constexpr double kPlainWealth = 100;
  constexpr u32 kLeastTurns = 4;
  struct Use {
    double number;
    u32 times = 0;
    u32 episode = 0;
  };
  std::vector<Use> uses;
  for (const double number : numbers) uses.push_back({number});
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    for (u32 row = log.starts[episode]; row < log.starts[episode + 1]; ++row) {
      if (log.observations.is_blank(row)) continue;
      Use& use = uses[log.observations.symbol(row)];
      use = {use.number, use.times + 1, episode};
    }
  }
  std::erase_if(uses, [](const Use& use) { return use.times == 0 || std::isnan(use.number); });
  std::ranges::sort(uses, {}, &Use::number);
  double wealth = 1;
  u32 turns = 0;
  for (std::size_t i = 1; i < uses.size(); ++i) {
    const Use& last = uses[i - 1];
    const Use& use = uses[i];
    wealth *= use.number != last.number + 1 ? 0 : use.times == 1 ? kOddsOnOnce : kOddsOnMore;
    if (last.times == 1 && use.times == 1 && last.episode != use.episode) ++turns;
    if (wealth < 1) {
      wealth = 1;
      turns = 0;
    }
    // It may have begun at any number.
    if (turns >= kLeastTurns && wealth > kPlainWealth * static_cast<double>(uses.size()))
      return true;
  }
  return false;
}

}  // namespace

std::vector<double> measured_numbers(std::span<const std::string> names) {
  std::vector<double> numbers = numbers_spelled_by(names);
  std::size_t count = 0;
  double range = 0;
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    ++count;
    // -1 is a usual code for what is missing.
    range = std::max(range, number >= -1 && number == std::floor(number) ? number : HUGE_VAL);
  }
  if (count <= kFewNumbers || range <= 2 * static_cast<double>(count)) numbers.clear();
  return numbers;
}

SignsOfCodes signs_of_codes(const Log& log) {
  if (log.observations().size() <= kFewNumbers) return {};
  const std::vector<double> numbers = numbers_spelled_by(names_of(log.observations()));
  if (std::ranges::all_of(numbers, [](double number) { return std::isnan(number); })) return {};
  return {count_up(numbers), fill_a_range(log.data(), numbers)};
}

}  // namespace tracegap::logs
