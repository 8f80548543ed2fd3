#include "host/methods/tokens/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace tracegap::tokens {
namespace {

constexpr std::size_t kShownPrompts = 10;
constexpr std::size_t kShownPassages = 20;

/// What speaks against a difference counts as nothing.
void make_shares(std::vector<TokenComparison::Place>& places) {
  double total = 0;
  for (auto& place : places) total += place.share = std::max(place.share, 0.0);
  for (auto& place : places) place.share = total > 0 ? place.share / total : 0;
}

}  // namespace

u32 position_group(std::size_t position) {
  return static_cast<u32>(std::bit_width(position));
}

std::string group_text(u32 group) {
  return group < 2 ? std::to_string(group + 1)
                   : fmt::format("{} to {}", (1U << (group - 1)) + 1, 1U << group);
}

void locate(const std::vector<Marked>& marked, const SpellTokens& spell,
            const NamePrompt& name_prompt, TokenComparison& result) {
  std::map<std::string, TokenComparison::Place> prompts;
  std::vector<std::pair<double, const Marked*>> totals;
  for (const Marked& each : marked) {
    for (std::size_t at = 0; at < each.evidence.size(); ++at) {
      const u32 group = position_group(at);
      if (group == result.positions.size()) result.positions.push_back({group_text(group), 0, 0});
      ++result.positions[group].tokens;
      result.positions[group].share += each.evidence[at];
    }
    totals.emplace_back(std::reduce(each.evidence.begin(), each.evidence.end()), &each);
    const std::string name = name_prompt(*each.completion);
    auto& place = prompts[name];
    place = {name, place.tokens + each.evidence.size(), place.share + totals.back().first};
  }
  for (const auto& [name, place] : prompts) {
    if (!name.empty()) result.prompts.push_back(place);
  }
  make_shares(result.positions);
  make_shares(result.prompts);
  std::ranges::stable_sort(result.prompts, std::greater(), &TokenComparison::Place::share);
  result.prompts.resize(std::min(result.prompts.size(), kShownPrompts));
  std::ranges::stable_sort(totals, std::greater(), [](const auto& it) { return it.first; });
  for (const auto& [total, each] :
       std::span(totals).first(std::min(totals.size(), kShownPassages))) {
    auto& passage = result.passages.emplace_back(name_prompt(*each->completion),
                                                 spell(*each->completion), each->evidence);
    passage.evidence.resize(passage.tokens.size());
  }
}

}  // namespace tracegap::tokens
