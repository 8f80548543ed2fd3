// Where the evidence lies: by position, by prompt, and token by token.
#pragma once

#include <string>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::tokens {

/// Positions from 0 in groups that double: the first, the second, the next two, and so on.
u32 position_group(std::size_t position);
/// Such as "1" or "5 to 8", counting from 1.
std::string group_text(u32 group);

struct Marked {
  const Completion* completion;
  /// For each of its first tokens.
  std::vector<double> evidence;
};

using SpellTokens = std::function<std::vector<std::string>(const Completion&)>;
using NamePrompt = std::function<std::string(const Completion&)>;

void locate(const std::vector<Marked>& marked, const SpellTokens& spell,
            const NamePrompt& name_prompt, TokenComparison& result);

/// What one test adds to a result, if it has the verdict.
struct Outcome {
  /// To hold against the whole run's alpha.
  double p_value = 1;
  std::vector<Cause> causes{};
  std::vector<Marked> marked{};
};

}  // namespace tracegap::tokens
