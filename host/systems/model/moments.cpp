// An action's transitions stay as they are, since they are the last copy's. The earlier copies only
// multiply its emissions by the law of what the state shows for that action.
#include "host/systems/model/moments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap {
namespace {

/// The searches leave about this part of `max_memory` free.
constexpr u64 kMemoryPerMomentsByte = 4;

[[noreturn]] void refuse_moments(u32 moments, const std::string& excess,
                                 bool pooling_helps = true) {
  throw TooManyMoments(
      fmt::format("`moments={}` would need {}. Lower it{}.", moments, excess,
                  pooling_helps ? ", or pool some observations with `observations`" : ""));
}

void require_within(double count, u64 limit, std::string_view what, u32 moments,
                    bool pooling_helps) {
  if (count > static_cast<double>(limit))
    refuse_moments(moments, fmt::format("more than the limit of {} {}", grouped(limit), what),
                   pooling_helps);
}

/// Numbers the lists of observations that copies show, as they turn up. Both systems share it.
class ObservationLists {
 public:
  ObservationLists(AlignedPair& pair, u32 moments)
      : pair_(pair), moments_(moments), taken_(pair.observations) {
    for (u32 i = 0; i < pair.observations.size(); ++i) parts_->add_row(std::array{i});
  }

  [[nodiscard]] std::shared_ptr<const Rows<u32>> parts() const { return parts_; }

  /// The law of a list from `earlier`, followed by an independent observation from `last`.
  std::vector<Weighted> product(std::span<const Weighted> earlier, std::span<const Weighted> last) {
    std::vector<Weighted> row;
    row.reserve(earlier.size() * last.size());
    for (const auto& [list, chance] : earlier) {
      for (const auto& [observation, weight] : last) {
        // What can happen keeps its entry, though its chance may underflow.
        row.push_back({extended(list, observation),
                       std::max(chance * weight, std::numeric_limits<double>::min())});
      }
    }
    std::ranges::sort(row, {}, &Weighted::index);
    return row;
  }

 private:
  u32 extended(u32 list, u32 observation) {
    std::vector<std::string>& names = pair_.observations;
    const auto [entry, fresh] = indices_.try_emplace(u64{list} << 32 | observation, names.size());
    if (!fresh) return entry->second;
    require_within(static_cast<double>(names.size() + 1), limits::kObservations,
                   "lists of observations", moments_, true);
    std::vector<u32> parts((*parts_)[list].begin(), (*parts_)[list].end());
    std::string name;
    for (const u32 part : parts) name += before_next_copy(names[part]);
    name += names[observation];
    while (!taken_.add(name)) name += '\'';
    names.push_back(std::move(name));
    parts.push_back(observation);
    parts_->add_row(parts);
    pair_.own_observations.push_back(pair_.own_observations[observation]);
    return entry->second;
  }

  AlignedPair& pair_;
  u32 moments_;
  NameIndex taken_;
  std::shared_ptr<Rows<u32>> parts_ = std::make_shared<Rows<u32>>();
  std::unordered_map<u64, u32> indices_;
};

/// One system's tables with moments. Their size is known before any product is formed.
class MomentTables {
 public:
  MomentTables(Dynamics& dynamics, Written& written, bool reset_step, u32 moments)
      : dynamics_(dynamics),
        written_(written),
        moments_(moments),
        copied_states_(dynamics.states - (reset_step ? 1 : 0)) {
    for (u32 state = 0; state < copied_states_; ++state) {
      for (u32 action = 0; action < dynamics.actions; ++action) plan_row(state, action);
    }
  }

  [[nodiscard]] double transition_entries() const {
    return static_cast<double>(dynamics_.transitions.entries()) * moments_;
  }
  [[nodiscard]] double emission_entries() const { return emission_entries_; }

  void replace(ObservationLists& lists) && {
    dynamics_.transitions = transitions();
    dynamics_.actions *= moments_;
    for (const auto& [mixture, last] : products_) {
      const std::span<const Weighted> law = laws_[mixture];
      std::vector<Weighted> earlier(law.begin(), law.end());
      for (u32 copies = 2; copies <= moments_; ++copies) {
        dynamics_.emissions.add_row(lists.product(earlier, dynamics_.emissions[last]));
        if (copies < moments_) earlier = lists.product(earlier, law);
      }
    }
    if (!written_.tables) return;
    written_.actions = each_repeated(written_.actions, moments_);
    written_.copies = {mixtures_.rows(), each_repeated(products_, moments_ - 1), lists.parts()};
  }

 private:
  /// Rows are pooled by the numbers that a proof would read, so that it pools only equal ones.
  void plan_row(u32 state, u32 action) {
    const auto row = dynamics_.from(state, action);
    const auto as_written =
        written_.tables ? written_.tables->from(state, written_.actions[action]) : row;
    mixture_.clear();
    for (std::size_t i = 0; i < row.size(); ++i)
      mixture_.push_back({row[i].emission, as_written[i].probability});
    std::ranges::sort(mixture_, {},
                      [](const Weighted& part) { return std::pair{part.index, part.weight}; });
    const u32 mixture = mixtures_.intern(mixture_);
    mixture_of_row_.push_back(mixture);
    if (mixture < laws_.size()) return;

    consolidate(mixture_);
    normalise(mixture_);
    for (const auto& [emission, chance] : mixture_) {
      for (const auto& [observation, weight] : dynamics_.emissions[emission])
        sums_.add(observation, chance * weight);
    }
    std::vector<Weighted> law;
    sums_.drain(law);
    laws_.add_row(law);
    for (const Weighted& part : mixture_) {
      product_index_[u64{mixture} << 32 | part.index] = static_cast<u32>(products_.size());
      products_.push_back({mixture, part.index});
      for (u32 earlier = 1; earlier < moments_; ++earlier) {
        emission_entries_ += std::pow(static_cast<double>(law.size()), earlier) *
                             static_cast<double>(dynamics_.emissions[part.index].size());
      }
    }
    require_within(emission_entries_, limits::kTableEntries, "probabilities in a table", moments_,
                   true);
  }

  /// The reset is no action, so nothing is copied there.
  [[nodiscard]] Rows<Transition> transitions() const {
    const auto plain_emissions = static_cast<u32>(dynamics_.emissions.size());
    Rows<Transition> rows;
    rows.reserve(dynamics_.transitions.size() * moments_,
                 dynamics_.transitions.entries() * moments_);
    for (std::size_t row = 0; row < dynamics_.transitions.size(); ++row) {
      for (u32 copies = 1; copies <= moments_; ++copies) {
        for (Transition transition : dynamics_.transitions[row]) {
          if (copies > 1 && row < mixture_of_row_.size()) {
            const u32 product =
                product_index_.at(u64{mixture_of_row_[row]} << 32 | transition.emission);
            transition.emission = plain_emissions + product * (moments_ - 1) + copies - 2;
          }
          rows.push(transition);
        }
        rows.end_row();
      }
    }
    return rows;
  }

  Dynamics& dynamics_;
  Written& written_;
  u32 moments_;
  u32 copied_states_;
  RowPool mixtures_;
  Rows<Weighted> laws_;  ///< Of the observation, by mixture.
  std::vector<u32> mixture_of_row_;
  std::vector<Written::Copies::Product> products_;
  std::unordered_map<u64, u32> product_index_;
  double emission_entries_ = 0;
  std::vector<Weighted> mixture_;
  Accumulator sums_;
};

}  // namespace

std::vector<std::string> actions_with_copies(std::span<const std::string> actions, u32 moments) {
  require_within(static_cast<double>(actions.size()) * moments, limits::kActions, "actions",
                 moments, false);
  NameIndex taken(actions);
  std::vector<std::string> names;
  for (const std::string& action : actions) {
    names.push_back(action);
    for (u32 copies = 2; copies <= moments; ++copies) {
      names.push_back(fmt::format("{}*{}", action, copies));
      while (!taken.add(names.back())) names.back() += '\'';
    }
  }
  return names;
}

std::string before_next_copy(std::string_view observation) {
  const bool is_plain = observation.find_first_of("&\"") == std::string_view::npos;
  return is_plain ? fmt::format("{} & ", observation) : fmt::format("{:?} & ", observation);
}

std::string moments_note(const std::vector<std::string>& actions_with_copies) {
  return fmt::format(
      "With `moments`, '{}' runs '{}' on 2 copies of the hidden state, shows what each shows, as "
      "'a & b', and goes on from the last.",
      actions_with_copies[1], actions_with_copies[0]);
}

void require_hidden_state(const Model& model) {
  require(!model.is_psr(),
          fmt::format("{} is a PSR, which has no hidden state for `moments` to copy. Give the "
                      "model that it was made from, or leave `moments` out.",
                      model.name()));
}

void add_moments(AlignedPair& pair, u32 moments, u64 max_memory) {
  pair.actions = actions_with_copies(pair.actions, moments);
  pair.own_actions = each_repeated(pair.own_actions, moments);
  const auto planned = [&](std::size_t side) {
    return MomentTables(std::get<Dynamics>(pair.systems[side]), pair.written[side], pair.reset_step,
                        moments);
  };
  std::array sides{planned(0), planned(1)};
  double bytes = 0;
  for (const MomentTables& side : sides) {
    require_within(side.transition_entries(), limits::kTableEntries, "transitions", moments, false);
    bytes +=
        side.transition_entries() * sizeof(Transition) + side.emission_entries() * sizeof(Weighted);
  }
  if (const double needed = bytes * kMemoryPerMomentsByte; needed > static_cast<double>(max_memory))
    refuse_moments(moments, fmt::format("a `max_memory` of {:.0f}M", std::ceil(needed * 0x1p-20)));
  ObservationLists lists(pair, moments);
  for (MomentTables& side : sides) std::move(side).replace(lists);
  pair.notes.push_back(moments_note(pair.actions));
}

}  // namespace tracegap
