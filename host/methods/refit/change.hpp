// A change to a reference, which may make it behave as the other side does.
#pragma once

#include <string>
#include <vector>

#include "host/methods/transitions/reference.hpp"

namespace tracegap::refit {

using Eigen::Index;
using live::Episode;
using live::RowLayout;
using transitions::Reference;
using transitions::Row;
using transitions::Rows;

struct Change {
  enum class Kind {
    kParameter,
    /// Each place takes what the one that `places` gives for it had.
    kOrder,
    kScale,
    kOffset,
    /// The rest are of whole steps.
    kDelay,
    kHold,
    kEarlyReward,
    /// Goes with a change of wiring: the reward charges this for the square of the action as it was
    /// given, and not as it was wired.
    kActionCost
  };

  Kind kind;
  /// Whether the places are the action's, and not an outcome's. A parameter's is its index.
  bool is_of_actions = false;
  std::vector<u32> places{};
  double number = 0;
  /// The size of a large change in the number. It is 0 if that is not fitted.
  double unit = 0;

  [[nodiscard]] bool is_like(const Change& other) const {
    return kind == other.kind && is_of_actions == other.is_of_actions && places == other.places;
  }
  /// What it makes of rows of actions or of outcomes; or, undone, of states.
  void wire(Rows& rows, bool are_listed, bool undoes = false) const;
};

using Changes = std::vector<Change>;

/// Puts changes into words.
class Wording {
 public:
  Wording(const RowLayout& layout, std::vector<Parameter> parameters)
      : layout_(layout), parameters_(std::move(parameters)) {}

  /// It follows "with", as "gravity times 0.98" does.
  [[nodiscard]] std::string phrase(const Change& change) const;
  [[nodiscard]] std::vector<std::string> names(const Change& change) const;
  /// The change's number as the phrase gives it: as a factor, where that makes sense.
  [[nodiscard]] double effect(const Change& change, double number) const;

 private:
  [[nodiscard]] std::string name_of(const Change& change, u32 place) const;

  const RowLayout& layout_;
  std::vector<Parameter> parameters_;
};

/// A long run of fields is given by its ends.
std::string fields_text(std::span<const u32> places, std::span<const std::string> names);

}  // namespace tracegap::refit
