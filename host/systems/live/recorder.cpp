#include "host/systems/live/recorder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "host/core/hashing.hpp"
#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

/// A name with more numbers is only a name.
constexpr std::size_t kMostNumbersInAName = 256;
/// The symbols get about an eighth of the memory, at some 256 bytes each.
constexpr u64 kMemoryPerSymbol = 2048;
/// A float holds a whole number of so many bits, and a double of so many.
constexpr int kCodeBits = 24;
constexpr int kIdentityBits = 52;

/// Never 0.
double top_bits(u64 hash, int bits) {
  return static_cast<double>(std::max<u64>(hash >> (64 - bits), 1));
}

double mask_code(std::span<const std::uint8_t> mask) {
  return mask.empty() ? 0 : top_bits(hash_of_bytes(mask), kCodeBits);
}

std::vector<double> numbers_in_name(std::string_view name) {
  std::vector<double> numbers;
  for (const std::string_view word : split(name, "(), ")) {
    const std::optional<double> number = to_number(word);
    if (!number || numbers.size() == kMostNumbersInAName) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Recorder::Recorder(const Descriptions& both, RowLayout actions, const StepSettings& settings,
                   std::function<bool()> compares_rewards)
    : comes_to_compare_rewards_(std::move(compares_rewards)),
      compares_rewards_(comes_to_compare_rewards_()),
      reward_digits_(settings.matching.reward_digits),
      shows_resets_(both[0].observed_at_reset && both[1].observed_at_reset),
      most_symbols_(settings.max_memory / kMemoryPerSymbol),
      layout_(std::move(actions)) {
  const bool pools = !settings.matching.observations.empty();
  if (!both[0].fields.empty() && !both[1].fields.empty() && !pools) {
    fields_.emplace(both, Tolerance{settings.atol, settings.rtol});
    layout_.quantities = fields_->quantities();
    layout_.takes_feedback = fields_->is_plain() && shows_resets_;
  }
  layout_.has_identities = !fields_ || fields_->is_whole();
  for (u32 side = 0; side < 2 && !fields_; ++side) {
    if (std::ranges::all_of(both[side].fields, &Field::is_whole)) continue;
    throw Error(fmt::format("{} shows continuous observations, and {}", both[side].name,
                            pools ? "`observations` pools symbols. Leave it out."
                                  : both[1 - side].name + " only symbols. Make both alike."));
  }
}

double Recorder::identity_of(const TimeStep& step) {
  if (fields_) {
    u64 hash = 0;
    for (const double number : step.numbers) hash = hashed(hash, std::bit_cast<u64>(number + 0.0));
    return top_bits(hash, kIdentityBits);
  }
  const double identity =
      top_bits(hashed(step.symbol_hash, hash_of_bytes(step.mask)), kIdentityBits);
  if (const auto [entry, is_new] = symbols_.try_emplace(identity); is_new) {
    entry->second = {{std::string(step.symbol), {step.mask.begin(), step.mask.end()}},
                     reads_names_alone_ ? std::vector<double>() : numbers_in_name(step.symbol),
                     top_bits(step.symbol_hash, kCodeBits)};
  }
  return identity;
}

void Recorder::record(const TimeStep& step, Episode& episode, std::size_t likely_steps) {
  if (step.step == 0)
    episode = Episode(fields_ ? layout_.width() : layout_.first_quantity(), likely_steps);
  const std::span<double> row = episode.add_row();
  if (!step.is_shown) return;
  std::ranges::copy(step.action, &row[RowLayout::kAction]);
  if (compares_rewards_) row[RowLayout::kReward] = coarsened_reward(step.reward, reward_digits_);
  row[RowLayout::kEnding] = static_cast<double>(step.ending);
  row[RowLayout::kMask] = mask_code(step.mask);
  if (layout_.has_identities) row[RowLayout::kIdentity] = identity_of(step);
  if (fields_) fields_->read(step.numbers, step.earlier_numbers, &row[layout_.first_quantity()]);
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
  compares_rewards_ = compares_rewards_ || comes_to_compare_rewards_();
  if (fields_) return;
  if (layout_.quantities.empty()) choose_quantities(pairs);
  const bool holds_names = layout_.quantities[0].kind == Quantity::Kind::kName;
  const std::size_t first = layout_.first_quantity();
  for (EpisodePair& pair : pairs) {
    for (Episode& episode : pair.sides) {
      if (episode.transitions() == 0) continue;
      Episode wide(layout_.width(), episode.steps());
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
  if (symbols_.size() > most_symbols_) symbols_ = {};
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
