#include <utility>

#include "host/formats/files.hpp"
#include "host/formats/json.hpp"
#include "tracegap/policy.hpp"

namespace tracegap {

void write_policy(const Policy& policy, const std::filesystem::path& path) {
  using formats::Json;
  Json nodes = Json::array();
  for (const Policy::Node& node : policy.nodes) {
    Json next = Json::object();
    for (const auto& [observation, child] : node.next)
      next[policy.observations.at(observation)] = child;
    nodes.push_back({{"action", policy.actions.at(node.action)}, {"next", std::move(next)}});
  }
  formats::write_file(path, formats::json_line({{"format", "tracegap-policy"},
                                                {"version", 1},
                                                {"horizon", policy.horizon},
                                                {"gamma", policy.gamma},
                                                {"actions", policy.actions},
                                                {"observations", policy.observations},
                                                {"nodes", std::move(nodes)}}));
}

}  // namespace tracegap
