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

struct Trial {
  double place;
  /// The log of the likelihood.
  double height;
  Sampling sampling;
};

/// The values of one setting that have been tried, from the least up.
struct Profile {
  const Setting* setting;
  /// The cuts that are fitted again at each value. One that stayed would hold a temperature fast.
  std::vector<const Setting*> followers;
  std::vector<Trial> tried;

  [[nodiscard]] const Trial& best() const {
    return *std::ranges::max_element(tried, {}, &Trial::height);
  }
  [[nodiscard]] double height() const { return best().height; }

  /// Out to where the likelihood has fallen by `drop`. Between tried values, it falls as a square.
  [[nodiscard]] std::array<double, 2> interval(double drop) const {
    const auto end = [&](const auto& begin, const auto& stop) {
      const auto depth = [&](const auto& at) { return std::sqrt(height() - at->height); };
      const auto inner =
          std::find_if(begin, stop, [&](const Trial& it) { return it.height >= height() - drop; });
      if (inner == begin) return setting->unscaled(inner->place);
      const double share = (std::sqrt(drop) - depth(inner)) / (depth(inner - 1) - depth(inner));
      return setting->unscaled(
          std::lerp(inner->place, (inner - 1)->place, setting->is_cut ? 1 : share));
    };
    const std::array ends{end(tried.begin(), tried.end()), end(tried.rbegin(), tried.rend())};
    return {std::ranges::min(ends), std::ranges::max(ends)};
  }
};

const Setting& setting_of(double Sampling::* field) {
  return *std::ranges::find(all_settings(), field, &Setting::field);
}

bool cuts_by_chance(const Sampling& sampling) {
  return sampling.top_p < 1 || sampling.min_p > 0;
}

class Fitter {
 public:
  Fitter(std::span<const DrawnToken> tokens, const Sampling& widest,
         const kernels::Workers& workers)
      : tokens_(tokens), widest_(widest), workers_(workers) {}

  /// With the followers at their best.
  [[nodiscard]] Trial trial_of(const Sampling& sampling,
                               const std::vector<const Setting*>& followers = {}) const {
    std::vector<Trial> trials{{0, 0, sampling}};
    measure(trials);
    for (const Setting* cut : followers) {
      Profile profile = survey(*cut, trials[0], {});
      close_in(profile, 1);
      trials[0] = profile.best();
    }
    return trials[0];
  }

  [[nodiscard]] Profile survey(const Setting& setting, const Trial& base,
                               std::vector<const Setting*> followers) const {
    Profile profile{&setting,
                    std::move(followers),
                    {{setting.place_in(base.sampling), base.height, base.sampling}}};
    try_places(profile, setting.places_around(base.sampling));
    if (setting.is_cut) close_in(profile, 1);
    return profile;
  }

  /// Tries values between the best and its neighbours. Cuts are cheap, and their likelihood is
  /// jagged, so they get more.
  void close_in(Profile& profile, int rounds) const {
    const Setting& setting = *profile.setting;
    const int parts = !setting.is_cut ? 2 : profile.followers.empty() ? 8 : 3;
    for (int round = 0; round < rounds; ++round) {
      const double best = profile.best().place;
      const auto [first, last] = std::ranges::equal_range(profile.tried, best, {}, &Trial::place);
      const double below = first == profile.tried.begin() ? setting.least : (first - 1)->place;
      const double above = last == profile.tried.end() ? setting.most : last->place;
      std::vector<double> places;
      for (int part = 1; part < parts; ++part) {
        const double share = static_cast<double>(part) / parts;
        places.insert(places.end(), {std::lerp(best, below, share), std::lerp(best, above, share)});
      }
      try_places(profile, places);
    }
  }

 private:
  void measure(std::span<Trial> trials) const {
    constexpr std::size_t kGrain = 64;
    // By range, so that the sums do not depend on the threads.
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(
        std::ssize(trials), static_cast<Eigen::Index>(tokens_.size() / kGrain + 1));
    workers_.for_ranges(tokens_.size(), kGrain,
                        [&](std::size_t begin, std::size_t end, std::size_t) {
                          SampledLaw law;
                          for (std::size_t at = begin; at < end; ++at) {
                            law.reset(tokens_[at].law);
                            for (Eigen::Index i = 0; i < sums.rows(); ++i)
                              sums(i, static_cast<Eigen::Index>(at / kGrain)) +=
                                  log_chance(law, tokens_[at], trials[i].sampling);
                          }
                        });
    for (Eigen::Index i = 0; i < sums.rows(); ++i) trials[i].height = sums.row(i).sum();
  }

  void try_places(Profile& profile, std::vector<double> places) const {
    const Setting& setting = *profile.setting;
    const Sampling base = profile.best().sampling;
    const std::size_t before = profile.tried.size();
    const double centre = profile.best().place;
    std::ranges::sort(places, {}, [&](double place) { return std::abs(place - centre); });
    for (const double place : places) {
      if (setting.is_cut && place > setting.place_in(widest_) && place < setting.most) continue;
      // Followers are slow to fit, so nothing is tried beyond a value that is far worse.
      const auto bars = [&](const Trial& it) {
        constexpr double kFarWorse = 10;
        return it.height < profile.height() - kFarWorse &&
               (it.place - centre) * (place - it.place) > 0;
      };
      if (!profile.followers.empty() && std::ranges::any_of(profile.tried, bars)) continue;
      Trial trial{0, 0, setting.moved_to(base, place)};
      if (!profile.followers.empty()) trial = trial_of(trial.sampling, profile.followers);
      trial.place = place;
      profile.tried.push_back(trial);
    }
    if (profile.followers.empty()) measure(std::span(profile.tried).subspan(before));
    std::ranges::stable_sort(profile.tried, {}, &Trial::place);
  }

  std::span<const DrawnToken> tokens_;
  Sampling widest_;
  const kernels::Workers& workers_;
};

/// Adds the setting that gains most, fits the earlier ones again, and last drops those that the
/// others have made needless.
class Selection {
 public:
  Selection(const Fitter& fitter, const Sampling& reference, double alpha)
      : fitter_(fitter),
        reference_(reference),
        drop_(-std::log(alpha)),
        needed_(gain_by_luck(alpha)),
        best_(fitter.trial_of(reference)) {}

  SettingsFit run(const std::function<bool()>& goes_on) && {
    while (changes_.size() < kMostChanges && goes_on() && add_best()) {
      if (changes_.size() > 1) refit();
      while (goes_on() && raise_top_k()) refit();
    }
    for (std::size_t round = 0; round < changes_.size(); ++round) {
      for (const auto& [rival, gain] : gains_[round]) {
        if (!has_changed(rival))
          changes_[round].lead = std::min(changes_[round].lead, changes_[round].gain - gain);
      }
    }
    const std::size_t count = changes_.size();
    for (const SettingsFit::Change& change : std::vector(changes_))
      undo_if_needless(change.setting);
    if (changes_.size() < count) refit();
    // Tokens do not tell a wide cut from none.
    for (const auto& change : changes_) {
      if (change.setting == nullptr || !change.setting->is_cut) continue;
      const Trial uncut =
          fitter_.trial_of(change.setting->moved_to(best_.sampling, change.setting->most));
      if (uncut.height > best_.height - needed_) best_ = uncut;
    }
    return {best_.sampling, std::move(changes_)};
  }

 private:
  [[nodiscard]] bool has_changed(const Setting* setting) const {
    return std::ranges::count(changes_, setting, &SettingsFit::Change::setting) > 0;
  }

  SettingsFit::Change& change_of(const Setting* setting) {
    return *std::ranges::find(changes_, setting, &SettingsFit::Change::setting);
  }

  /// The changed cuts that go by chances, and so move with the temperature and top-k.
  [[nodiscard]] std::vector<const Setting*> followers(const Setting* but = nullptr) const {
    std::vector<const Setting*> cuts;
    for (const auto& change : changes_) {
      const Setting* it = change.setting;
      if (it != nullptr && it != but && it->is_cut && it->field != &Sampling::top_k)
        cuts.push_back(it);
    }
    return cuts;
  }

  [[nodiscard]] Profile survey(const Setting& setting) const {
    const bool leads = setting.field == &Sampling::temperature || setting.field == &Sampling::top_k;
    return fitter_.survey(setting, best_, leads ? followers() : std::vector<const Setting*>());
  }

  bool add_best() {
    std::vector<Profile> profiles;
    for (const Setting& setting : all_settings()) {
      if (!has_changed(&setting)) profiles.push_back(survey(setting));
    }
    const double rough = std::ranges::max(profiles, {}, &Profile::height).height() - best_.height;
    auto& gains = gains_.emplace_back();
    for (Profile& profile : profiles) {
      if (profile.height() - best_.height > std::max(rough, needed_) / 2)
        fitter_.close_in(profile, profile.setting->is_cut ? 1 : 2);
      gains.emplace_back(profile.setting, profile.height() - best_.height);
    }
    // Other changes can widen a cut too, so each must beat simply dropping one.
    const auto height_uncut = [&](const Profile& it) {
      return it.setting->is_cut ? it.tried.back().height : best_.height;
    };
    Profile& dropped = *std::ranges::max_element(profiles, {}, height_uncut);
    const double uncut_height = std::max(height_uncut(dropped), best_.height);
    Profile& highest = *std::ranges::max_element(profiles, {}, &Profile::height);
    Profile& leader = highest.height() < uncut_height + needed_ ? dropped : highest;
    if (!has_changed(nullptr) && best_.sampling.has_cuts() && best_.sampling.temperature != 1) {
      Sampling reordered = best_.sampling;
      reordered.temperature_last = !reordered.temperature_last;
      const Trial trial = fitter_.trial_of(reordered, followers());
      // It has no number to fit, so it wins a close call.
      if (trial.height > std::max(leader.height() - needed_, uncut_height + needed_)) {
        changes_.push_back({nullptr, trial.height - best_.height});
        best_ = trial;
        return true;
      }
    }
    if (leader.height() < best_.height + needed_) return add_temperature_in_other_order();
    adopt(leader, changes_.emplace_back(leader.setting, 0), 2);
    return true;
  }

  /// The other order may fit only at another temperature, and at 1 the order is moot.
  bool add_temperature_in_other_order() {
    const Setting& temperature = setting_of(&Sampling::temperature);
    if (has_changed(nullptr) || !cuts_by_chance(best_.sampling)) return false;
    Sampling reordered = best_.sampling;
    reordered.temperature_last = !reordered.temperature_last;
    Profile profile =
        fitter_.survey(temperature, fitter_.trial_of(reordered, followers()), followers());
    if (profile.height() > best_.height) fitter_.close_in(profile, 2);
    const double gain = profile.height() - best_.height;
    const bool is_new = !has_changed(&temperature);
    if (gain < (is_new ? 2 : 1) * needed_) {
      // It is not called for, but puts the temperature that was fitted in doubt.
      if (!is_new && gain > needed_ / 2) change_of(&temperature).lead = 0;
      return false;
    }
    // A new temperature and the order gain only together.
    const double share = is_new ? gain / 2 : gain;
    if (is_new) {
      changes_.push_back({&temperature, share});
      gains_.emplace_back();
    }
    changes_.push_back({nullptr, share});
    best_ = profile.best();
    return true;
  }

  void adopt(Profile& profile, SettingsFit::Change& change, int rounds) {
    fitter_.close_in(profile, profile.setting->is_cut ? 1 : rounds);
    change.gain += profile.height() - best_.height;
    best_ = profile.best();
    // A cut's soft edge pulls a setting that moves it, by up to its interval's own reach.
    const bool comes_after =
        profile.setting->field == &Sampling::temperature && best_.sampling.temperature_last;
    const bool is_pulled =
        !profile.setting->is_cut && !comes_after && cuts_by_chance(best_.sampling);
    change.interval = profile.interval(is_pulled ? 4 * drop_ : drop_);
    for (const Setting* cut : profile.followers) {
      auto& [low, high] = change_of(cut).interval;
      for (const double end : change.interval) {
        Sampling at_end = best_.sampling;
        at_end.*profile.setting->field = end;
        const double value = fitter_.trial_of(at_end, profile.followers).sampling.*cut->field;
        std::tie(low, high) = std::pair(std::min(low, value), std::max(high, value));
      }
    }
  }

  /// Followers go first, since their leaders widen their intervals.
  void refit() {
    for (double before = -HUGE_VAL; best_.height > before + 2;) {
      before = best_.height;
      for (const Setting& setting : all_settings()) {
        if (!has_changed(&setting)) continue;
        Profile profile = survey(setting);
        adopt(profile, change_of(&setting), 3);
      }
    }
  }

  /// The least top-k that keeps all tokens is a trap, since the next needs both another top-p and
  /// another temperature.
  bool raise_top_k() {
    constexpr double kStep = 1.06;
    const Setting& top_k = setting_of(&Sampling::top_k);
    const Setting& temperature = setting_of(&Sampling::temperature);
    if (!has_changed(&top_k) || !has_changed(&temperature) ||
        !has_changed(&setting_of(&Sampling::top_p)))
      return false;
    Sampling raised = best_.sampling;
    raised.top_k = std::max(raised.top_k + 1, std::floor(raised.top_k * kStep * kStep));
    Profile profile =
        fitter_.survey(temperature, fitter_.trial_of(raised, followers()), followers());
    fitter_.close_in(profile, 3);
    if (profile.height() < best_.height + 1) return false;
    best_ = profile.best();
    return true;
  }

  void undo_if_needless(const Setting* setting) {
    Sampling without = best_.sampling;
    if (setting == nullptr) without.temperature_last = reference_.temperature_last;
    if (setting != nullptr) without.*setting->field = reference_.*setting->field;
    Trial trial = fitter_.trial_of(without, followers(setting));
    // Under the reference's own cuts only a narrow range of temperatures fits, which is easily
    // missed. Another order or cut then makes up for that.
    const Setting& temperature = setting_of(&Sampling::temperature);
    if (reference_.has_cuts() && has_changed(&temperature) &&
        (setting == nullptr || setting->is_cut)) {
      Profile profile = fitter_.survey(temperature, trial, followers(setting));
      fitter_.close_in(profile, 5);
      trial = profile.best();
    }
    if (trial.height <= best_.height - needed_) return;
    best_ = trial;
    std::erase_if(changes_, [&](const SettingsFit::Change& it) { return it.setting == setting; });
  }

  const Fitter& fitter_;
  Sampling reference_;
  /// In the log of the likelihood: to the end of an interval, and for a change to be made.
  double drop_;
  double needed_;
  Trial best_;
  std::vector<SettingsFit::Change> changes_;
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
