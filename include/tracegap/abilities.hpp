// A system of any kind, and what it can do. Each method asks for the least that it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tracegap/model.hpp"

namespace tracegap {

class Log;
class Simulator;
struct Scorer;

struct Abilities {
  /// For messages, such as "a log".
  std::string_view kind;
  /// It gives whole episodes. Every system but a scorer does.
  bool draw = true;
  /// It takes the actions that a tester chooses.
  bool step = false;
  /// It can step from a copy of its hidden state.
  bool restore = false;
  /// It gives the law of its next observation, after any history.
  bool predict = false;
  /// That law is held in finite tables.
  bool tables = false;
  /// It gives sequences that nothing steers, or scores them.
  bool sequences = false;
  /// They are known to be completions of prompts.
  bool prompts = false;
};

using Ability = bool Abilities::*;

inline constexpr Abilities kModelAbilities{
    .kind = "a model", .step = true, .restore = true, .predict = true, .tables = true};
inline constexpr Abilities kSimulatorAbilities{.kind = "a simulator", .step = true};
inline constexpr Abilities kLogAbilities{.kind = "a log", .sequences = true};
inline constexpr Abilities kScorerAbilities{
    .kind = "a scorer", .draw = false, .sequences = true, .prompts = true};

/// Gives up to so many independent episodes, and others for another seed. One that draws an episode
/// at a time asks `goes_on` after each, and gives those that it has once that says false.
using DrawEpisodesWhile =
    std::function<Log(std::size_t count, std::uint64_t seed, const std::function<bool()>& goes_on)>;

/// Copies are cheap, and stand for the same system.
class AnySystem {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  AnySystem(Model model);
  AnySystem(const Log& log);
  AnySystem(Scorer scorer);
  AnySystem(std::shared_ptr<Simulator> simulator);
  template <class Derived>
    requires std::is_convertible_v<Derived*, Simulator*>
  AnySystem(std::shared_ptr<Derived> simulator)
      : AnySystem(std::shared_ptr<Simulator>(std::move(simulator))) {}
  // NOLINTEND(google-explicit-constructor)
  AnySystem(std::string name, DrawEpisodesWhile draw);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// What its reader passed over or had to decide.
  [[nodiscard]] std::vector<std::string> notes() const;
  [[nodiscard]] const Abilities& abilities() const { return abilities_; }
  [[nodiscard]] bool can(Ability ability) const { return abilities_.*ability; }

  // What it was made from. All but one of these are null.

  [[nodiscard]] const Model* model() const { return model_.get(); }
  [[nodiscard]] const std::shared_ptr<Simulator>& simulator() const { return simulator_; }
  [[nodiscard]] const Log* log() const { return log_.get(); }
  [[nodiscard]] const DrawEpisodesWhile* sampler() const { return sampler_.get(); }
  [[nodiscard]] const Scorer* scorer() const { return scorer_.get(); }

 private:
  std::string name_;
  Abilities abilities_;
  std::shared_ptr<const Model> model_;
  std::shared_ptr<Simulator> simulator_;
  std::shared_ptr<const Log> log_;
  std::shared_ptr<const DrawEpisodesWhile> sampler_;
  std::shared_ptr<const Scorer> scorer_;
};

}  // namespace tracegap
