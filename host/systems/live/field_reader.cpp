#include "host/systems/live/field_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/limits.hpp"
#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

/// A table of up to so many numbers is more likely a list of vectors than a picture.
constexpr std::size_t kLargestTable = 32;
/// A grid of up to so many keeps its cells beside its summaries.
constexpr std::size_t kLargestKeptGrid = 128;
/// A longer vector gets no smooth model, which would cost much and could not hold its terms.
constexpr std::size_t kLongestSmoothVector = 1024;
constexpr std::size_t kMostChannels = 32;
/// A grid's channels have about so many patches in all, and at most 4 by 4 each.
constexpr double kPatchesInAGrid = 96;
constexpr std::size_t kMostPatchesAcross = 4;
/// A channel's summaries before its patches.
enum Summary : std::size_t { kSum, kByRow, kByColumn, kRisen, kFallen, kFirstPatch };
/// In each round a cell goes to one sum, so changes to two cells cancel in all once in 4,096.
constexpr std::size_t kSketchRounds = 3;
constexpr std::size_t kSumsInARound = 8;
/// The relative tolerance goes by a sum's size, and signs may cancel that but not the cells'
/// errors. So a sum of reals is lifted by this many times its usual size.
constexpr double kSketchLift = 4;

/// Saturates past the limit.
std::size_t product(std::span<const std::size_t> sizes) {
  constexpr std::size_t kTooMany = limits::kObservationNumbers + 1;
  std::size_t all = 1;
  for (const std::size_t size : sizes) all = std::min(all * std::min(size, kTooMany), kTooMany);
  return all;
}

std::string outline(const std::vector<Field>& fields) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields)
    parts.push_back(fmt::format("observation{} ({})", field.path, fmt::join(field.shape, " x ")));
  return list_names(parts);
}

bool has_keys(const std::vector<Field>& fields) {
  return std::ranges::any_of(
      fields, [](const Field& field) { return field.path.find('\'') != std::string::npos; });
}

std::vector<std::size_t> squeezed(std::vector<std::size_t> shape) {
  std::erase(shape, 1);
  return shape;
}

/// A tuple may stand for an array, and a flattened array for a shaped one. Two shapes of one size,
/// or two sets of keys, would pair the wrong numbers.
bool can_be_paired(const std::vector<Field>& first, const std::vector<Field>& second) {
  if (numbers_in(first) != numbers_in(second)) return false;
  const bool by_key = has_keys(first) && has_keys(second);
  if (first.size() != second.size()) return !by_key;
  return std::ranges::equal(first, second, [&](const Field& a, const Field& b) {
    const std::array shapes{squeezed(a.shape), squeezed(b.shape)};
    return (!by_key || (a.path == b.path && product(a.shape) == product(b.shape))) &&
           (shapes[0].size() < 2 || shapes[1].size() < 2 || shapes[0] == shapes[1]);
  });
}

/// A count sketch: sums of the cells, with fixed pseudo-random signs.
void sketch(std::span<const double> cells, bool is_whole, double* out) {
  // For each sum, what is added and then what is taken away.
  constexpr std::size_t kSlots = 2 * kSumsInARound;
  std::array<std::array<double, kSlots>, kSketchRounds> rounds{};
  double squares = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const double value = cells[i];
    if (value == 0 || !std::isfinite(value)) continue;
    squares += value * value;
    u64 choices = hashed(0, i);
    for (auto& slots : rounds) {
      slots[choices % kSlots] += value;
      choices /= kSlots;
    }
  }
  const double lift = is_whole ? 0 : kSketchLift * std::sqrt(squares / kSumsInARound);
  for (const auto& slots : rounds) {
    for (std::size_t i = 0; i < kSlots; i += 2) *out++ = slots[i] - slots[i + 1] + lift;
  }
}

/// Its cells are laid out as [outer][row][column][inner], and a channel is an outer and an inner.
struct Grid {
  std::vector<std::size_t> shape;
  Tolerance slack;
  std::size_t axis = picture_axis(shape);
  std::size_t spanned = std::min<std::size_t>(shape.size(), 2);
  std::size_t rows = spanned == 2 ? shape[axis] : 1;
  std::size_t columns = shape[axis + spanned - 1];
  std::size_t outers = product(std::span(shape).first(axis));
  std::size_t inners = product(shape) / rows / columns / outers;
  /// Where there are very many, they share.
  std::size_t channels = std::min(outers * inners, kMostChannels);
  std::size_t across = std::clamp<std::size_t>(
      static_cast<std::size_t>(std::sqrt(kPatchesInAGrid / static_cast<double>(channels))), 1,
      kMostPatchesAcross);
  std::size_t patch_rows = std::min(across, rows);
  std::size_t patch_columns = std::min(across * across / patch_rows, columns);

  void add_quantities(const std::string& field, Quantity::Kind kind,
                      std::vector<Quantity>& to) const {
    const double cells = static_cast<double>(product(shape)) / static_cast<double>(channels);
    const auto span_of = [](std::size_t patch, std::size_t patches, std::size_t length) {
      return fmt::format("{}-{}", (patch * length + patches - 1) / patches,
                         ((patch + 1) * length + patches - 1) / patches - 1);
    };
    for (std::size_t channel = 0; channel < channels; ++channel) {
      std::string name = field + subscript(shape, channel, axis, spanned);
      if (channels < outers * inners)
        name += fmt::format(" and every {}nd channel after", channels);
      to.push_back({"sum of " + name, kind, cells});
      to.push_back({"row-weighted sum of " + name, kind, cells * static_cast<double>(rows)});
      to.push_back({"column-weighted sum of " + name, kind, cells * static_cast<double>(columns)});
      to.push_back({"cells that rose in " + name, Quantity::Kind::kWhole});
      to.push_back({"cells that fell in " + name, Quantity::Kind::kWhole});
      for (std::size_t patch = 0; patch < patch_rows * patch_columns; ++patch) {
        to.push_back({fmt::format("sum of {} in rows {}, columns {}", name,
                                  span_of(patch / patch_columns, patch_rows, rows),
                                  span_of(patch % patch_columns, patch_columns, columns)),
                      kind, cells / static_cast<double>(patch_rows * patch_columns)});
      }
    }
  }

  void operator()(const double* cells, const double* before, double* out) const {
    const std::size_t stride = kFirstPatch + patch_rows * patch_columns;
    std::fill_n(out, channels * stride, 0.0);
    for (std::size_t line = 0, cell = 0; line < outers * rows; ++line) {
      const std::size_t row = line % rows;
      const std::size_t first_channel = line / rows * inners;
      const std::size_t first_patch = kFirstPatch + row * patch_rows / rows * patch_columns;
      for (std::size_t column = 0; column < columns; ++column) {
        const std::size_t patch = first_patch + column * patch_columns / columns;
        for (std::size_t inner = 0; inner < inners; ++inner, ++cell) {
          const double value = cells[cell];
          const double change = before == nullptr ? 0 : value - before[cell];
          if (value == 0 && change == 0) continue;
          double* summaries = out + (first_channel + inner) % kMostChannels * stride;
          summaries[kSum] += value;
          summaries[kByRow] += value * static_cast<double>(row);
          summaries[kByColumn] += value * static_cast<double>(column);
          summaries[patch] += value;
          // Either of the two values may be off by the tolerance.
          if (std::abs(change) > 2 * (slack.absolute + slack.relative * std::abs(value)))
            ++summaries[change > 0 ? kRisen : kFallen];
        }
      }
    }
  }
};

}  // namespace

std::size_t numbers_in(const std::vector<Field>& fields) {
  std::size_t numbers = 0;
  for (const Field& field : fields) numbers += product(field.shape);
  return numbers;
}

std::vector<std::size_t> indices_of(std::vector<std::size_t> shape, std::size_t cell) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::size_t size = std::exchange(shape[axis], cell % shape[axis]);
    cell /= size;
  }
  return shape;
}

std::string subscript(const std::vector<std::size_t>& shape, std::size_t cell,
                      std::size_t first_spanned, std::size_t spanned) {
  if (shape.size() == spanned) return "";
  std::vector<std::string> indices(shape.size(), ":");
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis >= first_spanned && axis < first_spanned + spanned) continue;
    indices[axis] = std::to_string(cell % shape[axis]);
    cell /= shape[axis];
  }
  return fmt::format("[{}]", fmt::join(indices, ", "));
}

std::size_t picture_axis(const std::vector<std::size_t>& shape) {
  std::size_t axis = 0;
  for (std::size_t i = 1; i + 1 < shape.size(); ++i) {
    if (shape[i] * shape[i + 1] > shape[axis] * shape[axis + 1]) axis = i;
  }
  return axis;
}

FieldReader::FieldReader(const std::array<Simulator::Description, 2>& systems,
                         Tolerance tolerance) {
  const auto& [first, second] = systems;
  require(numbers_in(first.fields) <= limits::kObservationNumbers,
          fmt::format("an observation of {} has more than the limit of {} numbers. Shrink it.",
                      first.name, grouped(limits::kObservationNumbers)));
  require(can_be_paired(first.fields, second.fields),
          fmt::format("{} shows {}, and {} shows {}. Wrap one so that both show the same, or "
                      "choose what both have with `fields`.",
                      first.name, outline(first.fields), second.name, outline(second.fields)));
  const bool second_is_whole = std::ranges::all_of(second.fields, &Field::is_whole);
  std::vector<Field> fields = first.fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Field& field = fields[i];
    const std::size_t size = product(field.shape);
    const bool has_twin =
        first.fields.size() == second.fields.size() && product(second.fields[i].shape) == size;
    field.is_whole = field.is_whole && (has_twin ? second.fields[i].is_whole : second_is_whole);
    is_whole_ = is_whole_ && field.is_whole;
  }
  // The longest vectors give way first.
  std::set<std::size_t, std::greater<>> lengths{kLargestKeptGrid};
  for (const Field& field : fields)
    lengths.insert(std::max(product(field.shape), kLargestKeptGrid));
  for (const std::size_t length : lengths) {
    lay_out(fields, std::min(length, limits::kRecordedNumbers), tolerance);
    if (quantities_.size() <= limits::kRecordedNumbers) break;
  }
  require(!quantities_.empty() && quantities_.size() <= limits::kRecordedNumbers,
          fmt::format("an observation of {} comes to {} numbers and summaries. It must have from 1 "
                      "to {}: leave some fields out.",
                      first.name, grouped(quantities_.size()), grouped(limits::kRecordedNumbers)));
}

void FieldReader::lay_out(const std::vector<Field>& fields, std::size_t longest_vector,
                          Tolerance tolerance) {
  raw_size_ = 0;
  parts_.clear();
  quantities_.clear();
  const auto add = [&](Read read) {
    parts_.push_back({raw_size_, quantities_.size(), std::move(read)});
  };
  for (const Field& field : fields) {
    const std::size_t size = product(field.shape);
    const std::size_t axes = squeezed(field.shape).size();
    const std::string name = "observation" + field.path;
    const auto kind = field.is_whole ? Quantity::Kind::kWhole : Quantity::Kind::kReal;
    const bool is_grid = size > (axes >= 2 ? kLargestTable : longest_vector);
    const bool keeps_cells = !is_grid || size <= kLargestKeptGrid;
    if (keeps_cells) {
      add([size](const double* cells, const double*, double* out) {
        std::copy_n(cells, size, out);
      });
      const bool is_smooth =
          !field.is_whole && (is_grid ? axes == 2 : size <= kLongestSmoothVector);
      for (std::size_t cell = 0; cell < size; ++cell)
        quantities_.push_back({name + subscript(field.shape, cell), kind, 1, is_smooth});
    }
    if (is_grid) {
      const Grid grid{field.shape, field.is_whole ? Tolerance{} : tolerance};
      add(grid);
      grid.add_quantities(name, kind, quantities_);
      is_plain_ = false;
    }
    if (!keeps_cells) {
      add([size, is_whole = field.is_whole](const double* cells, const double*, double* out) {
        sketch({cells, size}, is_whole, out);
      });
      for (std::size_t i = 0; i < kSketchRounds * kSumsInARound; ++i) {
        quantities_.push_back({fmt::format("scrambled sum {} of {}", i, name), kind,
                               static_cast<double>(size) / kSumsInARound, false, true});
      }
    }
    raw_size_ += size;
  }
}

}  // namespace tracegap::live
