#pragma once

#include <span>
#include <vector>

#include "host/methods/transitions/sample.hpp"
#include "kernels/workers.hpp"

namespace tracegap::transitions {

struct Weighed {
  Rule rule;
  /// About its squared z-score in the sample.
  double worth = 0;
};

/// The short rules that best explain why the critics win, the best first. The sample begins with
/// `telling` pairs that the critics had much to say of. `blame` says which fields they rest on.
/// A rule is only a guess until fresh episodes bear it out.
std::vector<Weighed> locate(const Sample& sample, std::size_t telling,
                            std::span<const double> blame, const kernels::Workers& workers);

}  // namespace tracegap::transitions
