#include "host/methods/transitions/transition_test.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/text.hpp"
#include "host/methods/transitions/coverage.hpp"

namespace tracegap::transitions {
namespace {

/// Beside the tree, its own testers get as many steps as the tree takes, and these first.
constexpr u64 kHeadStart = 4000;
constexpr u32 kMostAttempts = 5;
/// An attempt gets as many steps as came before it, and at least these steps and pairs.
constexpr u64 kLeastStepsToCheck = 2000;
constexpr u64 kLeastPairsToCheck = 60;
/// It ends sooner if the critics have won this much more meanwhile, and its rules have not.
constexpr double kMissedWinnings = 1e8;
/// Where the whole budget is to be spent, a rule found early is sought again with this many times
/// the steps, if as many again are left to check it.
constexpr u64 kStepsToRefine = 8;
/// A drift within the tolerance gets this many times the noise, which takes 16 times the steps to
/// see through.
constexpr double kBlur = 4;
/// The suspects' share of the steps goes from the least to the most as a streak, which is a log,
/// goes between these. Among so many accounts, chance alone keeps up a streak of about the first.
constexpr double kLeastSuspectShare = 0.05;
constexpr double kMostSuspectShare = 0.7;
constexpr double kIdleStreak = 2.5;
constexpr double kTellingStreak = 6;

}  // namespace

TransitionTest::TransitionTest(live::LiveSystems& systems, const Settings& settings, Plan plan,
                               const kernels::Workers& workers)
    : TransitionTest({systems, settings}, systems.context(), settings, std::move(plan), workers) {
  rounds_ = std::make_unique<Rounds>(systems, recorder_, plan_.rounds);
}

TransitionTest::TransitionTest(live::Recorder recorder, const RunContext& context,
                               const Settings& settings, Plan plan, const kernels::Workers& workers)
    : context_(context),
      settings_(settings),
      plan_(std::move(plan)),
      workers_(workers),
      recorder_(std::move(recorder)) {}

const Explanation* TransitionTest::best_explanation() const {
  const bool is_bettered = pending_ && pending_->is_confirmed() && !pending_->is_tolerated();
  if (confirmed_ && !is_bettered) return &*confirmed_;
  return pending_ ? &*pending_ : nullptr;
}

std::optional<u64> TransitionTest::found_after() const {
  const Explanation* best = best_explanation();
  return best != nullptr && best->is_tolerated() ? std::nullopt : won_after_;
}

double TransitionTest::p_value() const {
  if (!panel_ || won_after_ != found_after()) return 1;
  return plan_.alpha.adjusted(panel_->p_value());
}

bool TransitionTest::could_have_found() const {
  // Bets that start again after a forgiven difference had been won once.
  return !within_tolerance_.empty() ||
         (panel_ && panel_->wealth().log_best_case() >= plan_.alpha.log_goal());
}

bool TransitionTest::is_settled() const {
  return found_after() && (confirmed_ || has_given_up_ || (pending_ && pending_->is_final()));
}

bool TransitionTest::is_resting() const {
  if (won_after_) return is_settled();
  return steps_read_ >= plan_.allowance && (!panel_ || panel_->streak() <= 2 * kTellingStreak);
}

void TransitionTest::explain() {
  Explanation explanation(*panel_, ++attempts_, hashed(settings_.seed, steps_read_), workers_);
  attempt_at_ = steps_read_;
  p_value_at_attempt_ = panel_->p_value();
  if (explanation.is_empty()) {
    attempt_at_ *= 2;
    has_given_up_ = attempts_ >= kMostAttempts;
    return;
  }
  if (rounds_) rounds_->search().suspect(explanation.testers(), kMostSuspectShare);
  pending_.emplace(std::move(explanation));
}

// Starting again can only take a verdict away, so false alarms stay within alpha.
void TransitionTest::forgive(const Explanation& explanation) {
  const std::vector<u32> fields = explanation.tolerated_fields();
  for (const u32 field : fields)
    within_tolerance_.insert(panel_->features().columns().fields[field].quantity.name);
  panel_->blur(fields, kBlur);
  pending_.reset();
  won_after_.reset();
  attempts_ = 0;
  has_given_up_ = false;
}

void TransitionTest::review(Explanation& explanation) {
  const bool has_had_its_share =
      explanation.fresh_pairs() >= kLeastPairsToCheck &&
      (steps_read_ - attempt_at_ >= std::max(attempt_at_, kLeastStepsToCheck) ||
       panel_->p_value() * kMissedWinnings < p_value_at_attempt_);
  if (has_had_its_share) explanation.stop_waiting();
  if (!explanation.is_final()) {
    has_given_up_ = has_had_its_share && attempts_ >= kMostAttempts;
    // The next attempt is made at once, so that a tolerated difference is never a verdict
    // meanwhile.
    if (has_had_its_share && !has_given_up_) {
      panel_->train_if_due();
      pending_.reset();
      explain();
    }
  } else if (confirmed_) {
    return;
  } else if (explanation.is_tolerated()) {
    forgive(explanation);
  } else if (may_refine_ && context_.spent_share() * 2 * kStepsToRefine < 1) {
    confirmed_ = std::exchange(pending_, std::nullopt);
    attempt_at_ = kStepsToRefine * steps_read_;
  }
}

void TransitionTest::aim_at_suspects() {
  std::vector<std::shared_ptr<const Tester>> suspects;
  for (const SharedPair& pair : panel_->won_pairs()) {
    if (pair->tester) suspects.push_back(pair->tester);
  }
  const double heat =
      std::clamp((panel_->streak() - kIdleStreak) / (kTellingStreak - kIdleStreak), 0.0, 1.0);
  if (rounds_)
    rounds_->search().suspect(std::move(suspects),
                              std::lerp(kLeastSuspectShare, kMostSuspectShare, heat));
}

void TransitionTest::advance() {
  if (pending_) {
    review(*pending_);
  } else if (won_after_) {
    if (steps_read_ >= attempt_at_ && !has_given_up_) explain();
  } else if (p_value() <= settings_.alpha) {
    won_after_ = context_.steps;
    explain();
  }
  // A rule's residuals are those of one smooth model, so none is fitted while it is checked.
  if (pending_) return;
  aim_at_suspects();
  panel_->train_if_due();
}

// Every episode is cut, or only the side with no limit would ever get past it.
void TransitionTest::pass_over_truncation(std::vector<EpisodePair>& pairs) {
  if (!plan_.truncations_count_until) return;
  for (const EpisodePair& pair : pairs) {
    for (const live::Episode& episode : pair.sides) {
      const u32 steps = episode.steps();
      if (episode.last().ending() == Ending::kTruncated && steps > *plan_.truncations_count_until)
        ignored_truncation_ = std::min(steps, ignored_truncation_.value_or(steps));
    }
  }
  if (!ignored_truncation_) return;
  for (EpisodePair& pair : pairs) {
    for (live::Episode& episode : pair.sides) episode.cut(*ignored_truncation_ - 1);
  }
}

void TransitionTest::read(std::vector<EpisodePair> pairs) {
  if (!panel_) {
    panel_ = std::make_unique<Panel>(Features(recorder_.layout(), {settings_.atol, settings_.rtol}),
                                     settings_.seed, settings_.max_memory, workers_);
  }
  pass_over_truncation(pairs);
  std::vector<SharedPair> shared;
  shared.reserve(pairs.size());
  for (EpisodePair& pair : pairs) {
    steps_read_ += pair.steps();
    shared.push_back(std::make_shared<const EpisodePair>(std::move(pair)));
  }
  panel_->judge(shared, [&](const Described& part, const Features& features) {
    for (const SharedPair& pair : part.pairs)
      cover(*pair, recorder_.layout(), recorder_.shows_resets(), coverage_);
    if (rounds_) rounds_->search().note_cells(part, features);
    if (pending_) pending_->read(part);
  });
  advance();
}

u64 TransitionTest::play_round(u64 most_pairs) {
  std::vector<EpisodePair> pairs = rounds_->play(most_pairs);
  const u64 played = pairs.size();
  if (played > 0) read(std::move(pairs));
  return played;
}

u64 TransitionTest::take_turn(u64 fair, u64 spare) {
  const u64 head_start = std::min(kHeadStart, context_.most_steps / 4 * 3);
  u64 played = 0;
  while (!is_resting()) {
    const bool is_keen = won_after_ || (panel_ && panel_->streak() > kTellingStreak);
    const u64 trees_steps = context_.steps - rounds_->steps();
    if (!is_keen && rounds_->steps() >= head_start + trees_steps) break;
    const u64 most = is_keen ? spare : std::min(fair, spare);
    const u64 more = play_round(most - std::min(most, played));
    if (more == 0) break;
    played += more;
  }
  return played;
}

u64 TransitionTest::play_alone(u64 most_pairs) {
  may_refine_ = !settings_.early_stop;
  return play_round(most_pairs);
}

void TransitionTest::add_answer(Comparison& result) const {
  result.p_value = std::min(result.p_value, p_value());
  if (panel_) panel_->wealth().portfolio().list(result.details.bets);
  result.coverage = finished(coverage_, recorder_.layout(), recorder_.compares_rewards());
  if (rounds_) result.coverage->episode_limit = rounds_->episode_limit();
  std::ranges::move(notes(), std::back_inserter(result.notes));
  const std::optional<u64> steps = found_after();
  if (!steps) return;
  result.verdict = Verdict::kDifferent;
  result.shortfall.clear();
  result.found_after = std::min(*steps, result.found_after.value_or(*steps));
  if (const Explanation* best = best_explanation(); best != nullptr && best->is_credible())
    result.finding = best->finding(recorder_);
}

std::optional<Witness> TransitionTest::witness() const {
  const Explanation* best = best_explanation();
  return best != nullptr ? best->witness(recorder_, settings_.matching) : std::nullopt;
}

std::vector<std::string> TransitionTest::notes() const {
  std::vector<std::string> notes;
  if (ignored_truncation_) {
    notes.push_back(
        fmt::format("Episodes were truncated from step {} on. A model has no time limit, so "
                    "nothing from there on was compared. Give a `horizon` to compare that too.",
                    *ignored_truncation_));
  }
  if (won_after_ && !found_after()) {
    notes.emplace_back(
        "The critic told the systems apart, by a difference that seems to be within `atol` and "
        "`rtol`. The budget ended before that was confirmed.");
  }
  if (const Explanation* best = best_explanation();
      found_after() && (best == nullptr || !best->is_credible()))
    notes.emplace_back(
        "The critic tells the systems apart, but no short rule on one transition was found to say "
        "how.");
  if (!within_tolerance_.empty()) {
    const std::vector<std::string> names(within_tolerance_.begin(), within_tolerance_.end());
    notes.push_back(
        fmt::format("The systems differ in {}, but by no more than `atol` and `rtol` allow. From "
                    "then on, only larger differences were sought there.",
                    list_names(names)));
  }
  return notes;
}

}  // namespace tracegap::transitions
