// The "tracegap-binary" format: a model's tables in safetensors, laid out as they are in memory.
// They are used where they lie, so all that the engine assumes of them is checked here.
#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "host/core/limits.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/models/machine.hpp"
#include "host/io/models/registry.hpp"
#include "host/io/models/safetensors.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::formats {
namespace {

constexpr const char* kBinaryFormat = "tracegap-binary";
constexpr const char* kBinaryVersion = "1";
constexpr const char* kBadIndex = "an index that is out of range";

// Version 1 fixes these layouts. What lies between the fields is zero.
static_assert(sizeof(Weighted) == 16 && offsetof(Weighted, weight) == 8);
static_assert(sizeof(MatrixEntry) == 16 && offsetof(MatrixEntry, column) == 4);
static_assert(sizeof(Transition) == 24 && offsetof(Transition, emission) == 4 &&
              offsetof(Transition, reward) == 8 && offsetof(Transition, probability) == 16);
static_assert(sizeof(std::size_t) == sizeof(u64));

/// The index with the four bytes after it, which a file must leave at zero.
u64 whole_word(const u32& index) {
  u64 word = 0;
  std::memcpy(&word, &index, sizeof(word));
  return word;
}

class BinaryReader {
 public:
  BinaryReader(TensorReader& tensors, const JsonValue& description)
      : tensors_(tensors), root_(description) {}

  ModelData read() && {
    root_.allow_only({"states", "actions", "observations", "discount", "nondeterministic",
                      "has_rewards", "has_terminal_rewards", "reward_models", "action_keys",
                      "observation_keys", "lost_digits", "rounding", "numbering", "core_tests"});
    model_.action_keys = keys("action_keys", model_.actions);
    model_.observation_keys = keys("observation_keys", model_.observations);
    if (const auto discount = root_.find("discount")) model_.discount = discount->number();
    if (const auto digits = root_.find("lost_digits"))
      model_.lost_digits = digits->read_count(digits->name());
    if (const auto rounding = root_.find("rounding")) rounding_ = rounding->probability();
    root_.check(rounding_ < 1, "'rounding' must be below 1.");
    root_.find("core_tests") ? read_psr() : read_tables();
    if (tensors_.has("reset")) read_reset();
    tensors_.require_all_taken();
    if (rounding_ > 0) note_rounded_rows(model_);
    return std::move(model_);
  }

 private:
  [[nodiscard]] std::vector<std::string> keys(std::string_view key, const Symbols& symbols) const {
    std::vector<std::string> texts = root_.list_or_empty(key).names();
    root_.check(texts.empty() || (texts.size() == symbols.size() &&
                                  std::set(texts.begin(), texts.end()).size() == texts.size()),
                "'{}' must have a key of its own for each symbol.", key);
    return texts;
  }

  [[noreturn, gnu::noinline]] void fail(std::string_view tensor, std::size_t row,
                                        std::string_view fault) const {
    tensors_.fail(tensor, fmt::format("has, in row {}, {}", row, fault));
  }

  void check(bool holds, std::string_view tensor, std::size_t row, const char* fault) const {
    if (!holds) fail(tensor, row, fault);
  }

  void check_count(std::string_view tensor, std::size_t count, std::size_t wanted) const {
    if (count != wanted) tensors_.fail(tensor, fmt::format("has {} rows, not {}", count, wanted));
  }

  void check_sum(std::string_view tensor, std::size_t row, double sum) const {
    if (!sums_to_one(sum) && !(std::abs(sum - 1) <= rounding_)) [[unlikely]]
      fail(tensor, row, fmt::format("probabilities that sum to {:.9g}", sum));
  }

  void check_indices(std::string_view tensor, std::size_t row, std::span<const Weighted> entries,
                     std::size_t size) const {
    u64 least = 0;
    for (const Weighted& entry : entries) {
      check(whole_word(entry.index) < size, tensor, row, kBadIndex);
      check(entry.index >= least, tensor, row, "indices that do not rise");
      least = entry.index + 1;
    }
  }

  void check_probability(std::string_view tensor, std::size_t row, double probability) const {
    check(probability > 0, tensor, row, "a probability that is not a positive number");
  }

  void check_distribution(std::string_view tensor, std::size_t row,
                          std::span<const Weighted> entries, std::size_t size) const {
    check_indices(tensor, row, entries, size);
    for (const Weighted& entry : entries) check_probability(tensor, row, entry.weight);
    check_sum(tensor, row, sum_of(entries));
  }

  void check_psr_number(std::string_view tensor, std::size_t row, double number) const {
    check(std::abs(number) <= kLargestInPsr, tensor, row, "a number that is NaN or too large");
  }

  /// A belief, or a vector of a PSR.
  [[nodiscard]] std::vector<Weighted> over_states(std::string_view tensor, std::size_t row,
                                                  std::span<const Weighted> entries) const {
    if (model_.psr) {
      check_indices(tensor, row, entries, model_.states.size());
      for (const Weighted& entry : entries) check_psr_number(tensor, row, entry.weight);
    } else {
      check_distribution(tensor, row, entries, model_.states.size());
    }
    return {entries.begin(), entries.end()};
  }

  template <class Entry>
  Rows<Entry> take_rows(const std::string& tensor, std::size_t count) {
    Rows<Entry> rows = tensors_.take_rows<Entry>(tensor);
    check_count(tensor, rows.size(), count);
    return rows;
  }

  void take_indices(const std::string& tensor, std::size_t count, std::size_t bound,
                    std::vector<u32>& kept) {
    const auto indices = tensors_.take<u32>(tensor);
    check_count(tensor, indices.size(), count);
    if (std::ranges::max(indices) >= bound) tensors_.fail(tensor, std::string("has ") + kBadIndex);
    reserve_large(kept, count);
    kept.assign(indices.begin(), indices.end());
  }

  void read_tables() {
    model_.nondeterministic = root_.is_set("nondeterministic");
    model_.states_rewards = root_.is_set("has_rewards");
    model_.has_terminal_rewards = root_.is_set("has_terminal_rewards");
    const std::size_t rows = model_.states.size() * model_.actions.size();
    Dynamics& tables = model_.dynamics;
    tables = {static_cast<u32>(model_.states.size()), static_cast<u32>(model_.actions.size()),
              over_states("start", 0, tensors_.take<Weighted>("start")),
              take_rows<Transition>("transitions", rows),
              tensors_.take_rows<Weighted>("emissions")};
    for (std::size_t row = 0; row < tables.emissions.size(); ++row)
      check_distribution("emissions", row, tables.emissions[row], model_.observations.size());
    read_rewards();
    if (tensors_.has("emission_on_arrival"))
      take_indices("emission_on_arrival", rows, tables.emissions.size(),
                   model_.emission_on_arrival);
    check_transitions();
    if (const auto numbering = root_.find("numbering")) read_numbering(*numbering);
  }

  void check_transitions() const {
    constexpr std::string_view kTensor = "transitions";
    const Dynamics& tables = model_.dynamics;
    const std::span<const u32> on_arrival = model_.emission_on_arrival;
    const std::size_t emissions = tables.emissions.size();
    const std::size_t rewards = model_.rewards.size();
    std::size_t row = 0;
    for (u32 state = 0; state < tables.states; ++state) {
      for (u32 action = 0; action < tables.actions; ++action, ++row) {
        double sum = 0;
        u32 least = 0;
        for (const Transition& step : tables.transitions[row]) {
          check(step.next < tables.states && step.emission < emissions &&
                    whole_word(step.reward) < rewards,
                kTensor, row, kBadIndex);
          check(step.next >= least, kTensor, row, "next states that do not rise");
          check(on_arrival.empty() ||
                    on_arrival[std::size_t{step.next} * tables.actions + action] == step.emission,
                kTensor, row, "another emission than 'emission_on_arrival' gives");
          check_probability(kTensor, row, step.probability);
          least = step.next + 1;
          sum += step.probability;
        }
        check_sum(kTensor, row, sum);
      }
    }
  }

  void read_rewards() {
    model_.rewards = tensors_.take_rows<Weighted>("rewards");
    for (std::size_t row = 0; row < model_.rewards.size(); ++row) {
      const std::span<const Weighted> paid = model_.rewards[row];
      check(!paid.empty() && whole_word(paid.back().index) == kAnyObservation, "rewards", row,
            "no last entry for any other observation");
      check_indices("rewards", row, paid.first(paid.size() - 1), model_.observations.size());
      for (const Weighted& entry : paid)
        check(std::isfinite(entry.weight), "rewards", row, "a number that is not finite");
    }
    auto& [names, values] = model_.reward_models;
    names = root_.list_or_empty("reward_models").names();
    if (names.empty() || !tensors_.has("reward_values")) return;
    const auto all = tensors_.take<double>("reward_values");
    check_count("reward_values", all.size(), model_.rewards.size() * names.size());
    for (std::size_t row = 0; row < model_.rewards.size(); ++row) {
      const auto paid = all.subspan(row * names.size(), names.size());
      for (const double each : paid)
        check(std::isfinite(each), "reward_values", row, "a number that is not finite");
      check(model_.rewards[row].size() == 1 && model_.rewards[row][0].weight == paid[0], "rewards",
            row, "another reward than the first of 'reward_values'");
      values.emplace_back(paid.begin(), paid.end());
    }
  }

  void read_numbering(const JsonValue& json) {
    json.allow_only({"shows", "observations", "action_stems", "missing_labels"});
    Numbering& numbering = model_.numbering.emplace();
    numbering.shows = static_cast<Numbering::Shows>(
        json["shows"].count(static_cast<u64>(Numbering::Shows::kLabels)));
    for (const JsonValue& item : json["observations"].items())
      numbering.observations.push_back(
          {item["shown_labels"].name(), item["hidden_labels"].names()});
    numbering.action_stems = json["action_stems"].names();
    numbering.missing_labels = json["missing_labels"].names();
    json.check(numbering.observations.size() <= model_.observations.size() &&
                   numbering.action_stems.size() == model_.actions.size(),
               "'numbering' does not fit the actions and observations.");
    take_indices("observation_of", model_.states.size(), numbering.observations.size(),
                 numbering.observation_of);
  }

  void read_psr() {
    PsrData& psr = model_.psr.emplace();
    psr.has_rewards = root_.is_set("has_rewards");
    const auto states = static_cast<u32>(model_.states.size());
    for (const JsonValue& item : root_["core_tests"].items(states, states, "core tests")) {
      item.allow_only({"trace", "rewards", "scale"});
      CoreTest& test = psr.core_tests.emplace_back(CoreTest{{}, {}, read_scale(item["scale"])});
      for (const JsonValue& step : item["trace"].items()) {
        test.steps.push_back({step["action"].count<u32>(model_.actions.size() - 1),
                              step["observation"].count<u32>(model_.observations.size() - 1)});
      }
      for (const JsonValue& reward : item["rewards"].items())
        test.rewards.push_back(reward.number());
    }
    psr.dynamics = {states, over_states("start", 0, tensors_.take<Weighted>("start")), {}};
    const auto updates = take_rows<Weighted>("updates", model_.actions.size());
    const auto weights = take_rows<Weighted>("update_weights", updates.entries());
    const auto matrices = take_rows<MatrixEntry>("update_matrices", updates.entries());
    for (std::size_t action = 0, row = 0; action < updates.size(); ++action) {
      std::vector<Update>& own = psr.dynamics.updates.emplace_back();
      check(!updates[action].empty(), "updates", action, "no update");
      std::set<std::pair<u32, double>> seen;
      for (const Weighted& outcome : updates[action]) {
        check_indices("updates", action, {&outcome, 1}, model_.observations.size());
        check(std::isfinite(outcome.weight), "updates", action, "a reward that is not finite");
        check(seen.emplace(outcome.index, psr.has_rewards ? outcome.weight : 0).second, "updates",
              action, "an observation twice");
        for (const MatrixEntry& entry : matrices[row]) {
          check(entry.row < states && entry.column < states, "update_matrices", row, kBadIndex);
          check_psr_number("update_matrices", row, entry.value);
        }
        own.push_back({outcome.index, outcome.weight,
                       over_states("update_weights", row, weights[row]),
                       std::vector(matrices[row].begin(), matrices[row].end())});
        ++row;
      }
      consolidate(own);
    }
  }

  void read_reset() {
    const auto shown = tensors_.take<Weighted>("reset");
    const auto states = take_rows<Weighted>("reset_states", shown.size());
    std::set<u32> seen;
    for (std::size_t row = 0; row < shown.size(); ++row) {
      const auto [observation, probability] = shown[row];
      check_indices("reset", row, shown.subspan(row, 1), model_.observations.size());
      check_probability("reset", row, probability);
      check(seen.insert(observation).second, "reset", row, "an observation twice");
      model_.openings.push_back(
          {observation, probability, over_states("reset_states", row, states[row])});
    }
    check_sum("reset", 0, sum_of(shown));
    if (model_.psr) return;
    // Each of the three distributions in this may miss 1.
    const double allowed = 3 * std::max(rounding_, 2e-5);
    for_each_of_either(start_of(model_.openings), model_.dynamics.start,
                       [&](u32, double from_reset, double given) {
                         if (std::abs(from_reset - given) > allowed)
                           tensors_.fail("start", "is not what the states of 'reset' add up to");
                       });
  }

  TensorReader& tensors_;
  JsonValue root_;
  ModelData model_ = JsonAlphabets(root_).model_with(
      JsonSymbols(root_["states"], "state", limits::kStates).symbols());
  /// How far from 1 the source's digits let a row sum.
  double rounding_ = 0;
};

ModelData read_binary(const FileBytes& file, const std::string& name, const ReadOptions& options) {
  TensorReader tensors(file, name);
  const Location where{name};
  where.check(
      tensors.metadata("format") == kBinaryFormat,
      "this safetensors file is not a tracegap model, as its metadata does not name the format {}. "
      "A neural network's weights cannot be compared. Give a file that 'tracegap convert' wrote.",
      kBinaryFormat);
  where.check(tensors.metadata("version") == kBinaryVersion,
              "this is version '{:.40}' of its format, and this release reads version {}. Use a "
              "newer tracegap.",
              tensors.metadata("version"), kBinaryVersion);
  where.check(tensors.metadata("crc32").empty() || tensors.metadata("crc32") == tensors.checksum(),
              "the file is damaged: its tensors do not match their checksum. Copy or write it "
              "again. If you changed them yourself, take 'crc32' out of its metadata.");
  const auto text = tensors.take<char>("description");
  const JsonDocument description({text.data(), text.size()}, name);
  ModelData model = BinaryReader(tensors, description.root()).read();
  if (!model.reward_models.names.empty()) choose_reward_model(model, options.reward_model);
  if (model.numbering && (options.observe_labels || !options.labels.empty())) {
    model.notes.push_back(
        where.note("it shows the labels that were chosen when it was converted. `observe_labels` "
                   "and `labels` do not change that."));
  }
  return model;
}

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

template <class Entry>
void write_rows(TensorWriter& out, const std::string& name, const Rows<Entry>& rows,
                bool with_bounds = true) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Entry& entry : rows[row]) out.put(words_of(entry).data(), sizeof(Entry));
  }
  out.end<Entry>(name);
  if (!with_bounds) return;
  for (u64 row = 0, bound = 0; row <= rows.size(); ++row) {
    out.put(&bound, sizeof(bound));
    if (row < rows.size()) bound += rows[row].size();
  }
  out.end<u64>(name + ".bounds");
}

template <class Numbers>
void write_numbers(TensorWriter& out, const std::string& name, const Numbers& numbers) {
  if (numbers.empty()) return;
  out.put(numbers.data(), numbers.size() * sizeof(numbers[0]));
  out.end<typename Numbers::value_type>(name);
}

std::string description_of(const ModelData& model) {
  const auto declared = [](const Symbols& symbols) {
    return symbols.numbered() ? Json(symbols.size()) : Json(names_of(symbols));
  };
  Json json{{"states", declared(model.states)},
            {"actions", declared(model.actions)},
            {"observations", declared(model.observations)}};
  if (model.discount) json["discount"] = *model.discount;
  if (model.nondeterministic) json["nondeterministic"] = true;
  if (model.psr ? model.psr->has_rewards : model.states_rewards) json["has_rewards"] = true;
  if (model.has_terminal_rewards) json["has_terminal_rewards"] = true;
  if (!model.reward_models.names.empty()) json["reward_models"] = model.reward_models.names;
  if (!model.action_keys.empty()) json["action_keys"] = model.action_keys;
  if (!model.observation_keys.empty()) json["observation_keys"] = model.observation_keys;
  if (model.lost_digits != 0) json["lost_digits"] = std::to_string(model.lost_digits);
  if (const double sum = worst_sum(model); !sums_to_one(sum)) json["rounding"] = std::abs(sum - 1);
  if (const auto& numbering = model.numbering) {
    Json observations = Json::array();
    for (const auto& [shown, hidden] : numbering->observations)
      observations.push_back({{"shown_labels", shown}, {"hidden_labels", hidden}});
    json["numbering"] = {{"shows", static_cast<int>(numbering->shows)},
                         {"observations", observations},
                         {"action_stems", numbering->action_stems},
                         {"missing_labels", numbering->missing_labels}};
  }
  for (const CoreTest& test : model.psr ? model.psr->core_tests : std::vector<CoreTest>()) {
    Json steps = Json::array();
    for (const auto& [action, observation] : test.steps)
      steps.push_back({{"action", action}, {"observation", observation}});
    json["core_tests"].push_back(
        {{"trace", steps}, {"rewards", test.rewards}, {"scale", test.scale}});
  }
  return json_line(json);
}

void write_psr_updates(TensorWriter& out, const PsrData& psr) {
  Rows<Weighted> updates;
  Rows<Weighted> weights;
  Rows<MatrixEntry> matrices;
  for (const std::vector<Update>& of_action : psr.dynamics.updates) {
    for (const Update& update : of_action) {
      updates.push({update.observation, update.reward});
      weights.add_row(update.weights);
      matrices.add_row(update.matrix);
    }
    updates.end_row();
  }
  write_rows(out, "updates", updates);
  write_rows(out, "update_weights", weights);
  write_rows(out, "update_matrices", matrices);
}

std::string write_binary(const Model& whole, std::vector<std::string>& /*notes*/) {
  const ModelData& model = whole.data();
  TensorWriter out({{"format", kBinaryFormat}, {"version", kBinaryVersion}},
                   2 * sizeof(Transition) * model.dynamics.transitions.entries());
  Rows<Weighted> start;
  start.add_row(model.psr ? model.psr->dynamics.start : model.dynamics.start);
  write_rows(out, "start", start, false);
  if (!model.openings.empty()) {
    Rows<Weighted> reset;
    Rows<Weighted> states;
    for (const auto& [observation, probability, state] : model.openings) {
      reset.add_row(std::array{Weighted{observation, probability}});
      states.add_row(state);
    }
    write_rows(out, "reset", reset, false);
    write_rows(out, "reset_states", states);
  }
  if (model.psr) {
    write_psr_updates(out, *model.psr);
  } else {
    write_rows(out, "transitions", model.dynamics.transitions);
    write_rows(out, "emissions", model.dynamics.emissions);
    write_rows(out, "rewards", model.rewards);
    for (const std::vector<double>& values : model.reward_models.values)
      out.put(values.data(), values.size() * sizeof(double));
    if (!model.reward_models.values.empty()) out.end<double>("reward_values");
    write_numbers(out, "emission_on_arrival", model.emission_on_arrival);
    if (model.numbering) write_numbers(out, "observation_of", model.numbering->observation_of);
  }
  write_numbers(out, "description", description_of(model));
  return std::move(out).finish();
}

}  // namespace

ModelFormat binary_format() {
  return {"safetensors", ".safetensors", is_safetensors, read_binary, write_binary, false};
}

}  // namespace tracegap::formats
