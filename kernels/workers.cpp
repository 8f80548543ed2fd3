#include "kernels/workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace tracegap::kernels {
namespace {

std::size_t thread_count(unsigned asked) {
  const auto cores = static_cast<unsigned>(tbb::info::default_concurrency());
  return asked == 0 ? cores : std::min(asked, cores);
}

}  // namespace

struct Workers::Arena : tbb::task_arena {
  using tbb::task_arena::task_arena;
};

Workers::Workers(unsigned threads)
    : size_(thread_count(threads)), arena_(std::make_unique<Arena>(static_cast<int>(size_))) {}

Workers::~Workers() = default;

void Workers::for_ranges(std::size_t count, std::size_t grain, const Task& task) const {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&](std::size_t worker) {
    for (std::size_t begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      task(begin, std::min(begin + grain, count), worker);
    }
  };
  const std::size_t wanted = std::min(size_, (count + grain - 1) / grain);
  if (wanted <= 1) {
    drain(0);
    return;
  }
  arena_->execute([&] { tbb::parallel_for(std::size_t{0}, wanted, drain); });
}

}  // namespace tracegap::kernels
