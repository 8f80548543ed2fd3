#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap {

/// Groups of states that can be split in time that follows the part split off. It also keeps the
/// groups that have yet to be used for splitting others. Of a used group's parts the largest is
/// left out, so a state is in a logarithmic number of them (Hopcroft; Valmari and Franceschinis).
class Partition {
 public:
  /// One group, which waits to be used.
  explicit Partition(u32 states)
      : order_(states),
        places_(states),
        group_of_(states),
        groups_{{0, states, true}},
        waiting_{0} {
    std::iota(order_.begin(), order_.end(), 0);
    std::iota(places_.begin(), places_.end(), 0);
  }

  [[nodiscard]] u32 size() const { return static_cast<u32>(groups_.size()); }
  [[nodiscard]] const std::vector<u32>& group_of() const { return group_of_; }
  [[nodiscard]] std::span<const u32> members(u32 group) const {
    return std::span(order_).subspan(groups_[group].begin,
                                     groups_[group].end - groups_[group].begin);
  }

  std::optional<u32> next_splitter() {
    if (waiting_.empty()) return std::nullopt;
    const u32 group = waiting_.back();
    waiting_.pop_back();
    groups_[group].is_waiting = false;
    return group;
  }

  /// Takes these states out of their groups, and sorts those of each by `key`. A new part begins
  /// wherever `apart(a, b)` holds for two in a row.
  template <class Key, class Apart>
  void split_each(std::vector<u32>& states, Key key, Apart apart) {
    const auto order = [&](u32 state) { return std::tuple{group_of_[state], key(state), state}; };
    if (!std::ranges::is_sorted(states, {}, order)) std::ranges::sort(states, {}, order);
    for (auto begin = states.begin(), end = begin; begin != states.end(); begin = end) {
      while (end != states.end() && group_of_[*end] == group_of_[*begin]) ++end;
      split_off({begin, end}, apart);
    }
  }

  /// The same for states of one group, in the order given.
  template <class Apart>
  void split_off(std::span<const u32> states, Apart apart) {
    const u32 old = group_of_[states[0]];
    const u32 first_new = size();
    for (auto begin = states.begin(), end = begin; begin != states.end(); begin = end) {
      for (++end; end != states.end() && !apart(end[-1], *end);) ++end;
      if (end - begin == std::ssize(members(old))) break;
      const u32 old_end = groups_[old].end;
      for (const u32 state : std::span(begin, end)) {
        const u32 last = order_[--groups_[old].end];
        std::swap(order_[places_[state]], order_[places_[last]]);
        std::swap(places_[state], places_[last]);
        group_of_[state] = size();
      }
      groups_.push_back({groups_[old].end, old_end, false});
    }
    u32 spared = old;
    for (u32 part = first_new; part < size() && !groups_[old].is_waiting; ++part) {
      if (members(part).size() > members(spared).size()) spared = part;
    }
    if (spared != old) wait(old);
    for (u32 part = first_new; part < size(); ++part) {
      if (part != spared) wait(part);
    }
  }

 private:
  struct Group {
    u32 begin;
    u32 end;
    bool is_waiting;
  };

  void wait(u32 group) {
    groups_[group].is_waiting = true;
    waiting_.push_back(group);
  }

  std::vector<u32> order_;  ///< The states by group.
  std::vector<u32> places_;
  std::vector<u32> group_of_;
  std::vector<Group> groups_;
  std::vector<u32> waiting_;
};

/// The same groups, numbered in the order of their first states.
inline std::vector<u32> in_order_of_first(std::vector<u32> groups) {
  std::vector<u32> numbers(groups.size());  // One more than the new number, or 0.
  u32 count = 0;
  for (u32& group : groups) {
    if (numbers[group] == 0) numbers[group] = ++count;
    group = numbers[group] - 1;
  }
  return groups;
}

}  // namespace tracegap
