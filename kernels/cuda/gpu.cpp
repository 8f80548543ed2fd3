#include "kernels/cuda/gpu.hpp"

#include <algorithm>
#include <bit>

namespace tracegap::kernels {
namespace {

/// Most trees' arrays never outgrow this, and so never move.
constexpr std::size_t kLeastBufferBytes = std::size_t{1} << 20;
/// Enough for the next rows of a batch, and little for a long-lived process to keep from others.
constexpr std::size_t kMostIdleBytes = std::size_t{512} << 20;

}  // namespace

Gpu::Gpu(unsigned index) : runtime_(open_runtime(index)) {}

Gpu::~Gpu() {
  release_idle();
}

Gpu::Buffer Gpu::take(Memory memory, std::size_t bytes) {
  const GiveBack give_back{this, memory, std::bit_ceil(std::max(bytes, kLeastBufferBytes))};
  const std::scoped_lock lock(memory_mutex_);
  if (const auto kept = idle_.extract({memory, give_back.bytes})) {
    idle_bytes_ -= give_back.bytes;
    return {kept.mapped(), give_back};
  }
  void* data = runtime_->allocate(memory, give_back.bytes);
  if (data == nullptr) {
    release_idle();
    data = runtime_->allocate(memory, give_back.bytes);
  }
  if (data == nullptr) throw GpuOutOfMemory();
  return {data, give_back};
}

void Gpu::GiveBack::operator()(void* data) const noexcept {
  const std::scoped_lock lock(gpu->memory_mutex_);
  if (gpu->idle_bytes_ + bytes > kMostIdleBytes) return gpu->runtime_->release(memory, data);
  gpu->idle_.insert({{memory, bytes}, data});
  gpu->idle_bytes_ += bytes;
}

void Gpu::release_idle() {
  for (const auto& [kind, data] : idle_) runtime_->release(kind.first, data);
  idle_.clear();
  idle_bytes_ = 0;
}

// There is no thread of the queue's own: whoever finds the GPU free launches for all.
void Gpu::run(Kernel kernel, const Part& part) {
  Request request{kernel, &part};
  std::unique_lock lock(queue_mutex_);
  waiting_.push_back(&request);
  for (;;) {
    launch_ended_.wait(lock, [&] { return request.done || !launching_; });
    if (request.done) break;
    const std::list<Request*> company = next_company();
    launching_ = true;
    lock.unlock();
    launch(company);
    lock.lock();
    launching_ = false;
    for (Request* served : company) served->done = true;
    launch_ended_.notify_all();
  }
  if (request.failure) std::rethrow_exception(request.failure);
}

std::size_t Gpu::waiting() const {
  const std::scoped_lock lock(queue_mutex_);
  return waiting_.size();
}

u32 Gpu::full_blocks(Kernel kernel) const {
  return facts().full_blocks[static_cast<u32>(kernel)];
}

/// The oldest request, and those that can share its launch.
std::list<Gpu::Request*> Gpu::next_company() {
  const Request& oldest = *waiting_.front();
  const u32 most = std::min(Launch::kMostParts, full_blocks(oldest.kernel));
  std::list<Request*> company;
  for (auto next = waiting_.begin(); next != waiting_.end() && company.size() < most;) {
    const auto candidate = next++;
    if ((*candidate)->kernel == oldest.kernel) company.splice(company.end(), waiting_, candidate);
  }
  return company;
}

/// Each part gets a block, and a share of the others by what more it could use.
void Gpu::launch(const std::list<Request*>& company) {
  Kernel kernel = company.front()->kernel;
  if (kernel == Kernel::kEpisodes && company.size() == 1) kernel = Kernel::kLoneEpisodes;
  u64 wanted = 0;
  for (const Request* request : company) wanted += request->part->blocks - 1;
  const u64 spare = std::min<u64>(wanted, full_blocks(kernel) - company.size());
  Launch launch{};
  u32 blocks = 0;
  Part* part = launch.parts;
  for (const Request* request : company) {
    *part = *request->part;
    part->first_block = blocks;
    part->blocks = 1 + static_cast<u32>((part->blocks - 1) * spare / std::max<u64>(wanted, 1));
    blocks += part++->blocks;
  }
  try {
    runtime_->run(kernel, blocks, launch);
  } catch (...) {
    for (Request* request : company) request->failure = std::current_exception();
  }
}

}  // namespace tracegap::kernels
