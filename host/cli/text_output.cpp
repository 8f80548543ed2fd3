#include "host/cli/text_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/cli/labels.hpp"
#include "host/model/names.hpp"

namespace tracegap::cli {
namespace {

std::string counted(std::uint64_t number, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", grouped(number), number == 1 ? one : many);
}

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

/// At least four digits, and more if it takes more to show that two numbers differ.
int digits_to_tell_apart(double a, double b) {
  int digits = 4;
  while (digits < 10 && fmt::format("{:.{}g}", a, digits) == fmt::format("{:.{}g}", b, digits)) {
    ++digits;
  }
  return digits;
}

std::string divergence_rows(const Comparison& result, const CompareOptions& options) {
  if (!result.estimate)
    return row("Divergence", "not estimated: the run ended before its evaluation");
  const auto [divergence, low, high] = *result.estimate;
  return row("Divergence", fmt::format("{:.4g}  ({:.10g}% interval {:.4g} to {:.4g})", divergence,
                                       100 * (1 - options.alpha), low, high)) +
         row("",
             fmt::format("by the best policy found, at horizon {} and gamma {}; a better one may "
                         "score more",
                         options.horizon, options.gamma));
}

std::string witness_rows(const Witness& witness, const Model& first, const Model& second) {
  const std::vector<Step>& trace = witness.trace;
  std::string text;
  for (std::size_t begin = 0, end = 0; begin < trace.size(); begin = end) {
    // Repeats share a line, except for the last step.
    end = begin + 1;
    while (end + 1 < trace.size() && trace[end] == trace[begin]) ++end;
    const std::string steps =
        end == begin + 1 ? std::to_string(end) : fmt::format("{}-{}", begin + 1, end);
    text +=
        row(begin == 0 ? "Witness" : "",
            fmt::format("{}. do {}, see {}", steps, trace[begin].action, trace[begin].observation));
  }
  const int digits = digits_to_tell_apart(witness.p_first, witness.p_second);
  text += row("", trace.size() == 1
                      ? "That observation has probability"
                      : "Given the steps before it, the last observation has probability");
  text += row("", fmt::format("  {:<9.{}g} in {}", witness.p_first, digits, first.name()));
  return text + row("", fmt::format("  {:<9.{}g} in {}", witness.p_second, digits, second.name()));
}

std::string search_rows(const Comparison& result, const CompareOptions& options) {
  const Search& search = result.search;
  // Rounded up, so that the claim stays true.
  const double unit = std::pow(10, std::floor(std::log10(search.first_step_bound)) - 1);
  const double bound = std::min(std::ceil(search.first_step_bound / unit) * unit, 1.0);
  return row("Looked at", fmt::format("{}, with tests of up to {} (horizon {})",
                                      counted(search.histories, "history", "histories"),
                                      counted(search.depth, "step", "steps"), options.horizon)) +
         row("Could miss", fmt::format("a difference of up to {:.2g} in a first observation's "
                                       "probability ({:.10g}% bound),",
                                       bound, 100 * (1 - options.alpha))) +
         row("", "and larger ones at later steps; more --episodes look closer");
}

}  // namespace

std::string grouped(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string as_text(const Comparison& result, const Model& first, const Model& second,
                    const CompareOptions& options) {
  const bool different = result.verdict == Verdict::kDifferent;
  std::string text = fmt::format("{} (p {} {:.2g}){}\n\n",
                                 different ? "DIFFERENT: the systems behave differently"
                                           : "UNDETECTED: no difference was found",
                                 result.p_value <= 1e-300 ? "<" : "=", result.p_value,
                                 result.interrupted ? ", when the run was interrupted" : "");
  text += divergence_rows(result, options);
  if (result.witness) text += witness_rows(*result.witness, first, second);
  if (!different) text += search_rows(result, options);
  text += row("Ran", fmt::format("{} in {:.2f} s, at {:.0f} million steps a second",
                                 counted(result.episodes, "episode", "episodes"), result.seconds,
                                 static_cast<double>(result.process_steps) / result.seconds / 1e6));
  return text + row("Device", fmt::format("{} ({})", label(result.device), result.device_detail));
}

std::string as_text(const Model& model) {
  const auto describe = [](const Symbols& symbols) {
    return fmt::format("{:<7} {}", symbols.size(),
                       symbols.numbered() ? "(numbered)" : list_names(names_of(symbols)));
  };
  const std::vector<double> start = model.start();
  const auto starts = start.size() - static_cast<std::size_t>(std::ranges::count(start, 0.0));
  return fmt::format(
      "{} is a valid model\n\n  States        {}\n  Actions       {}\n  Observations  {}\n"
      "  Starts in     {}\n",
      model.name(), describe(model.states()), describe(model.actions()),
      describe(model.observations()), counted(starts, "state", "possible states"));
}

std::string as_text(const std::vector<BackendCheck>& checks) {
  std::string text;
  for (const BackendCheck& check : checks) {
    text += fmt::format("{:<8} {:<22} {}\n", label(check.status), check.backend, check.detail);
  }
  return text;
}

}  // namespace tracegap::cli
