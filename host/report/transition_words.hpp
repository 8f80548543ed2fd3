// A finding and a run's coverage in words, for both the text and the page.
#pragma once

#include <string>
#include <vector>

#include "host/report/words.hpp"
#include "tracegap/report.hpp"

namespace tracegap::report {

/// Which field differs, where, and the event's rate on each side.
std::vector<Fact> rule_facts(const TransitionFinding& finding, const Replay::Side& first,
                             const Replay::Side& second, const Subjects& subjects);
/// Those, with the size of the difference and whether it was confirmed.
std::vector<Fact> finding_facts(const TransitionFinding& finding,
                                const std::optional<Coverage>& coverage, const Subjects& subjects,
                                const CompareOptions& options);

/// Whether a field or a quantity is a symbol or a mask, whose numbers are only codes.
bool holds_codes(const std::string& name, const std::optional<Coverage>& coverage);

/// The episodes and their endings.
std::vector<Fact> coverage_facts(const Coverage& coverage);
/// "-2.4 to 2.4", and how many values were not finite.
std::string range_text(const Coverage::Range& range);
/// What finding nothing leaves open.
Fact limits_of_a_pass(const CompareOptions& options);

/// Says that the verdict holds, though nothing shows where the systems differ.
Fact difference_not_placed();

/// Such as "change in observation[2]".
std::string measure_name(const TransitionRule& rule);

/// Long vectors are cut to the numbers that the rule names. A part that it lacks is empty.
struct ExampleWords {
  std::string observation;
  std::string action;
  std::string next;
  std::string reward;
  std::string ending;
  /// Empty where the other parts show it.
  std::string measured;
};

ExampleWords example_words(const ExampleTransition& example, const TransitionRule& rule,
                           const std::optional<Coverage>& coverage);

}  // namespace tracegap::report
