// XGBoost, on one thread, so that a seed fixes its answer.
#pragma once

#include <memory>
#include <span>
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

class BoostedTrees {
 public:
  /// Rows with less than `threshold` in the column go to the first child. A leaf has none.
  struct Node {
    std::size_t column = 0;
    float threshold = 0;
    double gain = 0;
    std::vector<Node> children{};
  };

  /// `weights` may be empty.
  BoostedTrees(const Table& table, std::span<const float> labels, const Boosting& boosting,
               std::span<const float> weights = {});

  /// Before any link function. Threads may call it together.
  [[nodiscard]] std::vector<float> predict(const Table& table) const;
  [[nodiscard]] std::vector<Node> trees() const;

 private:
  std::shared_ptr<void> booster_;
  /// Those that it reads, of a very wide table. Otherwise empty.
  std::vector<u32> columns_;
};

}  // namespace tracegap::transitions
