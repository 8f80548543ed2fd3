// Messages name an option as `max_memory`, or with a value as `match=index`. This puts those into
// the caller's own spelling.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "host/core/options.hpp"

namespace tracegap {

/// `mention` is a name, or a name and a value with '=' between them.
std::string spelled(std::string_view mention, Spelling spelling);

/// Replaces each mention of one of the `known` options. Other text in backticks is the user's.
std::string respelled(std::string_view message, const Options& known,
                      const std::function<std::string(std::string_view mention)>& spell);
std::string respelled(std::string_view message, const Options& known, Spelling spelling);

}  // namespace tracegap
