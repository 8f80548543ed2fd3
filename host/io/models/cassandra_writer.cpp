#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <map>
#include <numeric>

#include "host/core/limits.hpp"
#include "host/io/models/cassandra.hpp"
#include "host/io/models/listing.hpp"
#include "host/io/text/json_document.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::formats {
namespace {

/// The fewest digits that read back as the same number, with a point and no exponent.
std::string decimal(double number) {
  std::array<char, 400> digits{};
  std::string text(
      digits.begin(),
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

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

struct WrittenSymbols {
  std::vector<std::string> names;  ///< As the format allows them.
  std::string declaration;
  std::vector<std::string> real_names;  ///< JSON members, for those that had to change.
};

WrittenSymbols spell(const Symbols& symbols, std::string_view kind,
                     std::vector<std::string>& notes) {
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

/// The same behaviour but for any observation at reset, with a copy of a state for each emission
/// that it is arrived at with.
ModelData with_emissions_on_arrival(const ModelData& model) {
  const Dynamics& own = model.dynamics;
  // By next state and action, the copy that each emission goes to.
  std::vector<std::map<u32, u32>> copy_for(own.transitions.size());
  const auto copies_at = [&](std::size_t row, const Transition& transition) -> auto& {
    return copy_for[std::size_t{transition.next} * own.actions + row % own.actions];
  };
  std::vector<u32> copies(own.states, 1);
  for (std::size_t row = 0; row < own.transitions.size(); ++row) {
    for (const Transition& transition : own.transitions[row]) {
      std::map<u32, u32>& known = copies_at(row, transition);
      known.try_emplace(transition.emission, known.size());
      copies[transition.next] = std::max(copies[transition.next], static_cast<u32>(known.size()));
    }
  }
  std::vector<u32> first_copy(own.states);
  std::exclusive_scan(copies.begin(), copies.end(), first_copy.begin(), 0U);

  ModelData split = model;
  Dynamics& dynamics = split.dynamics;
  dynamics.transitions = {};
  std::vector<std::string> names;
  NameIndex taken(names_of(model.states));
  for (u32 state = 0; state < own.states; ++state) {
    for (u32 copy = 0; copy < copies[state]; ++copy) {
      names.push_back(model.states.name(state) + (copy == 0 ? "" : fmt::format("-{}", copy + 1)));
      while (copy != 0 && !taken.add(names.back())) names.back() += '_';
      for (u32 action = 0; action < own.actions; ++action) {
        for (Transition transition : own.from(state, action)) {
          transition.next =
              first_copy[transition.next] + copies_at(action, transition)[transition.emission];
          dynamics.transitions.push(transition);
        }
        dynamics.transitions.end_row();
      }
      Location{model.name}.check_limit(dynamics.transitions.entries(), limits::kTableEntries,
                                       "entries in this format", "Write it as .json");
    }
  }
  dynamics.states = static_cast<u32>(names.size());
  split.states = model.states.numbered() ? Symbols(names.size()) : Symbols(std::move(names));
  for (Weighted& entry : dynamics.start) entry.index = first_copy[entry.index];
  return split;
}

std::string file_text(const ModelData& model, const std::vector<u32>& emissions,
                      std::vector<std::string>& notes) {
  const Dynamics& dynamics = model.dynamics;
  const WrittenSymbols states = spell(model.states, "states", notes);
  const WrittenSymbols actions = spell(model.actions, "actions", notes);
  const WrittenSymbols observations = spell(model.observations, "observations", notes);
  std::vector<std::string> start(dynamics.states, "0.0");
  for (const auto& [state, weight] : dynamics.start) start[state] = decimal(std::min(weight, 1.0));
  std::string text;
  if (!actions.real_names.empty() || !observations.real_names.empty()) {
    text = fmt::format(R"({}, "version": 1, "actions": {{{}}}, "observations": {{{}}}}}{})",
                       kNamesComment, fmt::join(actions.real_names, ", "),
                       fmt::join(observations.real_names, ", "), '\n');
  }
  text += fmt::format(
      "discount: {}\nvalues: reward\nstates: {}\nactions: {}\nobservations: {}\nstart: {}\n\n",
      decimal(model.discount.value_or(0.95)), states.declaration, actions.declaration,
      observations.declaration, fmt::join(start, " "));
  const auto out = std::back_inserter(text);
  for (u32 action = 0; action < dynamics.actions; ++action) {
    for (u32 state = 0; state < dynamics.states; ++state) {
      for (const Transition& transition : dynamics.from(state, action)) {
        fmt::format_to(out, "T: {} : {} : {} {}\n", actions.names[action], states.names[state],
                       states.names[transition.next],
                       decimal(std::min(transition.probability, 1.0)));
      }
    }
  }
  text += '\n';
  for (u32 action = 0; action < dynamics.actions; ++action) {
    for (u32 next = 0; next < dynamics.states; ++next) {
      const u32 emission = emissions[std::size_t{next} * dynamics.actions + action];
      for (const auto& [observation, weight] : dynamics.emissions[emission]) {
        fmt::format_to(out, "O: {} : {} : {} {}\n", actions.names[action], states.names[next],
                       observations.names[observation], decimal(std::min(weight, 1.0)));
      }
    }
  }
  text +=
      fmt::format("\n{}\n", model.states_rewards || pays_anything(model) ? "R: * : * : * : * 0.0"
                                                                         : kLineForNoRewards);
  for_each_reward(model, [&](const RewardRule& rule) {
    fmt::format_to(out, "R: {} : {} : {} : {} {}\n", actions.names[rule.action],
                   states.names[rule.state], rule.next ? states.names[*rule.next] : "*",
                   rule.observation ? observations.names[*rule.observation] : "*",
                   decimal(rule.reward));
  });
  return text;
}

}  // namespace

std::string write_cassandra(const Model& given, std::vector<std::string>& notes) {
  require_states(given, "Cassandra's format");
  require_probabilities(given);
  const Model scaled = for_text_format(given, notes);
  const ModelData& model = scaled.data();
  if (!model.openings.empty())
    notes.emplace_back(
        "The format has no observation at reset, so that is left out. JSON keeps it.");
  if (const auto emissions = emissions_on_arrival(model))
    return file_text(model, *emissions, notes);
  const ModelData split = with_emissions_on_arrival(model);
  notes.push_back(fmt::format(
      "In this format an observation cannot depend on the state before the step, so the {} states "
      "became {}. The behaviour is the same.",
      model.states.size(), split.states.size()));
  return file_text(split, emissions_on_arrival(split).value_or(std::vector<u32>()), notes);
}

}  // namespace tracegap::formats
