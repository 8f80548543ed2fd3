// Preconditions: faults of the caller that would otherwise give a wrong answer in silence.
#pragma once

#if (!defined(NDEBUG) || defined(TRACEGAP_CHECKS)) && !defined(__CUDA_ARCH__)
#define TRACEGAP_CHECKS_ARE_ON 1
#define TRACEGAP_EXPECT(condition) \
  ((condition) ? void() : ::tracegap::kernels::fail_precondition(#condition, __FILE__, __LINE__))
#else
#define TRACEGAP_CHECKS_ARE_ON 0
#define TRACEGAP_EXPECT(condition) static_cast<void>(sizeof(!(condition)))
#endif

namespace tracegap::kernels {

/// Throws `std::logic_error`.
[[noreturn]] void fail_precondition(const char* condition, const char* file, int line);

}  // namespace tracegap::kernels
