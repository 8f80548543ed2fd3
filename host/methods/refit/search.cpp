// Matching pursuit: each round screens all candidates on a few steps, fits the best of them beside
// the changes so far, and keeps the one that predicts best.
#include "host/methods/refit/search.hpp"

#include "host/methods/refit/candidates.hpp"

namespace tracegap::refit {
namespace {

/// More than are ever named, since an early choice may only stand in for two later ones.
constexpr int kMostRounds = 5;
constexpr std::size_t kScreenedSteps = 6;
constexpr std::size_t kScreenedNoisySteps = 96;
/// So many are fitted in full. If none of those explains nearly all, more are.
constexpr std::size_t kFirstFinalists = 12;
constexpr std::size_t kGradualFinalists = 32;
constexpr std::size_t kSuddenFinalists = 4;
constexpr int kIterations = 5;
/// As shares of the gap between the losses on the two sides: what a change must gain, what two may
/// differ by and still be equals, and what may be left.
constexpr double kLeastGain = 0.03;
constexpr double kTie = 0.005;
constexpr double kEnoughLeft = 0.02;
/// Unless a candidate leaves less than this share of the loss, parameters with no slope are tried
/// at these factors.
constexpr double kPoorShare = 0.7;
constexpr std::array kLeaps{0.5, 2.0};

struct Rated {
  Changes changes;
  double loss;
  /// Among the candidates.
  std::size_t place;
};

Changes joined(Changes changes, const Changes& more) {
  changes.insert(changes.end(), more.begin(), more.end());
  return changes;
}

void keep_best(std::vector<Rated>& rated, std::size_t count, double loss_before) {
  std::erase_if(rated, [&](const Rated& each) { return each.loss >= loss_before * (1 - kTie); });
  std::ranges::stable_sort(rated, {}, &Rated::loss);
  rated.erase(rated.begin() + static_cast<Index>(std::min(rated.size(), count)), rated.end());
}

/// Those that are worth fitting. Parameters with no slope go to `flat`.
std::vector<Rated> screened(const Fit& screen, const Changes& made, const Candidates& candidates,
                            std::vector<Changes>& flat) {
  const Rows here = screen.residuals(made);
  const double loss = losses_of(here).mean();
  const Eigen::MatrixXd known = screen.slopes(made, here);
  std::vector<Rated> gradual;
  for (std::size_t i = 0; i < candidates.gradual.size(); ++i) {
    const Changes& candidate = candidates.gradual[i];
    const Eigen::MatrixXd own = screen.slopes(joined(made, {candidate[0]}), here, made.size());
    if (own.isZero(1e-3)) {
      if (candidate[0].kind == Change::Kind::kParameter) flat.push_back(candidate);
      continue;
    }
    Eigen::MatrixXd slopes(own.rows(), known.cols() + 1);
    slopes << known, own;
    Rows left = here;
    left.reshaped<Eigen::RowMajor>() += (slopes * robust_move(slopes, here)).array();
    gradual.push_back({joined(made, candidate), losses_of(left).mean(), i});
  }
  keep_best(gradual, kGradualFinalists, loss);

  std::vector<Rated> sudden;
  for (const Changes& candidate : candidates.sudden) {
    const Changes changes = joined(made, candidate);
    // An action's cost can hide what a change gains in the reward.
    const bool has_cost = changes.back().kind == Change::Kind::kActionCost;
    sudden.push_back({changes, screen.loss(screen.refined(changes, has_cost ? 1 : 0)),
                      candidates.gradual.size() + sudden.size()});
  }
  keep_best(sudden, kSuddenFinalists, loss);
  sudden.insert(sudden.end(), gradual.begin(), gradual.end());
  return sudden;
}

Candidates leaps_of(std::span<const Changes> flat) {
  Candidates all;
  for (const Changes& candidate : flat) {
    for (const double leap : kLeaps) {
      if (candidate[0].number != 0) all.sudden.emplace_back(candidate)[0].number *= leap;
    }
  }
  return all;
}

/// The best candidates, fitted beside the changes so far. Below `enough`, a loss needs no rival.
std::vector<Rated> finalists_among(const Candidates& candidates, const Fit& fit, const Fit& own,
                                   const Changes& made, double enough) {
  const double loss = fit.loss(made);
  const Fit screen =
      fit.worst(made, fit.reference().is_exact() ? kScreenedSteps : kScreenedNoisySteps);
  const double own_loss = own.loss({});
  std::vector<Rated> finalists;
  double least = loss;
  const auto add = [&](const std::vector<Rated>& promising) {
    for (std::size_t i = 0; i < promising.size() && (i < kFirstFinalists || least > enough); ++i) {
      Changes changes = screen.refined(promising[i].changes, kIterations);
      if (changes.back().kind == Change::Kind::kParameter && changes.back().unit > 0 &&
          screen.slopes(changes, screen.residuals(changes), changes.size() - 1).isZero(1e-3)) {
        const Interval range = fit.best_range(changes, changes.size() - 1);
        changes.back().number = (range.low + range.high) / 2;
      }
      // One that helps on the reference's own side too only mends the restoring, or stills noise.
      if (own_loss > 0 && own.loss({changes[made.size()]}) < own_loss * (1 - kTie)) continue;
      finalists.push_back({changes, fit.loss(changes), promising[i].place});
      least = std::min(least, finalists.back().loss);
    }
  };
  std::vector<Changes> flat;
  add(screened(screen, made, candidates, flat));
  const bool misses_endings = !screen.residuals(made).rightCols(1).isZero();
  if (least > enough && (least > kPoorShare * loss || misses_endings))
    add(screened(screen, made, leaps_of(flat), flat));
  keep_best(finalists, kSuddenFinalists, loss);
  return finalists;
}

/// Two orders in a row are one.
Changes composed(Changes changes, bool are_actions_listed) {
  for (auto later = changes.begin(); later != changes.end(); ++later) {
    const auto is_wired_alike = [&](const Change& change) {
      return change.is_of_actions == later->is_of_actions && !change.places.empty() &&
             change.kind != Change::Kind::kParameter;
    };
    const auto earlier = std::find_if(std::reverse_iterator(later), changes.rend(), is_wired_alike);
    if (later->kind != Change::Kind::kOrder || earlier == changes.rend() ||
        earlier->kind != Change::Kind::kOrder)
      continue;
    if (later->is_of_actions && are_actions_listed) earlier->places.swap(later->places);
    for (u32& place : later->places) place = earlier->places[place];
    earlier->places = later->places;
    changes.erase(later);
    break;
  }
  return changes;
}

/// Without those that the others make needless.
Changes pruned(const Fit& fit, Changes changes, double least_gain) {
  for (std::size_t i = changes.size(); i-- > 0;) {
    Changes fewer = fit.refined(without(changes, i), 1);
    if (fit.loss(fewer) < fit.loss(changes) + least_gain) changes = std::move(fewer);
  }
  return changes;
}

}  // namespace

Changes without(Changes changes, std::size_t which) {
  changes.erase(changes.begin() + static_cast<Index>(which));
  return changes;
}

void keep_best_equals(Found& found, const Fit& more, double gap) {
  for (std::size_t i = 0; i < found.changes.size(); ++i) {
    Changes all = joined({found.changes[i]}, found.equals[i]);
    const auto loss_with = [&, changes = found.changes](const Change& change) mutable {
      changes[i] = change;
      return more.loss(
          more.refined(joined(changes, {{Change::Kind::kActionCost, false, {}, 0, 1}}), 1));
    };
    if (all.size() == 1) continue;
    std::vector<double> losses(all.size());
    std::ranges::transform(all, losses.begin(), loss_with);
    const double limit = std::ranges::min(losses) + kTie * gap;
    std::erase_if(all, [&](const Change& each) { return losses[&each - all.data()] > limit; });
    found.changes[i] = all[0];
    found.equals[i] = without(all, 0);
  }
}

Found search(const Fit& fit, const Fit& own, std::span<const Episode> episodes,
             std::span<const Parameter> parameters) {
  const double own_loss = own.loss({});
  Changes made;
  double loss = fit.loss(made);
  const double gap = loss - own_loss;
  std::vector<Changes> ties;
  for (int round = 0; round < kMostRounds && loss - own_loss > kEnoughLeft * gap; ++round) {
    std::vector<Rated> finalists = finalists_among(candidates_for(fit, made, episodes, parameters),
                                                   fit, own, made, own_loss + kEnoughLeft * gap);
    for (auto& [changes, its_loss, place] : finalists) {
      changes = fit.refined(changes, kIterations / 2);
      its_loss = fit.loss(changes);
      const std::size_t last = changes.size() - 1;
      const bool has_cost = last > made.size() && changes[last].kind == Change::Kind::kActionCost;
      if (has_cost && fit.loss(without(changes, last)) < its_loss + kTie * gap) changes.pop_back();
    }
    keep_best(finalists, kSuddenFinalists, loss);
    if (finalists.empty() || finalists[0].loss > loss - kLeastGain * gap) break;
    const double best = finalists[0].loss;
    std::erase_if(finalists, [&](const Rated& each) { return each.loss > best + kTie * gap; });
    std::ranges::sort(finalists, {},
                      [](const Rated& each) { return std::pair(each.changes.size(), each.place); });
    Changes& tie = ties.emplace_back();
    for (const Rated& each : finalists) tie.push_back(each.changes[made.size()]);
    made = composed(pruned(fit, finalists[0].changes, kLeastGain * gap / 2),
                    fit.reference().layout().action_ranges.empty());
    loss = fit.loss(made);
  }
  Found found{fit.refined(made, kIterations), {}};
  loss = fit.loss(found.changes);
  for (std::size_t i = 0; i < found.changes.size(); ++i) {
    Changes& equals = found.equals.emplace_back();
    for (const Changes& tie : ties) {
      for (std::size_t k = 1; k < tie.size() && tie[0].is_like(found.changes[i]); ++k) {
        Changes other = found.changes;
        other[i] = tie[k];
        other.push_back({Change::Kind::kActionCost, false, {}, 0, 1});
        other = fit.refined(other, kIterations / 2);
        if (fit.loss(other) <= loss + kTie * gap) equals.push_back(other[i]);
      }
    }
  }
  return found;
}

}  // namespace tracegap::refit
