// The forms of a completion, and its names for people.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

/// From the most exact. Words keep the spaces before them.
enum class Form { kIds, kPieces, kWords };

/// One with no tokens has every form.
bool has_form(const Completion& completion, Form form);
Form best_form(const Completion& completion);
std::vector<std::string> units_of(const Completion& completion, Form form);

/// An episode of any other log of symbols is a completion of no prompt. Throws `Error`.
Completion completion_of(const Log& log, u32 episode);

/// Short, and empty if there is none.
std::string prompt_label(const Completion& completion);
u64 bytes_of(const Completion& completion);

}  // namespace tracegap::logs
