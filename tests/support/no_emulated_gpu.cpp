#include "tests/support/emulated_gpu.hpp"

namespace tracegap::test {

std::unique_ptr<kernels::Backend> make_emulated_gpu(const kernels::Systems& /*systems*/,
                                                    const kernels::EpisodeKind& /*kind*/,
                                                    const kernels::LaunchShape& /*shape*/) {
  return nullptr;
}

}  // namespace tracegap::test
