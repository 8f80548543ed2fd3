#pragma once

#include <array>
#include <memory>
#include <random>
#include <vector>

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

using SharedTester = std::shared_ptr<const Tester>;

/// A novelty search. It keeps a tester for each cell that episodes have reached (a range of a
/// field, a time, an outcome, a symbol), and varies those of the rarest cells.
class TesterSearch {
 public:
  enum Purpose : std::uint8_t { kShort, kFresh, kNovel, kFocused, kPurposes };

  struct Drawn {
    Tester tester;
    Purpose purpose;
    /// Of a pair.
    double expected_steps;
  };

  TesterSearch(live::RowLayout layout, u64 seed);

  /// These testers get about this share of the steps.
  void focus(std::vector<Tester> testers, double share);
  Drawn draw(u32 longest);

  void note_cost(Purpose purpose, u64 steps);
  void note_cells(const PairTable& pairs, const Features& features);

 private:
  enum Family : std::uint8_t { kValue, kTwoValues, kTime, kOutcome, kSymbol, kFamilies };

  struct Cell {
    /// The episodes that have reached it, and the times that it was chosen.
    u32 uses = 0;
    u32 last_episode = 0;
    u32 step = 0;
    SharedTester tester{};
  };

  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  double bell() { return 2 * (uniform() + uniform() + uniform()) - 3; }
  bool chance(double share) { return uniform() < share; }

  Tester::Phase random_phase();
  std::vector<float> random_feedback();
  Tester fresh(u32 length);
  Tester novel(u32 longest);
  void branch(Tester& tester, u32 step);
  Cell* rare_cell();
  void update_scales(const PairTable& pairs, const Features& features);
  void reach(Family family, u64 key, u32 step, const SharedTester& tester);

  live::RowLayout layout_;
  std::mt19937_64 random_;
  std::size_t feedback_rows_;
  /// Of each quantity. One that varies by little more than its noise has no unit.
  std::vector<Features::Scale> scales_;
  /// Of each quantity so far: its count, its sum and its sum of squares.
  std::vector<std::array<double, 3>> sums_;
  /// The first scales. If cells moved with the later ones, their counts would lose their meaning.
  std::vector<Features::Scale> cell_scales_;
  /// For each family: its cells by their hashes, and those that have been reached.
  std::array<std::vector<Cell>, kFamilies> cells_;
  std::array<std::vector<u32>, kFamilies> reached_;
  u32 episodes_ = 0;
  u64 transitions_ = 0;
  std::array<double, kPurposes> mean_steps_;
  std::vector<Tester> focus_;
  double focus_share_ = 0;
};

}  // namespace tracegap::transitions
