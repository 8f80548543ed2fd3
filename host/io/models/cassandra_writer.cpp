#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include "host/io/models/cassandra.hpp"
#include "host/io/models/cassandra_names.hpp"
#include "host/io/models/listing.hpp"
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

std::string file_text(const ModelData& model, const std::vector<u32>& emissions,
                      std::vector<std::string>& notes) {
  const Dynamics& dynamics = model.dynamics;
  const Spelling states = spell(model.states, "states", notes);
  const Spelling actions = spell(model.actions, "actions", notes);
  const Spelling observations = spell(model.observations, "observations", notes);
  std::vector<std::string> start(dynamics.states, "0.0");
  for (const auto& [state, weight] : dynamics.start) start[state] = decimal(std::min(weight, 1.0));
  std::string text = names_comment(actions, observations);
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

std::string cassandra_text(const ModelData& model, std::vector<std::string>& notes) {
  if (!model.openings.empty()) {
    notes.emplace_back(
        "The format has no observation at reset, so that is left out. JSON keeps it.");
  }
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
