#include "host/io/models/cassandra_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "host/core/plain_text.hpp"
#include "host/io/text/json_document.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {
namespace {

constexpr std::string_view kNamesComment = R"(# {"format": "tracegap-names")";

std::string acceptable(std::string name) {
  constexpr std::array<std::string_view, 16> kReserved = {
      "discount", "values",   "states", "actions", "observations", "T",       "O",       "R",
      "uniform",  "identity", "reward", "cost",    "start",        "include", "exclude", "reset"};
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::ranges::replace_if(
      name, [&](char c) { return !is_letter(c) && (c < '0' || c > '9') && c != '-'; }, '_');
  if (!is_letter(name.front())) return "x" + name;
  return std::ranges::count(kReserved, name) != 0 ? name + "_" : name;
}

Symbols with_real_names(const Symbols& symbols, const JsonValue& changes) {
  std::vector<std::string> names = names_of(symbols);
  NameIndex taken(names);
  for (const auto& [written, real] : changes.members()) {
    const auto index = taken.find_exactly(written);
    if (!index || *index >= names.size()) continue;
    if (real.name().empty()) real.fail("a name is empty. Give it one.");
    if (!taken.add(real.name()))
      real.fail(fmt::format("two symbols would be named '{}'. Rename one.", real.name()));
    names[*index] = real.name();
  }
  return names == names_of(symbols) ? symbols : Symbols(std::move(names));
}

}  // namespace

Spelling spell(const Symbols& symbols, std::string_view kind, std::vector<std::string>& notes) {
  std::vector<std::string> names = names_of(symbols);
  if (names == names_of(Symbols(names.size()))) return {names, std::to_string(names.size()), {}};
  NameIndex taken(names);
  std::vector<std::string> changes;
  std::vector<std::string> real_names;
  for (std::string& name : names) {
    std::string renamed = acceptable(name);
    if (renamed == name) continue;
    while (!taken.add(renamed)) renamed += fmt::format("_{}", &name - names.data());
    changes.push_back(fmt::format("'{}' as '{}'", name, renamed));
    real_names.push_back(json_string(renamed) + ": " + json_string(name));
    name = renamed;
  }
  if (!changes.empty()) {
    notes.push_back(fmt::format(
        "The format does not allow some names of {}. Written: {}.{}", kind, list_names(changes),
        kind == "states" ? "" : " A comment keeps the real ones for tracegap."));
  }
  return {names, fmt::format("{}", fmt::join(names, " ")), std::move(real_names)};
}

std::string names_comment(const Spelling& actions, const Spelling& observations) {
  if (actions.real_names.empty() && observations.real_names.empty()) return "";
  return fmt::format(R"({}, "version": 1, "actions": {{{}}}, "observations": {{{}}}}}{})",
                     kNamesComment, fmt::join(actions.real_names, ", "),
                     fmt::join(observations.real_names, ", "), '\n');
}

void restore_names(ModelData& model, std::string_view text) {
  const std::size_t begin = text.find(kNamesComment);
  if (begin == std::string_view::npos) return;
  // The blank lines give an error the comment's line number.
  std::string json(line_at(text, begin) - 1, '\n');
  json += text.substr(begin, text.find_first_of("\r\n", begin) - begin).substr(1);
  const JsonDocument document(json, model.name);
  if (document.format() != "tracegap-names") return;
  model.actions = with_real_names(model.actions, document.root()["actions"]);
  model.observations = with_real_names(model.observations, document.root()["observations"]);
}

}  // namespace tracegap::formats
