// A model from tables in memory.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tracegap/model.hpp"

namespace tracegap {

/// A sparse matrix. Entries come in any order, and those in one place add up.
struct SparseMatrix {
  struct Entry {
    std::size_t row;
    std::size_t column;
    double value;
  };

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Entry> entries{};
};

/// From its rows. Throws `Error` if they differ in length.
SparseMatrix sparse_matrix(const std::vector<std::vector<double>>& rows);

/// Where a list has a single matrix, that serves every action.
struct ModelArrays {
  /// By action. A row is a state, and a column the next state.
  std::vector<SparseMatrix> transitions;
  /// By action. A row is the next state, and a column an observation. With none, the state is
  /// shown.
  std::vector<SparseMatrix> emissions{};
  /// By state. With none, all are as likely.
  std::vector<double> start{};
  /// By action, then state.
  std::vector<std::vector<double>> rewards{};
  /// Names. With none, they are numbered.
  std::vector<std::string> states{};
  std::vector<std::string> actions{};
  std::vector<std::string> observations{};
  std::string name = "arrays";
};

/// Throws `Error` if the shapes do not fit, or a row is not a distribution to within 1e-5.
Model model_from_arrays(const ModelArrays& arrays);

}  // namespace tracegap
