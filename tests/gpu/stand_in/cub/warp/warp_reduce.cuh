// Takes the place of CUB's header, for whole warps. As there, only lane 0 gets the result.
#pragma once

#include <cub/warp/warp_scan.cuh>

namespace cub {

template <class T>
class WarpReduce {
 public:
  struct TempStorage {};

  explicit WarpReduce(TempStorage& /*storage*/) {}

  template <class Combine>
  T Reduce(T value, Combine combine, STAND_IN_CALLER) {
    using namespace tracegap::stand_in;
    const Meeting meeting = meet(~0U, value, where);
    return own_lane() == 0 ? fold<T>(meeting, kLanes, combine) : rubbish<T>();
  }

  T Sum(T value, STAND_IN_CALLER) { return Reduce(value, std::plus(), where); }
};

}  // namespace cub
