// A system's numbers as its file gave them, under the symbols of a run.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/systems/model/dynamics.hpp"

namespace tracegap {

/// Aligning divides, multiplies and adds in doubles. This keeps the operands instead, so that a
/// proof can do the same in exact arithmetic. No row here is normalised.
struct Written {
  /// Its weight is `value` times `factor`.
  struct Arc {
    u32 next;
    u32 emission;
    double value;
    double factor = 1;
  };

  /// The emissions that `moments` adds after the plain ones.
  struct Copies {
    /// Each copy but the last shows a draw from a mixture, and the last one from a plain emission.
    struct Product {
      u32 mixture;
      u32 last;
    };

    /// Of plain emissions, with the weights of a row of transitions.
    Rows<Weighted> mixtures{};
    std::vector<Product> products{};
    /// By observation, what each copy showed.
    std::shared_ptr<const Rows<u32>> parts{};
  };

  /// A PSR has one more state than when aligned. It comes last, and holds the trace's probability.
  u32 states = 0;
  bool is_psr = false;
  std::vector<Weighted> start;
  /// For tables, one for each plain emission. A pooled observation has an entry for each part.
  Rows<Weighted> emissions;
  /// By state, then action. They are empty for tables, which the model holds already.
  std::vector<std::vector<Arc>> psr_rows;
  /// Where the first step is the reset: the state before it, and what every action does there.
  std::optional<u32> reset_state;
  std::vector<Arc> reset_row;
  /// It keeps its model alive, since aligning may have made that model itself.
  std::shared_ptr<const Dynamics> tables;
  /// The model's own index of each action.
  std::vector<u32> actions;
  Copies copies;
};

}  // namespace tracegap
