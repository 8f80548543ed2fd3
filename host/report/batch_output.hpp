#pragma once

#include <string>

#include "tracegap/batch.hpp"

namespace tracegap::report {

std::string as_text(const BatchResult& result);
std::string as_json(const BatchResult& result);

}  // namespace tracegap::report
