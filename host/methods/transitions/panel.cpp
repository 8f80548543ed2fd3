#include "host/methods/transitions/panel.hpp"

#include <algorithm>
#include <numeric>

namespace tracegap::transitions {
namespace {

/// Training takes time in proportion to these, and a larger sample seldom finds more.
constexpr std::size_t kMostTransitions = 32'000;
constexpr std::size_t kMostCells = 2'000'000;
constexpr std::size_t kLeastTransitions = 256;
/// The rare kinds of transition get this part of that.
constexpr std::size_t kStepsPerRareRow = 4;
/// Samples, kept pairs and tables together take about so many times one sample's rows.
constexpr std::size_t kSamplesInMemory = 96;
/// The events get an eighth of the memory, at 64 bytes each.
constexpr std::size_t kMemoryPerEvent = 512;
/// Discrete systems differ in faint rates, so a rule for them is sought in this many times the
/// rows.
constexpr std::size_t kLatestSamples = 3;
constexpr std::size_t kRowsForSmoothModel = 3000;
/// It trains when its transitions have grown by this factor: often at first, when there is most to
/// learn and it costs least.
constexpr double kEarlyGrowth = 1.3;
constexpr double kLateGrowth = 1.6;
constexpr u64 kEarlyTransitions = 30'000;
/// Up to here the smooth model still changes so much that the other critics start again with it.
constexpr u64 kTransitionsToSettle = 6000;
/// The k-th training invests 1 / (k + this) of the cash.
constexpr double kPatience = 4;
/// A gap this large says something of its pair, and each score keeps so many such pairs.
constexpr double kTellingGap = 0.7;
constexpr std::size_t kTellingPairs = 400;
/// A part's table stays in the cache.
constexpr std::size_t kCellsInAPart = 64'000;

std::size_t transitions_to_keep(const Features& features, u64 max_bytes) {
  const std::size_t row_bytes = sizeof(double) * features.layout().width();
  return std::clamp(std::min<std::size_t>(
                        std::max(kMostCells / features.columns().all.size(), kRowsForSmoothModel),
                        max_bytes / kSamplesInMemory / row_bytes),
                    kLeastTransitions, kMostTransitions);
}

}  // namespace

void RecentPairs::add(const SharedPair& pair) {
  pairs_.push_back(pair);
  transitions_ += pair->transitions();
  while (pairs_.size() > most_pairs_ || (transitions_ > most_transitions_ && pairs_.size() > 1)) {
    transitions_ -= pairs_.front()->transitions();
    pairs_.pop_front();
  }
}

Panel::Panel(const Features& features, u64 seed, u64 max_bytes, const kernels::Workers& workers)
    : workers_(workers),
      seed_(seed),
      most_transitions_(transitions_to_keep(features, max_bytes)),
      most_events_(max_bytes / kMemoryPerEvent),
      features_(features),
      moments_(features),
      events_(features.columns().fields.size(), most_events_),
      latest_(kLatestSamples * most_transitions_, features.layout().has_identities
                                                      ? kLatestSamples * most_transitions_
                                                      : most_transitions_),
      won_(kScores, {kTellingPairs / 4, most_transitions_ / kStepsPerRareRow}),
      telling_(kScores, {kTellingPairs, most_transitions_}) {
  using Stratum = BoostedCritic::Stratum;
  for (const Stratum stratum :
       {Stratum::kSteps, Stratum::kResets, Stratum::kEndings, Stratum::kSurprises}) {
    boosted_.emplace_back(stratum, features.layout().width(),
                          most_transitions_ / (stratum == Stratum::kSteps ? 1 : kStepsPerRareRow),
                          next_seed());
  }
}

void Panel::wait() {
  if (training_.valid()) training_.get();
}

const Features& Panel::features() {
  wait();
  return features_;
}

std::vector<Described> Panel::describe(const std::vector<SharedPair>& pairs) {
  std::vector<Described> parts;
  std::size_t cells = kCellsInAPart;
  for (const SharedPair& pair : pairs) {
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
  return parts;
}

void Panel::judge(const std::vector<SharedPair>& pairs, const Onlooker& onlooker) {
  wait();
  std::vector<Described> parts = describe(pairs);
  std::vector<std::vector<Gaps>> gaps;
  gaps.reserve(parts.size());
  for (const Described& part : parts) gaps.emplace_back(part.pairs.size());
  const auto for_each_pair = [&](auto visit) {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (std::size_t i = 0; i < gaps[part].size(); ++i) visit(parts[part], i, gaps[part][i]);
    }
  };
  // The first four tasks go through the pairs in order. Each of the rest scores a part.
  constexpr std::size_t kOrderedTasks = 4;
  workers_.for_ranges(
      kOrderedTasks + parts.size(), 1, [&](std::size_t task, std::size_t, std::size_t) {
        if (task == 0) {
          for_each_pair([&](const Described& part, std::size_t i, Gaps& own) {
            std::ranges::copy(events_.gaps_and_learn(part, i, features_), &own[kEvents]);
          });
        } else if (task == 1) {
          for_each_pair([&](const Described& part, std::size_t i, Gaps& own) {
            own[kMoments] = moments_.gap_and_learn(part, i, features_);
          });
        } else if (task == 2) {
          for (BoostedCritic& critic : boosted_) {
            for (const Described& part : parts) critic.remember(part, features_);
          }
        } else if (task == 3) {
          for (const Described& part : parts) onlooker(part, features_);
        } else {
          const std::size_t part = task - kOrderedTasks;
          for (std::size_t critic = 0; critic < boosted_.size(); ++critic) {
            const auto scored = boosted_[critic].gaps(parts[part], features_);
            for (std::size_t i = 0; i < scored.size(); ++i)
              std::ranges::copy(scored[i], &gaps[part][i][kBoosted + 2 * critic]);
          }
        }
      });

  for_each_pair([&](const Described& part, std::size_t i, const Gaps& own) {
    wealth_.settle(own);
    latest_.add(part.pairs[i]);
    transitions_ += part.pairs[i]->transitions();
    for (std::size_t score = 0; score < kScores; ++score) {
      if (std::abs(own[score]) > kTellingGap) telling_[score].add(part.pairs[i]);
      if (own[score] > kTellingGap) won_[score].add(part.pairs[i]);
    }
  });
}

void Panel::restart_online_critics() {
  moments_ = MomentCritic(features_);
  events_ = EventCritic(features_.columns().fields.size(), most_events_);
  const Described latest =
      features_.describe({latest_pairs().begin(), latest_pairs().end()}, next_seed());
  for (std::size_t i = 0; i < latest.pairs.size(); ++i) {
    moments_.gap_and_learn(latest, i, features_);
    events_.gaps_and_learn(latest, i, features_);
  }
}

void Panel::train() {
  const Reservoir& steps = boosted_[0].sample();
  features_ = features_.fitted_to(steps.transitions(kRowsForSmoothModel), steps.labels());
  for (BoostedCritic& critic : boosted_) critic.train(features_, next_seed());
  if (transitions_ <= std::min<u64>(kTransitionsToSettle, most_transitions_))
    restart_online_critics();
}

void Panel::train_if_due() {
  const double growth = transitions_ < kEarlyTransitions ? kEarlyGrowth : kLateGrowth;
  if (static_cast<double>(transitions_) < growth * static_cast<double>(trained_on_)) return;
  wait();
  trained_on_ = transitions_;
  wealth_.invest(1 / (kPatience + static_cast<double>(++trainings_)));
  training_ = std::async(workers_.size() > 1 ? std::launch::async : std::launch::deferred,
                         [this] { train(); });
}

void Panel::blur(std::span<const u32> fields, double factor) {
  wait();
  for (const u32 field : fields) features_ = features_.blurred(field, factor);
  train();
  restart_online_critics();
  wealth_ = Wealth(kFamilies);
  trainings_ = 1;
  wealth_.invest(1 / (kPatience + 1));
}

std::vector<SharedPair> Panel::telling_pairs() const {
  std::vector<SharedPair> pairs;
  for (const std::size_t score : {wealth_.leader(), kEvents + std::size_t{1}}) {
    for (const SharedPair& pair : telling_[score].pairs()) {
      if (std::ranges::count(pairs, pair) == 0) pairs.push_back(pair);
    }
  }
  return pairs;
}

std::vector<double> Panel::blame() {
  wait();
  std::vector<double> all(features_.columns().fields.size());
  const auto add = [&](std::size_t first_score, std::size_t last_score, auto blame_into) {
    std::vector<double> own(all.size());
    blame_into(own);
    const double streak = std::max(wealth_.streak(first_score), wealth_.streak(last_score));
    const double total = std::reduce(own.begin(), own.end());
    for (std::size_t i = 0; i < all.size() && total > 0; ++i) all[i] += streak * own[i] / total;
  };
  add(kMoments, kMoments, [&](std::span<double> own) { moments_.blame(own); });
  add(kEvents, kEvents + 1, [&](std::span<double> own) { events_.blame(own); });
  for (std::size_t i = 0; i < boosted_.size(); ++i) {
    add(kBoosted + 2 * i, kBoosted + 2 * i + 1,
        [&](std::span<double> own) { boosted_[i].blame(features_.columns(), own); });
  }
  return all;
}

}  // namespace tracegap::transitions
