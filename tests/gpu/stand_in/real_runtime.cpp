// The library's own object for these functions is then left out of the link.
#include "kernels/cuda/runtime.cu"

/// A block finds here what the last one left.
std::uint32_t tracegap_shared_words[tracegap::stand_in::kSharedBytes / sizeof(std::uint32_t)];
const void* const tracegap::stand_in::shared_memory = tracegap_shared_words;
