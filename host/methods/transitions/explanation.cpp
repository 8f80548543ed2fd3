#include "host/methods/transitions/explanation.hpp"

#include <algorithm>
#include <set>

#include "host/methods/transitions/events.hpp"
#include "host/methods/transitions/finding.hpp"
#include "host/methods/transitions/locate.hpp"

namespace tracegap::transitions {
namespace {

/// The verdict is already in, so a rule need only pass at this level.
constexpr double kConfirmingLevel = 0.01;
/// Once a lesser rule is this sure, a better one has had its chance.
constexpr double kOvertakingLevel = 1e-6;
/// The best of the many rules that are tried seldom has this worth by chance.
constexpr double kCredibleWorth = 12;

/// The telling ones first.
std::vector<SharedPair> pairs_to_explain(const Panel& panel) {
  std::vector<SharedPair> pairs = panel.telling_pairs();
  const std::set<SharedPair> telling(pairs.begin(), pairs.end());
  std::ranges::copy_if(panel.latest_pairs(), std::back_inserter(pairs),
                       [&](const SharedPair& pair) { return !telling.contains(pair); });
  return pairs;
}

}  // namespace

Explanation::Explanation(Panel& panel, u32 attempt, u64 seed, const kernels::Workers& workers)
    : attempt_(attempt), seed_(seed), sample_(panel.features(), pairs_to_explain(panel), seed) {
  for (const auto& [rule, worth] :
       locate(sample_, panel.telling_pairs().size(), panel.blame(), workers))
    rivals_.push_back(
        {{rule, panel.most_transitions()}, is_within_tolerance(sample_, rule), worth});
}

std::vector<std::shared_ptr<const Tester>> Explanation::testers() const {
  std::vector<std::shared_ptr<const Tester>> all;
  for (const Rival& rival : rivals_) {
    for (Tester& tester : testers_for(sample_, rival.check.rule()))
      all.push_back(std::make_shared<Tester>(std::move(tester)));
  }
  return all;
}

void Explanation::read(const Described& pairs) {
  for (Rival& rival : rivals_) rival.check.read(pairs);
}

double Explanation::p_value(const Rival& rival) const {
  return std::min(rival.check.p_value() * static_cast<double>(attempt_ * rivals_.size()), 1.0);
}

bool Explanation::confirms(const Rival& rival) const {
  return p_value(rival) <= kConfirmingLevel;
}

const Explanation::Rival& Explanation::chosen() const {
  return *std::ranges::max_element(rivals_, {}, [&](const Rival& rival) {
    return confirms(rival) ? (rival.is_tolerated ? 1 : 2) : 0;
  });
}

bool Explanation::is_credible() const {
  return is_confirmed() || (is_waiting_ && chosen().worth >= kCredibleWorth);
}

bool Explanation::is_final() const {
  const Rival& rival = chosen();
  // A difference within the tolerance must not hide one beyond it.
  const bool is_best = &rival == rivals_.data() &&
                       (!rival.is_tolerated || std::ranges::all_of(rivals_, &Rival::is_tolerated));
  return confirms(rival) && (is_best || !is_waiting_ || p_value(rival) <= kOvertakingLevel);
}

std::vector<u32> Explanation::tolerated_fields() const {
  std::set<u32> fields;
  for (const Rival& rival : rivals_) {
    if (rival.is_tolerated && confirms(rival)) fields.insert(rival.check.rule().field);
  }
  return {fields.begin(), fields.end()};
}

TransitionFinding Explanation::finding(const live::Recorder& recorder) const {
  const RuleCheck& check = chosen().check;
  const Features yardstick = yardstick_from(sample_);
  TransitionFinding found = describe_rule(sample_, check.rule(), yardstick, recorder);
  if (is_confirmed()) {
    // The search chose the rule for its contrast, so only fresh pairs give its true size.
    TransitionFinding fresh = describe_rule(Sample(sample_.features(), check.kept(), seed_),
                                            check.rule(), yardstick, recorder);
    if (fresh.examples[0].empty()) fresh.examples = std::move(found.examples);
    if (fresh.rule.testers.empty()) fresh.rule.testers = std::move(found.rule.testers);
    found = std::move(fresh);
    found.confirmed = true;
    found.reached = check.reached();
    found.matched = check.matched();
  }
  found.p_value = p_value(chosen());
  found.fresh_pairs = check.pairs();
  return found;
}

std::optional<Witness> Explanation::witness(const live::Recorder& recorder,
                                            Matching matching) const {
  const RuleCheck& check = chosen().check;
  std::vector<SharedPair> pairs = sample_.pairs();
  std::ranges::copy(check.kept(), std::back_inserter(pairs));
  matching.observe_rewards =
      matching.observe_rewards || check.rule().field == sample_.columns().reward();
  Witness found = witness_for(Sample(sample_.features(), std::move(pairs), seed_), check.rule(),
                              recorder, matching);
  return found.trace.empty() ? std::nullopt : std::optional(std::move(found));
}

}  // namespace tracegap::transitions
