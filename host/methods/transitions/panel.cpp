#include "host/methods/transitions/panel.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/heuristic.hpp"
#include "host/methods/transitions/reference.hpp"

namespace tracegap::transitions {
namespace {

Heuristic restarting{"critic", "restarts"};
Heuristic early_training{"critic", "early-training"};

/// Training takes time in proportion to these, and a larger sample seldom finds more.
constexpr std::size_t kMostTransitions = 32'000;
constexpr std::size_t kMostCells = 2'000'000;
constexpr std::size_t kLeastTransitions = 256;
/// Samples, kept pairs and tables together take about so many times one sample's rows.
constexpr std::size_t kSamplesInMemory = 96;
/// Discrete systems differ in faint rates, so a rule for them is sought in this many times the
/// rows.
constexpr std::size_t kDiscreteSamples = 3;
/// A pair has only one reset and one ending on a side. So to keep this many, there may be this many
/// times the rows.
constexpr std::size_t kLeastPairs = 32;
constexpr std::size_t kStretch = 3;
/// It trains when its transitions have grown by this factor: often at first, when there is most to
/// learn and it costs least.
constexpr double kEarlyGrowth = 1.3;
constexpr double kLateGrowth = 1.6;
constexpr u64 kEarlyTransitions = 30'000;
constexpr u64 kEarlyCells = 1'500'000;
/// Up to here the smooth model still changes so much that the critics start again with it.
constexpr u64 kTransitionsToSettle = 6000;
constexpr double kDecisiveGap = 0.7;
/// A critic needs about so many pairs before it is sure even of a gross difference.
constexpr double kPairsToLearn = 5;
/// A part's table stays in the cache.
constexpr std::size_t kCellsInAPart = 64'000;

std::size_t transitions_to_keep(const Features& features, u64 max_bytes) {
  const std::size_t row_bytes = sizeof(double) * features.layout().width();
  const std::size_t quick =
      std::max(kMostCells / features.columns().all.size(), Features::kStepsToFit);
  return std::clamp(std::min<std::size_t>(quick, max_bytes / kSamplesInMemory / row_bytes),
                    kLeastTransitions, kMostTransitions);
}

}  // namespace

void Panel::RecentPairs::add(const SharedPair& pair) {
  pairs.push_back(pair);
  transitions += pair->transitions();
  const auto room = [&] { return most_transitions * (pairs.size() > kLeastPairs ? 1 : kStretch); };
  for (; transitions > room() && pairs.size() > 1; pairs.pop_front())
    transitions -= pairs.front()->transitions();
}

Panel::Panel(const Features& features, const Reference* reference, u64 seed, u64 max_bytes,
             const kernels::Workers& workers)
    : reference_(reference),
      workers_(workers),
      seed_(seed),
      max_bytes_(max_bytes),
      most_transitions_(transitions_to_keep(features, max_bytes)),
      early_transitions_(
          std::min<u64>(kEarlyTransitions, kEarlyCells / features.columns().all.size())),
      features_(features),
      latest_{most_transitions_ * (features.layout().has_identities ? kDiscreteSamples : 1)} {
  for (const CriticKind& kind : critic_kinds()) {
    if (auto critic = make(kind))
      members_.push_back({kind, std::move(critic), {most_transitions_}});
  }
  start_bets();
}

std::unique_ptr<Critic> Panel::make(const CriticKind& kind) {
  return kind.make({features_, reference_, next_seed(), max_bytes_, most_transitions_});
}

void Panel::start_bets() {
  portfolio_ = {};
  pairs_ = 0;
  for (Member& member : members_) {
    member.bets = {};
    portfolio_.enrol(stats::Bet::kCritic, member.kind.weight, member.kind.name);
  }
}

void Panel::wait() {
  if (training_.valid()) training_.get();
}

const Features& Panel::features() {
  wait();
  return features_;
}

void Panel::judge(const std::vector<SharedPair>& pairs,
                  const std::function<void(const PairTable&, const Features&)>& look) {
  wait();
  std::vector<PairTable> parts;
  for (std::size_t cells = kCellsInAPart; const SharedPair& pair : pairs) {
    if (cells >= kCellsInAPart) {
      parts.emplace_back();
      cells = 0;
    }
    parts.back().pairs.push_back(pair);
    cells += pair->transitions() * features_.columns().all.size();
  }
  const u64 seed = next_seed();
  workers_.for_ranges(parts.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    parts[i] = features_.describe(std::move(parts[i].pairs), hashed(seed, i));
  });

  std::vector<std::vector<double>> gaps(members_.size());
  const auto score = [&](std::size_t i) {
    for (const PairTable& part : parts)
      std::ranges::copy(members_[i].critic->score(part, features_), std::back_inserter(gaps[i]));
  };
  workers_.for_ranges(members_.size() + 1, 1, [&](std::size_t task, std::size_t, std::size_t) {
    if (task > 0) return score(task - 1);
    for (const PairTable& part : parts) look(part, features_);
  });

  std::vector<double> log_wealths(members_.size());
  for (std::size_t pair = 0; pair < pairs.size(); ++pair, ++pairs_) {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      members_[i].bets.settle(gaps[i][pair]);
      log_wealths[i] = members_[i].bets.log_wealth();
      if (std::abs(gaps[i][pair]) > kDecisiveGap) members_[i].decisive.add(pairs[pair]);
    }
    portfolio_.settle(log_wealths);
    latest_.add(pairs[pair]);
    transitions_ += pairs[pair]->transitions();
  }
}

void Panel::train(bool restarts) {
  features_ = features_.fitted_to(latest_pairs());
  const PairTable latest = restarts ? features_.describe(latest_pairs(), next_seed()) : PairTable();
  for (Member& member : members_) {
    if (restarts) member.critic = make(member.kind);
  }
  const u64 seed = next_seed();
  workers_.for_ranges(members_.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    if (restarts) members_[i].critic->score(latest, features_);
    members_[i].critic->train(features_, hashed(seed, i));
  });
}

void Panel::train_if_due() {
  const double growth =
      early_training && transitions_ < early_transitions_ ? kEarlyGrowth : kLateGrowth;
  if (static_cast<double>(transitions_) < growth * static_cast<double>(trained_on_)) return;
  wait();
  trained_on_ = transitions_;
  training_ = std::async(workers_.size() > 1 ? std::launch::async : std::launch::deferred, [this] {
    train(restarting && trained_on_ <= std::min<u64>(kTransitionsToSettle, most_transitions_));
  });
}

void Panel::blur(u32 field, double factor) {
  wait();
  features_.blur(field, factor);
  train(true);
  start_bets();
}

const Panel::Member& Panel::leader() const {
  // The others gain about this much by chance, and an exact reference does not.
  constexpr double kGainByChance = 2;
  return *std::ranges::max_element(members_, {}, [&](const Member& each) {
    const double gain = each.bets.recent_gain();
    const bool is_sure = each.kind.name == kReferenceCritic && reference_->is_exact() && gain > 1;
    return gain + (is_sure ? kGainByChance : 0);
  });
}

double Panel::best_case() const {
  return PairBets::best_case(static_cast<double>(pairs_) - kPairsToLearn) -
         std::log(static_cast<double>(members_.size()));
}

std::vector<double> Panel::importance() {
  std::vector<double> all(features().columns().fields.size());
  for (const Member& member : members_) {
    const std::vector<double> own = member.critic->importance(features_.columns());
    const double total = std::reduce(own.begin(), own.end());
    for (std::size_t i = 0; i < all.size() && total > 0; ++i)
      all[i] += member.bets.recent_gain() * own[i] / total;
  }
  return all;
}

}  // namespace tracegap::transitions
