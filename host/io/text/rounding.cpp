#include "host/io/text/rounding.hpp"

#include <array>
#include <boost/container_hash/hash.hpp>
#include <charconv>
#include <limits>

#include "host/core/location.hpp"

namespace tracegap::formats {
namespace {

/// 0.7 is a number that someone chose, not one that a writer rounded.
constexpr int kFewestDecimals = 2;
/// A long sparse row must not hide a missing entry among its zeros.
constexpr double kMostInZeros = 0.02;
/// Past this, rounding has left too little of the row to scale it.
constexpr double kMostError = 0.25;

std::uint8_t clamped_count(double count) {
  return static_cast<std::uint8_t>(std::clamp(count, 0.0, 255.0));
}

// Writers keep so many decimals, or so many significant digits, and drop zeros at the end. Each
// number is granted half a unit of the coarser reading.
double rounding_error(std::span<const Weighted> row, Digits digits, bool falls_short) {
  const double finest = std::pow(10.0, -std::max<int>(digits.decimals, kFewestDecimals));
  const double coarsest = std::pow(10.0, -kFewestDecimals);
  double error = 0;
  std::size_t count = 0;
  for (const auto& [index, weight] : row) {
    if (weight <= 0) continue;
    const double leading = std::min(std::floor(std::log10(weight)), -1.0);
    error += std::clamp(std::pow(10.0, leading + 1 - digits.significant), finest, coarsest) / 2;
    ++count;
  }
  if (falls_short) error += std::min(digits.rounded_zeros * finest / 2, kMostInZeros);
  // Two numbers that sum to 1 are rounded in opposite directions.
  if (count + (falls_short ? digits.rounded_zeros : 0) <= 2) error /= 2;
  return std::min(error, kMostError);
}

template <class Entry>
void scale_if_rounded(std::vector<Entry>& row, double Entry::* weight) {
  if (!sums_to_one(sum_of(std::span<const Entry>(row), weight))) normalise(row, weight);
}

template <class Entry>
Rows<Entry> scaled_rows(const Rows<Entry>& rows, double Entry::* weight) {
  Rows<Entry> scaled;
  std::vector<Entry> row;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    row.assign(rows[i].begin(), rows[i].end());
    scale_if_rounded(row, weight);
    scaled.add_row(row);
  }
  return scaled;
}

constexpr auto is_in_mantissa = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };

/// Without the point, and the zeros at either end.
std::string significant_digits(std::string_view number) {
  std::string digits(number.begin(), std::ranges::find_if_not(number, is_in_mantissa));
  std::erase(digits, '.');
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

}  // namespace

void Digits::add(Digits other) {
  decimals = std::max(decimals, other.decimals);
  significant = std::max(significant, other.significant);
  rounded_zeros = clamped_count(rounded_zeros + other.rounded_zeros);
}

Digits digits_of(std::string_view number) {
  double decimals = 0;
  double significant = 0;
  bool after_point = false;
  for (std::size_t at = 0; at < number.size(); ++at) {
    const char c = number[at];
    if (c == '/') return kUnrounded;
    if (c == 'e' || c == 'E') {
      decimals -= to_number(number.substr(at + 1)).value_or(0);
      break;
    }
    after_point = after_point || c == '.';
    if (c < '0' || c > '9') continue;
    if (after_point) ++decimals;
    if (significant > 0 || c != '0') ++significant;
  }
  if (significant == 0) return {.rounded_zeros = clamped_count(after_point ? 1 : 0)};
  return {clamped_count(decimals), clamped_count(significant)};
}

std::optional<std::string> sum_fault(std::span<const Weighted> row, Digits digits) {
  const double sum = sum_of(row, &Weighted::weight);
  if (sums_to_one(sum)) return std::nullopt;
  const double allowed = std::max(rounding_error(row, digits, sum < 1), 1e-5);
  if (std::abs(sum - 1) <= allowed + 1e-12) return std::nullopt;
  return fmt::format("to {:.9g}. Make it sum to 1, within the {:.2g} that its digits allow", sum,
                     allowed);
}

double worst_sum(const ModelData& model) {
  double worst = 1;
  const auto visit = [&]<class Entry>(std::span<const Entry> row, double Entry::* weight) {
    const double sum = sum_of(row, weight);
    if (std::abs(sum - 1) > std::abs(worst - 1)) worst = sum;
  };
  if (!model.openings.empty()) visit(std::span(model.openings), &Opening::probability);
  if (model.psr) return worst;
  const Dynamics& dynamics = model.dynamics;
  visit(std::span(dynamics.start), &Weighted::weight);
  for (const Opening& opening : model.openings) visit(std::span(opening.state), &Weighted::weight);
  for (std::size_t row = 0; row < dynamics.transitions.size(); ++row)
    visit(dynamics.transitions[row], &Transition::probability);
  for (std::size_t row = 0; row < dynamics.emissions.size(); ++row)
    visit(dynamics.emissions[row], &Weighted::weight);
  return worst;
}

void note_rounded_rows(ModelData& model) {
  const double worst = worst_sum(model);
  if (sums_to_one(worst)) return;
  model.notes.push_back(
      Location{model.name}.note("some rows sum to 1 only within the rounding of their digits, the "
                                "worst to {:.9g}. Each is scaled to 1.",
                                worst));
  // Unlike the tables, these are used as they stand.
  scale_if_rounded(model.openings, &Opening::probability);
  if (model.psr) return;
  for (Opening& opening : model.openings) scale_if_rounded(opening.state, &Weighted::weight);
}

ModelData with_rounded_rows_scaled(ModelData model) {
  Dynamics& dynamics = model.dynamics;
  scale_if_rounded(dynamics.start, &Weighted::weight);
  dynamics.transitions = scaled_rows(dynamics.transitions, &Transition::probability);
  dynamics.emissions = scaled_rows(dynamics.emissions, &Weighted::weight);
  return model;
}

u64 lost_digits(std::string_view text) {
  std::size_t checksum = 0;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_in_mantissa)) != text.end();) {
    const std::string_view mantissa(at, std::find_if_not(at, text.end(), is_in_mantissa));
    at = mantissa.end();
    if (mantissa.size() <= std::numeric_limits<double>::digits10) continue;
    double value = 0;
    std::from_chars(mantissa.begin(), text.end(), value);
    std::array<char, 32> kept{};
    const char* end =
        std::to_chars(kept.begin(), kept.end(), value, std::chars_format::general).ptr;
    if (std::string_view(kept.data(), end) == mantissa) continue;
    const std::string digits = significant_digits(mantissa);
    if (digits != significant_digits(kept.data())) boost::hash_combine(checksum, digits);
  }
  return checksum;
}

}  // namespace tracegap::formats
