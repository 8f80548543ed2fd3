// The tables of a large "tracegap-model", as strings of numbers. An object for each row would take
// ten times the time and memory.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <charconv>
#include <iterator>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/text/row_sums.hpp"

namespace tracegap::formats {
namespace {

/// Reads one item: rows that end in ';', whose numbers end in a blank.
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
    if (!holds)
      item_.fail(fmt::format(
          "in this packed table {}. Write the file again with 'tracegap convert'.", fault));
  }

 private:
  const JsonValue& item_;
  std::string text_;
  std::string_view rest_;
};

/// `read_entry` returns the entry, its index and its probability.
template <class Entry, class ReadEntry>
Rows<Entry> unpack(const JsonValue& list, std::size_t least_rows, bool is_distribution,
                   ReadEntry read_entry) {
  Rows<Entry> rows;
  rows.reserve(least_rows, least_rows);
  for (const JsonValue& item : list.items()) {
    for (PackedText text(item); !text.at_end(); rows.end_row()) {
      double sum = 0;
      std::int64_t last = -1;
      while (!text.ends_row()) {
        const auto [entry, index, probability] = read_entry(text);
        text.check(index > last, "a row is out of order");
        text.check(!is_distribution || (probability > 0 && is_probability(probability)),
                   "a probability is out of range");
        text.check(rows.entries() < 2 * limits::kTableEntries, "there are too many entries");
        rows.push(entry);
        last = index;
        sum += probability;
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

}  // namespace

void read_packed_tables(const JsonValue& root, ModelData& model) {
  const auto read_pair = [&](PackedText& text) {
    const auto observation = text.take<u32>();
    text.check(observation < model.observations.size() || observation == kAnyObservation,
               "an observation is out of range");
    const auto weight = text.take<double>();
    return std::tuple{Weighted{observation, weight}, observation, weight};
  };
  Dynamics& dynamics = model.dynamics;
  model.rewards = unpack<Weighted>(root["packed_rewards"], 1, false, read_pair);
  dynamics.emissions = unpack<Weighted>(root["packed_emissions"], 1, true, [&](PackedText& text) {
    const auto pair = read_pair(text);
    text.check(std::get<1>(pair) != kAnyObservation, "an observation is out of range");
    return pair;
  });
  dynamics.transitions = unpack<Transition>(
      root["packed_transitions"], std::size_t{dynamics.states} * dynamics.actions, true,
      [&](PackedText& text) {
        const Transition entry{text.take<u32>(), text.take<u32>(), text.take<u32>(),
                               text.take<double>()};
        text.check(entry.next < dynamics.states && entry.emission < dynamics.emissions.size() &&
                       entry.reward < model.rewards.size(),
                   "an index is out of range");
        return std::tuple{entry, entry.next, entry.probability};
      });
  if (dynamics.transitions.size() != std::size_t{dynamics.states} * dynamics.actions) {
    root["packed_transitions"].fail(
        "there must be a row for each state and action. Is the file cut short?");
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

}  // namespace tracegap::formats
