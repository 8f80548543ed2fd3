// Takes what can be replayed out of a result's JSON.
#include <algorithm>

#include "host/core/files.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/results/finding_json.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {
namespace {

using formats::JsonDocument;
using formats::JsonValue;

std::vector<Step> witness_in(const JsonValue& root) {
  const JsonValue witness = root.find("witness").value_or(root);
  if (witness.is_null()) {
    const auto verdict = root.find("verdict");
    witness.fail(verdict && verdict->name() == "different"
                     ? "this result has no witness. Run 'compare' again, with a larger budget."
                     : "this result has no witness. Give one whose verdict is 'different'.");
  }
  const auto name_or_empty = [](const JsonValue& part) {
    return part.is_null() ? "" : part.name();
  };
  std::vector<Step> trace;
  const std::vector<JsonValue> steps = witness["trace"].items();
  for (const JsonValue& step : steps) {
    if (&step == &steps.back() && step["observation"].is_null())
      step.fail("the last step of a witness needs an observation.");
    trace.push_back({name_or_empty(step["action"]), name_or_empty(step["observation"])});
  }
  return trace;
}

/// A witness has no "format".
std::optional<JsonValue> finding_in(const JsonValue& root) {
  const std::optional<JsonValue> finding = root.find("finding");
  if (finding) return finding->is_null() ? std::nullopt : finding;
  return root.find("format") && !root.find("witness") ? std::optional(root) : std::nullopt;
}

}  // namespace

std::vector<Step> read_witness(const std::filesystem::path& path) {
  const std::string name = path.string();
  return witness_in(JsonDocument(plain_text(read_file(path), name), name).root());
}

TransitionRule parse_rule(std::string_view text, const std::string& name) {
  const JsonDocument document(plain_text(text, name), name);
  if (const auto finding = finding_in(document.root())) return formats::read_finding(*finding).rule;
  document.root().fail("this has no finding. Give a result whose critic found a difference.");
}

TransitionRule read_rule(const std::filesystem::path& path) {
  return parse_rule(read_file(path), path.string());
}

Replayable parse_replayable(std::string_view text, const std::string& name) {
  const JsonDocument document(plain_text(text, name), name);
  const JsonValue root = document.root();
  const std::optional<JsonValue> finding = finding_in(root);
  if (!finding) return witness_in(root);
  if (const auto witness = root.find("witness"); witness && !witness->is_null()) {
    std::vector<Step> trace = witness_in(root);
    if (std::ranges::count(trace, "", &Step::observation) == 0) return trace;
  }
  return formats::read_finding(*finding);
}

Replayable read_replayable(const std::filesystem::path& path) {
  return parse_replayable(read_file(path), path.string());
}

}  // namespace tracegap
