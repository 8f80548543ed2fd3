// What a result about two systems says. Its text and its page are both made from this.
#pragma once

#include "host/report/words.hpp"
#include "tracegap/output.hpp"

namespace tracegap::report {

struct Summary {
  Verdict verdict;
  /// What the verdict means, as a clause.
  std::string claim;
  std::optional<Witness> witness{};
  std::string shortfall{};
  /// What was measured, which goes before the witness; and how the run went, which goes last.
  Facts measured{};
  Facts run{};
  /// Otherwise the witness's steps are only observations.
  bool has_actions = true;
};

/// The `details` are rows of text, and the `sections` are HTML. Both follow the witness.
std::string text_of(const Summary& summary, const Subjects& subjects,
                    const std::string& details = "");
std::string page_of(const Summary& summary, const Subjects& subjects, const std::string& sections,
                    const std::vector<std::string>& notes = {});

std::string policy_section(const Policy& policy, const std::vector<std::uint64_t>& visits = {});

/// Such as "under best.json, at horizon 4 and gamma 0.95". The policy's name may be empty.
std::string measure_setting(TraceMeasure measure, std::uint32_t horizon, double gamma,
                            const std::string& policy = "");

/// What a test's verdict means, with its p-value.
std::string claim_of(const Comparison& result, double alpha);
/// What a verdict under `within` says of the divergence, and of the total variation.
std::string closeness_claim(Verdict verdict, const std::optional<Estimate>& divergence,
                            double within);
Fact variation_fact(std::optional<double> bound);
Fact device_fact(Device device, const std::string& detail);
/// The option whose limit ended a run, or null.
const char* limit_behind(Stop stop);

/// What the tree of histories measured, and if it found nothing, how far it looked.
Facts tree_facts(const Comparison& result, const Subjects& subjects, const CompareOptions& options);

}  // namespace tracegap::report
