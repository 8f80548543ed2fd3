// Other tools' policies: lists of actions, pomdp-solve's graphs and vectors, and SARSOP's vectors.
#include <algorithm>
#include <numeric>
#include <utility>

#include "host/core/files.hpp"
#include "host/core/limits.hpp"
#include "host/io/results/policies.hpp"
#include "host/io/text/json_document.hpp"
#include "host/io/text/xml.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {
namespace {

constexpr std::string_view kListSeparators = " \t,;";

struct TextLine : Location {
  std::string_view whole;
  std::vector<std::string_view> words;
};

/// Without comments and blank lines.
std::vector<TextLine> filled_lines(std::string_view text, Location where,
                                   std::string_view separators = " \t") {
  std::vector<TextLine> lines;
  for (where.line = 1; !text.empty(); ++where.line) {
    const std::string_view line = take_line(text);
    const std::string_view whole = trimmed(line.substr(0, line.find('#')));
    std::vector<std::string_view> words = split(whole, separators);
    if (!words.empty()) lines.push_back({where, whole, std::move(words)});
  }
  return lines;
}

std::vector<double> numbers_in(std::string_view text, const Location& where,
                               std::string_view separators = " \t\r\n") {
  std::vector<double> numbers;
  for (const std::string_view word : split(text, separators))
    numbers.push_back(where.read_number(word));
  return numbers;
}

std::size_t action_number(std::string_view word, const Location& where, const Model& model) {
  const u64 action = to_count(word).value_or(model.actions().size());
  where.check(action < model.actions().size(),
              "'{:.40}' is not an action of {}, which has {}, counted from 0.", word, model.name(),
              model.actions().size());
  return action;
}

Policy checked_sequence(const std::vector<std::string>& actions, const Location& file) {
  file.check(!actions.empty() && actions.size() <= limits::kHorizon,
             "a list needs from 1 to {} actions.", limits::kHorizon);
  return action_sequence(actions);
}

Policy read_action_list(std::string_view text, const Location& file, const Model& model) {
  const NameIndex index(model.actions().numbered() ? std::vector<std::string>()
                                                   : names_of(model.actions()));
  std::vector<std::string> actions;
  for (const TextLine& line : filled_lines(text, file, kListSeparators)) {
    // A name with spaces in it has its line to itself.
    for (const std::string_view word :
         index.find(line.whole) ? std::vector{line.whole} : line.words) {
      const auto action = find_symbol(model.actions(), index, word);
      if (!action)
        line.fail("'{:.40}' is not an action of {}. Use {}.", word, model.name(),
                  describe_choices(model.actions()));
      actions.push_back(model.actions().name(*action));
    }
  }
  return checked_sequence(actions, file);
}

bool looks_like_policy_graph(const std::vector<TextLine>& lines, const Model& model) {
  return lines.size() >= 2 && std::ranges::all_of(lines, [&](const TextLine& line) {
           return line.words.size() == 2 + model.observations().size() &&
                  to_count(line.words[0]) == static_cast<u64>(&line - lines.data());
         });
}

bool looks_like_alpha_vectors(const std::vector<TextLine>& lines) {
  return lines.size() >= 2 && lines[0].words.size() == 1 && to_count(lines[0].whole) &&
         std::ranges::any_of(lines[1].words,
                             [](auto word) { return to_number(word) && !to_count(word); });
}

AlphaVectors read_alpha_vectors(std::string_view text, const Location& file, const Model& model) {
  require_states(model, "a policy of alpha vectors");
  const std::vector<TextLine> lines = filled_lines(text, file);
  file.at(lines.empty() ? 0 : lines.back().line)
      .check(!lines.empty() && lines.size() % 2 == 0,
             "each vector needs a line with its action and a line of values. Is the file cut off?");
  AlphaVectors policy;
  for (std::size_t i = 0; i < lines.size(); i += 2) {
    const TextLine& values = lines[i + 1];
    policy.vectors.push_back(
        {action_number(lines[i].whole, lines[i], model), numbers_in(values.whole, values)});
    values.check(
        values.words.size() == model.states().size(),
        "this vector has {} values, but {} has {} states. Use the model that it was solved for.",
        values.words.size(), model.name(), model.states().size());
  }
  return policy;
}

/// A graph's nodes line up with the vectors that were written beside it.
std::size_t best_start(const Location& graph, std::size_t nodes, const Model& model) {
  if (nodes == 1) return 0;
  const std::string beside = std::filesystem::path(graph.file).replace_extension(".alpha");
  std::error_code missing;
  graph.check(std::filesystem::exists(beside, missing),
              "a policy graph does not say where it begins, and there is no {} to tell by. Give "
              "`start_node`.",
              beside);
  const auto vectors =
      read_alpha_vectors(plain_text(read_file(beside), beside), {beside}, model).vectors;
  Location{beside}.check(vectors.size() == nodes,
                         "it has {} vectors, but {} has {} nodes. Give `start_node`.",
                         vectors.size(), graph.file, nodes);
  const std::vector<double> start = model.start();
  const auto best = std::ranges::max_element(vectors, {}, [&](const AlphaVectors::Vector& vector) {
    return std::inner_product(start.begin(), start.end(), vector.values.begin(), 0.0);
  });
  return static_cast<std::size_t>(best - vectors.begin());
}

/// The start and the file's node 0 change places, since a policy begins at node 0.
Policy read_policy_graph(std::string_view text, const Location& file, const Model& model,
                         std::optional<std::size_t> start_node) {
  const std::vector<TextLine> lines = filled_lines(text, file, kListSeparators);
  file.check(!lines.empty(), "this policy graph has no node. Is it cut off?");
  Policy policy{names_of(model.actions()), names_of(model.observations()),
                std::vector<Policy::Node>(lines.size())};
  std::vector<bool> given(lines.size());
  for (const TextLine& line : lines) {
    line.check(line.words.size() == 2 + policy.observations.size(),
               "this node has {} successors, but {} has {} observations. Use the model that it was "
               "solved for.",
               std::max<std::size_t>(line.words.size(), 2) - 2, model.name(),
               policy.observations.size());
    const auto node_number = [&](std::string_view word) {
      const u64 node = to_count(word).value_or(lines.size());
      line.check(node < lines.size(),
                 "'{:.40}' is not one of the {} nodes, counted from 0. If the solver had not "
                 "converged, use its .alpha file.",
                 word, lines.size());
      return node;
    };
    const u64 own = node_number(line.words[0]);
    line.check(!given[own], "this node has a line already. Keep only one.");
    given[own] = true;
    policy.nodes[own].action = action_number(line.words[1], line, model);
    for (std::size_t observation = 0; observation < policy.observations.size(); ++observation) {
      // These mark an observation that cannot follow.
      const std::string_view word = line.words[2 + observation];
      if (word == "X" || word == "x" || word == "-" || word == "-1") continue;
      policy.nodes[own].next.push_back({observation, node_number(word)});
    }
  }
  const std::size_t start = start_node ? *start_node : best_start(file, lines.size(), model);
  if (start >= lines.size()) {
    throw Error(fmt::format("`start_node={}` is not one of the {} nodes of {}, counted from 0.",
                            start, lines.size(), file.file));
  }
  std::swap(policy.nodes[0], policy.nodes[start]);
  for (Policy::Node& node : policy.nodes) {
    for (Policy::Branch& branch : node.next) {
      if (branch.node == 0 || branch.node == start) branch.node = start - branch.node;
    }
  }
  return policy;
}

std::vector<double> sparse_values(const XmlNode& vector, u64 length) {
  std::vector<double> values(length);
  for (const XmlNode& entry : vector.children()) {
    const std::string text = entry.text();
    const std::vector<std::string_view> words = split(text);
    entry.check(words.size() == 2 && entry.read_count(words[0]) < length,
                "an <Entry> needs an index below {}, then a value.", length);
    values[entry.read_count(words[0])] = entry.read_number(words[1]);
  }
  return values;
}

/// SARSOP numbers the fully observed part of a state apart, and gives each value of it its own
/// block of vectors.
AlphaVectors read_sarsop_policy(const XmlNode& root, const Model& model) {
  require_states(model, "a policy of alpha vectors");
  root.check(root.is("Policy"), "this is <{}>, not one of SARSOP's <Policy> files.", root.name());
  const XmlNode set = root.child("AlphaVector");
  const u64 length = set.read_count(set.attribute("vectorLength"));
  const std::string_view declared_blocks = set.attribute("numObsValue", false);
  const u64 blocks = declared_blocks.empty() ? 1 : set.read_count(declared_blocks);
  const u64 states = model.states().size();
  set.check(
      length > 0 && states % length == 0 && states / length == blocks,
      "the vectors are for {} states{}, but {} has {}. Use the model that they were solved for.",
      length, blocks == 1 ? "" : fmt::format(" in each of {} blocks", blocks), model.name(),
      states);
  AlphaVectors policy;
  for (const XmlNode& vector : set.children()) {
    if (!vector.is("Vector") && !vector.is("SparseVector")) continue;
    const u64 action = action_number(vector.attribute("action"), vector, model);
    const u64 block = blocks == 1 ? 0 : vector.read_count(vector.attribute("obsValue"));
    vector.check(block < blocks, "obsValue must be below {}.", blocks);
    vector.check((policy.vectors.size() + 1) * length <= limits::kFileBytes / sizeof(double),
                 "the vectors pass the limit of 1 GiB. Use a smaller policy.");
    std::vector<double> values =
        vector.is("Vector") ? numbers_in(vector.text(), vector) : sparse_values(vector, length);
    vector.check(values.size() == length, "this vector has {} values, but vectorLength is {}.",
                 values.size(), length);
    policy.vectors.push_back({action, std::move(values), block * length});
  }
  set.check(!policy.vectors.empty(), "this policy has no vector.");
  return policy;
}

}  // namespace

Policy read_number_lines(std::string_view text, const std::string& name, std::size_t width) {
  if (trimmed(text).starts_with('{')) return parse_policy(text, name);
  std::vector<std::string> actions;
  const auto add = [&](const std::vector<double>& numbers, const Location& where) {
    where.check(numbers.size() == width,
                "this step has {} numbers, and an action has {}. Give each step its own line, with "
                "decimal points.",
                numbers.size(), width);
    actions.push_back(fmt::format("{}", fmt::join(numbers, " ")));
  };
  if (trimmed(text).starts_with('[')) {
    const JsonDocument document(text, name);
    for (const JsonValue& step : document.root().items()) {
      std::vector<double> numbers;
      for (const JsonValue& item : step.is_list() ? step.items() : std::vector{step})
        numbers.push_back(item.number());
      add(numbers, step);
    }
  } else {
    for (const TextLine& line : filled_lines(text, {name}, kListSeparators))
      add(numbers_in(line.whole, line, kListSeparators), line);
  }
  return checked_sequence(actions, {name});
}

GivenPolicy parse_given_policy(std::string_view text, const std::string& name, const Model& model,
                               std::optional<std::size_t> start_node) {
  const Location file{name};
  const std::string_view opening = trimmed(text).substr(0, 1);
  const std::string extension = lowercase(std::filesystem::path(name).extension().string());
  GivenPolicy policy{{}, name};
  if (opening == "{" || opening == "[") {
    policy.rule = parse_policy(text, name);
  } else if (opening == "<") {
    policy.rule = read_sarsop_policy({text, name}, model);
  } else if (extension == ".pg" ||
             (extension != ".alpha" && looks_like_policy_graph(filled_lines(text, file), model))) {
    if (extension != ".pg") policy.notes.push_back(name + " was read as a policy graph.");
    policy.rule = read_policy_graph(text, file, model, std::exchange(start_node, {}));
  } else if (extension == ".alpha" || looks_like_alpha_vectors(filled_lines(text, file))) {
    policy.rule = read_alpha_vectors(text, file, model);
  } else {
    policy.rule = read_action_list(text, file, model);
  }
  if (start_node)
    throw Error(fmt::format("`start_node` is for a policy graph, which {} is not.", name));
  return policy;
}

}  // namespace tracegap::formats

tracegap::GivenPolicy tracegap::read_policy(const std::filesystem::path& path, const Model& model,
                                            std::optional<std::size_t> start_node) {
  return formats::parse_given_policy(plain_text(read_file(path), path), path, model, start_node);
}
