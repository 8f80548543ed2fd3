// Boosted trees that guess which side made a transition. An episode's score is the sum of their
// logits. Rare kinds of transition would drown among the rest, so each has a critic of its own.
#include "host/methods/transitions/boosted_trees.hpp"
#include "host/methods/transitions/critic.hpp"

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
/// A rare kind keeps this part of the transitions that it may.
constexpr std::size_t kStepsPerRareRow = 4;
constexpr std::size_t kLeastRowsToTrain = 8;
/// With so few, it trains on each new one, which may have taken a long episode to reach.
constexpr std::size_t kFewRows = 48;

using TransitionFilter = bool (*)(const TransitionView&, const float* row, const Features&);

class BoostedCritic final : public Critic {
 public:
  BoostedCritic(const CriticInputs& inputs, TransitionFilter reads, bool is_rare)
      : reads_(reads),
        boosting_(is_rare ? kForRareRows : kForSteps),
        width_(inputs.features.layout().width()),
        capacity_(inputs.most_transitions / (is_rare ? kStepsPerRareRow : 1)),
        seed_(inputs.seed) {}

  std::vector<double> score(const PairTable& pairs, const Features& features) override {
    RowList rows;
    for (u32 row = 0; row < pairs.table.size(); ++row) {
      if (reads_(pairs.transitions[row], pairs.table[row], features)) rows.push_back(row);
    }
    std::vector<double> gaps(pairs.pairs.size());
    const auto logits =
        trees_ ? trees_->predict(pairs.table, rows) : std::vector<float>(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      gaps[pairs.pair_index(rows[i])] += pairs.sign(rows[i]) * double{logits[i]};
      sample(pairs.transitions[rows[i]], pairs.side(rows[i]));
    }
    if (!rows.empty() && read_ <= kFewRows) train(features, hashed(~seed_, read_));
    return gaps;
  }

  void train(const Features& features, u64 seed) override {
    if (labels_.size() < kLeastRowsToTrain) return;
    std::vector<TransitionView> transitions;
    for (std::size_t i = 0; i < kept_.size(); i += TransitionView::kRows * width_)
      transitions.emplace_back(&kept_[i], width_);
    trees_.emplace(features.describe(transitions, seed),
                   indices_below(features.columns().all.size()),
                   LabelledRows{indices_below(labels_.size()), labels_}, boosting_);
  }

  [[nodiscard]] std::vector<double> importance(const Columns& columns) const override {
    std::vector<double> gains(columns.all.size());
    if (trees_) {
      for (const BoostedTrees::Node& node : trees_->nodes())
        gains[node.column] += node.column != Columns::kAbsent ? node.value : 0;
    }
    std::vector<double> by_field(columns.fields.size());
    std::ranges::transform(columns.fields, by_field.begin(), [&](const Columns::Outcome& field) {
      return gains[field.value] + gains[field.change] + gains[field.residual] +
             gains[field.residual_size];
    });
    return by_field;
  }

 private:
  /// Reservoir sampling, so that it trains on a uniform sample of all that it has read.
  void sample(const TransitionView& transition, u32 side) {
    const u64 place = read_ < capacity_ ? read_ : hashed(seed_, read_) % (read_ + 1);
    ++read_;
    if (place >= capacity_) return;
    const std::size_t size = TransitionView::kRows * width_;
    labels_.resize(std::min<u64>(read_, capacity_));
    kept_.resize(labels_.size() * size);
    std::copy_n(transition.earlier, size, &kept_[place * size]);
    labels_[place] = side == 0 ? 1 : 0;
  }

  TransitionFilter reads_;
  Boosting boosting_;
  std::size_t width_;
  std::size_t capacity_;
  u64 seed_;
  u64 read_ = 0;
  std::vector<double> kept_;
  std::vector<float> labels_;
  std::optional<BoostedTrees> trees_;
};

CriticKind boosted_kind(std::string_view name, bool is_rare, TransitionFilter reads) {
  return {name, [=](const CriticInputs& inputs) {
            return std::make_unique<BoostedCritic>(inputs, reads, is_rare);
          }};
}

}  // namespace

CriticKind critic_of_steps() {
  return boosted_kind("steps", false, [](auto& at, auto, auto&) { return at.step() > 0; });
}

CriticKind critic_of_resets() {
  return boosted_kind("resets", true, [](auto& at, auto, auto&) { return at.step() == 0; });
}

CriticKind critic_of_endings() {
  return boosted_kind("endings", true,
                      [](auto& at, auto, auto&) { return at.ending() != Ending::kNone; });
}

CriticKind critic_of_outliers() {
  return boosted_kind("outliers", true, [](auto&, const float* row, const Features& features) {
    return features.is_outlier(row);
  });
}

}  // namespace tracegap::transitions
