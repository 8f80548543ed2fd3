// What fitting a policy to models and to simulators have in common.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "host/systems/policy/controller.hpp"
#include "tracegap/abilities.hpp"

namespace tracegap {

/// A policy, by its name, and the system that it was made for.
struct Fitting {
  std::string policy;
  AnySystem first;

  [[noreturn]] void refuse(const std::string& fault) const;
  [[noreturn]] void refuse_action(const std::string& name, std::span<const std::string> all) const;
};

/// A policy's nodes, checked and ready to follow.
class PolicyGraph {
 public:
  /// `number_of` numbers an action by its name. Throws `Error` if the policy does not fit.
  PolicyGraph(const Policy& policy, const Fitting& fitting, bool shows_reset,
              const std::function<std::size_t(const std::string& action)>& number_of);

  /// The node that takes no action, and moves on at the reset. Without a reset, node 0 is first.
  [[nodiscard]] std::size_t before_reset() const { return before_reset_; }
  [[nodiscard]] std::size_t action(std::size_t node) const { return nodes_[node].action; }
  /// `names` are the policy's indices for what was seen, the closest first.
  [[nodiscard]] std::optional<std::size_t> next(std::size_t node,
                                                std::span<const std::size_t> names) const;

 private:
  std::vector<Policy::Node> nodes_;
  std::size_t before_reset_;
};

/// Finds a run's observation among a graph's names, or for alpha vectors among their model's.
using Recognise = std::function<std::span<const std::size_t>(u32 observation)>;

/// `own_actions` has the first system's index of each of the run's actions. The policy must outlive
/// the controller.
std::unique_ptr<Controller> make_controller(const GivenPolicy& policy, const AnySystem& first,
                                            const Alphabet& run, std::span<const u32> own_actions,
                                            Recognise recognise);

}  // namespace tracegap
