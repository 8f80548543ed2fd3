// A finding's plot.
#pragma once

#include <string>

#include "tracegap/transitions.hpp"

namespace tracegap::report {

/// Each side's points as SVG, over the region where the rule and its event both hold.
std::string scatter_chart(const TransitionFinding& finding);

}  // namespace tracegap::report
