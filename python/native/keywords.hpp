#pragma once

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "host/core/options.hpp"
#include "python/native/bindings.hpp"

namespace tracegap::python {

/// Each value is a text or a list of names. `set` returns whether it knows the option.
template <class Set>
void set_keywords(const std::string& function, const nanobind::dict& keywords, Set set) {
  for (const auto [keyword, value] : keywords) {
    const std::string name = native_text(keyword);
    const bool known = nanobind::isinstance<nanobind::list>(value)
                           ? set(name, nanobind::cast<std::vector<std::string>>(value))
                           : set(name, native_text(value));
    if (known) continue;
    throw nanobind::type_error(
        std::string(function).append(" got an unexpected keyword argument '" + name + "'").c_str());
  }
}

template <class Group>
Group options_from(const std::string& function, const nanobind::dict& keywords) {
  Group group;
  const Options options = options_of(group);
  set_keywords(function, keywords, [&](const std::string& keyword, const auto& value) {
    const auto option = std::ranges::find(options, keyword, &Option::name);
    if (option != options.end()) option->set(value);
    return option != options.end();
  });
  return group;
}

}  // namespace tracegap::python
