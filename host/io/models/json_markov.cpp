// The "tracegap-markov" format. The histories that can occur become the states of a model.
#include <algorithm>
#include <map>
#include <set>

#include "host/core/limits.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/models/rule_table.hpp"

namespace tracegap::formats {
namespace {

/// Actions and observations in turn, oldest first. With the next action at its end, it picks a row.
using MarkovContext = std::vector<u32>;

class MarkovReader : JsonAlphabets {
 public:
  explicit MarkovReader(const JsonValue& root)
      : JsonAlphabets(root),
        table_(root["table"]),
        order_(root["order"].count(limits::kMarkovOrder)) {
    for (const JsonValue& row : table_.items()) read_row(row);
  }

  ModelData read() && {
    ModelData model = model_with({});
    Dynamics& dynamics = model.dynamics = {0, actions.size(), {{0, 1}}, {}, {}};
    RowPool emissions;
    state_for({});
    std::vector<Transition> row;
    for (std::size_t state = 0; state < contexts_.size(); ++state) {
      for (u32 action = 0; action < actions.size(); ++action) {
        MarkovContext context = *contexts_[state];
        context.push_back(action);
        const std::vector<Weighted>& chances = row_for(context);
        row.clear();
        if (order_ == 0) row.push_back({0, emissions.intern(chances), 0, 1});
        for (const auto& [observation, chance] :
             std::span(chances).first(order_ == 0 ? 0 : chances.size())) {
          row.push_back({state_for(after(context, observation)),
                         emissions.intern(std::array{Weighted{observation, 1}}), 0, chance});
        }
        std::ranges::sort(row, {}, &Transition::next);
        dynamics.transitions.add_row(row);
        const u64 entries = std::max(contexts_.size() * std::max<u64>(2 * order_, actions.size()),
                                     dynamics.transitions.entries());
        table_.check(entries <= limits::kTableEntries && contexts_.size() <= limits::kStates / 4,
                     "too many histories of {} steps can occur. Use a lower order.", order_);
      }
    }
    model.states = Symbols(dynamics.states = static_cast<u32>(contexts_.size()));
    dynamics.emissions = emissions.rows();
    model.rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
    return model;
  }

 private:
  static u32 index_or_all(const std::optional<JsonValue>& name, const JsonSymbols& symbols) {
    return !name || name->name() == "*" ? kWildcard : symbols.index(*name);
  }

  void read_row(const JsonValue& row) {
    row.allow_only({"history", "action", "observation"});
    MarkovContext key;
    for (const JsonValue& step : row["history"].items()) {
      if (step.is_object()) step.allow_only({"action", "observation"});
      key.push_back(step.is_object() ? index_or_all(step.find("action"), actions) : kWildcard);
      key.push_back(index_or_all(step.is_object() ? step.find("observation") : step, observations));
      remembers_actions_ = remembers_actions_ || key[key.size() - 2] != kWildcard;
    }
    row.check(key.size() <= 2 * order_,
              "this history has {} steps, but the order is {}. Shorten it, or raise the order.",
              key.size() / 2, order_);
    key.push_back(index_or_all(row.find("action"), actions));
    std::vector<bool> pattern(key.size());
    for (std::size_t i = 0; i < key.size(); ++i) pattern[i] = key[i] == kWildcard;
    patterns_.insert(pattern);
    row.check(patterns_.size() <= 256,
              "'*' is used in over 256 different ways. Write more rows out.");
    row.check(by_key_.try_emplace(key, rows_.size()).second,
              "this history and action have a row already. Keep only one.");
    rows_.push_back(observations.distribution(row["observation"]));
  }

  /// The last row that fits.
  [[nodiscard]] const std::vector<Weighted>& row_for(const MarkovContext& context) const {
    std::optional<std::size_t> last;
    for (const std::vector<bool>& pattern : patterns_) {
      if (pattern.size() != context.size()) continue;
      MarkovContext key = context;
      for (std::size_t i = 0; i < key.size(); ++i) key[i] = pattern[i] ? kWildcard : key[i];
      const auto found = by_key_.find(key);
      if (found != by_key_.end()) last = std::max(last.value_or(0), found->second);
    }
    if (last) return rows_[*last];
    std::string history;
    for (std::size_t i = 0; i + 1 < context.size(); i += 2) {
      history += fmt::format("{}{}{}", i == 0 ? "" : ", ",
                             remembers_actions_ ? actions.symbols().name(context[i]) + "=" : "",
                             observations.symbols().name(context[i + 1]));
    }
    table_.fail("no row has the history [{}] and the action '{}', which can occur. Add one.",
                history, actions.symbols().name(context.back()));
  }

  [[nodiscard]] MarkovContext after(MarkovContext context, u32 observation) const {
    if (!remembers_actions_) context.back() = kWildcard;
    context.push_back(observation);
    if (context.size() > 2 * order_) context.erase(context.begin(), context.begin() + 2);
    return context;
  }

  u32 state_for(MarkovContext context) {
    const auto [entry, fresh] = states_.try_emplace(std::move(context), contexts_.size());
    if (fresh) contexts_.push_back(&entry->first);
    return entry->second;
  }

  JsonValue table_;
  u64 order_;
  std::vector<std::vector<Weighted>> rows_;
  std::map<MarkovContext, std::size_t> by_key_;
  std::set<std::vector<bool>> patterns_;  ///< Where the wildcards stand.
  bool remembers_actions_ = false;
  std::map<MarkovContext, u32> states_;
  std::vector<const MarkovContext*> contexts_;
};

}  // namespace

ModelData read_json_markov(const JsonValue& root) {
  root.allow_only({"format", "version", "order", "actions", "observations", "table"});
  return MarkovReader(root).read();
}

}  // namespace tracegap::formats
