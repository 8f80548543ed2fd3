#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/duality.hpp"

namespace tracegap {

// The step is split where that leaves one of the model's actions.
Step parse_step(std::string_view text, const Model& model) {
  const NameIndex actions(names_of(model.actions()));
  if (actions.find(text)) return {std::string(text), ""};
  std::size_t split = text.find('=');
  for (std::size_t at = split; at != std::string_view::npos; at = text.find('=', at + 1)) {
    if (actions.find(text.substr(0, at))) split = at;
  }
  if (split == std::string_view::npos) return {std::string(text), ""};
  require(split + 1 < text.size(),
          fmt::format("the step '{}' has no observation after its '='. Add one, or remove the '='.",
                      text));
  return {std::string(text.substr(0, split)), std::string(text.substr(split + 1))};
}

}  // namespace tracegap
