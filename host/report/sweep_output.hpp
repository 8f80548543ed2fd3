// A sweep's rows, summed up by kind and strength.
#pragma once

#include <string>

#include "tracegap/batch.hpp"

namespace tracegap::report {

/// Empty if the row has no estimate.
std::string interval_of(const BatchRow& row);

std::string sweep_text(const BatchResult& result);
std::string sweep_sections(const BatchResult& result);

}  // namespace tracegap::report
