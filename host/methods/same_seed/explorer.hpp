// Chooses the episodes that two simulators are held to, so as to reach what is rare.
#pragma once

#include <memory>

#include "host/methods/same_seed/twins.hpp"

namespace tracegap::same_seed {

struct ExplorerSettings {
  u64 seed;
  /// The most steps of an episode.
  u32 episode_limit;
  /// The user's own tester, or empty. It gives shared actions.
  Agent agent;
  bool agent_only;
};

/// Shares its steps among kinds of episodes. Some begin under a new seed. Others replay the way to
/// where a number took a rare value, and go on from there, as in Go-Explore.
class Explorer {
 public:
  /// The twins must outlive this.
  Explorer(Twins& twins, ExplorerSettings settings);

  /// Nothing once the run has stopped.
  std::optional<TwinEpisodes> next();

 private:
  enum Kind : std::size_t { kWhole, kReturn, kShort, kByAgent, kKinds };

  /// Where a feature, which is one number at one value, was seen while it was rare.
  struct Place {
    std::shared_ptr<const Route> route;
    u32 steps;
    u32 feature;
    u32 returns = 0;
  };

  u64 draw() { return hashed(settings_.seed, ++draws_); }
  [[nodiscard]] Kind next_kind() const;
  /// The lower, the better it is to return to.
  [[nodiscard]] double staleness(const Place& place) const;
  /// The action that last led from this view to the least visited one, or has not been tried.
  u32 least_known_action(u64 view, std::span<const std::uint8_t> mask);
  u32 feature_of(u32 place, double value);
  void learn(const TwinEpisodes& played, std::size_t from);

  Twins& twins_;
  ExplorerSettings settings_;
  u64 draws_ = 0;
  std::array<double, kKinds> spent_{};
  std::vector<Place> places_;
  /// The largest size of each number so far.
  std::vector<double> sizes_;
  // By hash: how often a feature and a view have come, and the view that an action led to.
  std::vector<u32> feature_counts_;
  std::vector<u32> visits_;
  std::vector<u32> successors_;
};

}  // namespace tracegap::same_seed
