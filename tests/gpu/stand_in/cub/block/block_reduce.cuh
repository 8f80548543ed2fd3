// Takes the place of CUB's header. As there, only thread 0 gets the result, and the storage needs a
// barrier before it is used again.
#pragma once

#include <cub/warp/warp_reduce.cuh>

namespace cub {

template <class T, int kThreads>
class BlockReduce {
 public:
  struct TempStorage {
    T of_warp[kThreads / tracegap::stand_in::kLanes];
  };

  explicit BlockReduce(TempStorage& storage) : storage_(storage) {}

  template <class Combine>
  T Reduce(T value, Combine combine, STAND_IN_CALLER) {
    using namespace tracegap::stand_in;
    typename WarpReduce<T>::TempStorage none;
    T result = WarpReduce<T>(none).Reduce(value, combine, where);
    if (own_lane() == 0) storage_.of_warp[threadIdx.x / kLanes] = result;
    wait_for_block(where);
    if (threadIdx.x != 0) return rubbish<T>();
    for (unsigned warp = 1; warp < kThreads / kLanes; ++warp) {
      result = combine(result, storage_.of_warp[warp]);
    }
    return result;
  }

  T Sum(T value, STAND_IN_CALLER) { return Reduce(value, std::plus(), where); }

 private:
  TempStorage& storage_;
};

}  // namespace cub
