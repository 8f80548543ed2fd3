#include "host/systems/live/observation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <tuple>

#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

constexpr std::string_view kMaskMark = " (mask ";
constexpr std::string_view kRewardMark = " (reward ";

std::string_view ending_mark(Ending ending) {
  if (ending == Ending::kNone) return "";
  return ending == Ending::kTerminated ? " (terminated)" : " (truncated)";
}

/// What stands between the last such opening and a parenthesis that ends the text.
std::string_view last_marked(std::string_view text, std::string_view opening) {
  const std::size_t place = text.rfind(opening);
  if (place == std::string_view::npos || !text.ends_with(')')) return {};
  text.remove_suffix(1);
  return text.substr(place + opening.size());
}

// Each of these takes its mark off the end of the text, if it is there.

std::optional<double> take_reward(std::string_view& text) {
  const std::string_view number = last_marked(text, kRewardMark);
  double reward = 0;
  const auto [end, fault] = std::from_chars(number.begin(), number.end(), reward);
  if (fault != std::errc() || end != number.end()) return std::nullopt;
  text.remove_suffix(kRewardMark.size() + number.size() + 1);
  return reward;
}

Ending take_ending(std::string_view& text) {
  for (const Ending ending : {Ending::kTerminated, Ending::kTruncated}) {
    if (!text.ends_with(ending_mark(ending))) continue;
    text.remove_suffix(ending_mark(ending).size());
    return ending;
  }
  return Ending::kNone;
}

std::vector<std::uint8_t> take_mask(std::string_view& text) {
  const std::string_view flags = last_marked(text, kMaskMark);
  if (flags.empty() || flags.find_first_not_of("01") != std::string_view::npos) return {};
  std::vector<std::uint8_t> mask;
  for (const char flag : flags) mask.push_back(flag == '1' ? 1 : 0);
  text.remove_suffix(kMaskMark.size() + flags.size() + 1);
  return mask;
}

bool is_in_quotes(std::string_view text) {
  return text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
}

/// Also a symbol that looks like another one in its quotes.
bool needs_quotes(std::string_view symbol) {
  while (is_in_quotes(symbol)) symbol = symbol.substr(1, symbol.size() - 2);
  return take_reward(symbol) || take_ending(symbol) != Ending::kNone || !take_mask(symbol).empty();
}

std::string marks_of(const Observation& observation, unsigned reward_digits) {
  std::string marks;
  if (!observation.mask.empty())
    marks += fmt::format("{}{:d})", kMaskMark, fmt::join(observation.mask, ""));
  marks += ending_mark(observation.ending);
  if (observation.reward)
    marks += fmt::format("{}{:.{}g})", kRewardMark, *observation.reward, reward_digits);
  return marks;
}

Observation from_model_name(std::string_view name) {
  Observation observation;
  observation.ending = take_ending(name);
  observation.mask = take_mask(name);
  observation.symbol =
      is_in_quotes(name) && needs_quotes(name) ? name.substr(1, name.size() - 2) : name;
  return observation;
}

auto ordered_parts(const Observation& observation) {
  return std::tuple{std::tie(observation.symbol, observation.mask, observation.ending),
                    observation.reward.has_value(),
                    std::bit_cast<std::uint64_t>(observation.reward.value_or(0))};
}

}  // namespace

bool operator<(const Observation& first, const Observation& second) {
  return ordered_parts(first) < ordered_parts(second);
}

bool operator==(const Observation& first, const Observation& second) {
  return ordered_parts(first) == ordered_parts(second);
}

double rounded_reward(double reward, unsigned digits) {
  if (std::isnan(reward)) return std::numeric_limits<double>::quiet_NaN();
  return to_number(fmt::format("{:.{}g}", reward, digits)).value_or(reward) + 0.0;
}

std::string to_text(const Observation& observation, unsigned reward_digits) {
  const std::string& symbol = observation.symbol;
  return (needs_quotes(symbol) ? '"' + symbol + '"' : symbol) +
         marks_of(observation, reward_digits);
}

std::string to_unquoted_text(const Observation& observation, unsigned reward_digits) {
  return observation.symbol + marks_of(observation, reward_digits);
}

std::vector<Observation> observations_of(const Model& model) {
  std::vector<Observation> observations(model.observations().size());
  for (std::size_t i = 0; i < observations.size(); ++i)
    observations[i] = from_model_name(model.observations().name(i));
  return observations;
}

Observation from_text(std::string_view text) {
  const std::optional<double> reward = take_reward(text);
  Observation observation = from_model_name(text);
  observation.reward = reward;
  return observation;
}

std::string_view without_reward(std::string_view text) {
  take_reward(text);
  return text;
}

}  // namespace tracegap::live
