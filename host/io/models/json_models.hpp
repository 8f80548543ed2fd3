// What our own formats for systems share. The readers throw `InputError`.
#pragma once

#include <functional>
#include <string>

#include "host/core/limits.hpp"
#include "host/io/text/json_document.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

/// Products of a PSR's numbers must stay finite.
inline constexpr double kLargestInPsr = 1e100;

/// The actions and observations that a file declares.
struct JsonAlphabets {
  explicit JsonAlphabets(const JsonValue& root)
      : file(root.file),
        actions(root["actions"], "action", limits::kActions),
        observations(root["observations"], "observation", limits::kObservations) {}

  /// With no tables yet.
  [[nodiscard]] ModelData model_with(Symbols states) const {
    return {file, std::move(states), actions.symbols(), observations.symbols(), {}, {}, {}};
  }

  std::string file;
  JsonSymbols actions;
  JsonSymbols observations;
};

ModelData read_json_psr(const JsonValue& root);
std::string json_psr_text(const ModelData& model, const PsrData& psr);
/// Of a PSR's core test.
double read_scale(const JsonValue& scale);

ModelData read_json_markov(const JsonValue& root);

/// Reads a "reset" list, if there is one. `read_state` reads the "start" of an item.
std::vector<Opening> read_openings(
    const JsonValue& root, const JsonSymbols& observations,
    const std::function<std::vector<Weighted>(const JsonValue&)>& read_state);

/// The "reset" list, or else the "start" field.
std::string start_text(const ModelData& model, std::span<const Weighted> start,
                       const std::function<std::string(std::span<const Weighted>)>& state_text);

}  // namespace tracegap::formats
