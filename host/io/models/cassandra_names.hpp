// Cassandra's format allows few names. A comment keeps the real ones, so that a converted model
// still matches its original.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

struct Spelling {
  std::vector<std::string> names;  ///< As the format allows them.
  std::string declaration;
  std::vector<std::string> real_names;  ///< JSON members, for those that had to change.
};

Spelling spell(const Symbols& symbols, std::string_view kind, std::vector<std::string>& notes);

/// A whole line, or nothing if no name had to change.
std::string names_comment(const Spelling& actions, const Spelling& observations);

/// Undoes the changes that such a comment in `text` lists. Throws `InputError`.
void restore_names(ModelData& model, std::string_view text);

}  // namespace tracegap::formats
