// Takes the place of CUB's header. As there, the storage needs a barrier before it is used again.
#pragma once

#include <cub/warp/warp_scan.cuh>

namespace cub {

template <class T, int kThreads>
class BlockScan {
 public:
  struct TempStorage {
    T of_warp[kThreads / tracegap::stand_in::kLanes];
  };

  explicit BlockScan(TempStorage& storage) : storage_(storage) {}

  void ExclusiveSum(T value, T& before, T& total, STAND_IN_CALLER) {
    using namespace tracegap::stand_in;
    const unsigned own_warp = threadIdx.x / kLanes;
    typename WarpScan<T>::TempStorage none;
    WarpScan<T>(none).ExclusiveSum(value, before, total, where);
    storage_.of_warp[own_warp] = total;
    wait_for_block(where);
    total = {};
    for (unsigned warp = 0; warp < kThreads / kLanes; ++warp) {
      if (warp == own_warp) before += total;
      total += storage_.of_warp[warp];
    }
  }

  void ExclusiveSum(T value, T& before, STAND_IN_CALLER) {
    T total;
    ExclusiveSum(value, before, total, where);
  }

 private:
  TempStorage& storage_;
};

}  // namespace cub
