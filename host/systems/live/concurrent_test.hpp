#pragma once

#include <vector>

#include "host/systems/live/recorder.hpp"

namespace tracegap::live {

/// A second test that shares the tree's episodes, and spends some of the budget on its own.
class ConcurrentTest {
 public:
  ConcurrentTest() = default;
  ConcurrentTest(const ConcurrentTest&) = delete;
  ConcurrentTest& operator=(const ConcurrentTest&) = delete;
  virtual ~ConcurrentTest() = default;

  /// What should record the tree's next episodes. Null if it wants no more.
  virtual Recorder* recorder() = 0;
  virtual void read(std::vector<EpisodePair> pairs) = 0;
  /// Plays pairs of its own if it is behind, and returns how many. `spare` pairs are left in the
  /// tree's round, and `fair` of them are its due.
  virtual u64 take_turn(u64 fair, u64 spare) = 0;
};

}  // namespace tracegap::live
