// Options by name, for the command line and for the columns of a manifest.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "host/base/option_values.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// It refers to the value that it sets, which must outlive it.
struct Flag {
  std::string name;
  std::string placeholder;  ///< Empty for a flag, which `set` is given as "true" or "false".
  std::string help;
  std::function<void(const std::string& text)> set;
};

/// An option whose text `read(name, text)` turns into its value.
template <class Value, class Read>
Flag value_option(const std::string& name, const std::string& placeholder, Value& value, Read read,
                  const std::string& help) {
  return {name, placeholder, help,
          [&value, name, read](const std::string& text) { value = read(name, text); }};
}

template <class Count>
Count read_count(const std::string& name, const std::string& text) {
  return static_cast<Count>(parse_count(name, text, std::numeric_limits<Count>::max()));
}

Flag flag_option(const std::string& name, bool& value, const std::string& help);
Flag path_option(const std::string& name, std::string& value, const std::string& help);
Flag threads_option(unsigned& threads);
Flag memory_option(std::uint64_t& bytes);

void add_horizon_options(std::vector<Flag>& options, std::uint32_t& horizon, double& gamma);
void add_matching_options(std::vector<Flag>& options, Matching& matching);
/// All that `compare` takes.
std::vector<Flag> flags_of(CompareOptions& options);
std::vector<Flag> flags_of(ReadOptions& options);

}  // namespace tracegap
