// Names what has changed, between systems that show real numbers. Pairs take turns: one helps to
// choose the causes, and the next to confirm them.
#pragma once

#include "host/methods/transitions/transition_test.hpp"

namespace tracegap::refit {

using transitions::SharedPair;

/// A cause is confirmed at this level, since the verdict is already in.
inline constexpr double kConfirmingLevel = 0.01;

/// Of the difference that the test has found. Throws `Abandoned` if the run stops.
std::vector<Cause> causes_of(transitions::TransitionTest& test, double alpha);

/// Changes to the reference under which it predicts the other side. Unless they explain this
/// share of the gap, only orders, signs and delays are given.
std::vector<Cause> changes_behind(std::span<const SharedPair> pairs,
                                  transitions::Reference& reference, double alpha,
                                  double least_explained = 0.5);

/// What differs in how episodes begin and end.
std::vector<Cause> edges_behind(std::span<const SharedPair> pairs, const live::RowLayout& layout,
                                live::Tolerance tolerance);

/// A smooth model of the first side's steps, for where neither side can be restored.
std::shared_ptr<Simulator> fitted_simulator(std::vector<SharedPair> pairs,
                                            const transitions::Features& features);

}  // namespace tracegap::refit
