// Moves all the processes at a node together.
//
// Given its history, a process's hidden state is an independent draw from the system's belief,
// since no action depends on one. So the processes that take an edge show independent observations
// with the belief's chances, and one multinomial draw gives their counts the law that episodes
// would. Where a crowd is too small to repay its beliefs, each of its processes draws a state from
// the belief and walks on as a `kernels::Single`. Who takes which action, and who walks on alone,
// depends only on counts from earlier rounds or nearer the root, and on the tester's own draws.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "host/methods/sources/forecasts.hpp"
#include "host/methods/tree/count_source.hpp"
#include "kernels/backend.hpp"
#include "kernels/cpu/dealer.hpp"

namespace tracegap {

/// When crowds are dealt. These are part of what a seed means, so only tests change them.
struct CrowdRules {
  /// Smaller rounds run as episodes, which try more sequences of actions and so detect sooner.
  u64 least_round = 1024;
  /// A node whose forecasts take no more nanoseconds than this is always dealt.
  double trifling_cost = 8000;
  /// The nanoseconds that a process would cost if it walked on alone.
  double process_cost = 5;
};

struct CrowdSettings {
  /// For the beliefs and forecasts that are kept.
  u64 max_bytes;
  kernels::DealerTarget target = kernels::dealer_targets().front();
  CrowdRules rules{};
};

/// What the crowd sampler needs of two models. All must outlive it.
struct CrowdSystems {
  const Predictors& predictors;
  u64 seed;
  /// Gives the device that runs processes one by one, ready to freeze the tree.
  std::function<kernels::Backend&(const Tree& tree)> device;
  /// Turns states of a system's belief at a node into those of its sampling table.
  std::function<void(u32 system, NodeId node, std::span<kernels::Single> singles)> name_states;
};

/// About how many nanoseconds each entry of a belief costs.
struct BeliefCosts {
  double predict = 0;
  double advance = 0;
};

/// Unlike a back end's, its counts depend on how a round is split between `run`s. So its
/// `steps_per_launch` follows from the job alone.
class CrowdSampler final : public CountSource {
 public:
  /// `workers` must outlive the sampler. It serves one tree.
  CrowdSampler(CrowdSystems systems, const CrowdSettings& settings,
               const kernels::Workers& workers);

  void freeze(const Tree& tree, const Round& round) override;
  void run(u64 first, u64 count) override;
  const kernels::Counts& collect() override;
  [[nodiscard]] u64 steps_per_launch() const override;

 private:
  struct Crowd {
    NodeId node;
    kernels::CountPair size;
  };

  /// The part of a crowd that takes one action, while it waits to be dealt.
  struct EdgeCrowd {
    EdgeId edge;
    u32 row;
    kernels::CountPair size;
    EdgeForecast forecast;
  };

  /// The part of an edge's crowd that showed one observation.
  struct Share {
    kernels::NovelCount counted;
    u32 row;
  };

  /// What one task leaves.
  struct alignas(64) Yield {
    std::vector<Crowd> children;
    std::vector<Crowd> thin;
  };

  struct alignas(64) Scratch {
    kernels::Dealer dealer;
    std::vector<u64> weights{};
    std::vector<EdgeCrowd> waiting{};
    std::size_t waiting_counts = 0;
    std::vector<kernels::Deal> deals{};
    std::vector<u32> counts{};
    std::vector<Share> shares{};
    std::vector<Crowd> children{};
    /// What the round's first run touched. If that was all, only these rows need clearing.
    std::vector<u32> edges{};
    std::vector<kernels::IndexRange<SlotId>> rows{};
    std::vector<kernels::NovelCount> novel{};
  };

  /// Where a thin crowd's processes go in the lists of singles.
  struct Placing {
    kernels::CountPair first;
    u32 first_tester;
    u32 testers;
  };

  kernels::Backend& device();
  bool is_worth_dealing(const Crowd& crowd, std::size_t worker);
  bool add_singles(const kernels::Counts& singles);
  void deal_level(u64 first);
  void deal_crowds(std::span<const Crowd> crowds, std::size_t worker, Yield& yield);
  void choose_actions(const Crowd& crowd, std::size_t worker);
  void deal_waiting(std::size_t worker, Yield& yield);
  std::span<const Share> list_shares(Scratch& scratch) const;
  void record(std::span<const Share> shares, Scratch& scratch, Yield& yield);
  void disperse(u64 first);
  void draw_states(const Crowd& crowd, const Placing& placing, std::size_t worker);

  CrowdSystems systems_;
  CrowdRules rules_;
  const kernels::Workers& workers_;
  Predictors filters_;
  std::array<BeliefCosts, 2> costs_;
  Forecasts forecasts_;
  std::vector<Scratch> scratch_;
  /// Whether each node has been dealt, and so has paid for its forecasts.
  PagedBy<NodeId, bool> dealt_;

  const Tree* tree_ = nullptr;
  kernels::FrozenTree view_{};
  bool keeps_forecasts_ = true;
  bool deals_round_ = false;
  kernels::Backend* device_ = nullptr;
  kernels::Counts counts_;
  u32 runs_ = 0;
  /// The share of the last run's processes that walked on alone.
  double single_share_ = 1;

  u32 tasks_ = 0;
  std::vector<Crowd> level_;
  std::vector<Crowd> thin_;
  std::vector<Yield> yields_;
  std::array<std::vector<kernels::Single>, 2> singles_;
};

/// Whether `sampler=auto` takes crowds for a budget of so many episodes.
bool crowds_pay(const Predictors& predictors, u64 episodes);

}  // namespace tracegap
