#include "host/belief/search/pair_forecaster.hpp"

#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/filter.hpp"

namespace tracegap::belief {
namespace {

/// In nanoseconds: a visit's own; an action's, when it is predicted alone; and a term's, then.
constexpr u64 kVisitWork = 150;
constexpr u64 kSparseActionWork = 80;
constexpr u64 kSparseTermWork = 4;

}  // namespace

u64 PairForecaster::foresee(const Predictors& systems, const std::array<Belief, 2>& beliefs,
                            u32 first_action, u32 actions) {
  const std::array filters{systems.filter(0), systems.filter(1)};
  observations_ = static_cast<u32>(systems.pair().observations.size());
  const u64 columns = u64{actions} * observations_;
  u64 listing = kVisitWork + columns;
  u64 sparse = kVisitWork + actions * kSparseActionWork;
  lists_all_ = true;
  for (std::size_t side = 0; side < 2; ++side) {
    const u64 terms = beliefs[side].size() * systems.row_entries(side);
    sparse += (actions + 1) * terms * kSparseTermWork;
    lists_all_ = lists_all_ && filters[side] != nullptr && filters[side]->shown() != nullptr;
    if (lists_all_)
      listing += static_cast<u64>(static_cast<double>(beliefs[side].size()) *
                                  filters[side]->work_per_entry(actions));
  }
  lists_all_ = lists_all_ && listing < sparse;
  if (lists_all_) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (chances_[side].size() < kernels::DenseRows::padded(columns))
        chances_[side].resize(kernels::DenseRows::padded(columns));
      filters[side]->forecast(beliefs[side], first_action, actions, chances_[side].data());
    }
    return listing;
  }
  for (std::vector<double>& chances : chances_) chances.clear();
  listed_.clear();
  bounds_.assign(1, 0);
  for (u32 action = 0; action < actions; ++action) {
    for (std::size_t side = 0; side < 2; ++side)
      systems[side].predict(beliefs[side], first_action + action, sparse_[side]);
    for_each_of_either(sparse_[0], sparse_[1], [&](u32 observation, double p1, double p2) {
      listed_.push_back(observation);
      chances_[0].push_back(p1);
      chances_[1].push_back(p2);
    });
    bounds_.push_back(static_cast<u32>(listed_.size()));
  }
  return sparse;
}

}  // namespace tracegap::belief
