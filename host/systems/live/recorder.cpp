#include "host/systems/live/recorder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

/// A name with more numbers is only a name.
constexpr std::size_t kMostNumbersInAName = 256;
/// The symbols get about an eighth of the memory, at some 256 bytes each.
constexpr u64 kMemoryPerSymbol = 2048;
/// Room for a short episode, which spares most of the copying as one grows.
constexpr std::size_t kStepsReserved = 12;
/// A float holds a whole number of so many bits, and a double of so many.
constexpr int kCodeBits = 24;
constexpr int kIdentityBits = 52;

/// Never 0.
double top_bits(u64 hash, int bits) {
  return static_cast<double>(std::max<u64>(hash >> (64 - bits), 1));
}

template <class Bytes>
u64 hash_of_bytes(const Bytes& bytes) {
  u64 hash = 0;
  for (const auto byte : bytes) hash = hashed(hash, static_cast<unsigned char>(byte));
  return hash;
}

double mask_code(std::span<const std::uint8_t> mask) {
  return mask.empty() ? 0 : top_bits(hash_of_bytes(mask), kCodeBits);
}

std::vector<double> numbers_in_name(const std::string& name) {
  std::vector<double> numbers;
  for (const std::string_view word : split(name, "(), ")) {
    const std::optional<double> number = to_number(word);
    if (!number || numbers.size() == kMostNumbersInAName) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Recorder::Recorder(LiveSystems& systems, const StepSettings& settings)
    : systems_(systems),
      matching_(settings.matching),
      compares_rewards_(systems.compares_rewards()),
      most_symbols_(settings.max_memory / kMemoryPerSymbol),
      layout_{systems.actions().names, systems.action_ranges()} {
  const auto& both = systems.descriptions();
  const bool pools = !matching_.observations.empty();
  if (!both[0].fields.empty() && !both[1].fields.empty() && !pools) {
    fields_.emplace(both, Tolerance{settings.atol, settings.rtol});
    layout_.quantities = fields_->quantities();
    layout_.takes_feedback = fields_->is_plain() && systems.alphabet().reset_step;
  }
  layout_.has_identities = !fields_ || fields_->is_whole();
  for (u32 side = 0; side < 2 && !fields_; ++side) {
    if (std::ranges::all_of(both[side].fields, &Field::is_whole)) continue;
    throw Error(fmt::format("{} shows continuous observations, and {}", both[side].name,
                            pools ? "`observations` pools symbols. Leave it out."
                                  : both[1 - side].name + " only symbols. Make both alike."));
  }
}

double Recorder::compared_reward(double reward) const {
  if (!compares_rewards_) return 0;
  // At the default, the tolerance does the work of rounding.
  return matching_.reward_digits < Matching().reward_digits
             ? rounded_reward(reward, matching_.reward_digits)
             : reward;
}

const Recorder::Translation& Recorder::translated(u32 side, const TimeStep& step) {
  const u64 key =
      hashed(hashed(hash_of_bytes(step.mask), step.symbol), static_cast<u64>(step.ending));
  if (const auto known = translations_[side].find(key); known != translations_[side].end())
    return known->second;
  Observation shared =
      systems_.encoder().in_shared_terms(side, systems_.side(side).simulator(), step);
  const Ending ending = std::exchange(shared.ending, Ending::kNone);
  const u64 name = hash_of_bytes(shared.symbol);
  const double identity = top_bits(hashed(name, hash_of_bytes(shared.mask)), kIdentityBits);
  const Symbol& symbol = symbols_
                             .try_emplace(identity, Symbol{shared, numbers_in_name(shared.symbol),
                                                           top_bits(name, kCodeBits)})
                             .first->second;
  return translations_[side][key] = {identity, mask_code(shared.mask), ending, &symbol};
}

void Recorder::read_numbers(std::span<const double> raw, std::span<const double> before,
                            std::span<double> row) const {
  if (!fields_) return;
  fields_->read(raw, before, row.subspan(layout_.first_quantity()));
  if (!layout_.has_identities) return;
  u64 hash = 0;
  for (const double number : raw) hash = hashed(hash, std::bit_cast<u64>(number + 0.0));
  row[RowLayout::kIdentity] = top_bits(hash, kIdentityBits);
}

void Recorder::record(u32 side, u32 index, std::span<const double> action, Lane& lane) {
  if (action.empty()) {
    lane.episode = Episode(fields_ ? layout_.width() : layout_.first_quantity());
    lane.episode.reserve(kStepsReserved);
    lane.ending = Ending::kNone;
    lane.numbers.clear();
  }
  const std::span<double> row = lane.episode.add_row();
  lane.seen = {.step = static_cast<u32>(row[RowLayout::kStep])};
  if (action.empty() && !systems_.alphabet().reset_step) return;

  const TimeStep step = systems_.side(side).latest(index);
  std::ranges::copy(action, row.begin() + RowLayout::kAction);
  if (!action.empty()) {
    lane.seen.reward = step.reward;
    row[RowLayout::kReward] = compared_reward(step.reward);
    systems_.encoder().note_reward(side, step.reward);
  }
  if (fields_) {
    lane.ending = step.ending;
    systems_.encoder().shared_mask(side, step.mask, mask_);
    lane.seen.mask = mask_;
    row[RowLayout::kMask] = mask_code(mask_);
    const std::span<const double> raw = systems_.side(side).simulator().observed_numbers(index);
    if (raw.size() != raw_size()) {
      throw Error(fmt::format("{} showed {} numbers, and its fields have {}.",
                              systems_.descriptions()[side].name, raw.size(), raw_size()));
    }
    read_numbers(raw, lane.numbers, row);
    lane.numbers.assign(raw.begin(), raw.end());
    lane.seen.numbers = lane.numbers;
  } else {
    const Translation& shared = translated(side, step);
    lane.ending = shared.ending;
    lane.seen.symbol = shared.symbol->observation.symbol;
    lane.seen.mask = shared.symbol->observation.mask;
    row[RowLayout::kIdentity] = shared.identity;
    row[RowLayout::kMask] = shared.mask;
  }
  row[RowLayout::kEnding] = static_cast<double>(lane.ending);
}

void Recorder::record(u32 side, std::span<const Tester> testers, const Trajectories& rolled,
                      std::span<EpisodePair> pairs) const {
  const std::size_t action_width = layout_.action_width();
  const std::size_t steps = std::reduce(rolled.steps.begin(), rolled.steps.end(), std::size_t{0});
  const auto is_listed = [&](double action) {
    return action >= 0 && action < static_cast<double>(layout_.listed_actions.size());
  };
  bool fits = rolled.steps.size() == testers.size() && rolled.endings.size() == testers.size() &&
              rolled.rewards.size() == steps && rolled.actions.size() == steps * action_width &&
              rolled.observations.size() == (steps + testers.size()) * raw_size() &&
              (!layout_.action_ranges.empty() || std::ranges::all_of(rolled.actions, is_listed));
  for (std::size_t i = 0; fits && i < testers.size(); ++i) {
    fits = rolled.endings[i] == Ending::kNone ? rolled.steps[i] == testers[i].length
                                              : rolled.steps[i] <= testers[i].length;
  }
  require(fits, systems_.descriptions()[side].name +
                    " rolled out episodes that do not fit their testers, or its own fields.");

  const double* observation = rolled.observations.data();
  std::size_t taken = 0;
  for (std::size_t i = 0; i < testers.size(); ++i) {
    Episode& episode = pairs[i].sides[side] = Episode(layout_.width());
    episode.reserve(rolled.steps[i]);
    std::span<const double> before;
    for (u32 step = 0; step <= rolled.steps[i]; ++step, observation += raw_size()) {
      const std::span<double> row = episode.add_row();
      read_numbers({observation, raw_size()}, before, row);
      before = {observation, raw_size()};
      if (step == rolled.steps[i]) row[RowLayout::kEnding] = static_cast<double>(rolled.endings[i]);
      if (step == 0) continue;
      std::copy_n(&rolled.actions[taken * action_width], action_width, &row[RowLayout::kAction]);
      systems_.encoder().note_reward(side, rolled.rewards[taken]);
      row[RowLayout::kReward] = compared_reward(rolled.rewards[taken++]);
    }
  }
}

// The commonest count of numbers in a name sets the layout. Other names go by their codes.
void Recorder::choose_quantities(std::span<const EpisodePair> pairs) {
  std::map<std::size_t, u64> counts;
  for (const EpisodePair& pair : pairs) {
    for (const Episode& episode : pair.sides) {
      for (std::size_t step = 0; step < episode.transitions(); ++step) {
        const auto symbol = symbols_.find(episode[step].after[RowLayout::kIdentity]);
        if (symbol != symbols_.end()) ++counts[symbol->second.numbers.size()];
      }
    }
  }
  const auto commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const std::size_t numbers = commonest == counts.end() ? 0 : commonest->first;
  if (numbers <= 1) {
    layout_.quantities = {
        {"observation", numbers == 0 ? Quantity::Kind::kName : Quantity::Kind::kWhole}};
  }
  for (std::size_t i = 0; numbers > 1 && i < numbers; ++i)
    layout_.quantities.push_back({fmt::format("observation[{}]", i), Quantity::Kind::kWhole});
}

void Recorder::complete(std::span<EpisodePair> pairs) {
  compares_rewards_ = compares_rewards_ || systems_.compares_rewards();
  if (fields_) return;
  if (layout_.quantities.empty()) choose_quantities(pairs);
  const bool holds_names = layout_.quantities[0].kind == Quantity::Kind::kName;
  const std::size_t first = layout_.first_quantity();
  for (EpisodePair& pair : pairs) {
    for (Episode& episode : pair.sides) {
      if (episode.transitions() == 0) continue;
      Episode wide(layout_.width());
      wide.reserve(episode.steps());
      for (std::size_t step = 0; step < episode.transitions(); ++step) {
        const std::span<double> row = wide.add_row();
        std::copy_n(episode[step].after, first, row.begin());
        const auto found = symbols_.find(row[RowLayout::kIdentity]);
        if (found == symbols_.end()) continue;
        const Symbol& symbol = found->second;
        if (!holds_names && symbol.numbers.size() == layout_.quantities.size()) {
          std::ranges::copy(symbol.numbers, &row[first]);
        } else {
          row[first] = symbol.code;
        }
      }
      episode = std::move(wide);
    }
  }
  if (translations_[0].size() + translations_[1].size() > most_symbols_) {
    translations_ = {};
    symbols_ = {};
  }
}

const Observation* Recorder::symbol_of(double identity) const {
  const auto found = symbols_.find(identity);
  return found != symbols_.end() ? &found->second.observation : nullptr;
}

std::optional<std::string> Recorder::name_of(double code) const {
  const auto found =
      std::ranges::find(symbols_, code, [](const auto& entry) { return entry.second.code; });
  return found != symbols_.end() ? std::optional(found->second.observation.symbol) : std::nullopt;
}

std::string Recorder::mask_text(double code) const {
  const auto found = std::ranges::find(
      symbols_, code, [](const auto& entry) { return mask_code(entry.second.observation.mask); });
  return found != symbols_.end()
             ? fmt::format("{:d}", fmt::join(found->second.observation.mask, ""))
             : "one particular mask";
}

}  // namespace tracegap::live
