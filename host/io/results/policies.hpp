// The formats of policies. The readers throw `InputError`.
#pragma once

#include <string>
#include <string_view>

#include "tracegap/evaluate.hpp"

namespace tracegap::formats {

/// As `read_policy`, where the file's text is at hand.
GivenPolicy parse_given_policy(std::string_view text, const std::string& name, const Model& model,
                               std::optional<std::size_t> start_node);

/// For continuous actions of `width` numbers: a line, or an item of a JSON list, for each step. An
/// action's name is its numbers.
Policy read_number_lines(std::string_view text, const std::string& name, std::size_t width);

}  // namespace tracegap::formats
