// The "tracegap-psr" format. It holds true predictions; in memory each is divided by its scale.
#include <cmath>
#include <set>

#include "host/io/models/json_models.hpp"

namespace tracegap::formats {
namespace {

/// Each entry is multiplied by its test's scale, or divided by it, and then multiplied by `factor`.
std::vector<Weighted> read_psr_vector(const JsonValue& list, const std::vector<CoreTest>& tests,
                                      bool divides, double factor = 1) {
  std::vector<Weighted> entries;
  const auto items =
      list.items(tests.size(), tests.size(), "numbers, one for each of the core tests");
  for (u32 i = 0; i < items.size(); ++i) {
    const double number = items[i].number();
    const double value = (divides ? number / tests[i].scale : number * tests[i].scale) * factor;
    list.check(std::abs(value) <= kLargestInPsr, "{} is too large for a PSR.", number);
    if (value != 0) entries.push_back({i, value});
  }
  return entries;
}

Update read_update(const JsonValue& item, const JsonSymbols& observations,
                   const std::vector<CoreTest>& tests) {
  item.allow_only({"action", "observation", "reward", "weights", "columns"});
  Update update{observations.index(item["observation"]),
                0,
                read_psr_vector(item["weights"], tests, false),
                {}};
  if (const auto reward = item.find("reward")) update.reward = reward->number();
  const auto columns =
      item["columns"].items(tests.size(), tests.size(), "columns, one for each of the core tests");
  for (u32 column = 0; column < columns.size(); ++column) {
    if (columns[column].is_null()) continue;
    for (const auto& [row, value] :
         read_psr_vector(columns[column], tests, false, 1 / tests[column].scale))
      update.matrix.push_back({row, column, value});
  }
  return update;
}

std::string step_text(const ModelData& model, const IndexedStep& step, const double* reward) {
  return fmt::format(R"("action": {}, "observation": {}{})",
                     json_string(model.actions.name(step.action)),
                     json_string(model.observations.name(step.observation)),
                     reward != nullptr ? fmt::format(R"(, "reward": {})", *reward) : "");
}

}  // namespace

double read_scale(const JsonValue& scale) {
  scale.check(scale.number() >= 1e-61 && scale.number() <= 1e10,
              "'scale' must be from 1e-60 to 1.");
  return scale.number();
}

ModelData read_json_psr(const JsonValue& root) {
  root.allow_only(
      {"format", "version", "actions", "observations", "core_tests", "start", "reset", "updates"});
  const JsonAlphabets names(root);
  const auto& [file, actions, observations] = names;
  ModelData model = names.model_with({});
  auto& [dynamics, tests, has_rewards] = model.psr.emplace();
  for (const JsonValue& item : root["core_tests"].items()) {
    item.allow_only({"trace", "scale"});
    CoreTest& test = tests.emplace_back();
    for (const JsonValue& step : item["trace"].items()) {
      step.allow_only({"action", "observation", "reward"});
      test.steps.push_back(
          {actions.index(step["action"]), observations.index(step["observation"])});
      if (const auto reward = step.find("reward")) test.rewards.push_back(reward->number());
    }
    if (const auto scale = item.find("scale")) test.scale = read_scale(*scale);
  }
  root["core_tests"].check(!tests.empty(), "a PSR needs at least one core test.");
  model.states = Symbols(tests.size());
  const auto read_state = [&all = tests](const JsonValue& list) {
    return read_psr_vector(list, all, true);
  };
  model.openings = read_openings(root, observations, read_state);
  dynamics = {static_cast<u32>(tests.size()),
              model.openings.empty() ? read_state(root["start"]) : start_of(model.openings),
              std::vector<std::vector<Update>>(actions.size())};
  std::set<std::tuple<u32, u32, double>> given;
  for (const JsonValue& item : root["updates"].items()) {
    const u32 action = actions.index(item["action"]);
    const Update& update =
        dynamics.updates[action].emplace_back(read_update(item, observations, tests));
    has_rewards = has_rewards || item.find("reward");
    item.check(given.emplace(action, update.observation, update.reward).second,
               "this action and observation have an update already. Keep only one.");
  }
  for (u32 action = 0; action < actions.size(); ++action) {
    root["updates"].check(!dynamics.updates[action].empty(),
                          "no update has the action '{}'. Add one for each of its observations.",
                          model.actions.name(action));
    consolidate(dynamics.updates[action]);
  }
  return model;
}

std::string json_psr_text(const ModelData& model, const PsrData& psr) {
  const std::vector<CoreTest>& tests = psr.core_tests;
  const auto list = [&](std::span<const Weighted> entries, bool divides, double factor = 1) {
    std::vector<double> values(tests.size());
    for (const auto& [i, value] : entries)
      values[i] = (divides ? value / tests[i].scale : value * tests[i].scale) * factor;
    return fmt::format("[{}]", fmt::join(values, ","));
  };
  std::vector<std::string> test_rows;
  for (const CoreTest& test : tests) {
    std::string steps;
    for (std::size_t i = 0; i < test.steps.size(); ++i) {
      const double* reward = i < test.rewards.size() ? &test.rewards[i] : nullptr;
      steps += fmt::format("{}{{{}}}", i == 0 ? "" : ", ", step_text(model, test.steps[i], reward));
    }
    test_rows.push_back(fmt::format(R"({{"trace": [{}], "scale": {}}})", steps, test.scale));
  }
  std::vector<std::string> update_rows;
  for (u32 action = 0; action < psr.dynamics.updates.size(); ++action) {
    for (const Update& update : psr.dynamics.updates[action]) {
      std::vector<std::vector<Weighted>> columns(tests.size());
      for (const auto& [row, column, value] : update.matrix)
        columns[column].push_back({row, value});
      std::vector<std::string> texts(tests.size(), "null");
      for (std::size_t i = 0; i < tests.size(); ++i) {
        if (!columns[i].empty()) texts[i] = list(columns[i], true, tests[i].scale);
      }
      update_rows.push_back(fmt::format(R"({{{}, "weights": {}, "columns": [{}]}})",
                                        step_text(model, {action, update.observation},
                                                  psr.has_rewards ? &update.reward : nullptr),
                                        list(update.weights, true), fmt::join(texts, ", ")));
    }
  }
  return fmt::format(
      "{{\"format\": \"tracegap-psr\", \"version\": 1,\n \"actions\": {},\n \"observations\": "
      "{}{}{}{}}}\n",
      json_symbols(model.actions), json_symbols(model.observations),
      json_rows("core_tests", test_rows),
      start_text(model, psr.dynamics.start, [&](auto state) { return list(state, false); }),
      json_rows("updates", update_rows));
}

}  // namespace tracegap::formats
