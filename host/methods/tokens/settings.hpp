// The settings of a sampler, as families of laws with one number each.
#pragma once

#include <array>
#include <string_view>

#include "tracegap/completions.hpp"

namespace tracegap::tokens {

struct Setting {
  /// As its keyword, and as people say it.
  std::string_view name;
  std::string_view words;
  double Sampling::* field;
  /// A scale on which equal steps matter about equally, and the way back from it.
  double (*scaled)(double value);
  double (*unscaled)(double place);
  /// The ends of that scale. Past the greater, a cut keeps everything.
  double least;
  double most;
  bool is_cut;
  /// Of the wealth, by how often it is the one at fault and how slowly it shows.
  double weight;

  /// Kept within its ends.
  [[nodiscard]] double place_in(const Sampling& sampling) const;
  [[nodiscard]] Sampling moved_to(Sampling sampling, double place) const;
  /// Near the one that the sampling has, they lie close together.
  [[nodiscard]] std::vector<double> places_around(const Sampling& sampling) const;
};

/// The cuts come first, so that they share one shape of the law, and top-k is the last of them.
const std::array<Setting, 7>& all_settings();

}  // namespace tracegap::tokens
