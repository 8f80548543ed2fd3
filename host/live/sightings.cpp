#include "host/live/sightings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/base/limits.hpp"
#include "host/formats/text.hpp"
#include "host/live/model_simulator.hpp"

namespace tracegap::live {

Sightings::Sightings(Alphabet& alphabet, const std::array<const AnySystem*, 2>& systems,
                     const Matching& matching)
    : alphabet_(alphabet), matching_(matching), kept_(matching.observations) {
  for (const u32 side : {1, 0}) {
    const auto* model = std::get_if<Model>(systems[side]);
    if (model == nullptr || model->observations().numbered()) continue;
    lender_ = model;
    lending_side_ = side;
  }
  if (lender_ == nullptr) return;
  lent_ = NameIndex(names_of(lender_->observations()));
  borrower_is_model_ = std::holds_alternative<Model>(*systems[1 - lending_side_]);
}

std::string Sightings::shared_name(u32 side, Simulator& simulator, const Sighting& sighting) {
  const std::string suffix(ending_suffix(sighting.ending));
  std::string name = simulator.observation_name(sighting.observation);
  if (lender_ != nullptr && side != lending_side_) {
    const Symbols& symbols = lender_->observations();
    const bool by_index = matching_.match == Match::kIndex;
    const auto named = lent_.find(name + suffix);
    const u64 number = by_index && borrower_is_model_
                           ? sighting.observation
                           : formats::to_count(name).value_or(symbols.size());
    // A model whose names are numbers already has nothing to lend.
    const bool borrows = number < symbols.size() &&
                         (by_index || (!named && !formats::to_count(symbols.name(0).substr(0, 1))));
    matched_by_index_ = matched_by_index_ || (borrows && !by_index);
    if (borrows || named) name = symbols.name(borrows ? number : *named);
    if (!suffix.empty() && name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return (matching_.observations.empty() || kept_.find(name) ? name : "(any other)") + suffix;
}

u32 Sightings::index(u32 side, Simulator& simulator, const Sighting& sighting, bool at_reset) {
  constexpr std::size_t kMostRemembered = 1 << 20;
  const bool with_reward = matching_.observe_rewards && !at_reset;
  ignored_rewards_ =
      ignored_rewards_ || (!matching_.observe_rewards && !at_reset && sighting.reward != 0);
  const Key key{sighting.observation, with_reward ? std::bit_cast<u64>(sighting.reward) : 0,
                side | (with_reward ? 2U : 0U) | static_cast<u32>(sighting.ending) << 2};
  if (const auto known = known_.find(key); known != known_.end()) return known->second;

  const std::string plain = shared_name(side, simulator, sighting);
  // What a sum leaves of 0 has no digits that two systems would share.
  const double reward = std::abs(sighting.reward) < 1e-12 ? 0 : sighting.reward;
  const std::string name =
      with_reward ? fmt::format("{} (reward {:.{}g})", plain, reward, matching_.reward_digits)
                  : plain;
  const auto [entry, fresh] = by_name_.try_emplace(name, entries_.size());
  if (fresh) {
    if (entries_.size() == limits::kObservations) {
      throw Error(
          fmt::format("more than the limit of {} different observations have turned up, such as "
                      "'{}'. If observations or rewards are "
                      "continuous, make them discrete, lower `reward_digits`, or pool them with "
                      "`observations`.",
                      limits::kObservations, name));
    }
    entries_.push_back({plain, sighting.ending != Ending::kNone});
    alphabet_.observations.push_back(name);
  }
  entries_[entry->second].shown_by[side] = true;
  if (known_.size() == kMostRemembered) known_.clear();
  return known_[key] = entry->second;
}

void Sightings::add_notes(std::vector<std::string>& notes) const {
  if (matched_by_index_)
    notes.emplace_back("One system only numbers its observations, so they match by index.");
  if (ignored_rewards_)
    notes.emplace_back("Rewards were paid, and are ignored. `observe_rewards` compares them too.");
  if (entries_.size() > 1 && std::ranges::none_of(entries_, [](const Entry& entry) {
        return entry.shown_by[0] && entry.shown_by[1];
      })) {
    notes.emplace_back(
        "The systems showed no observation in common. If they only name them differently, give "
        "both the same names.");
  }
}

}  // namespace tracegap::live
