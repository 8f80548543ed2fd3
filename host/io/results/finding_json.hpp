// The "tracegap-finding" format. `read_replayable` reads it, and witnesses too.
#pragma once

#include "host/io/text/json.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::formats {

Json finding_json(const TransitionFinding& finding);
/// Its name, or else its numbers.
Json example_value_json(const ExampleTransition::Value& value);

/// JSON has no NaN or infinity, so those become "nan", "inf" and "-inf".
Json number_json(double number);

}  // namespace tracegap::formats
