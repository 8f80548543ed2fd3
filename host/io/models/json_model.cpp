// The "tracegap-model" format. Its rows become the same rules as the lines of Cassandra's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/cassandra.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/models/listing.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::formats {
namespace {

u32 index_or_all(const JsonValue& row, std::string_view key, const JsonSymbols& symbols) {
  const auto name = row.find(key);
  return name ? symbols.index(*name) : kWildcard;
}

std::vector<std::string> quoted_names(const Symbols& symbols) {
  std::vector<std::string> names = names_of(symbols);
  for (std::string& name : names) name = json_string(name);
  return names;
}

std::string distribution_text(std::span<const Weighted> row,
                              const std::vector<std::string>& names) {
  std::string text;
  for (const auto& [index, weight] : row) {
    text += fmt::format("{}{}: {}", text.empty() ? "{" : ", ", names[index], weight);
  }
  return text + "}";
}

std::string listed_tables(const ModelData& model, const std::vector<std::string>& states) {
  const Dynamics& dynamics = model.dynamics;
  const std::vector<std::string> actions = quoted_names(model.actions);
  const std::vector<std::string> observations = quoted_names(model.observations);
  const std::optional<std::vector<u32>> on_arrival = emissions_on_arrival(model);
  std::vector<std::string> transitions;
  std::vector<std::string> emissions;
  for (u32 action = 0; action < dynamics.actions; ++action) {
    for (u32 state = 0; state < dynamics.states; ++state) {
      const auto add_emission = [&](const std::string& from, u32 next, u32 emission) {
        emissions.push_back(fmt::format(
            R"({{"action": {}, {}"next": {}, "observation": {}}})", actions[action], from,
            states[next], distribution_text(dynamics.emissions[emission], observations)));
      };
      std::vector<Weighted> row;
      for (const Transition& transition : dynamics.from(state, action)) {
        row.push_back({transition.next, transition.probability});
        if (on_arrival) continue;
        add_emission(fmt::format(R"("state": {}, )", states[state]), transition.next,
                     transition.emission);
      }
      if (on_arrival)
        add_emission("", state, (*on_arrival)[std::size_t{state} * dynamics.actions + action]);
      transitions.push_back(fmt::format(R"({{"action": {}, "state": {}, "next": {}}})",
                                        actions[action], states[state],
                                        distribution_text(row, states)));
    }
  }
  std::vector<std::string> rewards;
  for_each_reward(model, [&](const RewardRule& rule) {
    rewards.push_back(fmt::format(
        R"({{"action": {}, "state": {}{}{}, "reward": {}}})", actions[rule.action],
        states[rule.state], rule.next ? R"(, "next": )" + states[*rule.next] : "",
        rule.observation ? R"(, "observation": )" + observations[*rule.observation] : "",
        rule.reward));
  });
  return json_rows("transitions", transitions) + json_rows("emissions", emissions) +
         json_rows("rewards", rewards);
}

}  // namespace

std::vector<Opening> read_openings(
    const JsonValue& root, const JsonSymbols& observations,
    const std::function<std::vector<Weighted>(const JsonValue&)>& read_state) {
  std::vector<Opening> openings;
  const auto reset = root.find("reset");
  if (!reset) return openings;
  if (root.find("start")) reset->fail("'reset' gives the start too. Keep only one of the two.");
  std::vector<Weighted> chances;
  std::set<u32> shown;
  for (const JsonValue& item : reset->items()) {
    item.allow_only({"observation", "probability", "start"});
    Opening opening{observations.index(item["observation"]), item["probability"].probability(),
                    read_state(item["start"])};
    if (!shown.insert(opening.observation).second) {
      item.fail("this observation has a row in 'reset' already. Join the two.");
    }
    chances.push_back({opening.observation, opening.probability});
    if (opening.probability > 0) openings.push_back(std::move(opening));
  }
  require_distribution(*reset, chances);
  return openings;
}

std::string start_text(const ModelData& model, std::span<const Weighted> start,
                       const std::function<std::string(std::span<const Weighted>)>& state_text) {
  if (model.openings.empty()) return ",\n \"start\": " + state_text(start);
  std::vector<std::string> rows;
  rows.reserve(model.openings.size());
  for (const auto& [observation, probability, state] : model.openings) {
    rows.push_back(fmt::format(R"({{"observation": {}, "probability": {}, "start": {}}})",
                               json_string(model.observations.name(observation)), probability,
                               state_text(state)));
  }
  return json_rows("reset", rows);
}

ModelData read_json_model(const JsonDocument& document) {
  const JsonValue root = document.root();
  const bool packed = root.find("packed_transitions").has_value();
  root.allow_only(
      {"format", "version", "states", "actions", "observations", "discount", "start", "reset",
       "nondeterministic", "has_rewards", packed ? "packed_transitions" : "transitions",
       packed ? "packed_emissions" : "emissions", packed ? "packed_rewards" : "rewards"});
  const JsonSymbols states(root["states"], "state", limits::kStates);
  const JsonSymbols actions(root["actions"], "action", limits::kActions);
  const JsonSymbols observations(root["observations"], "observation", limits::kObservations);
  if (u64{states.size()} * actions.size() > limits::kTableEntries) {
    root["actions"].fail(
        fmt::format("states times actions passes the limit of {}. Use a smaller model.",
                    limits::kTableEntries));
  }
  CassandraFile file;
  file.name = document.name();
  file.states = states.symbols();
  file.actions = actions.symbols();
  file.observations = observations.symbols();
  file.is_json = true;
  if (const auto discount = root.find("discount")) file.discount = discount->probability();
  std::vector<Opening> openings = read_openings(
      root, observations, [&](const JsonValue& start) { return states.distribution(start); });
  file.start = start_of(openings);
  if (const auto start = root.find("start")) file.start = states.distribution(*start);
  if (!openings.empty()) normalise(file.start);
  const auto finish = [&](ModelData model) {
    model.openings = std::move(openings);
    if (const auto flag = root.find("nondeterministic")) model.nondeterministic = flag->flag();
    if (const auto flag = root.find("has_rewards"); flag && flag->flag())
      model.states_rewards = true;
    return model;
  };
  if (packed) {
    if (file.start.empty())
      root["packed_transitions"].fail("packed tables need a 'start'. Add one.");
    ModelData model{file.name,
                    file.states,
                    file.actions,
                    file.observations,
                    {states.size(), actions.size(), file.start, {}, {}},
                    {},
                    {}};
    model.discount = file.discount;
    read_packed_tables(root, model);
    return finish(std::move(model));
  }
  file.start_line = file.last_line = root["transitions"].line();

  const auto key_of = [&](const JsonValue& row, bool has_next) {
    return RowKey{index_or_all(row, "action", actions), index_or_all(row, "state", states),
                  has_next ? index_or_all(row, "next", states) : kWildcard};
  };
  for (const JsonValue& row : root["transitions"].items()) {
    row.allow_only({"action", "state", "next"});
    file.transitions.set_row(key_of(row, false), states.distribution(row["next"]), row.line(), {});
  }
  for (const JsonValue& row : root["emissions"].items()) {
    row.allow_only({"action", "state", "next", "observation"});
    file.emissions.set_row(key_of(row, true), observations.distribution(row["observation"]),
                           row.line(), {});
  }
  if (const auto rewards = root.find("rewards")) {
    for (const JsonValue& row : rewards->items()) {
      row.allow_only({"action", "state", "next", "observation", "reward"});
      file.rewards.set_cell(key_of(row, true), index_or_all(row, "observation", observations),
                            row["reward"].number(), row.line(), {});
    }
  }
  return finish(build_model(std::move(file)));
}

std::string json_model_text(const ModelData& model) {
  constexpr std::size_t kMostListed = 200'000;
  const std::vector<std::string> states = quoted_names(model.states);
  std::string text = fmt::format(
      "{{\"format\": \"tracegap-model\", \"version\": 1,\n \"states\": {},\n \"actions\": {},\n "
      "\"observations\": {}{}{}{}",
      json_symbols(model.states), json_symbols(model.actions), json_symbols(model.observations),
      model.nondeterministic ? ",\n \"nondeterministic\": true" : "",
      model.discount ? fmt::format(",\n \"discount\": {}", *model.discount) : "",
      start_text(model, model.dynamics.start, [&](std::span<const Weighted> start) {
        return distribution_text(start, states);
      }));
  if (model.states_rewards && !pays_anything(model)) text += ",\n \"has_rewards\": true";
  if (model.dynamics.transitions.entries() > kMostListed) {
    add_packed_tables(model, text);
  } else {
    text += listed_tables(model, states);
  }
  text += "}\n";
  return text;
}

}  // namespace tracegap::formats
