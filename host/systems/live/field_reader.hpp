// From a simulator's arrays to the numbers that the critic reads.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// One number of an observation, as it is recorded.
struct Quantity {
  enum class Kind {
    kReal,
    kWhole,
    /// A code for a name. Only equality means anything.
    kName
  };

  std::string name;
  Kind kind = Kind::kReal;
  /// How many of the simulator's numbers it adds up, each with a tolerance of its own.
  double terms = 1;
  /// Whether it may follow smoothly from the state. A grid's summaries jump.
  bool is_smooth = false;
  /// Whether it means nothing to a person, so that a rule should use it only for want of another.
  bool is_scrambled = false;
};

std::size_t numbers_in(const std::vector<Field>& fields);

/// Keeps vectors as they are, as far as there is room. A grid or an image gives summaries: for each
/// channel its sum, where its weight lies, how many cells rose and fell, and the sums of patches.
/// Where the cells are not kept, scrambled sums show the changes that those would miss.
class FieldReader {
 public:
  /// Throws `Error` if the two systems' fields do not match.
  FieldReader(const std::array<Simulator::Description, 2>& systems, Tolerance tolerance);

  [[nodiscard]] std::size_t raw_size() const { return raw_size_; }
  [[nodiscard]] const std::vector<Quantity>& quantities() const { return quantities_; }
  /// Whether the quantities are just the simulator's numbers.
  [[nodiscard]] bool is_plain() const { return grids_.empty(); }
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  /// `before` is the episode's previous observation, or empty.
  void read(std::span<const double> raw, std::span<const double> before,
            std::span<double> quantities) const;

 private:
  /// Numbers that are kept as they are.
  struct Run {
    std::size_t from;
    std::size_t to;
    std::size_t size;
  };
  /// Its cells are laid out as [outer][row][column][inner], and a channel is an outer and an inner.
  struct Grid {
    std::size_t from;
    std::size_t to;
    std::size_t outer;
    std::size_t rows;
    std::size_t columns;
    std::size_t inner;
    /// Fewer than there are, if there are very many. They then share.
    std::size_t channels;
    std::size_t patch_rows;
    std::size_t patch_columns;
    bool is_whole;
  };

  /// A count sketch: sums of the cells, with fixed pseudo-random signs.
  struct Sketch {
    Run cells;
    bool is_whole;
  };

  /// Vectors of more numbers than `longest_vector` are summarised.
  void lay_out(const std::vector<Field>& fields, std::size_t longest_vector);
  void add_run(const Field& field, std::size_t size, bool is_smooth);
  void add_sketch(const Field& field, std::size_t size);
  void add_grid(const Field& field, std::size_t size);
  void summarise(const Grid& grid, const double* cells, const double* before, double* out) const;

  Tolerance tolerance_;
  std::size_t raw_size_ = 0;
  bool is_whole_ = true;
  std::vector<Run> runs_;
  std::vector<Grid> grids_;
  std::vector<Sketch> sketches_;
  std::vector<Quantity> quantities_;
};

}  // namespace tracegap::live
