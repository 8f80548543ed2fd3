// A system's written numbers in an arithmetic that does not round them, or hardly does.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <unordered_map>
#include <vector>

#include "host/belief/proof/rational.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap {

template <class Number>
struct SparseEntry {
  u32 index;
  Number weight;
};

/// Rows are converted when they are asked for, and those of tables are divided by their sums.
template <class Number>
class ExactSystem {
 public:
  struct Arc {
    u32 next;
    u32 emission;
    Number weight;
  };

  ExactSystem(const System& aligned, const Written& written)
      : tables_(std::get_if<Dynamics>(&aligned)), written_(written) {}

  [[nodiscard]] u32 states() const { return written_.states; }
  [[nodiscard]] u32 actions() const { return static_cast<u32>(written_.actions.size()); }
  [[nodiscard]] u32 emissions() const {
    return static_cast<u32>(written_.emissions.size() + written_.copies.products.size());
  }
  /// A trace's probability is the sum of the weights that it leaves in the states that count.
  [[nodiscard]] bool counts(u32 state) const { return !written_.is_psr || state + 1 == states(); }

  std::vector<SparseEntry<Number>> start() {
    std::vector<SparseEntry<Number>> terms;
    convert(written_.start, terms);
    return terms;
  }

  /// Valid until the next call. An observation may have several terms.
  std::span<const SparseEntry<Number>> emission(u32 index) {
    if (index < written_.emissions.size()) {
      convert(written_.emissions[index], emission_);
    } else {
      multiply_out(index);
    }
    return emission_;
  }

  /// Valid until the next call.
  std::span<Arc> arcs(u32 state, u32 action) {
    arcs_.clear();
    if (written_.is_psr || state == written_.reset_state) {
      for (const Written::Arc& arc :
           state == written_.reset_state
               ? written_.reset_row
               : written_.psr_rows[std::size_t{state} * actions() + action]) {
        arcs_.push_back({arc.next, arc.emission, number(arc.value) * number(arc.factor)});
      }
    } else {
      const auto aligned = tables_->from(state, action);
      const auto own = written_.tables->from(state, written_.actions[action]);
      for (std::size_t i = 0; i < own.size(); ++i)
        arcs_.push_back({aligned[i].next, aligned[i].emission, number(own[i].probability)});
    }
    divide_by_sum(arcs_);
    return arcs_;
  }

 private:
  /// Models use few different numbers, and this many fit in the nearest cache.
  static constexpr int kCacheBits = 9;

  void convert(std::span<const Weighted> row, std::vector<SparseEntry<Number>>& terms) {
    terms.clear();
    for (const auto& [index, weight] : row) terms.push_back({index, number(weight)});
    divide_by_sum(terms);
  }

  std::unordered_map<u32, Number> law_of(std::span<const Weighted> mixture) {
    std::vector<SparseEntry<Number>> shares;
    convert(mixture, shares);
    std::unordered_map<u32, Number> law;
    for (const auto& [row, share] : shares) {
      for (const auto& [observation, weight] : emission(row)) law[observation] += share * weight;
    }
    return law;
  }

  /// The aligned row says which lists of observations can be shown.
  void multiply_out(u32 index) {
    const Written::Copies& copies = written_.copies;
    const auto [mixture, last_row] = copies.products[index - written_.emissions.size()];
    const auto earlier = law_of(copies.mixtures[mixture]);
    const auto last = law_of(std::array{Weighted{last_row, 1}});
    emission_.clear();
    for (const Weighted& list : tables_->emissions[index]) {
      const std::span<const u32> parts = (*copies.parts)[list.index];
      Number weight = last.at(parts.back());
      for (const u32 part : parts.first(parts.size() - 1)) weight = weight * earlier.at(part);
      emission_.push_back({list.index, weight});
    }
  }

  template <class Entry>
  void divide_by_sum(std::vector<Entry>& row) {
    if (written_.is_psr) return;
    Number sum{};
    for (const Entry& entry : row) sum += entry.weight;
    if (sum == one_) return;
    if (sum != last_sum_) last_inverse_ = one_ / sum;
    last_sum_ = sum;
    for (Entry& entry : row) entry.weight = entry.weight * last_inverse_;
  }

  Number number(double value) {
    auto& [key, known] =
        cache_[std::bit_cast<u64>(value) * 0x9e3779b97f4a7c15 >> (64 - kCacheBits)];
    if (key == value) return known;
    key = value;
    const Rational rational = rational_of(value);
    known = Number(rational.numerator) * power_of_ten(rational.exponent);
    if (rational.denominator != 1) known = known / Number(rational.denominator);
    if (rational.negative) known = -known;
    return known;
  }

  const Number& power_of_ten(int exponent) {
    std::vector<Number>& powers = exponent < 0 ? tenths_ : tens_;
    const auto count = static_cast<std::size_t>(std::abs(exponent));
    while (powers.size() <= count) powers.push_back(powers.back() * powers[1]);
    return powers[count];
  }

  const Dynamics* tables_;
  const Written& written_;
  Number one_{u64{1}};
  std::vector<Number> tens_{one_, Number(u64{10})};
  std::vector<Number> tenths_{one_, one_ / tens_[1]};
  std::vector<std::pair<double, Number>> cache_{std::size_t{1} << kCacheBits, {0.0, Number()}};
  Number last_sum_ = one_;
  Number last_inverse_ = one_;
  std::vector<Arc> arcs_;
  std::vector<SparseEntry<Number>> emission_;
};

}  // namespace tracegap
