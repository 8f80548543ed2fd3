#include "host/methods/tokens/fit.hpp"

#include <algorithm>
#include <numeric>

#include "host/methods/tokens/setting_bets.hpp"

namespace tracegap::tokens {
namespace {

/// The chance that a cut is taken not to hold, so that one stray token does not decide the fit.
constexpr double kStrayChance = 1e-4;
/// The same for a token whose logit is this near to the cut.
constexpr double kNearChance = 0.1;
constexpr double kNearNats = 0.1;
constexpr std::size_t kMostChanges = 5;

double log_chance(SampledLaw& law, const DrawnToken& token, const Sampling& sampling) {
  constexpr double kLeastChance = 1e-12;
  const SampledLaw::Cut cut = law.cut(sampling);
  const double kept = cut.drawn / cut.all;
  // A mistaken token is like one that was drawn with no regard for its chance.
  if (token.is_retokenized)
    return std::log(std::lerp(kept, 1.0 / token.law.size(), kMistakenShare));
  const bool is_near =
      kept == 0 && cut.drawn_uncut > 0 && law.logits()[token.law.drawn] > cut.last_kept - kNearNats;
  return std::log(
      std::lerp(kept, cut.drawn_uncut / cut.all_uncut, is_near ? kNearChance : kStrayChance) +
      kLeastChance);
}

class Fitter {
 public:
  /// One setting's values that have been tried, from the least up.
  struct Profile {
    const Setting* setting;
    Sampling base;
    std::vector<std::pair<double, double>> tried{};

    [[nodiscard]] auto best() const {
      return std::ranges::max_element(tried, {}, &std::pair<double, double>::second);
    }
    [[nodiscard]] double height() const { return best()->second; }
    [[nodiscard]] Sampling sampling() const { return setting->moved_to(base, best()->first); }
  };

  Fitter(std::span<const DrawnToken> tokens, const Sampling& widest,
         const kernels::Workers& workers)
      : tokens_(tokens), widest_(widest), workers_(workers) {}

  [[nodiscard]] std::vector<double> likelihoods(std::span<const Sampling> samplings) const {
    constexpr std::size_t kGrain = 64;
    // By range, so that the sums do not depend on the threads.
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(
        std::ssize(samplings), static_cast<Eigen::Index>(tokens_.size() / kGrain + 1));
    workers_.for_ranges(tokens_.size(), kGrain,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                          SampledLaw law;
                          for (std::size_t at = begin; at < end; ++at) {
                            law.reset(tokens_[at].law);
                            for (Eigen::Index i = 0; i < sums.rows(); ++i)
                              sums(i, static_cast<Eigen::Index>(at / kGrain)) +=
                                  log_chance(law, tokens_[at], samplings[i]);
                          }
                        });
    const Eigen::ArrayXd totals = sums.rowwise().sum();
    return {totals.begin(), totals.end()};
  }

  void try_places(Profile& profile, std::vector<double> places) const {
    const Setting& setting = *profile.setting;
    if (setting.is_cut)
      std::erase_if(places, [&](double place) { return place > setting.place_in(widest_); });
    std::vector<Sampling> samplings(places.size());
    std::ranges::transform(places, samplings.begin(), [&](double place) {
      return profile.setting->moved_to(profile.base, place);
    });
    const std::vector<double> heights = likelihoods(samplings);
    for (std::size_t i = 0; i < places.size(); ++i)
      profile.tried.emplace_back(places[i], heights[i]);
    std::ranges::sort(profile.tried);
  }

  /// `height` is that of the base.
  [[nodiscard]] Profile survey(const Setting& setting, const Sampling& base, double height) const {
    Profile profile{&setting, base, {{setting.place_in(base), height}}};
    try_places(profile, setting.places_around(base));
    if (setting.is_cut) close_in(profile, 1);
    return profile;
  }

  /// Tries values between the best and its neighbours. Cuts are cheap, and their likelihood is
  /// jagged, so they get more.
  void close_in(Profile& profile, int rounds) const {
    const int parts = profile.setting->is_cut ? 8 : 2;
    for (int round = 0; round < rounds; ++round) {
      const double best = profile.best()->first;
      const auto [first, last] =
          std::ranges::equal_range(profile.tried, best, {}, &std::pair<double, double>::first);
      std::vector<double> places;
      for (int part = 1; part < parts; ++part) {
        const double share = static_cast<double>(part) / parts;
        places.insert(
            places.end(),
            {std::lerp(best,
                       first == profile.tried.begin() ? profile.setting->least : (first - 1)->first,
                       share),
             std::lerp(best, last == profile.tried.end() ? profile.setting->most : last->first,
                       share)});
      }
      try_places(profile, places);
    }
  }

 private:
  std::span<const DrawnToken> tokens_;
  Sampling widest_;
  const kernels::Workers& workers_;
};

/// Out to where the likelihood has fallen by `drop`. Between tried values, it falls as a square.
std::array<double, 2> interval_of(const Fitter::Profile& profile, double drop) {
  const auto end = [&](auto begin, auto stop) {
    const auto depth = [&](auto at) { return std::sqrt(profile.height() - at->second); };
    const auto inner = std::find_if(
        begin, stop, [&](const auto& it) { return it.second >= profile.height() - drop; });
    double place = inner->first;
    if (const auto outer = inner - (inner == begin ? 0 : 1); outer != inner) {
      place = std::lerp(place, outer->first,
                        profile.setting->is_cut
                            ? 1
                            : (std::sqrt(drop) - depth(inner)) / (depth(outer) - depth(inner)));
    }
    return profile.setting->unscaled(place);
  };
  const auto& tried = profile.tried;
  const std::array ends{end(tried.begin(), tried.end()), end(tried.rbegin(), tried.rend())};
  return {std::ranges::min(ends), std::ranges::max(ends)};
}

/// Adds the setting that gains most, fits the earlier ones again, and last drops those that the
/// others have made needless.
class Selection {
 public:
  Selection(const Fitter& fitter, const Sampling& reference, double alpha)
      : fitter_(&fitter),
        reference_(reference),
        alpha_(alpha),
        fit_{reference},
        height_(height_of(reference)) {}

  SettingsFit run(const std::function<bool()>& goes_on) && {
    while (fit_.changes.size() < kMostChanges && goes_on() && add_best()) {
      if (fit_.changes.size() > 1) refit();
    }
    // In the other order, other values of the cuts may keep the same tokens.
    if (is_reordered() && fit_.sampling.temperature != reference_.temperature) {
      Selection usual = *this;
      usual.fit_.sampling.temperature_last = reference_.temperature_last;
      usual.height_ = height_of(usual.fit_.sampling);
      usual.refit();
      if (usual.height_ > height_ - gain_by_luck(alpha_)) *this = std::move(usual);
    }
    if (is_reordered() && !has_changed(nullptr))
      fit_.changes.push_back({nullptr, gain_by_luck(alpha_)});
    for (std::size_t round = 0; round < std::min(fit_.changes.size(), gains_.size()); ++round) {
      SettingsFit::Change& change = fit_.changes[round];
      for (const auto& [rival, gain] : gains_[round]) {
        if (!has_changed(rival)) change.lead = std::min(change.lead, change.gain - gain);
      }
    }
    std::erase_if(fit_.changes,
                  [&](const SettingsFit::Change& it) { return undo_if_needless(it.setting); });
    return std::move(fit_);
  }

 private:
  [[nodiscard]] double height_of(const Sampling& it) const {
    return fitter_->likelihoods({&it, 1})[0];
  }
  [[nodiscard]] bool is_reordered() const {
    return fit_.sampling.temperature_last != reference_.temperature_last;
  }
  [[nodiscard]] bool has_changed(const Setting* setting) const {
    return std::ranges::count(fit_.changes, setting, &SettingsFit::Change::setting) > 0;
  }

  bool add_best() {
    Sampling reordered = fit_.sampling;
    reordered.temperature_last = !reordered.temperature_last;
    const double by_order = has_changed(nullptr) ? 0 : height_of(reordered) - height_;
    std::vector<Fitter::Profile> profiles;
    for (const Setting& setting : all_settings()) {
      if (has_changed(&setting)) continue;
      profiles.push_back(fitter_->survey(setting, fit_.sampling, height_));
      // A temperature that comes last leaves the cuts where they were fitted.
      if (setting.name == "temperature" && reordered.temperature_last && reordered.has_cuts())
        profiles.push_back(fitter_->survey(setting, reordered, height_ + by_order));
    }
    const double needed = gain_by_luck(alpha_);
    const double rough =
        std::ranges::max(profiles, {}, &Fitter::Profile::height).height() - height_;
    auto& gains = gains_.emplace_back();
    for (Fitter::Profile& profile : profiles) {
      if (profile.height() - height_ > std::max(rough, needed) / 2)
        fitter_->close_in(profile, profile.setting->is_cut ? 1 : 2);
      gains.emplace_back(profile.setting, profile.height() - height_);
    }
    Fitter::Profile& best = *std::ranges::max_element(profiles, {}, &Fitter::Profile::height);
    const double gain = best.height() - height_;
    if (by_order > std::max(gain - needed, needed)) {
      fit_.changes.push_back({nullptr, by_order});
      fit_.sampling = reordered;
      height_ += by_order;
      return true;
    }
    if (gain >= needed) adopt(best, fit_.changes.emplace_back(best.setting, 0), 2);
    return gain >= needed;
  }

  void adopt(Fitter::Profile& profile, SettingsFit::Change& change, int rounds) {
    fitter_->close_in(profile, profile.setting->is_cut ? 1 : rounds);
    fit_.sampling = profile.sampling();
    change.gain += profile.height() - std::exchange(height_, profile.height());
    change.interval = interval_of(profile, -std::log(alpha_));
  }

  void refit() {
    for (double before = -HUGE_VAL; height_ > before + 1;) {
      before = height_;
      for (SettingsFit::Change& change : fit_.changes) {
        if (change.setting == nullptr) continue;
        Fitter::Profile profile = fitter_->survey(*change.setting, fit_.sampling, height_);
        adopt(profile, change, 3);
      }
    }
  }

  bool undo_if_needless(const Setting* setting) {
    Sampling without = fit_.sampling;
    if (setting == nullptr) without.temperature_last = reference_.temperature_last;
    if (setting != nullptr) without.*setting->field = reference_.*setting->field;
    const double lower = height_of(without);
    if (height_ - lower >= gain_by_luck(alpha_)) return false;
    fit_.sampling = without;
    height_ = lower;
    return true;
  }

  const Fitter* fitter_;
  Sampling reference_;
  double alpha_;
  SettingsFit fit_;
  double height_;
  /// By round, what each setting would have gained.
  std::vector<std::vector<std::pair<const Setting*, double>>> gains_;
};

}  // namespace

double gain_by_luck(double alpha) {
  constexpr double kChoices = 20;
  return std::log(kChoices / alpha);
}

SettingsFit fit_settings(std::span<const DrawnToken> tokens, const Sampling& reference,
                         double alpha, bool may_widen, const kernels::Workers& workers,
                         const std::function<bool()>& goes_on) {
  const Fitter fitter(tokens, may_widen ? Sampling() : reference, workers);
  SettingsFit fit = Selection(fitter, reference, alpha).run(goes_on);
  SampledLaw law;
  for (const DrawnToken& token : tokens) {
    law.reset(token.law);
    const double own = log_chance(law, token, reference);
    fit.log_ratios.push_back(log_chance(law, token, fit.sampling) - own);
  }
  return fit;
}

}  // namespace tracegap::tokens
