#pragma once

#include <array>
#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::transitions {

/// Chooses testers that get somewhere new. It keeps one for each cell that episodes have reached (a
/// range of a field, a time, a symbol, a surprise), and varies those of the rarest cells.
class TesterSearch {
 public:
  enum Purpose : std::uint8_t { kShort, kFresh, kNovel, kSuspect, kPurposes };

  struct Drawn {
    Tester tester;
    Purpose purpose;
    /// Of a pair.
    double expected_steps;
  };

  TesterSearch(live::RowLayout layout, u64 seed);

  /// The suspects get about this share of the steps.
  void suspect(std::vector<std::shared_ptr<const Tester>> testers, double share);
  Drawn draw(u32 longest);

  void note_cost(Purpose purpose, u64 steps);
  void note_cells(const Described& pairs, const Features& features);

 private:
  enum Family : std::uint8_t { kValue, kTwoValues, kTime, kOutcome, kSymbol, kFamilies };

  struct Cell {
    /// The episodes that have reached it, and the times that it was chosen.
    u32 uses = 0;
    u32 last_episode = 0;
    u32 step = 0;
    std::shared_ptr<const Tester> tester{};
  };
  struct Cells {
    std::vector<Cell> by_hash;
    std::vector<u32> reached{};
  };

  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  double bell() { return 2 * (uniform() + uniform() + uniform()) - 3; }
  bool chance(double share) { return uniform() < share; }

  Purpose draw_purpose();
  Tester::Phase random_phase();
  std::vector<float> random_feedback();
  Tester fresh(u32 length);
  Tester novel(u32 longest);
  void shake(Tester& tester);
  void branch(Tester& tester, u32 step);
  Cell* rare_cell();
  void reach(Family family, u64 key, u32 step, const std::shared_ptr<const Tester>& tester);
  void note_episode(const Described& pairs, std::size_t pair, u32 side, const Features& features);

  live::RowLayout layout_;
  std::mt19937_64 random_;
  std::size_t feedback_rows_;
  /// Of each quantity so far, and as they were when the cells were laid out.
  std::vector<Spread> spreads_;
  std::vector<Features::Scale> cell_scales_;
  std::vector<double> least_deviations_;
  std::array<Cells, kFamilies> cells_;
  u32 episodes_ = 0;
  std::array<double, kPurposes> mean_steps_;
  std::vector<std::shared_ptr<const Tester>> suspects_;
  double suspect_share_ = 0;
};

}  // namespace tracegap::transitions
