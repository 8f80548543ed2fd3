#include <algorithm>
#include <vector>

#include "host/core/checks.hpp"
#include "host/core/enrol.hpp"
#include "host/core/location.hpp"
#include "tracegap/open.hpp"

namespace tracegap {

/// The first that recognises a text opens it.
std::vector<SystemKind> system_kinds() {
  std::vector<SystemKind> kinds;
  TRACEGAP_ENROL(kinds, program_kind);
  kinds.push_back(
      {.abilities = kScorerAbilities,
       .recognises = [](const std::string& text,
                        const OpenOptions&) { return text.starts_with("hf:"); },
       .open = [](const std::string& text, const OpenOptions&) -> AnySystem {
         require(foreign_model_loader != nullptr,
                 text +
                     " needs the Python package's 'tracegap' command. Install that with its "
                     "extra, as in pip install '.[llm]' in a checkout.");
         return foreign_model_loader(text);
       }});
  TRACEGAP_ENROL(kinds, log_file_kind);
  kinds.push_back({.abilities = kModelAbilities,
                   .recognises = [](const std::string&, const OpenOptions&) { return true; },
                   .open = [](const std::string& path, const OpenOptions& options) -> AnySystem {
                     std::error_code other_fault;
                     Location{path}.check(
                         std::filesystem::exists(path, other_fault) || other_fault,
                         "cannot read it (No such file or directory). Check the path. A simulator "
                         "is given as exec:COMMAND, or in Python as an object.");
                     return read_model(path, options.model);
                   },
                   .is_file = true});
  return kinds;
}

const SystemKind& kind_of(const std::string& text, const OpenOptions& options) {
  static const std::vector<SystemKind> kinds = system_kinds();
  return *std::ranges::find_if(
      kinds, [&](const SystemKind& kind) { return kind.recognises(text, options); });
}

}  // namespace tracegap
