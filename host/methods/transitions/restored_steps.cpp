#include "host/methods/transitions/restored_steps.hpp"

namespace tracegap::transitions {
namespace {

using live::Episode;
using live::TransitionView;

constexpr u32 kStepsInAPiece = 32;
constexpr std::size_t kMostPieces = 64;
/// No restoring is perfect. So a step pays this fee, and a fault must show in a larger share of the
/// steps. A wrong ending comes once an episode, and pays by the episode.
constexpr double kFeeOfAStep = 0.02;
constexpr double kFeeOfAnEnding = 0.25;
/// Without noise, a surprise stands out if it is more than twice the other and this.
constexpr double kSurpriseMargin = 1.5;

/// 1 if the first stands out, and -1 if the second does.
double compared(double surprise, double other) {
  return (surprise > 2 * other + kSurpriseMargin ? 1 : 0) -
         (other > 2 * surprise + kSurpriseMargin ? 1 : 0);
}

}  // namespace

RestoredStepTest::RestoredStepTest(Reference& reference, u32 side, stats::Ledger alpha)
    : reference_(reference), side_(side), alpha_(alpha) {
  for (const char* name : {"steps", "endings", "moments"})
    portfolio_.enrol(stats::Bet::kRestored, 1, name);
}

// Without noise a partner would be predicted exactly, even where restoring loses something. So it
// starts a step earlier, and has by then what an observation does not show.
std::vector<Episode> RestoredStepTest::partners_of(const Episode& piece) {
  const StepRows rows(steps_in({&piece, 1}), reference_.layout());
  Rows states = rows.states;
  std::vector<Rows> actions;
  for (Eigen::Index i = 0; i < states.rows(); ++i) {
    const Eigen::Index lead = reference_.is_noisy() || i == 0 ? 0 : 1;
    states.row(i) = rows.states.row(i - lead);
    actions.emplace_back(rows.actions.middleRows(i - lead, lead + 1));
  }
  std::vector<Episode> partners = reference_.play(actions, states);
  std::vector<Reference::Marking> markings;
  for (std::size_t i = 0; i < partners.size(); ++i) {
    Episode& partner = partners[i];
    if (partner.steps() == actions[i].rows()) markings.push_back({&partner, {}, partner.steps()});
  }
  reference_.mark_misses(markings);
  return partners;
}

// A policy that reacts can learn what restoring has lost, and a replay cannot. But that also ties
// each miss to those before it, which is sought on the reference's own side alone.
void RestoredStepTest::add_memory(std::array<std::vector<float>, 2>& moments) {
  const std::size_t fields = moments[0].size() / kMomentsOfAMiss;
  earlier_misses_.resize(fields);
  for (std::size_t field = 0; auto& [last, sum] : earlier_misses_) {
    for (std::vector<float>& own : moments) {
      const float miss = own[field * kMomentsOfAMiss];
      own.insert(own.end(), {miss * last, miss * std::tanh(sum / 4)});
    }
    sum += last = moments[0][field++ * kMomentsOfAMiss];
  }
}

void RestoredStepTest::bet(const TransitionView& step, const TransitionView& partner, u32 place) {
  const bool has_ended = step.ending() != Ending::kNone || partner.ending() != Ending::kNone;
  if (partner.misses == nullptr || (has_ended && !reference_.reads_endings())) return;
  ++steps_;
  const auto pay = [&](Wager wager, double payoff, double fee) {
    if (side_ == reference_.side()) fee /= 2;
    bets_[wager].pay((payoff - fee) / (1 + fee));
    if (payoff > 0) wins_.push_back(place);
    if (payoff > 0 && step.ending() != Ending::kNone) ++wins_on_endings_;
  };
  pay(kSteps, compared(reference_.surprise(step), reference_.surprise(partner)), kFeeOfAStep);
  for (Eigen::Index field = 0; field < excess_.size(); ++field)
    excess_(field) += reference_.surprise(step, field) - reference_.surprise(partner, field);
  const Eigen::Index ending = reference_.usual_miss().size() - 1;
  const double by_ending =
      compared(reference_.surprise(step, ending), reference_.surprise(partner, ending));
  if ((has_ended || by_ending != 0) && !std::exchange(has_bet_on_ending_, true))
    pay(kEndings, by_ending, kFeeOfAnEnding);
  if (reference_.is_noisy()) {
    std::array moments{moments_of_misses({&step, 1}, reference_),
                       moments_of_misses({&partner, 1}, reference_)};
    if (side_ == reference_.side()) add_memory(moments);
    pay(kMoments, std::tanh(moments_.score(moments, 1) / 2), 0);
  }
  std::array<double, 3> wealths{};
  std::ranges::transform(bets_, wealths.begin(), &PairBets::log_wealth);
  portfolio_.settle(wealths);
}

void RestoredStepTest::read(const Episode& episode, std::size_t most_pieces) {
  has_bet_on_ending_ = false;
  earlier_misses_.clear();
  const std::size_t enough = std::min(pieces_.size() + most_pieces, kMostPieces);
  for (u32 first = 0; first < episode.steps(); first += kStepsInAPiece) {
    if (is_won() && pieces_.size() >= enough) return;
    Episode piece = episode.piece(first, std::min(first + kStepsInAPiece, episode.steps()));
    const Reference::Marking marking{&piece, side_};
    reference_.mark_misses({&marking, 1});
    const std::vector<Episode> partners = is_won() ? std::vector<Episode>() : partners_of(piece);
    for (u32 i = 0; i < partners.size() && !is_won(); ++i)
      bet(piece[i + 1], partners[i].last(), first + i + 1);
    const bool tells =
        reference_.is_noisy() || reference_.surprise(piece) > 2 * reference_.usual_surprise();
    if (tells && pieces_.size() < enough) pieces_.push_back(std::move(piece));
  }
}

bool RestoredStepTest::could_have_found() const {
  return PairBets::best_case(static_cast<double>(steps_) / 2) >= alpha_.log_goal();
}

std::size_t RestoredStepTest::telling_field() const {
  std::vector<double> gains(excess_.begin(), excess_.end());
  if (portfolio_.richest() == kEndings) return gains.size() - 1;
  if (portfolio_.richest() == kMoments) gains = moments_.earned(gains.size());
  return std::ranges::max_element(gains) - gains.begin();
}

}  // namespace tracegap::transitions
