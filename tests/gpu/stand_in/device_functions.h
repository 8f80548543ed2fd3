// What nvcc gives to a kernel's code. Grids and blocks have one dimension.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "tests/gpu/stand_in/grid.hpp"

#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __shared__ thread_local
#define __grid_constant__
#define __launch_bounds__(...)

/// The last parameter of whatever waits, so that it knows where it was called.
#define STAND_IN_CALLER tracegap::stand_in::Where where = tracegap::stand_in::Where::current()

struct dim3 {
  explicit dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};
inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

namespace tracegap::stand_in {

inline unsigned own_lane() {
  return threadIdx.x % kLanes;
}

/// The lanes whose values pass the test.
template <class T, class Test>
unsigned poll(unsigned mask, T value, Where where, Test test) {
  const Meeting meeting = meet(mask, value, where);
  unsigned lanes = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if (meeting.has(lane) && test(meeting.value_of<T>(lane))) lanes |= 1U << lane;
  }
  return lanes;
}

/// Threads take turns, so this needs no hardware to be atomic.
template <class T>
T replace(T* address, T value) {
  count_atomic(address);
  return std::exchange(*address, value);
}

}  // namespace tracegap::stand_in

inline void __syncthreads(STAND_IN_CALLER) {
  tracegap::stand_in::wait_at(tracegap::stand_in::Scope::kBlock, where);
}

inline void __syncwarp(unsigned mask = ~0U, STAND_IN_CALLER) {
  tracegap::stand_in::wait_at(tracegap::stand_in::Scope::kWarp, where, mask);
}

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned lane, STAND_IN_CALLER) {
  return tracegap::stand_in::meet(mask, value, where)
      .template value_of<T>(lane % tracegap::stand_in::kLanes);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned bits, STAND_IN_CALLER) {
  return __shfl_sync(mask, value, tracegap::stand_in::own_lane() ^ bits, where);
}

inline unsigned __activemask(STAND_IN_CALLER) {
  return tracegap::stand_in::meet(0, 0, where).lanes;
}

inline unsigned __ballot_sync(unsigned mask, bool holds, STAND_IN_CALLER) {
  return tracegap::stand_in::poll(mask, holds, where, [](bool each) { return each; });
}

inline bool __any_sync(unsigned mask, bool holds, STAND_IN_CALLER) {
  return __ballot_sync(mask, holds, where) != 0;
}

inline bool __all_sync(unsigned mask, bool holds, STAND_IN_CALLER) {
  return !__any_sync(mask, !holds, where);
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value, STAND_IN_CALLER) {
  return tracegap::stand_in::poll(mask, value, where, [&](T each) { return each == value; });
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> amount) {
  return tracegap::stand_in::replace<T>(address, *address + amount);
}

template <std::integral T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return tracegap::stand_in::replace(address, std::max(*address, value));
}

template <std::integral T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return tracegap::stand_in::replace(address, std::min(*address, value));
}

template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return tracegap::stand_in::replace(address, value);
}

template <std::integral T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  const T found = tracegap::stand_in::replace(address, *address == expected ? value : *address);
  // Others meet a place that has been claimed and not yet filled.
  if (found == expected) tracegap::stand_in::let_others_run();
  return found;
}

inline int __popc(unsigned bits) {
  return std::popcount(bits);
}

inline int __ffs(unsigned bits) {
  return bits == 0 ? 0 : std::countr_zero(bits) + 1;
}

inline int __float_as_int(float value) {
  return std::bit_cast<int>(value);
}

inline float __int_as_float(int bits) {
  return std::bit_cast<float>(bits);
}

template <class T>
T min(T first, T second) {
  return std::min(first, second);
}

template <class T>
T max(T first, T second) {
  return std::max(first, second);
}
