// The "tracegap-policy" format.
#include <algorithm>

#include "host/core/files.hpp"
#include "host/core/limits.hpp"
#include "host/io/text/json_document.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {

std::string policy_text(const Policy& policy) {
  const std::vector<std::string> actions = formats::json_strings(policy.actions);
  const std::vector<std::string> observations = formats::json_strings(policy.observations);
  std::vector<std::string> nodes;
  for (const Policy::Node& node : policy.nodes) {
    std::string next;
    for (const auto& [observation, child] : node.next)
      next +=
          fmt::format("{}{}: {}", next.empty() ? "" : ", ", observations.at(observation), child);
    nodes.push_back(fmt::format(
        R"({{"action": {}, "next": {{{}}}{}}})",
        policy.begins_at_reset && nodes.empty() ? "null" : actions.at(node.action), next,
        node.otherwise ? fmt::format(R"(, "otherwise": {})", node.otherwise.value_or(0)) : ""));
  }
  return fmt::format(
      "{{\"format\": \"tracegap-policy\", \"version\": 1, \"horizon\": {}, "
      "\"gamma\": {},\n \"actions\": [{}],\n \"observations\": [{}]{}}}\n",
      policy.horizon, policy.gamma, fmt::join(actions, ", "), fmt::join(observations, ", "),
      formats::json_rows("nodes", nodes));
}

void write_policy(const Policy& policy, const std::filesystem::path& path) {
  write_file(path, policy_text(policy));
}

Policy parse_policy(std::string_view text, const std::string& name) {
  using namespace formats;
  const JsonDocument document(text, name);
  const JsonValue root = document.root();
  if (root.is_list()) return action_sequence(root.names());
  root["format"].check(root.format() == "tracegap-policy", "this is a {} file, not a policy.",
                       root.format());
  root.allow_only({"format", "version", "horizon", "gamma", "actions", "observations", "nodes"});
  Policy policy;
  const JsonSymbols actions(root["actions"], "action", limits::kActions);
  policy.actions = names_of(actions.symbols());
  std::optional<JsonSymbols> observations;
  if (!root["observations"].is_list() || !root["observations"].items().empty()) {
    observations.emplace(root["observations"], "observation", limits::kObservations);
    policy.observations = names_of(observations->symbols());
  }
  if (const auto horizon = root.find("horizon"))
    policy.horizon = horizon->count<u32>(limits::kHorizon);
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

}  // namespace tracegap
