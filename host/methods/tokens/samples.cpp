#include "host/methods/tokens/samples.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/text.hpp"

namespace tracegap::tokens {
namespace {

using Sides = std::array<std::vector<Completion>, 2>;

bool all_have(const Sides& sides, auto has) {
  return std::ranges::all_of(sides[0], has) && std::ranges::all_of(sides[1], has);
}

/// Where no prompts are recorded, whether most lines have their like on the same line alone.
bool pair_by_line(const Sides& sides, logs::Form form) {
  if (sides[0].size() != sides[1].size()) return false;
  std::set<std::vector<std::string>> distinct;
  std::size_t alike = 0;
  for (std::size_t i = 0; i < sides[0].size(); ++i) {
    const auto [units, is_new] = distinct.insert(logs::units_of(sides[0][i], form));
    if (is_new && *units == logs::units_of(sides[1][i], form)) ++alike;
  }
  return 2 * alike > sides[0].size();
}

}  // namespace

Samples::Samples(const Sides& sides, const std::array<std::string, 2>& sources,
                 std::size_t horizon) {
  using enum logs::Form;
  constexpr std::array kForms{kIds, kPieces, kWords};
  const auto* shared = std::ranges::find_if(kForms, [&](logs::Form it) {
    return all_have(sides, [&](const Completion& each) { return logs::has_form(each, it); });
  });
  const auto refuse_unless = [&](bool holds, const char* what) {
    require(holds, fmt::format("{} and {} do not give all their {} in one form, as ids or as text. "
                               "Record both in the same way.",
                               sources[0], sources[1], what));
  };
  refuse_unless(shared != kForms.end(), "completions");
  form = *shared;
  const bool by_text = all_have(sides, [](const Completion& it) { return it.prompt.has_value(); });
  const bool by_ids = all_have(sides, [](const Completion& it) { return !it.prompt_ids.empty(); });
  const bool by_name =
      all_have(sides, [](const Completion& it) { return !it.prompt_name.empty(); });
  const bool has_none =
      all_have(sides, [](const Completion& it) { return !it.prompt && it.prompt_ids.empty(); });
  refuse_unless(by_text || by_ids || by_name || has_none, "prompts");
  const bool is_named = by_text || by_ids || by_name;
  const bool by_line = !is_named && pair_by_line(sides, form);
  has_prompts = is_named || by_line;

  absl::flat_hash_map<std::string, u32> prompts;
  absl::flat_hash_map<std::string, u32> codes;
  for (u32 side = 0; side < 2; ++side) {
    for (const Completion& each : sides[side]) {
      const std::string key = by_text   ? each.prompt.value_or("")
                              : by_ids  ? fmt::to_string(fmt::join(each.prompt_ids, ","))
                              : by_name ? each.prompt_name
                                        : std::to_string(by_line ? &each - sides[side].data() : 0);
      const u32 prompt = prompts.try_emplace(key, prompts.size()).first->second;
      by_prompt.resize(prompts.size());
      Sample& sample = by_prompt[prompt].emplace_back(&each, side);
      for (const std::string& unit : logs::units_of(each, form)) {
        if (sample.units.size() == horizon) break;
        sample.units.push_back(codes.try_emplace(unit, codes.size()).first->second);
        if (codes.size() > names.size()) names.push_back(unit);
      }
    }
  }
  std::erase_if(by_prompt, [&](const std::vector<Sample>& samples) {
    const bool is_one_sided = samples.front().side == samples.back().side;
    unmatched += is_one_sided ? samples.size() : 0;
    return is_one_sided;
  });
}

std::optional<std::string> Samples::thin_to(u64 most_tokens, u64 seed) {
  u64 tokens = 0;
  for (const auto& samples : by_prompt) {
    for (const Sample& sample : samples) tokens += sample.units.size();
  }
  if (tokens <= most_tokens) return {};
  const double share = static_cast<double>(most_tokens) / static_cast<double>(tokens);
  u64 draws = 0;
  const auto is_dropped = [&](double kept) {
    return std::ldexp(hashed(seed, draws++), -64) >= kept;
  };
  for (auto& samples : by_prompt) {
    // A prompt with few samples stays or goes whole.
    constexpr double kFew = 20;
    const double own = std::clamp(kFew / static_cast<double>(samples.size()), share, 1.0);
    if (is_dropped(share / own)) samples.clear();
    std::erase_if(samples, [&](const Sample&) { return is_dropped(own); });
  }
  std::erase_if(by_prompt,
                [](const auto& it) { return it.empty() || it.front().side == it.back().side; });
  return fmt::format(
      "A random {} of the completions were compared. A larger `max_memory` takes more.",
      percent_text(share));
}

std::vector<std::string> Samples::spelled(const Completion& completion) const {
  if (form != logs::Form::kWords && !completion.pieces.empty()) return completion.pieces;
  std::vector<std::string> units = logs::units_of(completion, form);
  for (std::string& unit : units) unit.insert(0, form == logs::Form::kIds ? " " : "");
  return units;
}

std::optional<std::string> Samples::cut_to_one_limit() {
  // Of the completions that may have been cut.
  std::array<std::vector<std::size_t>, 2> lengths;
  std::array<std::size_t, 2> longest{};
  for (const auto& samples : by_prompt) {
    for (const auto& [completion, side, units] : samples) {
      longest[side] = std::max(longest[side], units.size());
      if (completion->was_cut.value_or(true)) lengths[side].push_back(units.size());
    }
  }
  const u32 lower = longest[1] < longest[0] ? 1 : 0;
  const bool is_text = form == logs::Form::kWords;
  // One limit in tokens gives texts of many lengths, and may end in half a word.
  if (lengths[lower].empty() ||
      (is_text ? 8 * longest[lower] > 7 * longest[1 - lower] : longest[0] == longest[1]))
    return {};
  const std::size_t limit = is_text ? longest[lower] / 3 : longest[lower];
  if (limit == 0 || (!is_text && std::ranges::count(lengths[lower], limit) < 2)) return {};
  for (auto& samples : by_prompt) {
    for (Sample& sample : samples) sample.units.resize(std::min(sample.units.size(), limit));
  }
  return fmt::format(
      "The {} side seems to have a lower limit on length, so only the first {} {} of each "
      "completion were compared.",
      lower == 0 ? "first" : "second", limit, is_text ? "words" : "tokens");
}

}  // namespace tracegap::tokens
