// Policies that are plain lines: lists of actions, and pomdp-solve's graphs and vectors.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/results/policies.hpp"
#include "host/io/text/json_document.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

struct Line {
  u32 number;
  std::string_view whole;
  std::vector<std::string_view> words;
};

/// Without comments and blank lines.
std::vector<Line> filled_lines(std::string_view text, std::string_view separators = " \t") {
  std::vector<Line> lines;
  u32 number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const std::string_view whole = trimmed(line.substr(0, line.find('#')));
    std::vector<std::string_view> words = split(whole, separators);
    if (!words.empty()) lines.push_back({number, whole, std::move(words)});
  }
  return lines;
}

std::size_t action_number(std::string_view word, const std::string& name, u32 line,
                          const Model& model) {
  const u64 action = to_count(word).value_or(model.actions().size());
  if (action < model.actions().size()) return action;
  throw InputError(name, line,
                   fmt::format("'{}' is not an action of {}, which has {}, counted from 0.",
                               word.substr(0, 40), model.name(), model.actions().size()));
}

Policy checked_sequence(const std::vector<std::string>& actions, const std::string& name) {
  if (actions.empty() || actions.size() > limits::kHorizon) {
    throw InputError(name, 0, fmt::format("a list needs from 1 to {} actions.", limits::kHorizon));
  }
  return action_sequence(actions);
}

}  // namespace

Policy read_action_list(std::string_view text, const std::string& name, const Model& model) {
  const NameIndex index(model.actions().numbered() ? std::vector<std::string>()
                                                   : names_of(model.actions()));
  std::vector<std::string> actions;
  for (const Line& line : filled_lines(text, " \t,;")) {
    // A name with spaces in it has its line to itself.
    for (const std::string_view word :
         index.find(line.whole) ? std::vector{line.whole} : line.words) {
      const auto action = find_symbol(model.actions(), index, word);
      if (!action) {
        throw InputError(name, line.number,
                         fmt::format("'{}' is not an action of {}. Use {}.", word.substr(0, 40),
                                     model.name(), describe_choices(model.actions())));
      }
      actions.push_back(model.actions().name(*action));
    }
  }
  return checked_sequence(actions, name);
}

Policy read_number_lines(std::string_view text, const std::string& name, std::size_t width) {
  if (trimmed(text).starts_with('{')) return read_json_policy(text, name);
  std::vector<std::string> actions;
  const auto add = [&](const std::vector<double>& numbers, u32 line) {
    if (numbers.size() != width) {
      throw InputError(name, line,
                       fmt::format("this step has {} numbers, and an action has {}. Give each step "
                                   "its own line, with decimal points.",
                                   numbers.size(), width));
    }
    actions.push_back(fmt::format("{}", fmt::join(numbers, " ")));
  };
  if (trimmed(text).starts_with('[')) {
    const JsonDocument document(text, name);
    for (const JsonValue& step : document.root().items()) {
      std::vector<double> numbers;
      for (const JsonValue& item : step.is_list() ? step.items() : std::vector{step})
        numbers.push_back(item.number());
      add(numbers, step.line());
    }
    return checked_sequence(actions, name);
  }
  for (const Line& line : filled_lines(text, " \t,;")) {
    std::vector<double> numbers;
    for (const std::string_view word : line.words) {
      const auto number = to_number(word);
      if (!number) throw InputError(name, line.number, not_a_number(word));
      numbers.push_back(*number);
    }
    add(numbers, line.number);
  }
  return checked_sequence(actions, name);
}

bool looks_like_policy_graph(std::string_view text, const Model& model) {
  const std::vector<Line> lines = filled_lines(text);
  return lines.size() >= 2 && std::ranges::all_of(lines, [&](const Line& line) {
           return line.words.size() == 2 + model.observations().size() &&
                  to_count(line.words[0]) == static_cast<u64>(&line - lines.data());
         });
}

Policy read_policy_graph(std::string_view text, const std::string& name, const Model& model) {
  const std::vector<Line> lines = filled_lines(text, " \t,;");
  if (lines.empty()) throw InputError(name, 0, "this policy graph has no node. Is it cut off?");
  Policy policy{names_of(model.actions()), names_of(model.observations()),
                std::vector<Policy::Node>(lines.size())};
  std::vector<bool> given(lines.size());
  for (const Line& line : lines) {
    if (line.words.size() != 2 + policy.observations.size()) {
      throw InputError(
          name, line.number,
          fmt::format("this node has {} successors, but {} has {} observations. Use the "
                      "model that it was solved for.",
                      std::max<std::size_t>(line.words.size(), 2) - 2, model.name(),
                      policy.observations.size()));
    }
    const auto node_number = [&](std::string_view word) {
      const u64 node = to_count(word).value_or(lines.size());
      if (node < lines.size()) return node;
      throw InputError(
          name, line.number,
          fmt::format("'{}' is not one of the {} nodes, counted from 0. If the solver had "
                      "not converged, use its .alpha file.",
                      word.substr(0, 40), lines.size()));
    };
    const u64 own = node_number(line.words[0]);
    if (given[own])
      throw InputError(name, line.number, "this node has a line already. Keep only one.");
    given[own] = true;
    Policy::Node& node = policy.nodes[own];
    node.action = action_number(line.words[1], name, line.number, model);
    for (std::size_t observation = 0; observation < policy.observations.size(); ++observation) {
      // These mark an observation that cannot follow.
      const std::string_view word = line.words[2 + observation];
      if (word == "X" || word == "x" || word == "-" || word == "-1") continue;
      node.next.push_back({observation, node_number(word)});
    }
  }
  return policy;
}

bool looks_like_alpha_vectors(std::string_view text) {
  const std::vector<Line> lines = filled_lines(text);
  return lines.size() >= 2 && lines[0].words.size() == 1 && to_count(lines[0].whole) &&
         std::ranges::any_of(lines[1].words, [](std::string_view word) {
           return to_number(word) && !to_count(word);
         });
}

AlphaVectors read_alpha_vectors(std::string_view text, const std::string& name,
                                const Model& model) {
  require_states(model, "a policy of alpha vectors");
  const std::vector<Line> lines = filled_lines(text);
  if (lines.empty() || lines.size() % 2 == 1) {
    throw InputError(
        name, lines.empty() ? 0 : lines.back().number,
        "each vector needs a line with its action and a line of values. Is the file cut off?");
  }
  AlphaVectors policy;
  for (std::size_t i = 0; i < lines.size(); i += 2) {
    AlphaVectors::Vector& vector = policy.vectors.emplace_back();
    vector.action = action_number(lines[i].whole, name, lines[i].number, model);
    const Line& values = lines[i + 1];
    for (const std::string_view word : values.words) {
      const auto value = to_number(word);
      if (!value) throw InputError(name, values.number, not_a_number(word));
      vector.values.push_back(*value);
    }
    if (vector.values.size() != model.states().size()) {
      throw InputError(
          name, values.number,
          fmt::format("this vector has {} values, but {} has {} states. Use the model that "
                      "it was solved for.",
                      vector.values.size(), model.name(), model.states().size()));
    }
  }
  return policy;
}

}  // namespace tracegap::formats
