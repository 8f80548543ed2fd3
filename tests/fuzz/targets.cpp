#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "host/io/models/registry.hpp"
#include "host/io/results/finding_json.hpp"
#include "host/io/results/policies.hpp"
#include "host/tools/batch/task.hpp"
#include "tracegap/log.hpp"
#include "tracegap/systems.hpp"

namespace tracegap::test {
namespace {

template <class Call>
void allowing_refusal(Call call) {
  try {
    call();
  } catch (const Error&) {
    return;
  }
}

/// What was read must be a whole model, and what is written of it must be read again.
void check_model(const Model& model) {
  const std::size_t actions = model.actions().size();
  const std::size_t rows = model.states().size() * actions;
  if (rows > 200 || model.observations().size() > 200) return;
  for (std::size_t row = 0; row < rows && !model.is_psr() && !model.is_nondeterministic(); ++row) {
    double sum = 0;
    for (const Outcome& outcome : model.outcomes(row / actions, row % actions))
      sum += outcome.probability;
    if (std::abs(sum - 1) > 1e-6 || std::isnan(sum)) throw std::logic_error("a row is not whole");
  }
  for (const formats::ModelFormat& format : formats::registry()) {
    std::string text;
    std::vector<std::string> notes;
    if (format.write != nullptr) allowing_refusal([&] { text = format.write(model, notes); });
    try {
      if (!text.empty()) parse_model(text);
    } catch (const Error& error) {
      throw std::logic_error(text + "\nwas written, but not read: " + error.what());
    }
  }
}

void feed_policy(std::string_view text) {
  static const Model model = parse_model(
      "states: 2\nactions: listen open-left open-right\nobservations: 2\nT: * uniform\nO: * "
      "uniform");
  for (const char* name : {"policy", "policy.pg", "policy.alpha"})
    allowing_refusal([&] {
      formats::parse_given_policy(
          text, name, model,
          std::string_view(name).ends_with("pg") ? std::optional(0) : std::nullopt);
    });
  allowing_refusal([&] { formats::read_number_lines(text, "policy", 2); });
}

/// A finding that was read must be written so that its rule reads back the same.
void feed_finding(std::string_view text) {
  Replayable read;
  allowing_refusal([&] { read = parse_replayable(text); });
  const auto* finding = std::get_if<TransitionFinding>(&read);
  if (finding == nullptr) return;
  const TransitionRule again = parse_rule(formats::json_line(formats::finding_json(*finding)));
  if (again.event != finding->rule.event || again.testers != finding->rule.testers)
    throw std::logic_error("a rule changed when it was written");
}

/// A log that was read must not differ from itself.
void feed_log(std::string_view text) {
  CompareOptions options;
  options.threads = 1;
  for (const bool complete : {false, true}) {
    allowing_refusal([&] {
      LogOptions reading;
      reading.complete = complete;
      const AnySystem log = parse_log(text, "log", reading);
      options.method = log.can(&Abilities::prompts) ? Method::kAuto : Method::kConditioned;
      if (compare(log, log, options).verdict == Verdict::kDifferent)
        throw std::logic_error("a log differs from itself");
    });
  }
}

}  // namespace

void feed(std::string_view target, std::string_view text) {
  if (target == "log") return feed_log(text);
  if (target == "policy") return feed_policy(text);
  if (target == "finding") return feed_finding(text);
  if (target == "manifest")
    return allowing_refusal([&] { batching::parse_manifest(text, "manifest", {}); });
  const auto format = std::ranges::find(formats::registry(), target, &formats::ModelFormat::name);
  if (format == formats::registry().end()) throw std::logic_error("there is no such target");
  if (!format->recognises(text)) return;
  allowing_refusal([&] { check_model(parse_model(text)); });
}

}  // namespace tracegap::test
