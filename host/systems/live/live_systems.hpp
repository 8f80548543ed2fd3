#pragma once

#include <array>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/systems/live/observation_encoder.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap::live {

using Descriptions = std::array<Simulator::Description, 2>;

/// The continuous actions that both take, with finite ends. Throws `Error` if the actions differ in
/// kind or range, or pass a limit.
std::vector<ActionRange> matched_ranges(const Descriptions& both, const Matching& matching,
                                        std::vector<std::string>& notes);

/// Two systems that are run step by step, with their actions matched and their seeds set. Whatever
/// plays episodes on them shares this budget, and stops when this does.
class LiveSystems {
 public:
  /// `keep_going` is asked now and then. Throws `Error` if the actions do not match.
  LiveSystems(const AnySystem& first, const AnySystem& second, const StepSettings& settings,
              std::function<bool()> keep_going);

  [[nodiscard]] SteppedSystem& side(u32 index) { return sides_[index]; }
  [[nodiscard]] const Descriptions& descriptions() const { return descriptions_; }
  [[nodiscard]] u32 batch(u32 side) const { return sides_[side].batch(); }
  /// Either its actions or the ranges are empty. With moments, they include those that step copies.
  [[nodiscard]] const Alphabet& alphabet() const { return alphabet_; }
  [[nodiscard]] const std::vector<ActionRange>& action_ranges() const { return action_ranges_; }
  [[nodiscard]] ObservationEncoder& encoder() { return encoder_; }
  [[nodiscard]] const ObservationEncoder& encoder() const { return encoder_; }
  [[nodiscard]] RunContext& context() { return context_; }
  /// Whether a side is a model, whose episodes are independent for certain.
  [[nodiscard]] bool has_model() const { return has_model_; }
  /// Fills in what is the same for any run of them.
  void describe(Comparison& result);

  /// Whether rewards count: they are not ignored, and both sides have stated some by now.
  [[nodiscard]] bool compares_rewards() const;
  /// For a run with no critic to read rewards, which must then be part of its observations. A few
  /// random episodes show whether a simulator pays any.
  void observe_stated_rewards(u32 horizon);
  [[nodiscard]] bool observes_rewards() const { return matching_.observe_rewards; }

  /// Why the tree of histories cannot read these systems. Empty if it can.
  [[nodiscard]] std::string obstacle_to_tree(bool at_any_size) const;

  /// Cheap enough to ask at every step.
  bool goes_on() { return context_.goes_on(); }
  [[nodiscard]] bool stopped() const { return context_.has_stopped(); }
  /// On request, or by a failure.
  [[nodiscard]] bool interrupted() const { return context_.interrupted(); }
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  /// Stops, because a simulator threw this.
  void fail(const std::exception& error);
  /// Does work that calls a simulator, and stops if that throws.
  void guard(const std::function<void()>& work);

 private:
  void try_for_rewards(SteppedSystem& side, u32 horizon);

  RunContext context_;
  Matching matching_;
  Alphabet alphabet_;
  ObservationEncoder encoder_;
  Descriptions descriptions_;
  std::vector<ActionRange> action_ranges_;
  std::vector<SteppedSystem> sides_;
  std::vector<std::string> notes_;
  bool has_model_ = false;
  bool has_rewardless_model_ = false;
  bool is_without_critic_ = false;
  std::optional<std::string> failure_;
};

}  // namespace tracegap::live
