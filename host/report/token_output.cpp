#include "host/report/token_output.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "host/core/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"

namespace tracegap::report {
namespace {

std::string token_claim(const Comparison& result, const CompareOptions& options) {
  if (result.verdict == Verdict::kUndecided) return "there is no verdict";
  if (options.within)
    return fmt::format("the KL a token is {} {:g}",
                       result.verdict == Verdict::kClose ? "below" : "above", *options.within);
  return claim_of(result, options.alpha);
}

Fact token_cause_fact(const Cause& cause, double alpha) {
  Fact fact{"Cause", {printable(cause.text)}};
  if (cause.kind != "setting") return fact;
  if (!cause.confirmed)
    fact.lines.emplace_back("Not confirmed: it fits best, but may stand in for another change");
  if (cause.confirmed && std::isfinite(cause.interval[0]))
    fact.lines.push_back(fmt::format("{:.4g} to {:.4g}, with {} confidence", cause.interval[0],
                                     cause.interval[1], confidence_level(alpha)));
  return fact;
}

Fact kl_fact(const TokenComparison& tokens, double alpha) {
  if (!tokens.kl_per_token || !tokens.kl_interval) return {};
  const auto [low, high] = *tokens.kl_interval;
  if (std::isinf(low))
    return {"KL a token", {"infinite, since it draws what the reference rules out"}};
  if (std::isinf(high))
    return {"KL a token", {fmt::format("about {:.2g} or more", *tokens.kl_per_token)}};
  const bool has_numbers = std::ranges::count(tokens.tests, "logprobs") > 0;
  return {"KL a token",
          {fmt::format("{:.3g}  ({} interval {:.2g} to {:.2g}){}", *tokens.kl_per_token,
                       confidence_level(alpha), low, high,
                       has_numbers ? "" : ", from the settings alone")}};
}

Fact first_token_fact(const TokenComparison::FirstToken& first, const Subjects& subjects) {
  const auto& [prompt, position, tokens, margin, near_tie] = first;
  return {"They part",
          {fmt::format("at position {}{}", position,
                       prompt.empty() ? "" : " after the prompt \"" + prompt + "\""),
           fmt::format(R"({} has "{}", and {} has "{}")", subjects.first, tokens[0],
                       subjects.second, tokens[1]),
           margin ? fmt::format("It was {} near tie: one was preferred by {:.3g} nats",
                                near_tie == true ? "a" : "no", *margin)
                  : "Without logprobs, it is not known whether that was a near tie"}};
}

/// Those that hold far more of the evidence than of the tokens.
std::vector<std::string> crowded(const std::vector<TokenComparison::Place>& places,
                                 std::uint64_t tokens, std::string_view form) {
  constexpr double kLeastShare = 0.2;
  std::vector<std::string> lines;
  for (const auto& [name, count, share] : places) {
    const double own = static_cast<double>(count) / static_cast<double>(tokens);
    if (share >= kLeastShare && share > 2 * own) {
      lines.push_back(fmt::format("{} {}, with {} of the tokens", percent_text(share),
                                  fmt::format(fmt::runtime(form), name), percent_text(own)));
    }
  }
  return lines;
}

std::uint64_t tokens_located(const TokenComparison& tokens) {
  std::uint64_t count = 0;
  for (const auto& place : tokens.positions) count += place.tokens;
  return count;
}

std::string places_section(const char* heading, const std::vector<TokenComparison::Place>& places,
                           std::uint64_t tokens) {
  if (places.size() < 2) return "";
  std::vector<BarGroup> groups;
  groups.reserve(places.size());
  for (const auto& [name, count, share] : places)
    groups.push_back({name, {share, static_cast<double>(count) / static_cast<double>(tokens)}});
  return html_section(heading, "",
                      bar_chart(groups, {"Share of the evidence", "Share of the tokens"}));
}

}  // namespace

Summary token_summary(const Comparison& result, const TokenComparison& tokens,
                      const Subjects& subjects, const CompareOptions& options) {
  Summary summary{result.verdict, token_claim(result, options), std::nullopt, result.shortfall};
  Facts& facts = summary.measured;
  for (const Cause& cause : result.causes) facts.push_back(token_cause_fact(cause, options.alpha));
  if (tokens.first_token) facts.push_back(first_token_fact(*tokens.first_token, subjects));
  facts.push_back(kl_fact(tokens, options.alpha));
  if (result.upper_bound)
    facts.push_back({"Bound",
                     {fmt::format("{:.2g} in all, with {} confidence", *result.upper_bound,
                                  confidence_level(options.alpha))}});
  Fact& where = facts.emplace_back(
      "Evidence", crowded(tokens.positions, tokens_located(tokens), "at position {}"));
  std::ranges::move(crowded(tokens.prompts, tokens_located(tokens), "after the prompt \"{}\""),
                    std::back_inserter(where.lines));
  if (result.verdict == Verdict::kUndetected || result.verdict == Verdict::kClose)
    facts.push_back({"Could miss", {tokens.could_miss}});
  Fact& ran = summary.run.emplace_back("Ran");
  ran.lines.push_back(fmt::format("{} in {}, in {:.2f} s", counted(result.steps, "token", "tokens"),
                                  counted(result.episodes, "completion", "completions"),
                                  result.seconds));
  if (result.found_after)
    ran.lines.push_back("A difference was found after " +
                        counted(*result.found_after, "token.", "tokens."));
  if (const char* limit = limit_behind(result.stopped))
    summary.run.push_back({"Stopped", {fmt::format("at the limit that `{}` sets", limit)}});
  summary.run.push_back({"Tests", {list_names(tokens.tests)}});
  return summary;
}

std::string token_sections(const TokenComparison& tokens) {
  double strongest = 0;
  for (const auto& passage : tokens.passages) {
    for (const double evidence : passage.evidence)
      strongest = std::max(strongest, std::abs(evidence));
  }
  if (strongest == 0) return "";
  std::string html = R"(<table class="passages">)";
  for (const auto& [prompt, pieces, evidence] : tokens.passages) {
    html += fmt::format("<tr><td><small>{}</small></td><td>", escaped(prompt));
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      html += fmt::format(
          R"html(<span title="{:.3g}" style="background:rgba({},{:.2f})">{}</span>)html",
          evidence[i], evidence[i] > 0 ? "234,88,12" : "37,99,235",
          0.7 * std::sqrt(std::abs(evidence[i]) / strongest),
          escaped(printable(boost::replace_all_copy(pieces[i], "\n", "↵"))));
    }
    html += "</td></tr>\n";
  }
  return html_section("The completions with most evidence",
                      "Orange tokens speak for a difference, and blue ones against it.",
                      html + "</table>", true) +
         places_section("By position", tokens.positions, tokens_located(tokens)) +
         places_section("By prompt", tokens.prompts, tokens_located(tokens));
}

}  // namespace tracegap::report
