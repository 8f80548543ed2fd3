#include "host/methods/sources/crowd_sampler.hpp"

#include <algorithm>
#include <utility>

#include "host/systems/model/filter.hpp"
#include "kernels/cpu/novel_log.hpp"

namespace tracegap {
namespace {

using kernels::CountPair;

/// The crowds in one task. Each task has its own random stream, so this is part of what a seed
/// means.
constexpr std::size_t kTaskCrowds = 64;
constexpr std::size_t kTaskThinCrowds = 8;
/// Waiting crowds are dealt once their counts fill this much, which stays in the nearest cache.
constexpr std::size_t kMostWaitingCounts = 6144;
/// The most processes that must take one action together.
constexpr u32 kMostPacket = 256;
/// A larger crowd is dealt at any cost, so that it need not be split between lists of singles.
constexpr u64 kLargestThinCrowd = kernels::kMaxSingles / 2;
/// Larger tables leave the cache, and take too long to fill for a short run.
constexpr u64 kFilterBytes = 8 << 20;
/// The nanoseconds to put one entry of a belief in an alias table.
constexpr double kAliasCost = 10;
/// The steps of single processes in a `run`: about a tenth of a second.
constexpr double kSingleStepsPerLaunch = 0x1p23;

u64 total(const CountPair& size) {
  return u64{size[0]} + size[1];
}

/// Nothing for a PSR, whose episodes need its beliefs too. These follow from the system alone, and
/// are never measured, since they decide which crowds are dealt.
BeliefCosts costs_of(const AlignedPair& pair, std::size_t side) {
  const auto* dynamics = std::get_if<Dynamics>(&pair.systems[side]);
  if (dynamics == nullptr) return {};
  const double transitions =
      as_double(dynamics->transitions.entries()) / as_double(dynamics->transitions.size());
  const double emitted =
      as_double(dynamics->emissions.entries()) / as_double(dynamics->emissions.size());
  const std::size_t observations = pair.observations.size();
  if (observations <= Filter::kMostListedObservations &&
      dynamics->transitions.size() * observations * sizeof(double) <= kFilterBytes / 2)
    return {1 + as_double(observations) / 16, 2 + 1.5 * transitions};
  return {2 + 3 * transitions + 2 * emitted, 15 + 5 * transitions};
}

u32 children_of(const TreeShape& tree, NodeId node) {
  u32 children = 0;
  for (const EdgeId edge : tree.edges_of(node)) {
    for (const SlotId slot : tree.slots_of(edge))
      children += tree.child_at(slot) != kNoChild ? 1 : 0;
  }
  return children;
}

/// The nanoseconds to forecast some actions from a belief, and to carry it to some children.
double dealing_cost(const BeliefCosts& costs, std::size_t belief_size, u32 actions, u32 children) {
  if (costs.advance == 0) return 0;
  return as_double(belief_size) *
         (actions * costs.predict + children * (costs.advance + kAliasCost));
}

}  // namespace

CrowdSampler::CrowdSampler(CrowdSystems systems, const CrowdSettings& settings,
                           const kernels::Workers& workers)
    : systems_(std::move(systems)),
      rules_(settings.rules),
      workers_(workers),
      filters_(systems_.predictors.tabulated(kFilterBytes, workers)),
      costs_{costs_of(filters_.pair(), 0), costs_of(filters_.pair(), 1)},
      forecasts_(filters_, workers.size(), settings.max_bytes),
      scratch_(workers.size(), Scratch{kernels::Dealer(settings.target)}) {}

void CrowdSampler::freeze(const Tree& tree, const Round& round) {
  tree_ = &tree;
  view_ = tree.view(round.cohort);
  device_ = nullptr;
  forecasts_.follow(tree);
  dealt_.resize(tree.node_count());
  keeps_forecasts_ = !forecasts_.is_full();
  const auto size = static_cast<u32>(2 * round.episodes);
  deals_round_ = round.episodes >= rules_.least_round && is_worth_dealing({kRoot, {size, size}}, 0);
  if (!deals_round_) return;

  counts_.reset(view_.slots, counts_.edges ? view_.slots : 0);
  workers_.for_ranges(scratch_.size(), 1, [&](std::size_t worker, std::size_t, std::size_t) {
    Scratch& scratch = scratch_[worker];
    for (const auto& [begin, end] : scratch.rows) {
      std::fill(counts_.slots.data() + begin, counts_.slots.data() + end, CountPair{});
    }
    scratch.rows.clear();
    scratch.edges.clear();
  });
  runs_ = 0;
}

kernels::Backend& CrowdSampler::device() {
  if (device_ == nullptr) {
    device_ = &systems_.device(*tree_);
    device_->freeze(view_);
  }
  return *device_;
}

u64 CrowdSampler::steps_per_launch() const {
  constexpr double kLeastShare = 0x1p-30;
  return static_cast<u64>(kSingleStepsPerLaunch /
                          (deals_round_ ? std::max(single_share_, kLeastShare) : 1));
}

void CrowdSampler::run(u64 first, u64 count) {
  if (!deals_round_) return device().run(first, count);
  const auto size = static_cast<u32>(2 * count);
  ++runs_;
  tasks_ = 0;
  thin_.clear();
  for (level_ = {{kRoot, {size, size}}}; !level_.empty();) deal_level(first);
  u64 singles = 0;
  for (const Crowd& crowd : thin_) singles += total(crowd.size);
  single_share_ = as_double(singles) / as_double(kernels::kProcesses * count);
  disperse(first);
}

const kernels::Counts& CrowdSampler::collect() {
  if (!deals_round_) return device().collect();
  for (Scratch& scratch : scratch_) {
    counts_.novel.insert(counts_.novel.end(), scratch.novel.begin(), scratch.novel.end());
    scratch.novel.clear();
  }
  kernels::sort_novel(counts_.novel);
  const bool knows_edges = device_ == nullptr || add_singles(device_->collect());
  if (runs_ != 1 || !knows_edges) return counts_;
  // In one run, no edge has both a crowd and singles.
  counts_.edges.emplace();
  for (const Scratch& scratch : scratch_) {
    counts_.edges->insert(counts_.edges->end(), scratch.edges.begin(), scratch.edges.end());
  }
  return counts_;
}

/// Returns whether they came with a list of their edges.
bool CrowdSampler::add_singles(const kernels::Counts& singles) {
  kernels::merge_novel(counts_.novel, singles.novel);
  const auto add = [&](kernels::IndexRange<SlotId> slots) {
    for (const SlotId slot : slots) {
      for (std::size_t system = 0; system < 2; ++system)
        counts_.slots[slot.value][system] += singles.slots[slot.value][system];
    }
  };
  if (!singles.edges) {
    add({0, view_.slots});
    return false;
  }
  Scratch& scratch = scratch_.front();
  for (const u32 edge : *singles.edges) {
    scratch.edges.push_back(edge);
    add(scratch.rows.emplace_back(tree_->slots_of(EdgeId(edge))));
  }
  return true;
}

// Renting or buying: a node's forecasts are bought once its processes have cost as much.
bool CrowdSampler::is_worth_dealing(const Crowd& crowd, std::size_t worker) {
  if ((keeps_forecasts_ && dealt_[crowd.node]) || total(crowd.size) > kLargestThinCrowd)
    return true;
  const BeliefPair beliefs = forecasts_.beliefs(crowd.node, worker);
  const u32 actions = tree_->forced_action(crowd.node) ? 1 : view_.actions;
  const auto cost = [&](u32 children) {
    return dealing_cost(costs_[0], beliefs[0].size(), actions, children) +
           dealing_cost(costs_[1], beliefs[1].size(), actions, children);
  };
  if (cost(1) <= rules_.trifling_cost) return dealt_[crowd.node] = true;
  const u64 earlier = keeps_forecasts_ ? 2 * tree_->node_visits(crowd.node) : 0;
  return dealt_[crowd.node] = as_double(earlier + total(crowd.size)) * rules_.process_cost >=
                              cost(children_of(*tree_, crowd.node));
}

void CrowdSampler::deal_level(u64 first) {
  const std::size_t tasks = (level_.size() + kTaskCrowds - 1) / kTaskCrowds;
  if (yields_.size() < tasks) yields_.resize(tasks);
  workers_.for_ranges(
      level_.size(), kTaskCrowds, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        const auto task = static_cast<u32>(begin / kTaskCrowds);
        scratch_[worker].dealer.start(systems_.seed, first, tasks_ + task);
        deal_crowds(std::span(level_).subspan(begin, end - begin), worker, yields_[task]);
      });
  tasks_ += static_cast<u32>(tasks);
  level_.clear();
  for (const Yield& yield : std::span(yields_).first(tasks)) {
    level_.insert(level_.end(), yield.children.begin(), yield.children.end());
    thin_.insert(thin_.end(), yield.thin.begin(), yield.thin.end());
  }
}

void CrowdSampler::deal_crowds(std::span<const Crowd> crowds, std::size_t worker, Yield& yield) {
  yield.children.clear();
  yield.thin.clear();
  for (const Crowd& crowd : crowds) {
    __builtin_prefetch(view_.choices + tree_->edge(crowd.node, 0).value);
    forecasts_.prefetch(crowd.node);
  }
  for (const Crowd& crowd : crowds) {
    if (crowd.node != kRoot && !is_worth_dealing(crowd, worker)) {
      yield.thin.push_back(crowd);
      continue;
    }
    choose_actions(crowd, worker);
    if (scratch_[worker].waiting_counts >= kMostWaitingCounts) deal_waiting(worker, yield);
  }
  deal_waiting(worker, yield);
}

// The crowd is cut into packets, each with a like share of both systems, so that they meet on the
// same edges. The packets lie evenly along the policy's chances, from a random start.
void CrowdSampler::choose_actions(const Crowd& crowd, std::size_t worker) {
  Scratch& scratch = scratch_[worker];
  const u32 first_edge = tree_->edge(crowd.node, 0).value;
  const auto send = [&](u32 action, u32 row, const CountPair& size) {
    const EdgeId edge(first_edge + action);
    const EdgeForecast forecast = forecasts_.at(edge, worker);
    scratch.waiting.push_back({edge, row, size, forecast});
    scratch.waiting_counts += 2 * std::size_t{forecast.outcomes + kernels::kSpareCounts};
    forecast.prefetch();
  };
  const u64 packet = std::min(kernels::kProcesses * view_.cohort, kMostPacket);
  if (total(crowd.size) <= packet) {
    const auto [action, row] =
        kernels::draw(view_.choices, first_edge, view_.actions, *scratch.dealer.take(1));
    return send(action, row, crowd.size);
  }

  tree_->policy().count_words(crowd.node, scratch.weights);
  const u64 packets = (total(crowd.size) + packet - 1) / packet;
  const u32* words = scratch.dealer.take(2);
  const u64 rounding = words[1] * packets >> 32;
  u64 reach = words[0];
  CountPair sent{};
  for (u32 action = 0; action < view_.actions; ++action) {
    const u64 before = reach >> 32;
    reach += scratch.weights[action] * packets;
    if (reach >> 32 == before) continue;
    CountPair size;
    for (u32 system = 0; system < 2; ++system) {
      size[system] = static_cast<u32>((crowd.size[system] * (reach >> 32) + rounding) / packets) -
                     sent[system];
      sent[system] += size[system];
    }
    if (total(size) > 0) send(action, tree_->row_of(EdgeId(first_edge + action)), size);
  }
}

void CrowdSampler::deal_waiting(std::size_t worker, Yield& yield) {
  Scratch& scratch = scratch_[worker];
  scratch.counts.assign(std::exchange(scratch.waiting_counts, 0), 0);
  scratch.deals.resize(2 * scratch.waiting.size());
  u32* counts = scratch.counts.data();
  kernels::Deal* deal = scratch.deals.data();
  for (const EdgeCrowd& crowd : scratch.waiting) {
    for (u32 system = 0; system < 2; ++system) {
      *deal++ = {crowd.forecast.tails(system), counts, crowd.forecast.outcomes, crowd.size[system]};
      counts += crowd.forecast.outcomes + kernels::kSpareCounts;
    }
  }
  scratch.dealer.deal(scratch.deals);
  record(list_shares(scratch), scratch, yield);
  scratch.waiting.clear();
  forecasts_.release(worker);
}

// Listing the shares first lets their slots' cache misses overlap.
std::span<const CrowdSampler::Share> CrowdSampler::list_shares(Scratch& scratch) const {
  if (scratch.shares.size() < scratch.counts.size()) scratch.shares.resize(scratch.counts.size());
  Share* end = scratch.shares.data();
  const u32* counts = scratch.counts.data();
  for (const EdgeCrowd& crowd : scratch.waiting) {
    const u32 outcomes = crowd.forecast.outcomes;
    const u32* observations = crowd.forecast.observations();
    const u32* second_counts = counts + outcomes + kernels::kSpareCounts;
    const u32 edge = crowd.edge.value;
    const u32 row = crowd.row;
    const Share* begin = end;
    for (u32 i = 0; i < outcomes; ++i) {
      const CountPair seen{counts[i], second_counts[i]};
      *end = {{edge, observations[i], seen}, row};
      end += (seen[0] | seen[1]) != 0 ? 1 : 0;
    }
    counts = second_counts + outcomes + kernels::kSpareCounts;
    for (const Share& share : std::span<const Share>(begin, end)) {
      const u32 slot = kernels::slot_for(row, share.counted.observation);
      __builtin_prefetch(view_.links + slot);
      __builtin_prefetch(counts_.slots.data() + slot, 1);
    }
    if (runs_ == 1) {
      scratch.edges.push_back(edge);
      scratch.rows.push_back(tree_->slots_of(crowd.edge));
    }
  }
  return {scratch.shares.data(), end};
}

void CrowdSampler::record(std::span<const Share> shares, Scratch& scratch, Yield& yield) {
  // Whether a share has a child is as good as random, so it is not branched on.
  if (scratch.children.size() < shares.size()) scratch.children.resize(shares.size());
  Crowd* end = scratch.children.data();
  const u32* links = view_.links;
  CountPair* slots = counts_.slots.data();
  for (const auto& [counted, row] : shares) {
    const u32 slot = kernels::slot_for(row, counted.observation);
    const u32 link = links[slot];
    if (kernels::link_tag(link) != kernels::tag_for(row, counted.observation)) {
      scratch.novel.push_back(counted);
      continue;
    }
    slots[slot] = {slots[slot][0] + counted.count[0], slots[slot][1] + counted.count[1]};
    *end = {NodeId(kernels::link_child(link)), counted.count};
    end += kernels::link_child(link) != 0 ? 1 : 0;
  }
  // A link names its child by the first edge.
  for (const Crowd& child : std::span(scratch.children.data(), end)) {
    yield.children.push_back({tree_->node_of(EdgeId(child.node.value)), child.size});
  }
}

// A process leaves its crowd at most once, so the names of the run's episodes suffice for its
// singles and their testers. Small crowds share a tester, up to the size of a cohort.
void CrowdSampler::disperse(u64 first) {
  const u32 cohort = 2 * view_.cohort;
  std::array<u64, 2> names{kernels::process_name(first, 0), kernels::process_name(first, 0)};
  u64 first_tester = first;
  std::vector<Placing> placings;
  for (std::span<const Crowd> left = thin_; !left.empty(); left = left.subspan(placings.size())) {
    placings.clear();
    CountPair sizes{};
    u32 testers = 0;
    for (u32 room = 0; placings.size() < left.size() && total(sizes) < kLargestThinCrowd;) {
      const CountPair& size = left[placings.size()].size;
      const u32 larger = std::max(size[0], size[1]);
      if (larger <= room) {
        placings.push_back({sizes, testers - 1, 1});
        room -= larger;
      } else {
        placings.push_back({sizes, testers, (larger + cohort - 1) / cohort});
        testers += placings.back().testers;
        room = larger < cohort ? cohort - larger : 0;
      }
      sizes = {sizes[0] + size[0], sizes[1] + size[1]};
    }
    for (u32 system = 0; system < 2; ++system) {
      if (singles_[system].size() < sizes[system]) singles_[system].resize(sizes[system]);
    }
    kernels::Backend& backend = device();
    workers_.for_ranges(placings.size(), kTaskThinCrowds,
                        [&](std::size_t begin, std::size_t end, std::size_t worker) {
                          scratch_[worker].dealer.start(systems_.seed, first,
                                                        tasks_ + static_cast<u32>(begin));
                          for (std::size_t i = begin; i < end; ++i)
                            draw_states(left[i], placings[i], worker);
                        });
    tasks_ += static_cast<u32>(placings.size());
    backend.run_singles({kernels::Singles{singles_[0].data(), sizes[0], names[0], first_tester},
                         kernels::Singles{singles_[1].data(), sizes[1], names[1], first_tester}});
    names = {names[0] + sizes[0], names[1] + sizes[1]};
    first_tester += testers;
  }
}

void CrowdSampler::draw_states(const Crowd& crowd, const Placing& placing, std::size_t worker) {
  const u32 first_edge = tree_->edge(crowd.node, 0).value;
  for (u32 system = 0; system < 2; ++system) {
    const std::span singles =
        std::span(singles_[system]).subspan(placing.first[system], crowd.size[system]);
    if (singles.empty()) continue;
    // A PSR has no hidden state to draw.
    const kernels::Column only{};
    const std::span<const kernels::Column> states =
        std::holds_alternative<Dynamics>(systems_.predictors.pair().systems[system])
            ? forecasts_.states(crowd.node, system, worker)
            : std::span(&only, 1);
    const auto width = static_cast<u32>(states.size());
    kernels::Single* single = singles.data();
    for (u32 tester = 0; tester < placing.testers; ++tester) {
      const kernels::Single* end = singles.data() + singles.size() * (tester + 1) / placing.testers;
      for (const u32* word = scratch_[worker].dealer.take(static_cast<u32>(end - single));
           single != end; ++single, ++word) {
        *single = {first_edge, kernels::draw(states.data(), 0, width, *word).target,
                   placing.first_tester + tester};
      }
    }
    systems_.name_states(system, crowd.node, singles);
  }
  forecasts_.release(worker);
}

// A few steps down the likeliest path show how large beliefs are, once the start has been narrowed.
bool crowds_pay(const Predictors& predictors, u64 episodes) {
  constexpr u32 kSteps = 4;
  // For each nanosecond that a node costs. The samplers tie at about this on Tag and RockSample.
  constexpr double kEpisodesPerNanosecond = 40;
  const CrowdRules rules;
  if (episodes / 4 < rules.least_round) return false;
  const auto actions = static_cast<u32>(predictors.pair().actions.size());
  double cost = 0;
  for (u32 system = 0; system < 2; ++system) {
    const BeliefCosts costs = costs_of(predictors.pair(), system);
    if (costs.advance == 0) continue;
    Belief belief(predictors[system].start().begin(), predictors[system].start().end());
    std::vector<Weighted> chances;
    for (u32 step = 0; step < kSteps; ++step) {
      predictors[system].predict(belief, step % actions, chances);
      predictors[system].advance(Belief(belief), step % actions,
                                 std::ranges::max(chances, {}, &Weighted::weight).index, belief);
      cost += dealing_cost(costs, belief.size(), actions, 1) / kSteps;
    }
  }
  return as_double(episodes) >= kEpisodesPerNanosecond * cost;
}

}  // namespace tracegap
