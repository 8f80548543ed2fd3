#include "host/systems/model/numbering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "host/systems/model/colouring.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

constexpr u32 kNotReached = ~u32{0};

Colour colour_of(const std::string& text) {
  return std::hash<std::string>()(text);
}

/// To single precision, since Storm prints ten digits and other files may have more.
Colour colour_of(double number) {
  return std::bit_cast<u32>(static_cast<float>(number + 0.0));
}

/// What an edge's colour tells.
enum class Detail { kWhole, kSupport, kWholeButOrder };

/// What can be reached in one model with the shared actions, in the order of a search in breadth.
class ReachablePart {
 public:
  ReachablePart(const ModelData& model, const std::vector<u32>& actions)
      : model_(model),
        numbering_(model.numbering.value_or(Numbering())),
        actions_(actions),
        place_(model.dynamics.states, kNotReached),
        place_of_observation_(model.observations.size(), kNotReached) {
    for (const Weighted& entry : model.dynamics.start) reach(entry.index, 0);
    for_each_step(
        [&](u32 from, u32, const Transition& step) { reach(step.next, depths_[from] + 1); });
  }

  [[nodiscard]] const ModelData& model() const { return model_; }
  [[nodiscard]] const Numbering& numbering() const { return numbering_; }
  [[nodiscard]] const std::vector<u32>& observations() const { return observations_; }

  [[nodiscard]] ColouredGraph graph(const std::vector<Colour>& actions, bool with_numbers,
                                    bool with_rewards) const {
    ColouredGraph graph{{}, {depths_.begin(), depths_.end()}, shown_};
    for_each_step([&](u32 from, u32 action, const Transition& step) {
      Colour colour = hashed(actions[action], with_numbers ? colour_of(step.probability) : 0);
      if (with_rewards) colour = hashed(colour, colour_of(model_.reward(step, 0)));
      graph.edges.push_back({from, place_[step.next], colour});
    });
    return graph;
  }

  /// How often each observation is seen under one arbitrary policy. Unlike the graph, this is the
  /// same for equivalent models with different states.
  [[nodiscard]] std::vector<Colour> frequencies() const {
    constexpr u32 kSteps = 32;
    constexpr Colour kWeights = 1024;
    std::vector<double> mass(states_.size());
    for (const auto& [state, weight] : model_.dynamics.start) mass[place_[state]] = weight;
    std::vector<double> seen(observations_.size());
    for (u32 time = 0; time < kSteps; ++time) {
      std::vector<double> next(mass.size());
      for (std::size_t state = 0; state < mass.size(); ++state) seen[shown_[state]] += mass[state];
      for_each_step([&](u32 from, u32 action, const Transition& step) {
        const auto weight = static_cast<double>(hashed(time, action) % kWeights + kWeights);
        next[place_[step.next]] += mass[from] * step.probability * weight /
                                   static_cast<double>(2 * kWeights * actions_.size());
      });
      mass = std::move(next);
    }
    // Sums over many steps lose more digits than one entry does.
    constexpr int kDroppedBits = 6;
    std::vector<Colour> colours;
    colours.reserve(seen.size());
    for (const double frequency : seen)
      colours.push_back((colour_of(frequency) + (1 << (kDroppedBits - 1)) + 1) >> kDroppedBits);
    return colours;
  }

 private:
  void reach(u32 state, u32 depth) {
    if (place_[state] != kNotReached) return;
    place_[state] = static_cast<u32>(states_.size());
    states_.push_back(state);
    depths_.push_back(depth);
    const u32 observation = numbering_.observation_of[state];
    if (place_of_observation_[observation] == kNotReached) {
      place_of_observation_[observation] = static_cast<u32>(observations_.size());
      observations_.push_back(observation);
    }
    shown_.push_back(place_of_observation_[observation]);
  }

  /// Leaves out the actions that a state does not offer. `visit` may reach more states.
  template <class Visit>
  void for_each_step(Visit visit) const {
    const Dynamics& dynamics = model_.dynamics;
    for (u32 from = 0; from < states_.size(); ++from) {
      for (u32 action = 0; action < actions_.size(); ++action) {
        for (const Transition& step : dynamics.from(states_[from], actions_[action])) {
          if (dynamics.emissions[step.emission][0].index < numbering_.observations.size())
            visit(from, action, step);
        }
      }
    }
  }

  const ModelData& model_;
  Numbering numbering_;
  const std::vector<u32>& actions_;
  std::vector<u32> place_;
  std::vector<u32> place_of_observation_;
  std::vector<u32> states_;
  std::vector<u32> depths_;
  std::vector<u32> shown_;
  std::vector<u32> observations_;
};

bool have_the_same(Colours colours) {
  for (std::vector<Colour>& side : colours) std::ranges::sort(side);
  return colours[0] == colours[1];
}

Colours blended(Colours colours, const Colours& more) {
  for (std::size_t side = 0; side < 2; ++side)
    std::ranges::transform(colours[side], more[side], colours[side].begin(), hashed);
  return colours;
}

class Renumberer {
 public:
  Renumberer(const ModelData& first, const ModelData& second, const MatchedActions& actions,
             bool observe_rewards)
      : parts_{ReachablePart(first, actions.own[0]), ReachablePart(second, actions.own[1])},
        actions_(actions),
        observe_rewards_(observe_rewards),
        names_(by_observation([](const ReachablePart& part, u32 observation) {
          return colour_of(part.model().observations.name(observation));
        })),
        labels_(label_colours()) {}

  /// With `Shows::kLabels` there is nothing to pair, and this only checks the choices.
  Partners partners() const {
    const auto whole = graphs(Detail::kWhole);
    // An MDP's number is all that it shows, so files that agree on that agree.
    const bool shows_state = parts_[0].numbering().shows == Numbering::Shows::kState;
    if (look_alike(whole, shows_state ? names_ : blended(names_, labels_))) return paired(names_);
    if (const auto found = same_graph(whole, true)) return *found;
    refuse_reordered_choices();
    if (const auto found = same_graph(graphs(Detail::kSupport), false)) return *found;
    const Colours frequent = blended(labels_, {parts_[0].frequencies(), parts_[1].frequencies()});
    return paired(have_the_same(frequent) ? frequent : labels_);
  }

 private:
  template <class Of>
  [[nodiscard]] Colours by_observation(Of of) const {
    Colours colours;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const u32 observation : parts_[side].observations())
        colours[side].push_back(of(parts_[side], observation));
    }
    return colours;
  }

  /// Hidden labels count only if they mark the observations of both models alike.
  [[nodiscard]] Colours label_colours() const {
    std::array<std::set<std::string>, 2> used;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const Numbering::Observation& each : parts_[side].numbering().observations)
        used[side].insert(each.hidden_labels.begin(), each.hidden_labels.end());
    }
    const auto colours = [&](bool with_hidden) {
      return by_observation([&](const ReachablePart& part, u32 observation) {
        const Numbering::Observation& own = part.numbering().observations[observation];
        Colour colour = colour_of(own.shown_labels);
        for (const std::string& label : own.hidden_labels) {
          if (with_hidden && used[0].contains(label) && used[1].contains(label))
            colour = hashed(colour, colour_of(label));
        }
        return colour;
      });
    };
    return colours(have_the_same(colours(true)));
  }

  [[nodiscard]] std::vector<Colour> action_colours(Detail detail) const {
    const bool one_has_no_names = std::ranges::any_of(parts_, [](const ReachablePart& part) {
      return std::ranges::all_of(part.numbering().action_stems, &std::string::empty);
    });
    std::vector<Colour> colours;
    for (const u32 action : actions_.own[0]) {
      colours.push_back(detail != Detail::kWholeButOrder ? action
                        : one_has_no_names               ? 0
                                           : colour_of(parts_[0].numbering().action_stems[action]));
    }
    return colours;
  }

  [[nodiscard]] std::array<ColouredGraph, 2> graphs(Detail detail) const {
    const std::vector<Colour> actions = action_colours(detail);
    const bool whole = detail != Detail::kSupport;
    std::array<ColouredGraph, 2> made;
    for (std::size_t side = 0; side < 2; ++side) {
      made[side] = parts_[side].graph(actions, whole, whole && observe_rewards_);
      if (detail == Detail::kWholeButOrder) colour_by_choice(side, made[side]);
    }
    return made;
  }

  /// Edges of one choice stay together, though their action no longer says so.
  void colour_by_choice(std::size_t side, ColouredGraph& graph) const {
    const ColouredGraph plain = parts_[side].graph(action_colours(Detail::kWhole), false, false);
    for (std::size_t begin = 0, end = 0; begin < plain.edges.size(); begin = end) {
      // The choice becomes a state of its own.
      const auto choice = static_cast<u32>(graph.states.size());
      const auto [from, to, action] = plain.edges[begin];
      for (; end < plain.edges.size() && plain.edges[end].from == from &&
             plain.edges[end].colour == action;
           ++end)
        graph.edges[end].from = choice;
      graph.states.push_back(kNotReached);
      graph.observation_of.push_back(graph.observation_of[from]);
      graph.edges.push_back({from, choice, 0});
    }
  }

  /// `exactly`: a wrong pairing would make equivalent models differ.
  [[nodiscard]] std::optional<Partners> same_graph(const std::array<ColouredGraph, 2>& both,
                                                   bool exactly) const {
    if (!exactly && look_alike(both, blended(names_, labels_))) return paired(names_);
    Colours colours = labels_;
    const Likeness likeness = tell_apart(both, colours, names_);
    if (likeness == Likeness::kOther) return std::nullopt;
    Partners found = paired(colours);
    if (likeness == Likeness::kSame || !exactly) return found;
    const Colours by_partner = by_observation([&](const ReachablePart& part, u32 observation) {
      return Colour{&part == parts_.data() ? observation
                                           : found[observation].value_or(kNotReached)};
    });
    if (look_alike(both, by_partner)) return found;
    throw Error(fmt::format(
        "{} and {} number their observations differently, and are too symmetric to work out which "
        "is which. Give the states labels and use `observe_labels`, or use `match=index`.",
        parts_[0].model().name, parts_[1].model().name));
  }

  void refuse_reordered_choices() const {
    const std::vector<Colour> stems = action_colours(Detail::kWholeButOrder);
    if (std::set(stems.begin(), stems.end()).size() == stems.size()) return;
    Colours colours = labels_;
    if (tell_apart(graphs(Detail::kWholeButOrder), colours, names_) == Likeness::kOther) return;
    throw Error(fmt::format(
        "{} and {} differ only in the order of choices that have no name of their own, so it is "
        "open which is which. Name the choices (Storm's option is --buildchoicelab), or use "
        "`match=index` to pair them by position.",
        parts_[0].model().name, parts_[1].model().name));
  }

  /// Within a colour, equal names go together, and the rest in order. Observations that this leaves
  /// over do the same within the labels they show.
  [[nodiscard]] Partners paired(const Colours& colours) const {
    std::array<std::vector<std::optional<Colour>>, 2> reached;
    std::array<std::vector<bool>, 2> taken;
    for (std::size_t side = 0; side < 2; ++side) {
      reached[side].resize(parts_[side].model().observations.size());
      taken[side].resize(reached[side].size());
      for (std::size_t i = 0; i < colours[side].size(); ++i)
        reached[side][parts_[side].observations()[i]] = colours[side][i];
    }
    Partners partners(reached[1].size());
    const auto pair_by = [&](bool by_colour, bool by_name) {
      std::map<Colour, std::array<std::vector<u32>, 2>> groups;
      for (std::size_t side = 0; side < 2; ++side) {
        const auto& known = parts_[side].numbering().observations;
        for (u32 i = 0; i < taken[side].size(); ++i) {
          if (taken[side][i] || (by_colour && !reached[side][i])) continue;
          const Colour kind = by_colour          ? reached[side][i].value_or(0)
                              : i < known.size() ? colour_of(known[i].shown_labels)
                                                 : 0;
          groups[hashed(kind, by_name ? colour_of(parts_[side].model().observations.name(i)) : 0)]
                [side]
                    .push_back(i);
        }
      }
      for (const auto& [kind, members] : groups) {
        for (std::size_t i = 0; i < std::min(members[0].size(), members[1].size()); ++i) {
          partners[members[1][i]] = members[0][i];
          taken[0][members[0][i]] = taken[1][members[1][i]] = true;
        }
      }
    };
    for (const bool by_colour : {true, false}) {
      for (const bool by_name : {true, false}) pair_by(by_colour, by_name);
    }
    return partners;
  }

  std::array<ReachablePart, 2> parts_;
  const MatchedActions& actions_;
  bool observe_rewards_;
  Colours names_;
  Colours labels_;
};

}  // namespace

std::optional<Partners> partners_of_numbered(const ModelData& first, const ModelData& second,
                                             const MatchedActions& actions, bool observe_rewards,
                                             std::vector<std::string>& notes) {
  Partners partners = Renumberer(first, second, actions, observe_rewards).partners();
  for (const ModelData* model : {&first, &second}) {
    if (model->numbering && model->numbering->shows == Numbering::Shows::kLabels)
      return std::nullopt;
  }
  std::vector<std::string> changes;
  for (u32 i = 0; i < partners.size(); ++i) {
    const std::string own = second.observations.name(i);
    if (const auto partner = partners[i]; partner && first.observations.name(*partner) != own)
      changes.push_back(fmt::format("{} as {}", own, first.observations.name(*partner)));
  }
  if (!changes.empty()) {
    notes.push_back(fmt::format(
        "DRN's numbers only tell the order of discovery, so observations were paired by labels and "
        "behaviour. From {} this reads: {}. `match=index` pairs them by position.",
        second.name, list_names(changes)));
  }
  return partners;
}

void require_chosen_labels(const ModelData& first, const ModelData& second) {
  for (const ModelData* model : {&first, &second}) {
    const std::optional<Numbering>& other = (model == &first ? second : first).numbering;
    if (!model->numbering) continue;
    for (const std::string& label : model->numbering->missing_labels) {
      if (other && std::ranges::count(other->missing_labels, label) == 0) continue;
      throw Error(fmt::format(
          "`labels` names '{}', which no state of either model has. Check its spelling.", label));
    }
  }
}

}  // namespace tracegap
