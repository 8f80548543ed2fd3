#include "host/methods/refit/causes.hpp"

#include <fmt/format.h>

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <map>

#include "host/methods/refit/search.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::refit {
namespace {

using transitions::RowList;

constexpr std::size_t kMostCauses = 3;
constexpr std::size_t kMostPairs = 64;
/// Of an episode that the reference has not yet predicted.
constexpr u32 kMostNewSteps = 48;
/// In all the episodes of a half. Noise takes more to see through.
constexpr std::size_t kFittedSteps = 64;
constexpr std::size_t kFittedNoisySteps = 768;
/// A change that explains less is likely to stand in for something else, unless next to nothing is
/// left to explain.
constexpr double kLeastShare = 0.08;
constexpr double kAllExplained = 0.95;
/// A smooth model errs where a reference would not, so it must explain nearly all.
constexpr double kLeastExplainedByAModel = 0.8;

/// A fitted number can stand in for much, but a swap, a sign or a delay helps only where it is
/// true.
bool is_plain(const Change& change) {
  const bool is_flip = change.kind == Change::Kind::kScale && change.number < 0;
  return change.kind != Change::Kind::kParameter && (change.unit == 0 || is_flip);
}

/// Of each episode, its last steps and those that were missed most, and others evenly spread.
Fit fit_to(std::span<const Episode> episodes, Reference& reference) {
  const std::size_t each =
      (reference.is_exact() ? kFittedSteps : kFittedNoisySteps) / episodes.size() + 1;
  std::vector<RecordedStep> steps;
  for (const Episode& episode : episodes) {
    RowList marked = transitions::indices_below(episode.transitions());
    std::erase_if(marked, [&](u32 step) { return episode[step].misses == nullptr; });
    if (marked.empty()) continue;
    const RowList spread = transitions::thinned(marked, each);
    std::set chosen(spread.begin(), spread.end());
    if (reference.is_exact()) {
      chosen.insert(
          std::ranges::max(marked, {}, [&](u32 i) { return reference.surprise(episode[i]); }));
      if (episode.last().ending() == Ending::kTerminated)
        chosen.insert({std::max(marked.back() - 1, 1U), marked.back()});
    }
    for (const u32 step : chosen) steps.push_back({&episode, step});
  }
  // Where the reference cannot be restored, no change would be seen to help.
  return Fit(reference, std::move(steps)).predictable();
}

/// The chance that a change which helps no more often than it harms would do as well.
double sign_test(const Fit& fit, const Eigen::ArrayXd& gains) {
  std::map<const Episode*, double> by_episode;
  for (Index i = 0; i < gains.size(); ++i) by_episode[fit.steps()[i].episode] += gains(i);
  constexpr double kNoGain = 1e-3;
  double wins = 0;
  double trials = 0;
  for (const auto& [episode, gain] : by_episode) {
    wins += gain > kNoGain ? 1 : 0;
    trials += std::abs(gain) > kNoGain ? 1 : 0;
  }
  return cdf(boost::math::binomial(trials, 0.5), trials - wins);
}

/// From one Gauss-Newton step on each episode that bears on it.
Interval interval_of(const Fit& fit, const Changes& changes, std::size_t which, double alpha) {
  const Change& change = changes[which];
  if (change.unit == 0) return {change.number, change.number};
  const Rows residuals = fit.residuals(changes);
  const Eigen::VectorXd slope = fit.slopes(changes, residuals).col(static_cast<Index>(which));
  if (slope.isZero(1e-3)) return fit.best_range(changes, which);
  transitions::Spread numbers;
  const Index width = residuals.cols();
  for (Index begin = 0, end = 0; begin < residuals.rows(); begin = end) {
    while (end < residuals.rows() && fit.steps()[end].episode == fit.steps()[begin].episode) ++end;
    const Eigen::MatrixXd own = slope.segment(begin * width, (end - begin) * width);
    if (own.norm() < 0.01 * slope.norm()) continue;
    numbers.add(change.unit * robust_move(own, residuals.middleRows(begin, end - begin))(0));
  }
  if (numbers.count() < 2) return {};
  const double degrees = numbers.count() - 1;
  // A residual within the tolerance says nothing, however well the episodes agree.
  const double least =
      fit.reference().is_noisy() ? 0 : change.unit / slope.lpNorm<Eigen::Infinity>();
  const double reach = quantile(boost::math::students_t(degrees), 1 - alpha / 2) *
                           numbers.deviation() / std::sqrt(degrees) +
                       std::abs(numbers.mean()) + least;
  return {change.number - reach, change.number + reach};
}

/// An observation that comes late looks like an action that does, but repeats the first.
void tell_delays_apart(Change& change, std::span<const Episode> episodes, const RowLayout& layout) {
  if (change.kind != Change::Kind::kDelay) return;
  change.is_of_actions = !std::ranges::all_of(episodes, [&](const Episode& episode) {
    const live::TransitionView first = episode[std::min(episode.steps(), 1U)];
    return std::equal(first.after + layout.first_quantity(), first.after + layout.width(),
                      first.before + layout.first_quantity());
  });
}

Cause in_words(const Change& change, const Changes& equals, const Wording& wording, u32 side) {
  const bool is_parameter = change.kind == Change::Kind::kParameter;
  Cause cause{is_parameter ? "parameter" : "wiring", wording.phrase(change), wording.names(change)};
  std::set<std::string> said{cause.names[0]};
  for (const Change& equal : equals) {
    const std::vector<std::string> names = wording.names(equal);
    if (!said.insert(names[0]).second) continue;
    cause.text.append(", or equally with ").append(wording.phrase(equal));
    cause.names.insert(cause.names.end(), names.begin(), names.end());
  }
  constexpr std::array kSides{"first", "second"};
  cause.text = fmt::format("The {} behaves as the {} would with {}.", kSides[1 - side],
                           kSides[side], cause.text);
  return cause;
}

}  // namespace

std::vector<Cause> changes_behind(std::span<const SharedPair> pairs, Reference& reference,
                                  double alpha, double least_explained) {
  // By half, and then by whether they are the other side's.
  std::array<std::array<std::vector<Episode>, 2>, 2> episodes;
  for (std::size_t i = 0; i < std::min(pairs.size(), kMostPairs); ++i) {
    for (u32 side = 0; side < 2; ++side) {
      Episode& episode =
          episodes[i % 2][side != reference.side() ? 1 : 0].emplace_back(pairs[i]->sides[side]);
      if (episode.steps() == 0 || episode[1].misses != nullptr) continue;
      episode.cut(kMostNewSteps);
      reference.mark_misses({&episode, 1});
    }
  }
  if (episodes[1][1].empty()) return {};
  const auto fit_of = [&](std::size_t half, std::size_t is_other) {
    return fit_to(episodes[half][is_other], reference);
  };
  const Fit choosing = fit_of(0, 1);
  const Fit fresh = fit_of(1, 1);
  const Fit own = fit_of(1, 0);
  if (choosing.steps().empty() || fresh.steps().empty() || own.steps().empty()) return {};
  const double own_loss = own.loss({});
  const double gap = fresh.loss({}) - own_loss;
  if (gap <= own_loss / 20 || choosing.loss({}) <= own_loss) return {};

  const std::vector<Parameter> parameters = reference.simulator().parameters();
  Found found = search(choosing, own, episodes[0][1], parameters);
  keep_best_equals(found, fresh, gap);
  const auto share_explained = [&](double loss) {
    return std::min(1 - (loss - own_loss) / gap, 1.0);
  };
  const bool is_partial = share_explained(fresh.loss(found.changes)) < least_explained;
  for (Index i = std::ssize(found.changes); is_partial && i-- > 0;) {
    if (is_plain(found.changes[i])) continue;
    found.changes.erase(found.changes.begin() + i);
    found.equals.erase(found.equals.begin() + i);
  }
  if (found.changes.empty()) return {};
  const Changes changes = fresh.refined(found.changes, 2);
  const Eigen::ArrayXd losses = losses_of(fresh.residuals(found.changes));
  const double explained = share_explained(losses.mean());
  if (explained < kLeastShare || own.loss(changes) < own_loss) return {};

  const Wording wording(reference.layout(), parameters);
  std::vector<Cause> causes;
  double total = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Change change = changes[i];
    if (change.kind == Change::Kind::kActionCost) continue;
    tell_delays_apart(change, episodes[1][1], reference.layout());
    Cause& cause =
        causes.emplace_back(in_words(change, found.equals[i], wording, reference.side()));
    const Eigen::ArrayXd gains = losses_of(fresh.residuals(without(found.changes, i))) - losses;
    total += cause.explained = std::max(gains.mean(), 1e-12);
    const double p_value = sign_test(fresh, gains);
    const Interval range = interval_of(fresh, changes, i, alpha);
    const double unchanged = change.kind == Change::Kind::kParameter
                                 ? parameters[change.places[0]].value.value_or(1)
                             : change.kind == Change::Kind::kScale ? 1
                                                                   : 0;
    const bool may_stand_in =
        !is_plain(change) &&
        (reference.is_exact() ? explained < kAllExplained
                              : range.low <= unchanged && unchanged <= range.high);
    cause.confirmed = p_value <= kConfirmingLevel && !may_stand_in;
    if (cause.confirmed) cause.p_value = p_value;
    cause.effect = wording.effect(change, change.number);
    cause.interval = {wording.effect(change, range.low), wording.effect(change, range.high)};
    if (cause.interval[0] > cause.interval[1]) std::swap(cause.interval[0], cause.interval[1]);
  }
  for (Cause& cause : causes) cause.explained *= explained / total;
  std::erase_if(causes, [&](const Cause& cause) {
    const bool is_small = cause.explained < kLeastShare;
    return cause.confirmed ? is_small && explained < kAllExplained : is_small || is_partial;
  });
  std::ranges::stable_sort(causes, std::greater(), &Cause::explained);
  return causes;
}

std::vector<Cause> causes_of(transitions::TransitionTest& test, double alpha) {
  transitions::ReferenceSetting setting = test.reference_setting();
  const RowLayout& layout = setting.recorder.layout();
  if (!layout.takes_feedback || layout.has_identities) return {};
  const std::vector<SharedPair> pairs = test.telling_pairs();
  std::vector<Cause> causes;
  if (Reference* reference = test.reference()) {
    causes = changes_behind(pairs, *reference, alpha);
    reference->set_parameters({});
  }
  if (causes.empty() && (test.reference() == nullptr || !test.reference()->is_exact())) {
    // The model is judged on pairs that it was not fitted to.
    const auto held_out = static_cast<Index>(std::min(pairs.size() / 2, kMostPairs));
    std::vector<Episode> own;
    for (Index i = 0; i < held_out; i += 2) own.emplace_back(pairs[i]->sides[0]).cut(kMostNewSteps);
    setting.own_episodes = own;
    setting.reads_endings = false;
    Reference model(fitted_simulator({pairs.begin() + held_out, pairs.end()}, test.features()), 0,
                    transitions::indices_below(layout.listed_actions.size()), setting);
    causes =
        changes_behind(std::span(pairs).first(held_out), model, alpha, kLeastExplainedByAModel);
  }
  for (Cause& edge : edges_behind(pairs, layout, setting.tolerance)) {
    // A field that is wired otherwise is so at the reset too.
    const auto covers = [&](const Cause& cause) {
      return cause.kind == "wiring" && std::ranges::count(cause.names, edge.names[0]) > 0;
    };
    if (std::ranges::none_of(causes, covers)) causes.push_back(std::move(edge));
  }
  causes.resize(std::min(causes.size(), kMostCauses));
  return causes;
}

}  // namespace tracegap::refit
