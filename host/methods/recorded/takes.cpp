#include "host/methods/recorded/takes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "host/core/checks.hpp"
#include "host/core/text.hpp"

namespace tracegap::recorded {
namespace {

/// Of a series of numbers, or of symbols that spell them.
std::size_t width_of(const logs::Series& series, const std::string& whose) {
  if (series.is_real()) return series.numbers.size();
  std::vector<double> numbers;
  require(series.names.size() > 0 && logs::read_numbers(series.names.name(0), numbers),
          whose + " is a symbol, and the other parts are real numbers. Log numbers throughout.");
  return numbers.size();
}

std::vector<double> numbers_of(const logs::Series& series, std::size_t width,
                               const std::string& whose) {
  const std::size_t own_width = width_of(series, whose);
  require(own_width == width,
          fmt::format("{} has {} number(s), and one on the other side has {}. Give both the same "
                      "`columns`.",
                      whose, own_width, width));
  std::vector<double> all;
  std::vector<double> numbers;
  for (const std::string& name : names_of(series.names)) {
    if (!logs::read_numbers(name, numbers) || numbers.size() != width)
      throw Error(fmt::format("{} is '{}', and not {} number(s).", whose, printable(name), width));
    all.insert(all.end(), numbers.begin(), numbers.end());
  }
  return all;
}

void append_row(const logs::Series& series, u32 row, const std::vector<double>& table,
                std::size_t width, std::vector<double>& to) {
  width = std::max<std::size_t>(width, 1);
  for (std::size_t i = 0; i < width; ++i)
    to.push_back(series.is_real() ? series.numbers[i][row] : table[series.symbol(row) * width + i]);
}

}  // namespace

const TakeReader::Tables& TakeReader::tables_of(u32 part) {
  while (tables_.size() <= part) {
    const Log& log = stock_.parts()[tables_.size()];
    const auto as_numbers = [](const std::vector<u32>& symbols) {
      return std::vector<double>(symbols.begin(), symbols.end());
    };
    require(widths_.action > 0 || !log.data().actions.is_real(),
            log.name() + " has real numbers for actions, and the other side lists its actions.");
    require(widths_.observation > 0 || !log.data().observations.is_real(),
            log.name() + " has real numbers for observations, and the other side has symbols.");
    tables_.push_back(
        {widths_.action > 0
             ? numbers_of(log.data().actions, widths_.action, "an action of " + log.name())
             : as_numbers(terms_.actions_of(log)),
         widths_.observation > 0 ? numbers_of(log.data().observations, widths_.observation,
                                              "an observation of " + log.name())
                                 : as_numbers(terms_.observations.translate(log.observations()))});
  }
  return tables_[part];
}

Take TakeReader::read(u32 episode, u32 most_rows) {
  const auto [part, index] = stock_[episode];
  const Tables& tables = tables_of(part);
  const LogData& log = stock_.parts()[part].data();
  const u32 first = log.starts[index] + (terms_.skips_reset(stock_.front()) ? 1 : 0);
  const u32 length = log.starts[index + 1] - first;
  Take take;
  for (u32 level = 0; level < std::min(length, most_rows); ++level) {
    const u32 row = first + level;
    if (terms_.is_reset(level) || !terms_.has_actions) {
      take.actions.resize(take.actions.size() + std::max<std::size_t>(widths_.action, 1));
    } else {
      append_row(log.actions, row, tables.actions, widths_.action, take.actions);
      if (widths_.action == 0 && !terms_.is_offered(static_cast<u32>(take.actions.back()))) break;
    }
    append_row(log.observations, row, tables.observations, widths_.observation, take.shown);
    take.rewards.push_back(terms_.compares_rewards ? log.reward(row) : 0);
  }
  take.terminated = terms_.compares_endings && log.terminated[index] && take.rows() == length;
  return take;
}

std::vector<Take> replay_on(Runner& runner, std::span<const Take> takes, const TokenEncoding& terms,
                            Widths widths) {
  Simulator& simulator = runner.simulator();
  std::vector<Take> played(takes.size());
  std::vector<Sighting> shown(takes.size());
  std::vector<bool> is_over(takes.size());
  const auto record = [&](std::size_t i) {
    Take& take = played[i];
    if (widths.observation == 0) {
      take.shown.push_back(runner.symbol_of(shown[i]));
    } else {
      const std::span<const double> numbers = simulator.observed_numbers(i);
      if (numbers.size() != widths.observation)
        throw Error(runner.description().name + " gave other numbers than its fields declare.");
      take.shown.insert(take.shown.end(), numbers.begin(), numbers.end());
    }
    const double reward = terms.is_reset(take.rows()) ? 0 : shown[i].reward;
    runner.note_reward(reward);
    take.rewards.push_back(terms.compares_rewards ? reward : 0);
    take.terminated = terms.compares_endings && shown[i].ending == Ending::kTerminated;
    is_over[i] = shown[i].ending != Ending::kNone;
  };
  simulator.reset(shown);
  for (std::size_t i = 0; i < takes.size(); ++i) {
    played[i].actions = takes[i].actions;
    if (terms.reset_step) record(i);
  }
  for (u32 row = terms.reset_step ? 1 : 0;; ++row) {
    std::vector<u32> listed(takes.size(), Simulator::kIdle);
    std::vector<double> real(takes.size() * widths.action,
                             std::numeric_limits<double>::quiet_NaN());
    for (std::size_t i = 0; i < takes.size(); ++i) {
      is_over[i] = is_over[i] || row >= takes[i].rows();
      if (is_over[i]) continue;
      if (widths.action == 0)
        listed[i] = terms.own_actions[static_cast<u32>(takes[i].actions[row])];
      for (std::size_t k = 0; k < widths.action; ++k)
        real[i * widths.action + k] = takes[i].actions[row * widths.action + k];
    }
    if (std::find(is_over.begin(), is_over.end(), false) == is_over.end()) return played;
    runner.charge(static_cast<u64>(std::count(is_over.begin(), is_over.end(), false)));
    widths.action == 0 ? simulator.step(listed, shown) : simulator.step_continuous(real, shown);
    for (std::size_t i = 0; i < takes.size(); ++i) {
      if (!is_over[i]) record(i);
    }
  }
}

}  // namespace tracegap::recorded
