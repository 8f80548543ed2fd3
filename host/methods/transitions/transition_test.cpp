#include "host/methods/transitions/transition_test.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/heuristic.hpp"
#include "host/core/text.hpp"
#include "host/methods/transitions/coverage.hpp"

namespace tracegap::transitions {
namespace {

Heuristic focusing{"critic", "focus"};
Heuristic explaining{"placing", "rules"};
Heuristic decisive_pairs{"placing", "decisive-pairs"};
Heuristic rule_testers{"placing", "rule-testers"};

/// Beside the tree, its own testers get as many steps as the tree takes, and these first.
constexpr u64 kHeadStart = 4000;
constexpr u32 kMostAttempts = 5;
/// An attempt gets as many steps as came before it, and at least these steps and pairs.
constexpr u64 kLeastStepsToCheck = 2000;
constexpr u64 kLeastPairsToCheck = 60;
/// The best of the many rules that are tried seldom has this merit by chance.
constexpr double kCredibleMerit = 12;
/// A drift within the tolerance gets this many times the noise, which takes 16 times the steps to
/// see through.
constexpr double kBlur = 4;
/// The latest testers under which the leading critic was confident get a share of the steps. It
/// goes from the least to the most as that critic's recent gain goes between these. Among so many
/// bets, chance alone keeps up a gain of about the first.
constexpr std::size_t kFocusedTesters = 100;
constexpr double kLeastFocus = 0.05;
constexpr double kMostFocus = 0.7;
constexpr double kIdleGain = 2.5;
constexpr double kStrongGain = 6;
constexpr double kGainOfAWin = 0.6;
/// With a reference, so many more pairs come after the verdict, for the causes. They may be this
/// long, so that a robot has time to touch the ground.
constexpr u64 kPairsForCauses = 18;
constexpr u32 kLengthForCauses = 32;

}  // namespace

TransitionTest::TransitionTest(live::LiveSystems& systems, const CriticSettings& settings,
                               Plan plan, const kernels::Workers& workers)
    : TransitionTest({systems, settings}, systems.context(), settings, std::move(plan), workers) {
  rounds_ = std::make_unique<Rounds>(systems, recorder_, settings, plan_.agent, plan_.has_testers);
  systems_ = &systems;
}

TransitionTest::TransitionTest(live::Recorder recorder, RunContext& context,
                               const CriticSettings& settings, Plan plan,
                               const kernels::Workers& workers)
    : context_(context),
      settings_(settings),
      plan_(std::move(plan)),
      workers_(workers),
      recorder_(std::move(recorder)) {}

void TransitionTest::use(std::unique_ptr<Reference> reference) {
  reference_ = std::move(reference);
  if (reference_) schedule_.emplace(*reference_, settings_.seed);
}

bool TransitionTest::rests_on_reference() const {
  return panel_ && panel_->leaders_name().starts_with(kReferenceCritic);
}

std::vector<SharedPair> TransitionTest::telling_pairs() const {
  std::vector<SharedPair> pairs = panel_->decisive_pairs();
  const std::set<SharedPair> decisive(pairs.begin(), pairs.end());
  const std::vector<SharedPair> latest = panel_->latest_pairs();
  std::ranges::reverse(pairs);
  std::copy_if(latest.rbegin(), latest.rend(), std::back_inserter(pairs),
               [&](const SharedPair& pair) { return !decisive.contains(pair); });
  return pairs;
}

std::optional<u64> TransitionTest::found_after() const {
  return explanation_ && explanation_->is_tolerated() ? std::nullopt : won_after_;
}

double TransitionTest::p_value() const {
  if (!panel_ || won_after_ != found_after()) return 1;
  return plan_.alpha.adjusted(panel_->portfolio().p_value());
}

bool TransitionTest::could_have_found() const {
  // Bets that start again after a tolerated difference had been won once.
  return !within_tolerance_.empty() || (panel_ && panel_->best_case() >= plan_.alpha.log_goal());
}

std::string TransitionTest::doubt() const {
  if (won_after_ == found_after()) return "";
  return "The critic told the systems apart, but perhaps only by a drift that `atol` and `rtol` "
         "allow. Give a larger budget or more episodes to settle that, or change the tolerance.";
}

bool TransitionTest::is_settled() const {
  if (reference_ && coverage_.pairs < pairs_when_won_ + kPairsForCauses) return false;
  return found_after() && (has_given_up_ || (explanation_ && explanation_->is_confirmed()));
}

// A good guess serves until it has had its chance.
bool TransitionTest::has_finding() const {
  return explanation_ && (explanation_->is_confirmed() ||
                          (!has_given_up_ && explanation_->merit >= kCredibleMerit));
}

bool TransitionTest::is_resting() const {
  if (won_after_) return is_settled();
  return steps_read_ >= plan_.allowance && (!panel_ || panel_->recent_gain() <= 2 * kStrongGain);
}

void TransitionTest::explain() {
  has_given_up_ = !explaining;
  if (has_given_up_) return;
  // A reference has excused what the tolerance explains.
  const bool by_reference = rests_on_reference();
  std::vector<SharedPair> pairs = decisive_pairs ? telling_pairs() : panel_->latest_pairs();
  const std::size_t decisive = decisive_pairs ? panel_->decisive_pairs().size() : 0;
  Sample sample(by_reference ? panel_->features().by_reference() : panel_->features(),
                std::move(pairs), hashed(settings_.seed, steps_read_));
  const auto [rule, merit, may_be_tolerance] =
      locate(sample, decisive, panel_->importance(), workers_);
  ++attempts_;
  attempt_at_ = merit > 0 ? steps_read_ : 2 * steps_read_;
  has_given_up_ = merit == 0 && attempts_ >= kMostAttempts;
  if (merit == 0) return;
  if (rounds_ && rule_testers) rounds_->search().focus(testers_for(sample, rule), kMostFocus);
  const bool is_small = !by_reference && is_within_tolerance(sample, rule);
  explanation_ = {std::move(sample), {rule, panel_->most_transitions()}, merit, attempts_,
                  is_small,          !by_reference && may_be_tolerance};
}

void TransitionTest::review(const Explanation& explanation) {
  if (explanation.is_confirmed()) {
    if (!explanation.is_tolerated()) return;
    // Starting again can only take a verdict away, so false alarms stay within alpha.
    const u32 field = explanation.check.rule.field;
    within_tolerance_.insert(explanation.sample.columns().fields[field].quantity.name);
    panel_->blur(field, kBlur);
    explanation_.reset();
    won_after_.reset();
    attempts_ = 0;
    has_given_up_ = false;
  } else if (explanation.check.pairs >= kLeastPairsToCheck &&
             steps_read_ - attempt_at_ >= std::max(attempt_at_, kLeastStepsToCheck)) {
    has_given_up_ = attempts_ >= kMostAttempts;
    if (has_given_up_) return;
    // The next attempt is made at once, so that a tolerated difference is never a verdict
    // meanwhile.
    panel_->train_if_due();
    explanation_.reset();
    explain();
  }
}

void TransitionTest::focus_on_winnings() {
  const std::vector<SharedPair> pairs = panel_->decisive_pairs();
  std::vector<Tester> testers;
  for (const SharedPair& pair : std::span(pairs).last(std::min(pairs.size(), kFocusedTesters))) {
    if (pair->tester) testers.push_back(*pair->tester);
  }
  // A reference that is exact seldom wins a pair by chance.
  const bool is_sure = rests_on_reference() && reference_->is_exact();
  const double strength =
      std::clamp(is_sure ? panel_->recent_gain() - kGainOfAWin
                         : (panel_->recent_gain() - kIdleGain) / (kStrongGain - kIdleGain),
                 0.0, 1.0);
  rounds_->search().focus(std::move(testers), std::lerp(kLeastFocus, kMostFocus, strength));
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
                                     reference(), settings_.seed, settings_.max_memory, workers_);
  }
  pass_over_truncation(pairs);
  if (schedule_) {
    const bool is_winning =
        rests_on_reference() &&
        panel_->recent_gain() > (reference_->is_exact() ? 2 * kGainOfAWin : kStrongGain);
    schedule_->mark_misses(pairs, !is_settled() && is_winning);
  }
  for (const EpisodePair& pair : pairs) steps_read_ += pair.steps();
  panel_->judge(shared(std::move(pairs)), [&](const PairTable& part, const Features& features) {
    for (const SharedPair& pair : part.pairs)
      cover(*pair, recorder_.layout(), recorder_.shows_resets(), coverage_);
    if (rounds_) rounds_->search().note_cells(part, features);
    if (!explanation_) return;
    const Features& own = explanation_->sample.features;
    if (!own.is_by_reference()) return explanation_->check.read(part);
    explanation_->check.read(own.describe(part.pairs, hashed(~settings_.seed, coverage_.pairs)));
  });
  if (!won_after_ && p_value() <= settings_.alpha) {
    won_after_ = context_.steps;
    pairs_when_won_ = coverage_.pairs;
  }
  if (explanation_) {
    review(*explanation_);
  } else if (won_after_ && steps_read_ >= attempt_at_ && !has_given_up_) {
    explain();
  }
  // A rule's residuals are those of one smooth model, so none is fitted while it is checked.
  if (explanation_) return;
  if (rounds_ && focusing) focus_on_winnings();
  panel_->train_if_due();
}

u64 TransitionTest::play_round(u64 most_pairs) {
  u64 played = 0;
  systems_->guard([&] {
    if (rounds_->steps() == 0 && !panel_) use(best_reference(*systems_, reference_setting()));
    if (schedule_) {
      const u32 least = is_settled() ? ~u32{0} : won_after_ ? kLengthForCauses : 0;
      rounds_->limit_testers(std::max(schedule_->testers_limit(), least));
    }
    std::vector<EpisodePair> pairs = rounds_->play(most_pairs);
    played = pairs.size();
    if (played > 0) read(std::move(pairs));
  });
  return played;
}

u64 TransitionTest::take_turn(u64 fair, u64 spare) {
  const u64 head_start = std::min(kHeadStart, context_.most_steps / 4 * 3);
  u64 played = 0;
  while (!is_resting()) {
    const bool is_keen = won_after_ || (panel_ && panel_->recent_gain() > kStrongGain);
    const u64 trees_steps = context_.steps - rounds_->steps();
    if (!is_keen && rounds_->steps() >= head_start + trees_steps) break;
    const u64 most = is_keen ? spare : std::min(fair, spare);
    const u64 more = play_round(most - std::min(most, played));
    if (more == 0) break;
    played += more;
  }
  return played;
}

void TransitionTest::add_answer(Comparison& result) const {
  result.p_value = std::min(result.p_value, p_value());
  if (panel_) panel_->portfolio().list(result.details.bets);
  result.coverage = finished(coverage_, recorder_.layout(), recorder_.compares_rewards());
  if (reference_) result.coverage->step_gap = reference_->step_gap();
  if (rounds_) result.coverage->episode_limit = rounds_->episode_limit();
  std::ranges::move(notes(), std::back_inserter(result.notes));
  const std::optional<u64> steps = found_after();
  if (!steps) return;
  result.verdict = Verdict::kDifferent;
  result.shortfall.clear();
  result.found_after = std::min(*steps, result.found_after.value_or(*steps));
  if (explanation_ && has_finding())
    result.finding = explanation_->finding(recorder_, settings_.seed);
}

std::optional<Witness> TransitionTest::witness() const {
  if (!explanation_) return std::nullopt;
  return explanation_->witness(recorder_, settings_.matching, settings_.seed);
}

std::vector<std::string> TransitionTest::notes() const {
  std::vector<std::string> notes;
  if (ignored_truncation_) {
    notes.push_back(
        fmt::format("Episodes were truncated from step {} on. A model has no time limit, so "
                    "nothing from there on was compared. Give a `horizon` to compare that too.",
                    *ignored_truncation_));
  }
  if (found_after() && !has_finding())
    notes.emplace_back(
        "The critic tells the systems apart, but no short rule on one transition was found to say "
        "how.");
  if (found_after()) {
    if (auto note = note_on_starts(panel_->latest_pairs(), panel_->features()))
      notes.push_back(std::move(*note));
  }
  if (!within_tolerance_.empty()) {
    const std::vector<std::string> names(within_tolerance_.begin(), within_tolerance_.end());
    notes.push_back(
        fmt::format("A drift in {} told the systems apart, but `atol` and `rtol` allow it. From "
                    "then on, only larger differences were sought there.",
                    list_names(names)));
  }
  return notes;
}

}  // namespace tracegap::transitions
