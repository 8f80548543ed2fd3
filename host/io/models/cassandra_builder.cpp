#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/cassandra.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

constexpr u32 kUnresolved = ~u32{0};

std::size_t nonzero_count(const ResolvedRow& row, std::size_t columns) {
  const auto zeros =
      static_cast<std::size_t>(std::ranges::count(row.cells, 0.0, &Weighted::weight));
  return (row.fill != 0 ? columns : row.cells.size()) - zeros;
}

void list_nonzero(const ResolvedRow& row, u32 columns, std::vector<Weighted>& entries) {
  entries.clear();
  u32 column = 0;
  const auto fill_to = [&](u32 end) {
    for (; row.fill != 0 && column < end; ++column) entries.push_back({column, row.fill});
  };
  for (const Weighted& cell : row.cells) {
    fill_to(cell.index);
    if (cell.weight != 0) entries.push_back(cell);
    column = cell.index + 1;
  }
  fill_to(columns);
}

class Builder {
 public:
  explicit Builder(CassandraFile file)
      : file_(std::move(file)),
        states_(static_cast<u32>(file_.states.size())),
        actions_(static_cast<u32>(file_.actions.size())),
        is_mdp_(file_.observations.size() == 0) {}

  ModelData build() && {
    Dynamics dynamics{states_, actions_, start(), {}, {}};
    file_.transitions.define_reset(dynamics.start, file_.start_digits);
    check_transition_count();
    by_arrival_.assign(std::size_t{states_} * actions_, kUnresolved);
    for (u32 state = 0; state < states_; ++state) {
      for (u32 action = 0; action < actions_; ++action)
        add_row(dynamics.transitions, state, action);
    }
    check_unreached_emissions();
    dynamics.emissions = emissions_.rows();
    if (is_mdp_) {
      file_.observations = file_.states;
      file_.notes.push_back(
          file_.name +
          ": there is no 'observations:' line, so this is an MDP and shows its state.");
    }
    ModelData model{std::move(file_.name),    std::move(file_.states),
                    std::move(file_.actions), std::move(file_.observations),
                    std::move(dynamics),      rewards_.rows(),
                    std::move(file_.notes)};
    if (!is_mdp_ && !file_.emissions.depends_on_state()) {
      model.emission_on_arrival = std::move(by_arrival_);
    }
    model.discount = file_.discount;
    model.states_rewards = file_.rewards.has_writes();
    return model;
  }

 private:
  [[noreturn]] void fail(u32 line, const std::string& message) const {
    throw InputError(file_.name, line, message);
  }

  /// `describe` names the row, and is called only on failure.
  template <class Describe>
  void check_sum(const std::vector<Weighted>& row, u32 line, Digits digits,
                 Describe describe) const {
    if (line == 0) {
      fail(file_.last_line, fmt::format("the file ends without giving {}. Add that row, or check "
                                        "whether the file is cut off.",
                                        describe()));
    }
    // Our JSON's rows were checked as they were read.
    const auto fault = file_.is_json ? std::nullopt : sum_fault(row, digits);
    if (!fault) return;
    double sum = 0;
    for (const Weighted& entry : row) sum += entry.weight;
    fail(line, fmt::format("{} sums {}{}.", describe(), *fault,
                           sum > 1 ? "; writing one cell keeps the others that were written before"
                           : line == file_.last_line ? ", or check whether the file is cut off"
                                                     : ""));
  }

  std::vector<Weighted> start() {
    if (file_.start.empty()) {
      list_nonzero({1.0 / states_, {}, 0}, states_, file_.start);
    } else {
      check_sum(file_.start, file_.start_line, file_.start_digits,
                [] { return "the start distribution"; });
    }
    return std::move(file_.start);
  }

  void check_size(std::size_t entries, u32 line) const {
    if (entries <= limits::kTableEntries) return;
    fail(line, fmt::format("this takes a table past the limit of {} nonzero entries. Use a smaller "
                           "or sparser model.",
                           limits::kTableEntries));
  }

  const ResolvedRow& resolve(RuleTable& table, RowKey key) const {
    constexpr std::size_t kWorkLimit = 16 * limits::kTableEntries;
    const ResolvedRow& row = table.resolve(key);
    if (table.work() > kWorkLimit) {
      fail(row.line, fmt::format("lines with '*' write more than the limit of {} cells. Leave out "
                                 "those that write 0 or are overwritten.",
                                 kWorkLimit));
    }
    return row;
  }

  /// Counts before anything is stored, since a few words can ask for a huge table.
  void check_transition_count() {
    if (u64{states_} * states_ * actions_ <= limits::kTableEntries) return;
    std::size_t entries = 0;
    for (u32 state = 0; state < states_; ++state) {
      for (u32 action = 0; action < actions_; ++action) {
        const ResolvedRow& row = resolve(file_.transitions, {action, state, kWildcard});
        entries += nonzero_count(row, states_);
        check_size(entries, row.line);
      }
    }
  }

  void add_row(Rows<Transition>& transitions, u32 state, u32 action) {
    const ResolvedRow& row = resolve(file_.transitions, {action, state, kWildcard});
    list_nonzero(row, states_, successors_);
    check_sum(successors_, row.line, row.digits, [&] {
      return fmt::format(
          fmt::runtime(file_.is_json ? "the transitions of the action '{}' from the state '{}'"
                                     : "the row 'T: {} : {}'"),
          file_.actions.name(action), file_.states.name(state));
    });
    for (const auto& [next, probability] : successors_) {
      const RowKey key{action, state, next};
      transitions.push({next, emission(key), reward(key), probability});
    }
    transitions.end_row();
  }

  u32 emission(RowKey key) {
    if (is_mdp_) return emissions_.intern(std::array{Weighted{key.next, 1}});
    u32& known = by_arrival_[std::size_t{key.next} * actions_ + key.action];
    if (known != kUnresolved && !file_.emissions.depends_on_state()) return known;
    const ResolvedRow& row = resolve(file_.emissions, key);
    list_nonzero(row, static_cast<u32>(file_.observations.size()), entries_);
    check_size(emitted_ += entries_.size(), row.line);
    check_sum(entries_, row.line, row.digits, [&] {
      const std::string action = file_.actions.name(key.action);
      const std::string next = file_.states.name(key.next);
      if (file_.is_json)
        return fmt::format("the emissions of the action '{}' into the state '{}'", action, next);
      return file_.emissions.depends_on_state() ? fmt::format("the row 'OO: {} : {} : {}'", action,
                                                              file_.states.name(key.state), next)
                                                : fmt::format("the row 'O: {} : {}'", action, next);
    });
    return known = emissions_.intern(entries_);
  }

  /// The format asks for a valid O row even where no transition arrives.
  void check_unreached_emissions() {
    if (is_mdp_ || file_.emissions.depends_on_state()) return;
    for (u32 next = 0; next < states_; ++next) {
      for (u32 action = 0; action < actions_; ++action) emission({action, kWildcard, next});
    }
  }

  u32 reward(RowKey key) {
    const ResolvedRow& row = resolve(file_.rewards, key);
    const double sign = file_.costs ? -1 : 1;
    entries_.clear();
    for (const auto& [observation, value] : row.cells) {
      if (value != row.fill) entries_.push_back({observation, sign * value + 0.0});
    }
    entries_.push_back({kAnyObservation, sign * row.fill + 0.0});
    check_size(rewards_.rows().entries(), row.line);
    return rewards_.intern(entries_);
  }

  CassandraFile file_;
  u32 states_;
  u32 actions_;
  bool is_mdp_;
  RowPool emissions_;
  RowPool rewards_;
  std::vector<u32> by_arrival_;
  std::size_t emitted_ = 0;
  std::vector<Weighted> successors_;
  std::vector<Weighted> entries_;
};

}  // namespace

ModelData build_model(CassandraFile file) {
  return Builder(std::move(file)).build();
}

}  // namespace tracegap::formats
