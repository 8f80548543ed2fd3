// What `exact` and `diff` both say about a bounded value.
#pragma once

#include <string>

#include "host/io/text/json.hpp"
#include "tracegap/diff.hpp"

namespace tracegap::report {

/// As the label of a row.
const char* measure_name(TraceMeasure measure);
/// Such as "at horizon 4 and gamma 0.95".
std::string measure_setting(TraceMeasure measure, std::uint32_t horizon, double gamma);

/// A point and its interval; or where that is wide, such as "at least 0.1, and certainly no more
/// than 0.4".
std::string certain_value(const Estimate& bounds, int digits);

std::string kl_rate_text(const KlRate& rate);
formats::Json kl_rate_json(const std::optional<KlRate>& rate);

/// What a verdict under `within` says of the divergence, and of the total variation.
std::string closeness_claim(Verdict verdict, const std::optional<Estimate>& divergence,
                            double within);
std::string variation_text(double bound);

/// Empty if the run ended by itself.
std::string stopped_row(Bounds::Stop stop);

/// Such as "south in e leads to f".
std::string entry_text(const ChangedEntry& entry);

}  // namespace tracegap::report
