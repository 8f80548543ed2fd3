// The "first_difference" of a result.
#pragma once

#include "host/io/text/json.hpp"
#include "host/io/text/json_document.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::formats {

Json first_difference_json(const FirstDifference& difference);
/// Only what a replay needs: the seed and the actions.
FirstDifference read_first_difference(const JsonValue& value);

}  // namespace tracegap::formats
