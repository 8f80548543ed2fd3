#include "host/methods/transitions/boosted_critic.hpp"

#include <cmath>

namespace tracegap::transitions {
namespace {

/// A first split often gains nothing by itself, as when a drift changes sign with the state. So
/// ordinary steps get deep trees with no bar to a split.
constexpr Boosting kForSteps{
    .trees = 10, .depth = 6, .learning_rate = 0.4, .shrinkage = 4, .bins = 64};
/// These rows are few and nearly independent, so a bar keeps chance out and small leaves may be
/// bold.
constexpr Boosting kForRareRows{
    .trees = 5, .depth = 4, .learning_rate = 0.7, .shrinkage = 0.7, .least_gain = 7};
constexpr float kSureLogit = 1.2F;
constexpr std::size_t kLeastRowsToTrain = 8;

void add_gains(const BoostedTrees::Node& node, std::vector<double>& by_column) {
  if (!node.children.empty()) by_column[node.column] += node.gain;
  for (const BoostedTrees::Node& child : node.children) add_gains(child, by_column);
}

}  // namespace

bool BoostedCritic::reads(const Described& pairs, u32 row, const Features& features) const {
  const Transition& transition = pairs.transitions[row];
  switch (stratum_) {
    case Stratum::kSteps:
      return transition.step() > 0;
    case Stratum::kResets:
      return transition.step() == 0;
    case Stratum::kEndings:
      return transition.ending() != Ending::kNone;
    default:
      return features.is_surprising(pairs.table[row]);
  }
}

std::vector<BoostedCritic::Gaps> BoostedCritic::gaps(const Described& pairs,
                                                     const Features& features) const {
  std::vector<Gaps> all(pairs.pairs.size());
  if (!trees_) return all;
  std::vector<u32> rows;
  for (u32 row = 0; row < pairs.table.size(); ++row) {
    if (reads(pairs, row, features)) rows.push_back(row);
  }
  const std::vector<float> logits = trees_->predict(pairs.table.select(rows));
  for (std::size_t i = 0, episode = 0; i < rows.size(); ++i) {
    while (rows[i] >= pairs.starts[episode + 1]) ++episode;
    const float logit = episode % 2 == 0 ? logits[i] : -logits[i];
    all[episode / 2][0] += logit;
    if (std::abs(logit) > kSureLogit) all[episode / 2][1] += logit;
  }
  return all;
}

void BoostedCritic::remember(const Described& pairs, const Features& features) {
  for (u32 row = 0, episode = 0; row < pairs.table.size(); ++row) {
    if (row == pairs.starts[episode + 1]) ++episode;
    if (reads(pairs, row, features)) sample_.offer(pairs.transitions[row], episode % 2);
  }
}

void BoostedCritic::train(const Features& features, u64 seed) {
  if (sample_.labels().size() < kLeastRowsToTrain) return;
  trees_.emplace(features.describe(sample_.transitions(), seed), sample_.labels(),
                 stratum_ == Stratum::kSteps ? kForSteps : kForRareRows);
}

void BoostedCritic::blame(const Columns& columns, std::span<double> by_field) const {
  if (!trees_) return;
  std::vector<double> gains(columns.all.size());
  for (const BoostedTrees::Node& root : trees_->trees()) add_gains(root, gains);
  gains[Columns::kAbsent] = 0;
  for (std::size_t i = 0; i < by_field.size(); ++i) {
    const Columns::Shown& field = columns.fields[i];
    by_field[i] += gains[field.value] + gains[field.change] + gains[field.residual] +
                   gains[field.residual_size];
  }
}

}  // namespace tracegap::transitions
