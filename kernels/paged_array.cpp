#include "kernels/paged_array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <memory>
#include <new>

namespace tracegap::kernels {

void advise_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t kHugeBytes = std::size_t{4} << 20;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (bytes >= kHugeBytes && std::align(page, page, data, bytes) != nullptr)
    madvise(data, bytes, MADV_HUGEPAGE);
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, capacity_);
}

void Pages::grow(std::size_t bytes) {
  constexpr std::size_t kLeastBytes = std::size_t{1} << 16;
  const std::size_t capacity = std::bit_ceil(std::max(bytes, kLeastBytes));
  // ThreadSanitizer follows mmap and not mremap, so mmap picks the place that the pages move to.
  void* data = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (data_ != nullptr &&
      mremap(data_, capacity_, capacity, MREMAP_MAYMOVE | MREMAP_FIXED, data) == MAP_FAILED) {
    munmap(data, capacity);
    throw std::bad_alloc();
  }
  advise_huge_pages(data, capacity);
  data_ = data;
  capacity_ = capacity;
}

}  // namespace tracegap::kernels
