#pragma once

#include <optional>
#include <span>

#include "host/methods/transitions/rule.hpp"

namespace tracegap::transitions {

/// A 99% interval for how much higher the values of these rows are on the first side, once what is
/// linear in the `controls` is taken out. Its middle is the estimate. It is empty if either side
/// has too few episodes among the rows.
std::optional<Interval> gap_between_sides(const Sample& sample, const RowList& rows,
                                          std::span<const double> values,
                                          std::vector<u32> controls);

}  // namespace tracegap::transitions
