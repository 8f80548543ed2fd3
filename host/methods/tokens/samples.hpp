// Two sides' completions in common terms.
#pragma once

#include "host/methods/tokens/evidence.hpp"
#include "host/systems/logs/completions.hpp"

namespace tracegap::tokens {

struct Sample {
  const Completion* completion;
  u32 side;
  /// Indices in `Samples::names`.
  std::vector<u32> units;
};

struct Samples {
  /// The completions must outlive this. Throws `Error` if the sides have no form in common.
  Samples(const std::array<std::vector<Completion>, 2>& sides,
          const std::array<std::string, 2>& sources, std::size_t horizon);

  /// The tokens as people read them.
  [[nodiscard]] std::vector<std::string> spelled(const Completion& completion) const;
  /// If one side's limit on length is evidently lower, cuts all to it, and returns a note.
  std::optional<std::string> cut_to_one_limit();

  /// Keeps a random part of each prompt's samples if they are more than that, and returns a note.
  std::optional<std::string> thin_to(u64 most_tokens, u64 seed);

  logs::Form form;
  std::vector<std::string> names;
  /// For each prompt that both sides have, its samples: the first side's, and then the second's.
  std::vector<std::vector<Sample>> by_prompt;
  bool has_prompts = true;
  /// The completions of other prompts.
  u64 unmatched = 0;
};

}  // namespace tracegap::tokens
