// The results of the duality commands, for people and for programs.
#pragma once

#include <optional>
#include <string>

#include "tracegap/duality.hpp"

namespace tracegap::report {

std::string as_text(const Predictions& matrix);
std::string as_json(const Predictions& matrix);
std::string as_csv(const Predictions& matrix);

std::string as_text(const std::optional<Separation>& separation, const std::string& first,
                    const std::string& second);
std::string as_json(const std::optional<Separation>& separation);

std::string as_text(const Machine& machine);
std::string as_json(const Machine& machine);
/// With its format and version.
std::string machine_file(const Machine& machine);

std::string as_text(const Minimal& minimal, std::uint32_t horizon);
std::string as_json(const Minimal& minimal);

std::string as_text(const Homing& homing);
std::string as_json(const Homing& homing);

}  // namespace tracegap::report
