#include "host/systems/live/observation_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <optional>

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

}  // namespace

std::string to_text(const Observation& observation, unsigned reward_digits) {
  const std::string& symbol = observation.symbol;
  return (needs_quotes(symbol) ? '"' + symbol + '"' : symbol) +
         marks_of(observation, reward_digits);
}

std::string to_unquoted_text(const Observation& observation, unsigned reward_digits) {
  return observation.symbol + marks_of(observation, reward_digits);
}

Observation from_model_name(std::string_view name) {
  Observation observation;
  observation.ending = take_ending(name);
  observation.mask = take_mask(name);
  observation.symbol =
      is_in_quotes(name) && needs_quotes(name) ? name.substr(1, name.size() - 2) : name;
  return observation;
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

std::array<std::string, 4> policy_names(const Observation& observation, unsigned reward_digits) {
  const Observation unpaid{observation.symbol, observation.mask, observation.ending};
  return {to_text(observation, reward_digits), to_text(unpaid, reward_digits),
          to_unquoted_text(observation, reward_digits), to_unquoted_text(unpaid, reward_digits)};
}

}  // namespace tracegap::live
