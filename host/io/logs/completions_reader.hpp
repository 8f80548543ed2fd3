// Logs of a language model's completions. docs/samplers.md gives the formats.
#pragma once

#include "host/io/logs/rows.hpp"

namespace tracegap::logs {

/// Whether the text opens with a record of a completion, as JSON or as a table's header.
bool has_completions(std::string_view opening);
/// Whether it is lines of prose, and so neither a model nor a table of steps.
bool is_prose(std::string_view opening);

/// Reads either. Throws `InputError`.
Log read_completions(std::string_view first, const NextPiece& next, const std::string& name,
                     const LogOptions& options);

}  // namespace tracegap::logs
