// The "tracegap-psr" format. It holds true predictions; in memory each is divided by its scale.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "host/core/limits.hpp"
#include "host/io/models/json_models.hpp"

namespace tracegap::formats {
namespace {

class PsrReader {
 public:
  explicit PsrReader(const JsonValue& root)
      : root_(root),
        actions_(root["actions"], "action", limits::kActions),
        observations_(root["observations"], "observation", limits::kObservations) {}

  ModelData read(const std::string& name) && {
    for (const JsonValue& test : root_["core_tests"].items()) read_test(test);
    if (psr_.core_tests.empty()) root_["core_tests"].fail("a PSR needs at least one core test.");
    const auto read_state = [&](const JsonValue& list) { return vector(list, "start", -1, 1); };
    std::vector<Opening> openings = read_openings(root_, observations_, read_state);
    psr_.dynamics = {static_cast<u32>(psr_.core_tests.size()),
                     openings.empty() ? read_state(root_["start"]) : start_of(openings),
                     std::vector<std::vector<Update>>(actions_.size())};
    for (const JsonValue& update : root_["updates"].items()) read_update(update);
    for (u32 action = 0; action < actions_.size(); ++action) {
      if (psr_.dynamics.updates[action].empty()) {
        root_["updates"].fail(
            fmt::format("no update has the action '{}'. Add one for each of its observations.",
                        actions_.symbols().name(action)));
      }
      consolidate(psr_.dynamics.updates[action]);
    }
    const Symbols states(psr_.core_tests.size());
    return {name, states, actions_.symbols(), observations_.symbols(), {},
            {},   {},     std::move(psr_),    std::move(openings)};
  }

 private:
  void read_test(const JsonValue& item) {
    item.allow_only({"trace", "scale"});
    CoreTest& test = psr_.core_tests.emplace_back();
    for (const JsonValue& step : item["trace"].items()) {
      step.allow_only({"action", "observation", "reward"});
      test.steps.push_back(
          {actions_.index(step["action"]), observations_.index(step["observation"])});
      if (const auto reward = step.find("reward")) test.rewards.push_back(reward->number());
    }
    if (const auto scale = item.find("scale")) test.scale = scale->number();
    if (test.scale < 1e-61 || test.scale > 1e10) item.fail("'scale' must be from 1e-60 to 1.");
  }

  /// Each entry is multiplied by its test's scale to the `power`, and by `factor`.
  [[nodiscard]] std::vector<Weighted> vector(const JsonValue& list, std::string_view field,
                                             int power, double factor) const {
    const std::vector<JsonValue> items = list.items();
    expect_size(list, field, items.size(), "numbers");
    std::vector<Weighted> entries;
    for (u32 i = 0; i < items.size(); ++i) {
      const double scale = psr_.core_tests[i].scale;
      const double value =
          (power > 0 ? items[i].number() * scale : items[i].number() / scale) * factor;
      if (std::abs(value) > 1e100)
        list.fail(fmt::format("{} is too large for a PSR.", items[i].number()));
      if (value != 0) entries.push_back({i, value});
    }
    return entries;
  }

  void expect_size(const JsonValue& where, std::string_view field, std::size_t size,
                   std::string_view items) const {
    if (size == psr_.core_tests.size()) return;
    where.fail(fmt::format("'{}' has {} {} here, but there are {} core tests. Give one for each.",
                           field, size, items, psr_.core_tests.size()));
  }

  void read_update(const JsonValue& item) {
    item.allow_only({"action", "observation", "reward", "weights", "columns"});
    const u32 action = actions_.index(item["action"]);
    const auto reward = item.find("reward");
    psr_.has_rewards = psr_.has_rewards || reward.has_value();
    Update update{observations_.index(item["observation"]),
                  reward ? reward->number() : 0,
                  vector(item["weights"], "weights", 1, 1),
                  {}};
    if (!given_.emplace(action, update.observation, update.reward).second) {
      item.fail("this action and observation have an update already. Keep only one.");
    }
    const std::vector<JsonValue> columns = item["columns"].items();
    expect_size(item, "columns", columns.size(), "columns");
    for (u32 column = 0; column < columns.size(); ++column) {
      if (columns[column].is_null()) continue;
      for (const auto& [row, value] :
           vector(columns[column], "columns", 1, 1 / psr_.core_tests[column].scale)) {
        update.matrix.push_back({row, column, value});
      }
    }
    psr_.dynamics.updates[action].push_back(std::move(update));
  }

  JsonValue root_;
  JsonSymbols actions_;
  JsonSymbols observations_;
  PsrData psr_;
  std::set<std::tuple<u32, u32, double>> given_;
};

std::string step_text(const ModelData& model, const IndexedStep& step, const double* reward) {
  return fmt::format(R"("action": {}, "observation": {}{})",
                     json_string(model.actions.name(step.action)),
                     json_string(model.observations.name(step.observation)),
                     reward != nullptr ? fmt::format(R"(, "reward": {})", *reward) : "");
}

}  // namespace

ModelData read_json_psr(const JsonDocument& document) {
  document.root().allow_only(
      {"format", "version", "actions", "observations", "core_tests", "start", "reset", "updates"});
  return PsrReader(document.root()).read(document.name());
}

std::string json_psr_text(const ModelData& model, const PsrData& psr) {
  const std::vector<CoreTest>& tests = psr.core_tests;
  const auto list = [&](std::span<const Weighted> entries, int power, double factor) {
    std::vector<double> values(tests.size());
    for (const auto& [i, value] : entries) {
      values[i] = (power > 0 ? value * tests[i].scale : value / tests[i].scale) * factor;
    }
    return fmt::format("[{}]", fmt::join(values, ","));
  };
  std::vector<std::string> test_rows;
  for (const CoreTest& test : tests) {
    std::vector<std::string> steps;
    steps.reserve(test.steps.size());
    for (std::size_t i = 0; i < test.steps.size(); ++i) {
      steps.push_back(
          "{" +
          step_text(model, test.steps[i], i < test.rewards.size() ? &test.rewards[i] : nullptr) +
          "}");
    }
    test_rows.push_back(
        fmt::format(R"({{"trace": [{}], "scale": {}}})", fmt::join(steps, ", "), test.scale));
  }
  std::vector<std::string> update_rows;
  for (u32 action = 0; action < psr.dynamics.updates.size(); ++action) {
    for (const Update& update : psr.dynamics.updates[action]) {
      std::vector<std::vector<Weighted>> columns(tests.size());
      for (const auto& [row, column, value] : update.matrix)
        columns[column].push_back({row, value});
      std::vector<std::string> texts(tests.size(), "null");
      for (std::size_t i = 0; i < tests.size(); ++i) {
        if (!columns[i].empty()) texts[i] = list(columns[i], -1, tests[i].scale);
      }
      update_rows.push_back(fmt::format(R"({{{}, "weights": {}, "columns": [{}]}})",
                                        step_text(model, {action, update.observation},
                                                  psr.has_rewards ? &update.reward : nullptr),
                                        list(update.weights, -1, 1), fmt::join(texts, ", ")));
    }
  }
  return fmt::format(
      "{{\"format\": \"tracegap-psr\", \"version\": 1,\n \"actions\": {},\n \"observations\": "
      "{}{}{}{}}}\n",
      json_symbols(model.actions), json_symbols(model.observations),
      json_rows("core_tests", test_rows),
      start_text(model, psr.dynamics.start,
                 [&](std::span<const Weighted> state) { return list(state, 1, 1); }),
      json_rows("updates", update_rows));
}

}  // namespace tracegap::formats
