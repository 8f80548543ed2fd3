// XGBoost, on one thread, so that a seed fixes its answer.
#pragma once

#include <limits>
#include <vector>

#include "host/methods/transitions/table.hpp"

namespace tracegap::transitions {

struct Boosting {
  int trees;
  int depth;
  double learning_rate;
  /// Added to a leaf's weight, which shrinks small leaves.
  double shrinkage;
  /// What a split must gain, on the scale of a chi-squared statistic.
  double least_gain = 0;
  /// Labels from 0 to 1 give logits. Otherwise it is least squares.
  bool is_logistic = true;
  /// For each column, where there are too many rows to try every threshold.
  int bins = 256;
};

/// Some of a table's rows, to train on. There may be no weights.
struct LabelledRows {
  RowList rows{};
  std::vector<float> labels{};
  std::vector<float> weights{};
};

class BoostedTrees {
 public:
  /// A row with less than `threshold` in the column goes to the node `left`, and any other to the
  /// one after that. A leaf leads to itself.
  struct Node {
    u32 left = 0;
    u32 column = 0;
    float threshold = std::numeric_limits<float>::infinity();
    /// A leaf's prediction, or a split's gain.
    float value = 0;

    [[nodiscard]] bool is_leaf() const { return std::isinf(threshold); }
  };

  /// It reads only these columns. Throws `Error` if XGBoost is missing.
  BoostedTrees(const CellTable& table, std::vector<u32> columns, const LabelledRows& examples,
               const Boosting& boosting);

  /// Before any link function.
  [[nodiscard]] std::vector<float> predict(const CellTable& table, const RowList& rows) const;
  /// The trees' roots come first.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  Boosting boosting_;
  std::vector<Node> nodes_;
};

}  // namespace tracegap::transitions
