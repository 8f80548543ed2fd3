// The tables are used where they lie, so all that the engine assumes of them is checked here.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/binary_model.hpp"
#include "host/io/models/binary_tensors.hpp"
#include "host/io/models/drn_annotations.hpp"
#include "host/io/text/json_document.hpp"
#include "host/io/text/row_sums.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::formats {
namespace {

/// As in the JSON of a PSR.
constexpr double kLargestInPsr = 1e100;

/// The index with the four bytes after it, which a file must leave at zero.
u64 whole_word(const u32& index) {
  u64 word = 0;
  std::memcpy(&word, &index, sizeof(word));
  return word;
}

std::vector<std::string> texts_in(const std::optional<JsonValue>& list) {
  std::vector<std::string> texts;
  for (const JsonValue& item : list ? list->items() : std::vector<JsonValue>())
    texts.push_back(item.name());
  return texts;
}

class BinaryReader {
 public:
  BinaryReader(BinaryTensors& tensors, const JsonValue& description, ModelData& model)
      : tensors_(tensors), root_(description), model_(model) {}

  void read() {
    root_.allow_only({"states", "actions", "observations", "discount", "nondeterministic",
                      "has_rewards", "has_terminal_rewards", "reward_models", "action_keys",
                      "observation_keys", "lost_digits", "rounding", "numbering", "core_tests"});
    model_.states = JsonSymbols(root_["states"], "state", limits::kStates).symbols();
    model_.actions = JsonSymbols(root_["actions"], "action", limits::kActions).symbols();
    model_.observations =
        JsonSymbols(root_["observations"], "observation", limits::kObservations).symbols();
    model_.action_keys = keys("action_keys", model_.actions);
    model_.observation_keys = keys("observation_keys", model_.observations);
    if (const auto discount = root_.find("discount")) model_.discount = discount->number();
    if (const auto digits = root_.find("lost_digits")) {
      const std::optional<u64> checksum = to_count(digits->name());
      if (!checksum) digits->fail("'lost_digits' must be a string of digits.");
      model_.lost_digits = *checksum;
    }
    if (const auto rounding = root_.find("rounding")) {
      rounding_ = rounding->probability();
      if (rounding_ >= 1) rounding->fail("'rounding' must be below 1.");
    }
    if (const auto tests = root_.find("core_tests")) {
      read_psr(*tests);
    } else {
      read_tables();
    }
    if (tensors_.has("reset")) read_reset();
    tensors_.require_all_taken();
    if (rounding_ > 0) note_rounded_rows(model_);
  }

 private:
  [[nodiscard]] bool flag(std::string_view key) const {
    const auto value = root_.find(key);
    return value && value->flag();
  }

  [[nodiscard]] std::vector<std::string> keys(std::string_view key, const Symbols& symbols) const {
    std::vector<std::string> texts = texts_in(root_.find(key));
    if (!texts.empty() && (texts.size() != symbols.size() ||
                           std::set(texts.begin(), texts.end()).size() != texts.size()))
      root_.fail(fmt::format("'{}' must have a key of its own for each symbol.", key));
    return texts;
  }

  void check(bool holds, std::string_view tensor, std::size_t row, const char* fault) const {
    if (!holds) [[unlikely]]
      tensors_.fail_row(tensor, row, fault);
  }

  void check_count(std::string_view tensor, std::size_t count, std::size_t wanted) const {
    if (count != wanted) tensors_.fail(tensor, fmt::format("has {} rows, not {}", count, wanted));
  }

  void check_sum(std::string_view tensor, std::size_t row, double sum) const {
    if (!sums_to_one(sum) && !(std::abs(sum - 1) <= rounding_)) [[unlikely]]
      tensors_.fail_row(tensor, row, fmt::format("probabilities that sum to {:.9g}", sum));
  }

  void check_indices(std::string_view tensor, std::size_t row, std::span<const Weighted> entries,
                     std::size_t size) const {
    u64 least = 0;
    for (const Weighted& entry : entries) {
      check(whole_word(entry.index) < size, tensor, row, "an index that is out of range");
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
    double sum = 0;
    for (const Weighted& entry : entries) {
      check_probability(tensor, row, entry.weight);
      sum += entry.weight;
    }
    check_sum(tensor, row, sum);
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

  void read_tables() {
    model_.nondeterministic = flag("nondeterministic");
    model_.states_rewards = flag("has_rewards");
    model_.has_terminal_rewards = flag("has_terminal_rewards");
    Dynamics& tables = model_.dynamics;
    tables = {static_cast<u32>(model_.states.size()), static_cast<u32>(model_.actions.size()),
              over_states("start", 0, tensors_.take<Weighted>("start")),
              tensors_.take_rows<Transition>("transitions"),
              tensors_.take_rows<Weighted>("emissions")};
    check_count("transitions", tables.transitions.size(), u64{tables.states} * tables.actions);
    for (std::size_t row = 0; row < tables.emissions.size(); ++row)
      check_distribution("emissions", row, tables.emissions[row], model_.observations.size());
    read_rewards();
    if (tensors_.has("emission_on_arrival")) read_arrivals();
    check_transitions();
    if (const auto numbering = root_.find("numbering")) read_numbering(*numbering);
  }

  void read_arrivals() {
    const auto emissions = tensors_.take<u32>("emission_on_arrival");
    check_count("emission_on_arrival", emissions.size(), model_.dynamics.transitions.size());
    if (std::ranges::max(emissions) >= model_.dynamics.emissions.size())
      tensors_.fail("emission_on_arrival", "has an index that is out of range");
    reserve_large(model_.emission_on_arrival, emissions.size());
    model_.emission_on_arrival.assign(emissions.begin(), emissions.end());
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
                kTensor, row, "an index that is out of range");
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
    names = texts_in(root_.find("reward_models"));
    if (names.empty() || !tensors_.has("reward_values")) return;
    const auto all = tensors_.take<double>("reward_values");
    check_count("reward_values", all.size(), model_.rewards.size() * names.size());
    for (std::size_t row = 0; row < model_.rewards.size(); ++row) {
      const auto paid = all.subspan(row * names.size(), names.size());
      check(std::ranges::all_of(paid, [](double each) { return std::isfinite(each); }),
            "reward_values", row, "a number that is not finite");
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
    for (const JsonValue& item : json["observations"].items()) {
      numbering.observations.push_back(
          {item["shown_labels"].name(), texts_in(item["hidden_labels"])});
    }
    numbering.action_stems = texts_in(json["action_stems"]);
    numbering.missing_labels = texts_in(json["missing_labels"]);
    if (numbering.observations.size() > model_.observations.size() ||
        numbering.action_stems.size() != model_.actions.size())
      json.fail("'numbering' does not fit the actions and observations.");
    const auto shown = tensors_.take<u32>("observation_of");
    check_count("observation_of", shown.size(), model_.states.size());
    if (std::ranges::max(shown) >= numbering.observations.size())
      tensors_.fail("observation_of", "has an index that is out of range");
    numbering.observation_of.assign(shown.begin(), shown.end());
  }

  [[nodiscard]] CoreTest core_test(const JsonValue& item) const {
    item.allow_only({"trace", "rewards", "scale"});
    CoreTest test{{}, {}, item["scale"].number()};
    for (const JsonValue& step : item["trace"].items()) {
      test.steps.push_back(
          {static_cast<u32>(step["action"].count(model_.actions.size() - 1)),
           static_cast<u32>(step["observation"].count(model_.observations.size() - 1))});
    }
    for (const JsonValue& reward : item["rewards"].items()) test.rewards.push_back(reward.number());
    if (test.scale < 1e-61 || test.scale > 1e10) item.fail("'scale' must be from 1e-60 to 1.");
    return test;
  }

  void read_psr(const JsonValue& tests) {
    PsrData& psr = model_.psr.emplace();
    psr.has_rewards = flag("has_rewards");
    for (const JsonValue& item : tests.items()) psr.core_tests.push_back(core_test(item));
    const std::size_t states = model_.states.size();
    if (psr.core_tests.size() != states) tests.fail("a PSR needs a core test for each state.");
    psr.dynamics = {
        static_cast<u32>(states), over_states("start", 0, tensors_.take<Weighted>("start")), {}};
    const auto updates = tensors_.take_rows<Weighted>("updates");
    const auto weights = tensors_.take_rows<Weighted>("update_weights");
    const auto matrices = tensors_.take_rows<MatrixEntry>("update_matrices");
    check_count("updates", updates.size(), model_.actions.size());
    check_count("update_weights", weights.size(), updates.entries());
    check_count("update_matrices", matrices.size(), updates.entries());
    std::size_t row = 0;
    for (std::size_t action = 0; action < updates.size(); ++action) {
      std::vector<Update>& own = psr.dynamics.updates.emplace_back();
      check(!updates[action].empty(), "updates", action, "no update");
      for (const Weighted& outcome : updates[action]) {
        check_indices("updates", action, {&outcome, 1}, model_.observations.size());
        check(std::isfinite(outcome.weight), "updates", action, "a reward that is not finite");
        for (const MatrixEntry& entry : matrices[row]) {
          check(entry.row < states && entry.column < states, "update_matrices", row,
                "an index that is out of range");
          check_psr_number("update_matrices", row, entry.value);
        }
        own.push_back({outcome.index,
                       outcome.weight,
                       over_states("update_weights", row, weights[row]),
                       {matrices[row].begin(), matrices[row].end()}});
        ++row;
      }
      consolidate(own);
    }
  }

  void read_reset() {
    const auto shown = tensors_.take<Weighted>("reset");
    const auto states = tensors_.take_rows<Weighted>("reset_states");
    check_count("reset_states", states.size(), shown.size());
    std::vector<Weighted> chances;
    for (std::size_t row = 0; row < shown.size(); ++row) {
      check_indices("reset", row, shown.subspan(row, 1), model_.observations.size());
      check_probability("reset", row, shown[row].weight);
      model_.openings.push_back(
          {shown[row].index, shown[row].weight, over_states("reset_states", row, states[row])});
      chances.push_back(shown[row]);
    }
    consolidate(chances);
    if (chances.size() < shown.size()) tensors_.fail("reset", "has an observation twice");
    double sum = 0;
    for (const Weighted& chance : chances) sum += chance.weight;
    check_sum("reset", 0, sum);
    if (model_.psr) return;
    // Each of the three distributions in this may miss 1.
    const double allowed = 3 * std::max(rounding_, 2e-5);
    for_each_of_either(start_of(model_.openings), model_.dynamics.start,
                       [&](u32, double from_reset, double given) {
                         if (std::abs(from_reset - given) > allowed)
                           tensors_.fail("start", "is not what the states of 'reset' add up to");
                       });
  }

  BinaryTensors& tensors_;
  JsonValue root_;
  ModelData& model_;
  /// How far from 1 the source's digits let a row sum.
  double rounding_ = 0;
};

}  // namespace

ModelData read_binary_model(std::string_view bytes, std::shared_ptr<const void> owner,
                            const std::string& name, const ReadOptions& options) {
  BinaryTensors tensors(bytes, std::move(owner), name);
  const auto text = tensors.take<char>("description");
  const JsonDocument description({text.data(), text.size()}, name);
  ModelData model;
  model.name = name;
  BinaryReader(tensors, description.root(), model).read();
  if (!model.reward_models.names.empty()) choose_reward_model(model, options.reward_model);
  if (model.numbering && (options.observe_labels || !options.labels.empty())) {
    model.notes.push_back(
        name +
        ": it shows the labels that were chosen when it was converted. `observe_labels` and "
        "`labels` do not change that.");
  }
  return model;
}

}  // namespace tracegap::formats
