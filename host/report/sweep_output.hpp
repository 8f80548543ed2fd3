// A sweep's rows, summed up by kind and strength.
#pragma once

#include <string>

#include "tracegap/batch.hpp"

namespace tracegap::report {

std::string sweep_text(const BatchResult& result);
std::string sweep_sections(const BatchResult& result);

}  // namespace tracegap::report
