#include "host/systems/live/observation_encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <iterator>
#include <tuple>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/systems/live/model_simulator.hpp"
#include "host/systems/live/observation_text.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/model/rewards.hpp"

namespace tracegap::live {
namespace {

/// Bounds the memory of the shortcut, where unrounded rewards seldom repeat.
constexpr std::size_t kMostRemembered = std::size_t{1} << 20;
/// Names get a quarter of the memory, and each is kept in about four places.
constexpr u64 kMemoryPerNameByte = 16;

}  // namespace

ObservationEncoder::ObservationEncoder(Alphabet& alphabet,
                                       const std::array<const AnySystem*, 2>& systems,
                                       const MatchedActions& actions, const Matching& matching,
                                       const StepSettings& settings)
    : alphabet_(alphabet),
      actions_(actions),
      matching_(matching),
      both_are_models_(are_models(*systems[0], *systems[1])),
      room_for_names_(settings.max_memory / kMemoryPerNameByte),
      kept_(matching_.observations) {
  // Whoever asks for more digits wants them told apart.
  if (!both_are_models_ && matching_.reward_digits <= Matching().reward_digits) {
    absolute_tolerance_ = settings.atol;
    relative_tolerance_ = settings.rtol;
  }
  for (u32 side = 0; side < 2; ++side) {
    own_action_counts_[side] = outline_of(*systems[side]).actions().size();
    const auto* model = systems[side]->model();
    if (lender_ || model == nullptr || model->observations().numbered()) continue;
    const std::vector<std::string> names = names_of(model->observations());
    Lender lender{side, observations_of(*model, both_are_models_), NameIndex(names)};
    for (const Observation& each : lender.observations) {
      if (lender.by_symbol.add(each.symbol)) lender.symbols.push_back(each.symbol);
    }
    lender.has_numbers_as_names = to_count(names[0].substr(0, 1)).has_value();
    lender_ = std::move(lender);
  }
}

std::size_t ObservationEncoder::KeyHash::operator()(const Key& key) const {
  return boost::hash_value(
      std::tie(key.symbol, key.reward_bits, key.mask, key.side, key.ending, key.with_reward));
}

u32 ObservationEncoder::mask_index(std::span<const std::uint8_t> mask) {
  if (mask.empty()) return 0;
  const auto next = static_cast<u32>(masks_.size() + 1);
  return masks_.try_emplace(std::string(mask.begin(), mask.end()), next).first->second;
}

void ObservationEncoder::borrow_name(const Lender& lender, u64 own, Observation& observation) {
  std::string& symbol = observation.symbol;
  const bool by_index = matching_.match == Match::kIndex;
  const u64 count = lender.observations.size();
  const u64 number = by_index && both_are_models_ ? own : to_count(symbol).value_or(count);
  const std::optional<u32> same_symbol = lender.by_symbol.find(symbol);
  if (number < count && (by_index || (!same_symbol && !lender.has_numbers_as_names))) {
    matched_by_index_ = matched_by_index_ || !by_index;
    symbol = lender.observations[number].symbol;
  } else if (same_symbol) {
    symbol = lender.symbols[*same_symbol];
  } else if (const auto same_name = lender.by_name.find(symbol)) {
    // A model has only its names to say that an episode ends, and cannot tell the two apart.
    const Observation& lent = lender.observations[*same_name];
    if (observation.ending == Ending::kNone && lent.ending != Ending::kNone) {
      taken_for_ending_ = symbol;
      observation.ending = lent.ending;
    }
    if (observation.mask.empty()) observation.mask = lent.mask;
    symbol = lent.symbol;
  }
}

void ObservationEncoder::shared_mask(u32 side, std::span<const std::uint8_t> own,
                                     std::vector<std::uint8_t>& shared) const {
  shared.clear();
  if (!own.empty() && own.size() == own_action_counts_[side]) {
    for (const u32 action : actions_.own[side]) shared.push_back(own[action] != 0 ? 1 : 0);
  } else {
    for (const std::uint8_t flag : own) shared.push_back(flag != 0 ? 1 : 0);
  }
}

bool ObservationEncoder::are_alike(double reward, double other) const {
  const double size = std::max(std::abs(reward), std::abs(other));
  return std::isfinite(reward) && std::isfinite(other)
             ? std::abs(reward - other) <= absolute_tolerance_ + relative_tolerance_ * size
             : std::bit_cast<u64>(reward) == std::bit_cast<u64>(other);
}

// Two precisions may round one reward two ways. The oldest that is near enough stands for it, so
// that what a reward is taken for never changes.
double ObservationEncoder::representative(double reward) {
  if (!std::isfinite(reward)) return reward;
  auto oldest = rewards_.end();
  const auto consider = [&](auto known) {
    if (!are_alike(reward, known->first)) return;
    if (oldest == rewards_.end() || known->second < oldest->second) oldest = known;
  };
  const auto above = rewards_.lower_bound(reward);
  if (above != rewards_.end()) consider(above);
  if (above != rewards_.begin()) consider(std::prev(above));
  if (oldest != rewards_.end()) return oldest->first;
  rewards_.emplace(reward, rewards_.size());
  return reward;
}

Observation ObservationEncoder::in_shared_terms(u32 side, Simulator& simulator,
                                                const TimeStep& step) {
  // The view is copied first, as asking for a name may disturb it.
  Observation observation{.symbol = {}, .ending = step.ending};
  shared_mask(side, step.mask, observation.mask);
  observation.symbol = simulator.observation_name(step.symbol);
  if (lender_ && side != lender_->side) borrow_name(*lender_, step.symbol, observation);
  const bool is_kept = matching_.observations.empty() || kept_.find(observation.symbol) ||
                       kept_.find(to_text(observation, reward_digits()));
  return is_kept ? observation : Observation{.symbol = "(any other)", .ending = observation.ending};
}

u32 ObservationEncoder::index_of(Observation observation) {
  if (const auto known = indices_.find(observation); known != indices_.end()) return known->second;
  std::string text = to_text(observation, reward_digits());
  if (entries_.size() == limits::kObservations) {
    throw TooManyObservations(fmt::format(
        "more than the limit of {} different observations have turned up, such as '{:.200}'",
        limits::kObservations, text));
  }
  if (text.size() > room_for_names_)
    throw TooManyObservations("the names of the observations have filled their share of memory");
  room_for_names_ -= text.size();
  const auto index = static_cast<u32>(entries_.size());
  entries_.push_back({&indices_.emplace(std::move(observation), index).first->first});
  alphabet_.observations.push_back(std::move(text));
  return index;
}

u32 ObservationEncoder::encode(u32 side, Simulator& simulator, const TimeStep& step,
                               bool at_reset) {
  const u32 index = encode_alone(side, simulator, step, at_reset);
  return step.copies.empty() ? index : encode_together(side, step.copies, index);
}

u32 ObservationEncoder::encode_together(u32 side, std::span<const u32> copies, u32 last) {
  std::vector<u32> list(copies.begin(), copies.end());
  list.push_back(last);
  auto known = lists_.find(list);
  if (known == lists_.end()) {
    std::string earlier;
    for (const u32 copy : copies) earlier += before_next_copy(alphabet_.observations[copy]);
    Observation together = observation(last);
    together.symbol.insert(0, earlier);
    known = lists_.emplace(std::move(list), index_of(std::move(together))).first;
  }
  entries_[known->second].shown_by[side] = true;
  return known->second;
}

u32 ObservationEncoder::encode_alone(u32 side, Simulator& simulator, const TimeStep& step,
                                     bool at_reset) {
  const bool with_reward = matching_.observe_rewards && !at_reset;
  if (!at_reset) note_reward(side, step.reward);
  if (known_.size() == kMostRemembered) {
    known_.clear();
    masks_.clear();
  }
  const Key key{step.symbol,           with_reward ? std::bit_cast<u64>(step.reward) : 0,
                mask_index(step.mask), side,
                step.ending,           with_reward};
  if (const auto known = known_.find(key); known != known_.end()) return known->second;

  Observation observation = in_shared_terms(side, simulator, step);
  if (with_reward) {
    const bool is_residue = std::abs(step.reward) < kRoundingResidue;
    observation.reward =
        representative(rounded_reward(is_residue ? 0 : step.reward, reward_digits()));
  }
  const u32 index = index_of(std::move(observation));
  entries_[index].shown_by[side] = true;
  return known_[key] = index;
}

void ObservationEncoder::add_notes(std::vector<std::string>& notes) const {
  if (matched_by_index_)
    notes.emplace_back("One system only numbers its observations, so they match by index.");
  if (taken_for_ending_) {
    notes.push_back(fmt::format(
        "In a model, '{0}' ends an episode, so nothing after it was compared. If it is only a "
        "name, let the model's name have quotes round it: \"{0}\".",
        *taken_for_ending_));
  }
  if (entries_.size() > 1 && std::ranges::none_of(entries_, [](const Entry& entry) {
        return entry.shown_by[0] && entry.shown_by[1];
      })) {
    notes.emplace_back(
        "The systems showed no observation in common. If they only name them differently, give "
        "both the same names.");
  }
}

}  // namespace tracegap::live
