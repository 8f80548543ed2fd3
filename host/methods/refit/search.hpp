#pragma once

#include "host/methods/refit/fit.hpp"

namespace tracegap::refit {

struct Found {
  Changes changes;
  /// For each of them, others that fit as well in its place.
  std::vector<Changes> equals;
};

/// The few changes that best predict the fit's steps, which are from these episodes. It stops once
/// the loss is near that of `own`, the reference's own side.
Found search(const Fit& fit, const Fit& own, std::span<const Episode> episodes,
             std::span<const Parameter> parameters);

/// Drops those of a change and its equals that predict more steps plainly worse than another does.
void keep_best_equals(Found& found, const Fit& more, double gap);

/// Without one of them.
Changes without(Changes changes, std::size_t which);

}  // namespace tracegap::refit
