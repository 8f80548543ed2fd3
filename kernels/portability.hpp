#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define TRACEGAP_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define TRACEGAP_HOST_DEVICE inline
#endif

// A device array stays in registers only if every index into it is a constant.
#ifdef __CUDA_ARCH__
#define TRACEGAP_UNROLL _Pragma("unroll")
#else
#define TRACEGAP_UNROLL
#endif

namespace tracegap {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

}  // namespace tracegap
