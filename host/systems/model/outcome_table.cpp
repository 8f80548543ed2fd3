#include "host/systems/model/outcome_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/core/limits.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

OutcomeTable::OutcomeTable(Symbols observations, std::optional<unsigned> reward_digits)
    : given_(std::move(observations)), reward_digits_(reward_digits) {
  for (u32 i = 0; !has_rewards() && i < given_.size(); ++i) symbols_.push_back({i, 0});
}

Symbols OutcomeTable::observations() const {
  if (added_.empty()) return given_;
  std::vector<std::string> names = names_of(given_);
  names.insert(names.end(), added_.begin(), added_.end());
  return Symbols(std::move(names));
}

std::vector<std::string> OutcomeTable::names() const {
  std::vector<std::string> plain = names_of(observations());
  if (!has_rewards()) return plain;
  std::vector<std::string> names(symbols());
  for (const auto& [key, symbol] : numbers_)
    names[symbol] = fmt::format("{} (reward {})", plain[key.first], key.second);
  return names;
}

u32 OutcomeTable::symbol_for(u64 key, double reward,
                             const std::function<std::string()>& name_if_new) {
  const auto [entry, is_new] = by_key_.try_emplace(key, given_.size() + added_.size());
  if (is_new) added_.push_back(name_if_new());
  if (is_new && !has_rewards()) symbols_.push_back({entry->second, 0});
  return symbol_for(entry->second, reward);
}

u32 OutcomeTable::symbol_for(u32 observation, double reward) {
  if (!reward_digits_) return observation;
  if (!std::isfinite(reward))
    throw Error(fmt::format("a model cannot pay {}. Leave out `observe_rewards`.", reward));
  const std::pair key{observation, *reward_digits_ == kDigitsOfModels
                                       ? texts_.of(reward)
                                       : fmt::format("{:.{}g}", reward + 0.0, *reward_digits_)};
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  if (symbols_.size() == limits::kObservations) {
    throw Error(
        fmt::format("with their rewards there are more than the limit of {} observations. Pool "
                    "some with `observations`, lower a simulator's `reward_digits`, or give "
                    "`ignore_rewards`.",
                    limits::kObservations));
  }
  symbols_.push_back({observation, reward});
  return numbers_[key] = symbols() - 1;
}

}  // namespace tracegap
