// The "tracegap-finding" format.
#pragma once

#include "host/io/text/json.hpp"
#include "host/io/text/json_document.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::formats {

Json finding_json(const TransitionFinding& finding);

/// Only what a replay needs: the rule and its texts. Throws `InputError`.
TransitionFinding read_finding(const JsonValue& value);

/// JSON has no NaN or infinity, so those become "nan", "inf" and "-inf".
Json number_json(double number);

}  // namespace tracegap::formats
