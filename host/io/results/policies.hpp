// The formats of policies. The readers throw `InputError`.
#pragma once

#include <string>
#include <string_view>

#include "tracegap/evaluate.hpp"

namespace tracegap::formats {

/// A "tracegap-policy" file, or a list of actions.
Policy read_json_policy(std::string_view text, const std::string& name);
Policy read_action_list(std::string_view text, const std::string& name, const Model& model);
/// For continuous actions of `width` numbers: a line, or an item of a JSON list, for each step. An
/// action's name is its numbers.
Policy read_number_lines(std::string_view text, const std::string& name, std::size_t width);

/// pomdp-solve's two files. The graph's node 0 is the file's.
Policy read_policy_graph(std::string_view text, const std::string& name, const Model& model);
AlphaVectors read_alpha_vectors(std::string_view text, const std::string& name, const Model& model);
bool looks_like_policy_graph(std::string_view text, const Model& model);
bool looks_like_alpha_vectors(std::string_view text);

AlphaVectors read_sarsop_policy(std::string_view text, const std::string& name, const Model& model);

}  // namespace tracegap::formats
