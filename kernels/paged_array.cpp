#include "kernels/paged_array.hpp"

#include <sys/mman.h>

#include <bit>
#include <new>

namespace tracegap::kernels {

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, capacity_);
}

void Pages::grow(std::size_t bytes) {
  constexpr std::size_t kLeastBytes = std::size_t{1} << 16;
  constexpr std::size_t kHugeBytes = std::size_t{8} << 20;
  const std::size_t capacity = std::bit_ceil(std::max(bytes, kLeastBytes));
  void* data = data_ == nullptr ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                : mremap(data_, capacity_, capacity, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) throw std::bad_alloc();
  // Only advice: fewer page faults and TLB misses where the system has huge pages.
  if (capacity >= kHugeBytes) madvise(data, capacity, MADV_HUGEPAGE);
  data_ = data;
  capacity_ = capacity;
}

}  // namespace tracegap::kernels
