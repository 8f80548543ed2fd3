// A made-up language model, and a plain sampler of it that shares no code with the product.
#pragma once

#include <cstdint>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::test {

/// Its logits depend on the last token. `noise` is the deviation of a fixed error in each.
struct Bigrams {
  explicit Bigrams(double noise = 0);

  [[nodiscard]] Scorer scorer(const Sampling& sampling) const;
  /// It knows the temperature, top-k and top-p. Completions that draw token 0 end without it.
  [[nodiscard]] Log sample(const Sampling& sampling, std::size_t count, std::uint64_t seed,
                           bool with_logprobs = false) const;

  static constexpr std::uint32_t kVocabulary = 150;
  std::vector<std::vector<float>> logits;
};

}  // namespace tracegap::test
