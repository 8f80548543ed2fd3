// The "tracegap-model" format. Its rows become the same rules as the lines of Cassandra's.
#include <fmt/compile.h>

#include <charconv>
#include <set>

#include "host/core/limits.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/models/listing.hpp"
#include "host/io/models/registry.hpp"
#include "host/io/models/rule_table.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::formats {
namespace {

u32 index_or_all(const JsonValue& row, std::string_view key, const JsonSymbols& symbols) {
  const auto name = row.find(key);
  return name ? symbols.index(*name) : kWildcard;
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
  const std::vector<std::string> actions = json_strings(names_of(model.actions));
  const std::vector<std::string> observations = json_strings(names_of(model.observations));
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

/// A large model's tables are strings of numbers, since an object for each row would take ten times
/// the time and memory. This reads one: rows that end in ';', whose numbers end in a blank.
class PackedText {
 public:
  explicit PackedText(const JsonValue& item)
      : item_(item), text_(item["rows"].name()), rest_(text_) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  bool ends_row() {
    if (!rest_.starts_with(';')) return false;
    rest_.remove_prefix(1);
    return true;
  }

  template <class Number>
  Number take() {
    Number value{};
    const auto [stop, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    check(error == std::errc() && stop != rest_.end() && *stop == ' ' && std::isfinite(value),
          "a number is missing");
    rest_ = {stop + 1, rest_.end()};
    return value;
  }

  void check(bool holds, std::string_view fault) const {
    item_.check(holds, "in this packed table {}. Write the file again with 'tracegap convert'.",
                fault);
  }

 private:
  const JsonValue& item_;
  std::string text_;
  std::string_view rest_;
};

/// Indices lie below `size`. A row of rewards ends with an entry for any other observation.
template <class Entry>
Rows<Entry> unpack(const JsonValue& list, std::size_t size, bool is_distribution,
                   std::size_t least_rows = 1) {
  Rows<Entry> rows;
  rows.reserve(least_rows, least_rows);
  for (const JsonValue& item : list.items()) {
    for (PackedText text(item); !text.at_end(); rows.end_row()) {
      double sum = 0;
      std::int64_t last = -1;
      while (!text.ends_row()) {
        const auto index = text.take<u32>();
        text.check(index < size || (index == kAnyObservation && !is_distribution),
                   "an index is out of range");
        text.check(index > std::exchange(last, index), "a row is out of order");
        text.check(rows.entries() < 2 * limits::kTableEntries, "there are too many entries");
        double weight = 0;
        if constexpr (std::is_same_v<Entry, Transition>) {
          rows.push({index, text.take<u32>(), text.take<u32>(), weight = text.take<double>()});
        } else {
          rows.push({index, weight = text.take<double>()});
        }
        text.check(!is_distribution || (weight > 0 && is_probability(weight)),
                   "a probability is out of range");
        sum += weight;
      }
      text.check(is_distribution ? sums_to_one(sum) : last == kAnyObservation,
                 "a row is not whole");
    }
  }
  return rows;
}

template <class Entry, class WriteEntry>
void pack(std::string& text, std::string_view key, const Rows<Entry>& rows,
          WriteEntry write_entry) {
  constexpr std::size_t kRowsPerLine = 1024;
  text += fmt::format(",\n \"{}\": [", key);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (row % kRowsPerLine == 0) text += row == 0 ? "\n  {\"rows\": \"" : "\"},\n  {\"rows\": \"";
    for (const Entry& entry : rows[row]) write_entry(entry);
    text += ';';
  }
  text += "\"}]";
}

void read_packed_tables(const JsonValue& root, ModelData& model) {
  Dynamics& dynamics = model.dynamics;
  const JsonValue transitions = root["packed_transitions"];
  const std::size_t rows = std::size_t{dynamics.states} * dynamics.actions;
  model.rewards = unpack<Weighted>(root["packed_rewards"], model.observations.size(), false);
  dynamics.emissions = unpack<Weighted>(root["packed_emissions"], model.observations.size(), true);
  dynamics.transitions = unpack<Transition>(transitions, dynamics.states, true, rows);
  transitions.check(dynamics.transitions.size() == rows,
                    "there must be a row for each state and action. Is the file cut short?");
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Transition& step : dynamics.transitions[row]) {
      transitions.check(
          step.emission < dynamics.emissions.size() && step.reward < model.rewards.size(),
          "in row {} an index is out of range. Write the file again with 'tracegap convert'.", row);
    }
  }
}

void add_packed_tables(const ModelData& model, std::string& text) {
  const auto out = std::back_inserter(text);
  const auto write_pair = [&](const Weighted& entry) {
    fmt::format_to(out, FMT_COMPILE("{} {} "), entry.index, entry.weight);
  };
  pack(text, "packed_rewards", model.rewards, write_pair);
  pack(text, "packed_emissions", model.dynamics.emissions, write_pair);
  pack(text, "packed_transitions", model.dynamics.transitions, [&](const Transition& entry) {
    fmt::format_to(out, FMT_COMPILE("{} {} {} {} "), entry.next, entry.emission, entry.reward,
                   entry.probability);
  });
}

ModelData read_json_model(const JsonValue& root) {
  const bool packed = root.find("packed_transitions").has_value();
  root.allow_only(
      {"format", "version", "states", "actions", "observations", "discount", "start", "reset",
       "nondeterministic", "has_rewards", packed ? "packed_transitions" : "transitions",
       packed ? "packed_emissions" : "emissions", packed ? "packed_rewards" : "rewards"});
  const JsonSymbols states(root["states"], "state", limits::kStates);
  const JsonAlphabets names(root);
  const JsonSymbols& actions = names.actions;
  const JsonSymbols& observations = names.observations;
  root["actions"].check_limit(u64{states.size()} * actions.size(), limits::kTableEntries,
                              "states times actions");
  ModelRules rules{names.model_with(states.symbols())};
  ModelData& model = rules.model;
  if (const auto discount = root.find("discount")) model.discount = discount->probability();
  model.nondeterministic = root.is_set("nondeterministic");
  model.states_rewards = root.is_set("has_rewards");
  model.openings = read_openings(
      root, observations, [&](const JsonValue& start) { return states.distribution(start); });
  std::vector<Weighted>& start = rules.start.cells = start_of(model.openings);
  normalise(start);
  if (const auto given = root.find("start")) start = states.distribution(*given);
  if (packed) {
    root["packed_transitions"].check(!start.empty(), "packed tables need a 'start'. Add one.");
    model.dynamics = {states.size(), actions.size(), start, {}, {}};
    read_packed_tables(root, model);
    return std::move(model);
  }
  rules.is_json = true;
  rules.start.line = rules.last_line = static_cast<u32>(root["transitions"].line);
  const auto key_of = [&](const JsonValue& row, bool has_next) {
    return RowKey{index_or_all(row, "action", actions), index_or_all(row, "state", states),
                  has_next ? index_or_all(row, "next", states) : kWildcard};
  };
  for (const JsonValue& row : root["transitions"].items()) {
    row.allow_only({"action", "state", "next"});
    rules.transitions.add(key_of(row, false), {TableRule::kRow, {}, static_cast<u32>(row.line)},
                          states.distribution(row["next"]));
  }
  for (const JsonValue& row : root["emissions"].items()) {
    row.allow_only({"action", "state", "next", "observation"});
    rules.emissions.add(key_of(row, true), {TableRule::kRow, {}, static_cast<u32>(row.line)},
                        observations.distribution(row["observation"]));
  }
  for (const JsonValue& row : root.list_or_empty("rewards").items()) {
    row.allow_only({"action", "state", "next", "observation", "reward"});
    rules.rewards.add(key_of(row, true),
                      {.line = static_cast<u32>(row.line),
                       .value = row["reward"].number(),
                       .column = index_or_all(row, "observation", observations)});
  }
  return build_model(std::move(rules));
}

ModelData read_json(const FileBytes& file, const std::string& name,
                    const ReadOptions& /*options*/) {
  const JsonDocument document(file.bytes, name);
  const std::string format = document.format();
  if (format == "tracegap-model") return read_json_model(document.root());
  if (format == "tracegap-psr") return read_json_psr(document.root());
  if (format == "tracegap-markov") return read_json_markov(document.root());
  document.root()["format"].fail(
      "'{}' is not a format of systems. Give a tracegap-model, tracegap-psr or tracegap-markov "
      "file.",
      format);
}

std::string write_json(const Model& given, std::vector<std::string>& notes) {
  constexpr std::size_t kMostListed = 200'000;
  const Model scaled = for_text_format(given, notes);
  const ModelData& model = scaled.data();
  if (model.psr) return json_psr_text(model, *model.psr);
  const std::vector<std::string> states = json_strings(names_of(model.states));
  std::string text = fmt::format(
      "{{\"format\": \"tracegap-model\", \"version\": 1,\n \"states\": {},\n \"actions\": {},\n "
      "\"observations\": {}{}{}{}",
      json_symbols(model.states), json_symbols(model.actions), json_symbols(model.observations),
      model.nondeterministic ? ",\n \"nondeterministic\": true" : "",
      model.discount ? fmt::format(",\n \"discount\": {}", *model.discount) : "",
      start_text(model, model.dynamics.start,
                 [&](auto start) { return distribution_text(start, states); }));
  if (model.states_rewards && !pays_anything(model)) text += ",\n \"has_rewards\": true";
  if (model.dynamics.transitions.entries() > kMostListed) {
    add_packed_tables(model, text);
  } else {
    text += listed_tables(model, states);
  }
  text += "}\n";
  return text;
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
    item.check(shown.insert(opening.observation).second,
               "this observation has a row in 'reset' already. Join the two.");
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

ModelFormat json_format() {
  return {"json", ".json", [](auto text) { return trimmed(text).starts_with('{'); }, read_json,
          write_json};
}

}  // namespace tracegap::formats
