#pragma once

#include <functional>

#include "host/belief/bounds/scoring.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

inline bool has_kl_rate(const AlignedPair& pair, TraceMeasure measure) {
  return measure == TraceMeasure::kKullbackLeibler && pair.actions.size() == 1;
}

/// For systems with one action. It is exact where the histories lead to few pairs of beliefs, as in
/// Markov chains. Otherwise it is sampled for as long as `keep_going` allows, up to a fixed length;
/// and is missing if that allows too little.
std::optional<KlRate> kl_rate(const Predictors& systems, u64 max_bytes,
                              const std::function<bool()>& keep_going);

}  // namespace tracegap
