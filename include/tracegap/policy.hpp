#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegap {

/// A tester: it takes a node's action, and the observation leads it to the next node. It starts at
/// node 0 and stops at an observation that leads nowhere.
struct Policy {
  struct Branch {
    std::size_t observation;
    std::size_t node;

    bool operator==(const Branch&) const = default;
  };

  struct Node {
    std::size_t action;
    std::vector<Branch> next;
    /// The node for every observation that `next` leaves out.
    std::optional<std::size_t> otherwise{};

    bool operator==(const Node&) const = default;
  };

  std::vector<std::string> actions;
  std::vector<std::string> observations;
  std::vector<Node> nodes;
  /// The setting that the policy was learned for.
  std::uint32_t horizon = 0;
  double gamma = 0;
  /// Whether node 0 takes no action, and branches on the observation at reset.
  bool begins_at_reset = false;

  bool operator==(const Policy&) const = default;
};

/// As versioned JSON, and back. `parse_policy` throws `InputError`.
std::string policy_text(const Policy& policy);
Policy parse_policy(std::string_view text, const std::string& name = "<text>");

/// Writes that JSON. The file is replaced whole or not at all. Throws `Error`.
void write_policy(const Policy& policy, const std::filesystem::path& path);

}  // namespace tracegap
