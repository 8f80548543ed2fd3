// The pieces of JSON that several outputs share.
#pragma once

#include "host/io/text/json.hpp"
#include "tracegap/diff.hpp"

namespace tracegap::report {

using formats::Json;

/// A part that a step lacks is null.
Json trace_json(const std::vector<Step>& steps);
Json curve_json(const std::vector<Details::Point>& curve);
Json witness_json(const std::optional<Witness>& witness);
Json bounds_json(const Bounds& result, const ExactOptions& options);
Json comparison_json(const Comparison& result, const CompareOptions& options);
Json diff_json(const Diff& result, const DiffOptions& options);

}  // namespace tracegap::report
