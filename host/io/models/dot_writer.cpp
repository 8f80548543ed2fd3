#include <iterator>

#include "host/io/models/dot.hpp"
#include "host/io/models/listing.hpp"
#include "host/systems/model/builder.hpp"

namespace tracegap::formats {
namespace {

DotKind kind_for(const ModelData& model, const std::vector<u32>& outputs) {
  const Dynamics& dynamics = model.dynamics;
  const bool has_chances =
      !model.nondeterministic && (dynamics.start.size() > 1 || !has_certain_transitions(dynamics) ||
                                  !has_certain_emissions(dynamics));
  if (outputs.empty()) return has_chances ? DotKind::kStochasticMealy : DotKind::kMealy;
  if (has_chances) return DotKind::kMdp;
  return is_acceptor(model, outputs) ? DotKind::kDfa : DotKind::kMoore;
}

std::vector<std::string> escaped_names(const Symbols& symbols) {
  std::vector<std::string> names = names_of(symbols);
  for (std::string& name : names) name = dot_escaped(name);
  return names;
}

}  // namespace

std::string write_dot(const Model& given, std::vector<std::string>& notes) {
  require_states(given, "dot");
  const Model scaled = for_text_format(given, notes);
  const ModelData& model = scaled.data();
  const Dynamics& dynamics = model.dynamics;
  const std::vector<u32> outputs = state_outputs(model);
  const DotKind kind = kind_for(model, outputs);
  if (pays_anything(model))
    notes.emplace_back("The format has no rewards, so they are left out. JSON keeps them.");
  if (outputs.empty() && !model.openings.empty()) {
    notes.emplace_back(
        "This kind of machine has no observation at reset, so that is left out. JSON keeps it.");
  }
  std::vector<std::string> states = escaped_names(model.states);
  for (std::string& state : states) {
    if (lowercase(state).starts_with("__start")) state.insert(0, "\\");
  }
  const std::vector<std::string> actions = escaped_names(model.actions);
  const std::vector<std::string> observations = escaped_names(model.observations);

  std::string text =
      fmt::format("digraph model {{\nkind=\"{}\";\n", kDotKinds[static_cast<std::size_t>(kind)]);
  const auto out = std::back_inserter(text);
  for (u32 state = 0; state < dynamics.states; ++state) {
    const std::string& name = states[state];
    fmt::format_to(out, "\"{}\" [label=\"{}\"{}];\n", name,
                   kind == DotKind::kMoore ? name + "|" + observations[outputs[state]]
                   : kind == DotKind::kMdp ? observations[outputs[state]]
                                           : name,
                   kind == DotKind::kMoore                        ? ", shape=record, style=rounded"
                   : kind == DotKind::kDfa && outputs[state] == 1 ? ", shape=doublecircle"
                                                                  : "");
  }
  for (std::size_t row = 0; row < dynamics.transitions.size(); ++row) {
    for (const Transition& transition : dynamics.transitions[row]) {
      // Two sums that are each a little off could together pass the reader's tolerance.
      std::vector<Weighted> emission(dynamics.emissions[transition.emission].begin(),
                                     dynamics.emissions[transition.emission].end());
      normalise(emission);
      for (const auto& [seen, weight] : emission) {
        // An action that is not offered has no edge.
        if (!outputs.empty() && seen != outputs[transition.next]) continue;
        fmt::format_to(
            out, "\"{}\" -> \"{}\" [label=\"{}{}{}\"];\n", states[row / dynamics.actions],
            states[transition.next], actions[row % dynamics.actions],
            outputs.empty() ? "/" + observations[seen] : "",
            kind >= DotKind::kMdp ? fmt::format(":{}", transition.probability * weight) : "");
      }
    }
  }
  text += "__start0 [label=\"\", shape=none];\n";
  for (const auto& [state, weight] : dynamics.start) {
    fmt::format_to(
        out, "__start0 -> \"{}\" [label=\"{}\"];\n", states[state],
        dynamics.start.size() > 1 && kind >= DotKind::kMdp ? fmt::format("{}", weight) : "");
  }
  return text + "}\n";
}

}  // namespace tracegap::formats
