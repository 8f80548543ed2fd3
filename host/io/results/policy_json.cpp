#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/files.hpp"
#include "host/core/limits.hpp"
#include "host/io/results/policies.hpp"
#include "host/io/text/json_document.hpp"

namespace tracegap {

std::string policy_text(const Policy& policy) {
  using formats::json_string;
  std::vector<std::string> nodes;
  for (const Policy::Node& node : policy.nodes) {
    std::vector<std::string> next;
    next.reserve(node.next.size());
    for (const auto& [observation, child] : node.next) {
      next.push_back(
          fmt::format("{}: {}", json_string(policy.observations.at(observation)), child));
    }
    const bool is_reset = policy.begins_at_reset && nodes.empty();
    nodes.push_back(fmt::format(
        R"({{"action": {}, "next": {{{}}}{}}})",
        is_reset ? "null" : json_string(policy.actions.at(node.action)), fmt::join(next, ", "),
        node.otherwise ? fmt::format(R"(, "otherwise": {})", node.otherwise.value_or(0)) : ""));
  }
  const auto list = [](const std::vector<std::string>& names) {
    return names.empty() ? "[]" : formats::json_symbols(Symbols(names));
  };
  return fmt::format(
      "{{\"format\": \"tracegap-policy\", \"version\": 1, \"horizon\": {}, "
      "\"gamma\": {},\n \"actions\": {},\n \"observations\": {}{}}}\n",
      policy.horizon, policy.gamma, list(policy.actions), list(policy.observations),
      formats::json_rows("nodes", nodes));
}

void write_policy(const Policy& policy, const std::filesystem::path& path) {
  write_file(path, policy_text(policy));
}

Policy parse_policy(std::string_view text, const std::string& name) {
  return formats::read_json_policy(text, name);
}

namespace formats {

Policy read_json_policy(std::string_view text, const std::string& name) {
  const JsonDocument document(text, name);
  const JsonValue root = document.root();
  if (root.is_list()) {
    std::vector<std::string> actions;
    for (const JsonValue& action : root.items()) actions.push_back(action.name());
    return action_sequence(actions);
  }
  if (document.format() != "tracegap-policy") {
    root["format"].fail(fmt::format("this is a {} file, not a policy.", document.format()));
  }
  root.allow_only({"format", "version", "horizon", "gamma", "actions", "observations", "nodes"});
  Policy policy;
  const JsonSymbols actions(root["actions"], "action", limits::kActions);
  policy.actions = names_of(actions.symbols());
  std::optional<JsonSymbols> observations;
  if (!root["observations"].is_list() || !root["observations"].items().empty()) {
    observations.emplace(root["observations"], "observation", limits::kObservations);
    policy.observations = names_of(observations->symbols());
  }
  if (const auto horizon = root.find("horizon")) {
    policy.horizon = static_cast<u32>(horizon->count(limits::kHorizon));
  }
  if (const auto gamma = root.find("gamma")) policy.gamma = gamma->probability();

  const std::vector<JsonValue> nodes = root["nodes"].items();
  for (const JsonValue& item : nodes) {
    item.allow_only({"action", "next", "otherwise"});
    const bool is_reset = policy.nodes.empty() && item["action"].is_null();
    policy.begins_at_reset = policy.begins_at_reset || is_reset;
    Policy::Node& node =
        policy.nodes.emplace_back(Policy::Node{is_reset ? 0 : actions.index(item["action"]), {}});
    for (const auto& [observation, child] : item["next"].members()) {
      if (!observations) item.fail("'observations' is empty. List the ones that the nodes use.");
      node.next.push_back({observations->index(observation, item), child.count(nodes.size() - 1)});
    }
    std::ranges::sort(node.next, {}, &Policy::Branch::observation);
    if (const auto otherwise = item.find("otherwise"))
      node.otherwise = otherwise->count(nodes.size() - 1);
  }
  return policy;
}

}  // namespace formats
}  // namespace tracegap
