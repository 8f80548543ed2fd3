// Bets that a sampler has another value of one setting.
#pragma once

#include <vector>

#include "host/methods/tokens/judged.hpp"
#include "host/methods/tokens/settings.hpp"

namespace tracegap::tokens {

/// Of the tokens that are read back from text, the share that may not be those that were drawn.
inline constexpr double kMistakenShare = 0.03;

/// Each gambler believes in one value, and is paid the ratio of its chance of a token to the
/// reference's. Now and then the richest shares its wealth with values beside its own, so the bets
/// close in on any value, on no grid.
class SettingBets {
 public:
  SettingBets(const Setting& setting, const Sampling& reference);

  /// What each gambler is paid, as a logarithm. Threads may ask at once.
  void add_payoffs(const DrawnToken& token, const JudgedToken& judged, SampledLaw& law,
                   std::vector<float>& payoffs) const;
  /// Takes its gamblers' from the front.
  void settle(std::span<const float>& payoffs);
  /// Call it only between payoffs that have been settled, and those yet to be asked for.
  void close_in();

  [[nodiscard]] double log_wealth() const;

 private:
  struct Gambler {
    double place;
    /// To its neighbours.
    double step;
    /// Of the family's wealth.
    double log_held;
  };

  const Setting* setting_;
  Sampling reference_;
  std::vector<Gambler> gamblers_;
};

}  // namespace tracegap::tokens
