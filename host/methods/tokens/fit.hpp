// The settings under which drawn tokens are likeliest.
#pragma once

#include "host/methods/tokens/judged.hpp"
#include "host/methods/tokens/settings.hpp"
#include "kernels/workers.hpp"

namespace tracegap::tokens {

struct SettingsFit {
  struct Change {
    /// Null for the place of the temperature.
    const Setting* setting;
    /// In the log of the likelihood, when it was added to those before it.
    double gain;
    std::array<double, 2> interval{};
    /// By how much it beat the best of the settings that were not changed.
    double lead = HUGE_VAL;
  };

  Sampling sampling;
  std::vector<Change> changes{};
  /// By token, the log of its chance under the fit over that under the reference.
  std::vector<double> log_ratios{};
};

/// What choosing a setting and a value may gain by luck, in the log of the likelihood.
double gain_by_luck(double alpha);

/// Changes one setting after another, for as long as the tokens call for it at this alpha. The
/// intervals are those of the likelihood ratio. Rounding alone would widen a cut a little, so that
/// needs `may_widen`, unless the cut goes altogether.
SettingsFit fit_settings(std::span<const DrawnToken> tokens, const Sampling& reference,
                         double alpha, bool may_widen, const kernels::Workers& workers,
                         const std::function<bool()>& goes_on);

}  // namespace tracegap::tokens
