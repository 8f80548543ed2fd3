// Takes the place of CUB's header, for whole warps.
#pragma once

#include <cuda_runtime.h>

namespace tracegap::stand_in {

/// Combines the values that the lanes before `end` brought. There must be one.
template <class T, class Combine>
T fold(const Meeting& meeting, unsigned end, Combine combine) {
  T result = meeting.value_of<T>(0);
  for (unsigned lane = 1; lane < end; ++lane) result = combine(result, meeting.value_of<T>(lane));
  return result;
}

}  // namespace tracegap::stand_in

namespace cub {

template <class T>
class WarpScan {
 public:
  struct TempStorage {};

  explicit WarpScan(TempStorage& /*storage*/) {}

  void ExclusiveSum(T value, T& before, T& total, STAND_IN_CALLER) {
    using namespace tracegap::stand_in;
    const Meeting meeting = meet(~0U, value, where);
    before = own_lane() == 0 ? T{} : fold<T>(meeting, own_lane(), std::plus());
    total = fold<T>(meeting, kLanes, std::plus());
  }

  void ExclusiveSum(T value, T& before, STAND_IN_CALLER) {
    T total;
    ExclusiveSum(value, before, total, where);
  }

  void InclusiveSum(T value, T& through, STAND_IN_CALLER) {
    ExclusiveSum(value, through, where);
    through += value;
  }

  T Broadcast(T value, unsigned lane, STAND_IN_CALLER) {
    return __shfl_sync(~0U, value, lane, where);
  }
};

}  // namespace cub
