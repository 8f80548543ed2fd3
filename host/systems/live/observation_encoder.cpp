#include "host/systems/live/observation_encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/systems/model/moments.hpp"
#include "host/systems/model/rewards.hpp"

namespace tracegap::live {
namespace {

/// Texts get a quarter of the memory, and each is kept in about four places. The cache gets as
/// much as one of those, up to a limit.
constexpr u64 kMemoryPerTextByte = 16;
constexpr u64 kLargestCache = u64{64} << 20;
constexpr u64 kBytesPerName = 256;
constexpr u64 kBytesPerReward = 64;

}  // namespace

ObservationEncoder::ObservationEncoder(std::vector<std::string>& texts, const AnySystem& first,
                                       const AnySystem& second, const Matching& matching,
                                       const StepSettings& settings)
    : texts_(texts),
      matching_(matching),
      most_cache_bytes_(std::min(settings.max_memory / kMemoryPerTextByte, kLargestCache)),
      room_for_texts_(settings.max_memory / kMemoryPerTextByte) {
  // Two models are matched and pooled beforehand, and pay exactly.
  if (first.can(&Abilities::tables) && second.can(&Abilities::tables)) return;
  if (!matching.observations.empty()) kept_.emplace(matching.observations);
  is_met_.resize(matching.observations.size());
  // Whoever asks for more digits wants them told apart.
  if (matching.reward_digits <= Matching().reward_digits)
    tolerance_ = {settings.atol, settings.rtol};

  const AnySystem& listed = first.can(&Abilities::tables) ? first : second;
  if (!listed.can(&Abilities::tables)) return;
  matched_side_ = &listed == &first ? 1 : 0;
  std::vector<std::string> names = names_of(listed.model()->observations());
  models_names_ = NameIndex(names);
  models_observations_ = observations_of(*listed.model());
  // A model whose names are numbers does not mean them as indices.
  if (matching.match == Match::kIndex || !to_count(names[0].substr(0, 1)))
    symbols_.allow_indices(matching.match);
  std::ranges::transform(models_observations_, names.begin(), &Observation::symbol);
  symbols_.declare(names, true);
}

void ObservationEncoder::spell_as_the_model(Observation& observation) {
  if (const auto symbol = symbols_.find(observation.symbol)) {
    observation.symbol = symbols_.name(*symbol);
  } else if (const auto whole_name = models_names_.find(observation.symbol)) {
    // A model has only its names to say that an episode ends, and cannot tell the two apart.
    const Observation& models = models_observations_[*whole_name];
    if (observation.ending == Ending::kNone && models.ending != Ending::kNone) {
      taken_for_ending_ = observation.symbol;
      observation.ending = models.ending;
    }
    if (observation.mask.empty()) observation.mask = models.mask;
    observation.symbol = models.symbol;
  }
}

ObservationEncoder::Named& ObservationEncoder::named(u32 side, TimeStep& step) {
  if (cache_bytes_ > most_cache_bytes_) {
    cache_ = {};
    cache_bytes_ = 0;
  }
  const u64 marks = hash_of_bytes(step.mask) + static_cast<u64>(step.ending);
  const auto [entry, is_new] = cache_[side].try_emplace({step.simulator, step.own_symbol, marks});
  Observation& observation = entry->second.observation;
  if (is_new) {
    observation = {step.simulator->observation_name(step.own_symbol),
                   {step.mask.begin(), step.mask.end()},
                   step.ending};
    if (side == matched_side_) spell_as_the_model(observation);
    if (kept_) {
      const std::array places{kept_->find(observation.symbol),
                              kept_->find(to_text(observation, 1))};
      for (const std::optional<u32>& place : places) {
        if (place) is_met_[*place] = true;
      }
      if (!places[0] && !places[1])
        observation = {.symbol = std::string(kAnyOther), .ending = observation.ending};
    }
    entry->second.hash = hash_of_bytes(observation.symbol);
    cache_bytes_ += kBytesPerName + observation.symbol.size() + step.mask.size();
  }
  step.symbol = observation.symbol;
  step.symbol_hash = entry->second.hash;
  step.mask = observation.mask;
  step.ending = observation.ending;
  return entry->second;
}

bool ObservationEncoder::are_alike(double reward, double other) const {
  const double size = std::max(std::abs(reward), std::abs(other));
  return std::isfinite(reward) && std::isfinite(other)
             ? std::abs(reward - other) <= tolerance_.absolute + tolerance_.relative * size
             : std::bit_cast<u64>(reward) == std::bit_cast<u64>(other);
}

// Two precisions may round one reward two ways. The oldest that is near enough stands for it, so
// that what a reward is taken for never changes.
double ObservationEncoder::representative(double reward) {
  reward = rounded_reward(std::abs(reward) < kRoundingResidue ? 0 : reward, reward_digits());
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

u32 ObservationEncoder::number_of(Observation observation) {
  if (const auto known = numbers_.find(observation); known != numbers_.end()) return known->second;
  std::string text = to_text(observation, reward_digits());
  if (texts_.size() == limits::kObservations) {
    throw TooManyObservations(fmt::format(
        "more than the limit of {} different observations have turned up, such as '{:.200}'",
        limits::kObservations, text));
  }
  if (text.size() > room_for_texts_)
    throw TooManyObservations("the names of the observations have filled their share of memory");
  room_for_texts_ -= text.size();
  by_number_.push_back(&numbers_.emplace(std::move(observation), texts_.size()).first->first);
  shown_by_.push_back(0);
  texts_.push_back(std::move(text));
  return static_cast<u32>(texts_.size() - 1);
}

u32 ObservationEncoder::encode(u32 side, TimeStep& step) {
  Named& known = named(side, step);
  std::optional<u64> reward;
  if (matching_.observe_rewards && step.step > 0) reward = std::bit_cast<u64>(step.reward);
  if (const auto entry = known.numbers.find(reward); entry != known.numbers.end())
    return entry->second;
  Observation observation = known.observation;
  if (reward) observation.reward = representative(step.reward);
  const u32 number = number_of(std::move(observation));
  shown_by_[number] |= 1U << side;
  cache_bytes_ += kBytesPerReward;
  return known.numbers[reward] = number;
}

u32 ObservationEncoder::joined(std::vector<u32> copies, u32 last) {
  copies.push_back(last);
  if (const auto known = lists_.find(copies); known != lists_.end()) return known->second;
  Observation together = observation(last);
  for (std::size_t i = copies.size() - 1; i-- > 0;)
    together.symbol.insert(0, before_next_copy(texts_[copies[i]]));
  const u32 number = number_of(std::move(together));
  return lists_[std::move(copies)] = number;
}

std::string ObservationEncoder::doubt() const {
  for (const std::string& name : matching_.observations) {
    if (kept_ && !is_met_[kept_->find(name).value_or(0)] && !models_names_.find(name))
      return doubt_of_unmet(name);
  }
  return "";
}

void ObservationEncoder::add_notes(std::vector<std::string>& notes) const {
  symbols_.add_notes(notes);
  if (taken_for_ending_) {
    notes.push_back(fmt::format(
        "In a model, '{0}' ends an episode, so nothing after it was compared. If it is only a "
        "name, let the model's name have quotes round it: \"{0}\".",
        *taken_for_ending_));
  }
  if (shown_by_.size() > 1 && std::ranges::count(shown_by_, 0b11) == 0) {
    notes.emplace_back(
        "The systems showed no observation in common. If they only name them differently, give "
        "both the same names.");
  }
}

}  // namespace tracegap::live
