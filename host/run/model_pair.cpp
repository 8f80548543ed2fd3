#include "host/run/model_pair.hpp"

#include <utility>

#include "kernels/random.hpp"

namespace tracegap {
namespace {

/// So few episodes are not worth a launch, so they run on the host whatever the back end.
class TableParty final : public estimate::Party {
 public:
  TableParty(const kernels::Systems& systems, u64 first_episode, u32 episodes) : systems_(systems) {
    for (u32 system = 0; system < 2; ++system) {
      for (u32 i = 0; i < 2 * episodes; ++i) {
        Process& process =
            processes_.emplace_back(Process{system, kernels::process_name(first_episode, 0) + i});
        process.state = kernels::draw_start(systems_.views[system], next_word(process));
      }
    }
  }

  std::span<const u32> step(u32 action) override {
    ++step_;
    observations_.clear();
    for (Process& process : processes_) {
      const auto [observation, state] = kernels::draw_step(
          systems_.views[process.system], process.state, action, next_word(process));
      process.state = state;
      observations_.push_back(observation);
    }
    return observations_;
  }

 private:
  struct Process {
    u32 system;
    u64 name;
    u32 state = 0;
    kernels::DrawStream draws{};
  };

  u32 next_word(Process& process) const {
    return process.draws.next(systems_.seed, process.name, kernels::purpose_of(process.system),
                              step_);
  }

  kernels::Systems systems_;
  u32 step_ = 0;
  std::vector<Process> processes_;
  std::vector<u32> observations_;
};

}  // namespace

ModelPair::ModelPair(AlignedPair models, u64 seed)
    : models_(std::move(models)),
      tables_{SamplingTable(models_.systems[0]), SamplingTable(models_.systems[1])},
      seed_(seed) {}

std::unique_ptr<estimate::Party> ModelPair::start_party(u64 first_episode, u32 episodes) {
  return std::make_unique<TableParty>(systems(), first_episode, episodes);
}

}  // namespace tracegap
