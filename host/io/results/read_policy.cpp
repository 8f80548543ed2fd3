#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "host/core/files.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/results/policies.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

namespace fs = std::filesystem;

/// A graph's nodes line up with the vectors that were written beside it.
std::size_t best_start(const fs::path& graph, std::size_t nodes, const Model& model) {
  const fs::path beside = fs::path(graph).replace_extension(".alpha");
  if (nodes == 1) return 0;
  if (std::error_code missing; !fs::exists(beside, missing)) {
    throw InputError(graph.string(), 0,
                     fmt::format("a policy graph does not say where it begins, and there is no {} "
                                 "to tell by. Give `start_node`.",
                                 beside.string()));
  }
  const std::string text = read_file(beside);
  const std::vector<AlphaVectors::Vector> vectors =
      formats::read_alpha_vectors(plain_text(text, beside.string()), beside.string(), model)
          .vectors;
  if (vectors.size() != nodes) {
    throw InputError(beside.string(), 0,
                     fmt::format("it has {} vectors, but {} has {} nodes. Give `start_node`.",
                                 vectors.size(), graph.string(), nodes));
  }
  const std::vector<double> start = model.start();
  const auto best = std::ranges::max_element(vectors, {}, [&](const AlphaVectors::Vector& vector) {
    return std::inner_product(start.begin(), start.end(), vector.values.begin(), 0.0);
  });
  return static_cast<std::size_t>(best - vectors.begin());
}

void begin_at(Policy& policy, std::size_t start, const std::string& name) {
  if (start >= policy.nodes.size()) {
    throw Error(fmt::format("`start_node={}` is not one of the {} nodes of {}, counted from 0.",
                            start, policy.nodes.size(), name));
  }
  std::swap(policy.nodes[0], policy.nodes[start]);
  for (Policy::Node& node : policy.nodes) {
    for (Policy::Branch& branch : node.next) {
      if (branch.node == 0 || branch.node == start) branch.node = start - branch.node;
    }
  }
}

}  // namespace

GivenPolicy read_policy(const fs::path& path, const Model& model,
                        std::optional<std::size_t> start_node) {
  const std::string name = path.string();
  const std::string bytes = read_file(path);
  const std::string_view text = plain_text(bytes, name);
  const std::string_view opening = trimmed(text).substr(0, 1);
  const std::string extension = lowercase(path.extension().string());
  GivenPolicy policy{{}, name};
  if (opening == "{" || opening == "[") {
    policy.rule = formats::read_json_policy(text, name);
  } else if (opening == "<") {
    policy.rule = formats::read_sarsop_policy(text, name, model);
  } else if (extension == ".pg" ||
             (extension != ".alpha" && formats::looks_like_policy_graph(text, model))) {
    if (extension != ".pg") policy.notes.push_back(name + " was read as a policy graph.");
    Policy graph = formats::read_policy_graph(text, name, model);
    begin_at(graph, start_node ? *start_node : best_start(path, graph.nodes.size(), model), name);
    policy.rule = std::move(graph);
    return policy;
  } else if (extension == ".alpha" || formats::looks_like_alpha_vectors(text)) {
    policy.rule = formats::read_alpha_vectors(text, name, model);
  } else {
    policy.rule = formats::read_action_list(text, name, model);
  }
  if (start_node)
    throw Error(fmt::format("`start_node` is for a policy graph, which {} is not.", name));
  return policy;
}

}  // namespace tracegap
