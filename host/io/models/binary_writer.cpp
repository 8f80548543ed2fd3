#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "host/io/models/binary_model.hpp"
#include "host/io/models/safetensors.hpp"
#include "host/io/text/json.hpp"
#include "host/io/text/row_sums.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {
namespace {

// Field by field, since what lies between them in memory may be anything.
std::array<u64, 2> words_of(const Weighted& entry) {
  return {entry.index, std::bit_cast<u64>(entry.weight)};
}
std::array<u64, 2> words_of(const MatrixEntry& entry) {
  return {entry.row | u64{entry.column} << 32, std::bit_cast<u64>(entry.value)};
}
std::array<u64, 3> words_of(const Transition& entry) {
  return {entry.next | u64{entry.emission} << 32, entry.reward,
          std::bit_cast<u64>(entry.probability)};
}

template <class Value>
void put(char*& out, const Value& value) {
  std::memcpy(out, &value, sizeof(value));
  out += sizeof(value);
}

/// What it is given must outlive it.
struct TensorList {
  template <class Number>
  void add_numbers(std::string name, std::string dtype, std::span<const Number> numbers) {
    if (numbers.empty()) return;
    tensors.push_back(
        {std::move(name), std::move(dtype), {numbers.size()}, numbers.size_bytes(), [=](char* out) {
           std::memcpy(out, numbers.data(), numbers.size_bytes());
         }});
  }

  template <class Entry>
  void add_entries(std::string name, const Rows<Entry>& rows) {
    tensors.push_back({std::move(name),
                       "U64",
                       {rows.entries(), sizeof(Entry) / sizeof(u64)},
                       rows.entries() * sizeof(Entry),
                       [&rows](char* out) {
                         for (std::size_t row = 0; row < rows.size(); ++row) {
                           for (const Entry& entry : rows[row]) put(out, words_of(entry));
                         }
                       }});
  }

  template <class Entry>
  void add_rows(const std::string& name, const Rows<Entry>& rows) {
    add_entries(name, rows);
    tensors.push_back({name + ".bounds",
                       "U64",
                       {rows.size() + 1},
                       (rows.size() + 1) * sizeof(u64),
                       [&rows](char* out) {
                         u64 end = 0;
                         put(out, end);
                         for (std::size_t row = 0; row < rows.size(); ++row)
                           put(out, end += rows[row].size());
                       }});
  }

  std::vector<TensorToWrite> tensors;
};

Json symbols_json(const Symbols& symbols) {
  return symbols.numbered() ? Json(symbols.size()) : Json(names_of(symbols));
}

Json numbering_json(const Numbering& numbering) {
  Json observations = Json::array();
  for (const auto& [shown, hidden] : numbering.observations)
    observations.push_back({{"shown_labels", shown}, {"hidden_labels", hidden}});
  return {{"shows", static_cast<int>(numbering.shows)},
          {"observations", observations},
          {"action_stems", numbering.action_stems},
          {"missing_labels", numbering.missing_labels}};
}

Json core_tests_json(const PsrData& psr) {
  Json tests = Json::array();
  for (const CoreTest& test : psr.core_tests) {
    Json steps = Json::array();
    for (const auto& [action, observation] : test.steps)
      steps.push_back({{"action", action}, {"observation", observation}});
    tests.push_back({{"trace", steps}, {"rewards", test.rewards}, {"scale", test.scale}});
  }
  return tests;
}

std::string description_of(const ModelData& model) {
  Json json{{"states", symbols_json(model.states)},
            {"actions", symbols_json(model.actions)},
            {"observations", symbols_json(model.observations)}};
  if (model.discount) json["discount"] = *model.discount;
  if (model.nondeterministic) json["nondeterministic"] = true;
  if (model.psr ? model.psr->has_rewards : model.states_rewards) json["has_rewards"] = true;
  if (model.has_terminal_rewards) json["has_terminal_rewards"] = true;
  if (!model.reward_models.names.empty()) json["reward_models"] = model.reward_models.names;
  if (!model.action_keys.empty()) json["action_keys"] = model.action_keys;
  if (!model.observation_keys.empty()) json["observation_keys"] = model.observation_keys;
  if (model.lost_digits != 0) json["lost_digits"] = std::to_string(model.lost_digits);
  if (const double sum = worst_sum(model); !sums_to_one(sum)) json["rounding"] = std::abs(sum - 1);
  if (model.numbering) json["numbering"] = numbering_json(*model.numbering);
  if (model.psr) json["core_tests"] = core_tests_json(*model.psr);
  return json_line(json);
}

}  // namespace

std::string binary_model_bytes(const ModelData& model) {
  TensorList list;
  const std::string description = description_of(model);
  list.add_numbers<char>("description", "U8", description);
  Rows<Weighted> start;
  start.add_row(model.psr ? model.psr->dynamics.start : model.dynamics.start);
  list.add_entries("start", start);

  Rows<Weighted> reset;
  Rows<Weighted> reset_states;
  for (const auto& [observation, probability, state] : model.openings) {
    reset.add_row(std::array{Weighted{observation, probability}});
    reset_states.add_row(state);
  }
  if (!model.openings.empty()) {
    list.add_entries("reset", reset);
    list.add_rows("reset_states", reset_states);
  }

  Rows<Weighted> updates;
  Rows<Weighted> weights;
  Rows<MatrixEntry> matrices;
  std::vector<double> reward_values;
  if (model.psr) {
    for (const std::vector<Update>& of_action : model.psr->dynamics.updates) {
      for (const Update& update : of_action) {
        updates.push({update.observation, update.reward});
        weights.add_row(update.weights);
        matrices.add_row(update.matrix);
      }
      updates.end_row();
    }
    list.add_rows("updates", updates);
    list.add_rows("update_weights", weights);
    list.add_rows("update_matrices", matrices);
  } else {
    list.add_rows("transitions", model.dynamics.transitions);
    list.add_rows("emissions", model.dynamics.emissions);
    list.add_rows("rewards", model.rewards);
    list.add_numbers<u32>("emission_on_arrival", "U32", model.emission_on_arrival);
    for (const std::vector<double>& values : model.reward_models.values)
      reward_values.insert(reward_values.end(), values.begin(), values.end());
    list.add_numbers<double>("reward_values", "F64", reward_values);
    if (model.numbering)
      list.add_numbers<u32>("observation_of", "U32", model.numbering->observation_of);
  }
  return safetensors_bytes({{"format", kBinaryFormat}, {"version", kBinaryVersion}},
                           std::move(list.tensors));
}

}  // namespace tracegap::formats
