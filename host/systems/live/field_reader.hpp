// From a simulator's arrays to the numbers that the critic reads.
#pragma once

#include <array>
#include <functional>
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
std::vector<std::size_t> indices_of(std::vector<std::size_t> shape, std::size_t cell);
/// The indices of a cell as text, with a colon for each of `spanned` axes from `first_spanned` on.
std::string subscript(const std::vector<std::size_t>& shape, std::size_t cell,
                      std::size_t first_spanned = 0, std::size_t spanned = 0);
/// The first of the two neighbouring axes that are largest, which hold the picture.
std::size_t picture_axis(const std::vector<std::size_t>& shape);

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
  [[nodiscard]] bool is_plain() const { return is_plain_; }
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  /// `before` is the episode's previous observation, or empty.
  void read(std::span<const double> raw, std::span<const double> before, double* out) const {
    for (const auto& [from, to, read] : parts_)
      read(raw.data() + from, before.empty() ? nullptr : before.data() + from, out + to);
  }

 private:
  /// Writes the quantities of a field's cells. `before` is null where there are none.
  using Read = std::function<void(const double* cells, const double* before, double* out)>;
  struct Part {
    std::size_t from;
    std::size_t to;
    Read read;
  };

  /// Vectors of more numbers than `longest_vector` are summarised.
  void lay_out(const std::vector<Field>& fields, std::size_t longest_vector, Tolerance tolerance);

  std::size_t raw_size_ = 0;
  bool is_whole_ = true;
  bool is_plain_ = true;
  std::vector<Part> parts_;
  std::vector<Quantity> quantities_;
};

}  // namespace tracegap::live
