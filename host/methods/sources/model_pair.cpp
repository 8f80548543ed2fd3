#include "host/methods/sources/model_pair.hpp"

#include <utility>

#include "kernels/random.hpp"

namespace tracegap {
namespace {

/// So few episodes are not worth a launch, so they run on the host whatever the back end. A side
/// with a predictor is a PSR, whose table does not reach past the tree.
class ModelLockstep final : public Lockstep {
 public:
  ModelLockstep(const kernels::Systems& systems, std::array<const Predictor*, 2> psrs,
                u64 first_episode, u32 episodes)
      : systems_(systems), psrs_(psrs), observations_(std::size_t{4} * episodes) {
    for (u32 system = 0; system < 2; ++system) {
      if (psrs_[system] != nullptr) {
        beliefs_[system].assign(psrs_[system]->start().begin(), psrs_[system]->start().end());
      }
      for (u32 i = 0; i < 2 * episodes; ++i) {
        Process& process =
            processes_.emplace_back(Process{system, kernels::process_name(first_episode, 0) + i});
        process.state = kernels::draw_start(systems_.views[system], next_word(process));
      }
    }
  }

  std::span<const u32> step(u32 action, std::span<const u32> followed) override {
    // The followed processes share their history, so one belief serves a side.
    for (u32 system = 0; system < 2; ++system) {
      if (psrs_[system] == nullptr) continue;
      if (step_ > 0) {
        psrs_[system]->advance(Belief(beliefs_[system]), last_action_,
                               observations_[followed.front()], beliefs_[system]);
      }
      psrs_[system]->predict(beliefs_[system], action, chances_[system]);
    }
    ++step_;
    last_action_ = action;
    for (const u32 i : followed) observations_[i] = draw(processes_[i], action);
    return observations_;
  }

 private:
  struct Process {
    u32 system;
    u64 name;
    u32 state = 0;
    kernels::DrawStream draws{};
  };

  u32 draw(Process& process, u32 action) const {
    const u32 word = next_word(process);
    if (psrs_[process.system] == nullptr) {
      const auto [observation, state] =
          kernels::draw_step(systems_.views[process.system], process.state, action, word);
      process.state = state;
      return observation;
    }
    double left = (word + 0.5) * 0x1p-32;
    for (const auto& [observation, chance] : chances_[process.system]) {
      left -= chance;
      if (left < 0) return observation;
    }
    return chances_[process.system].back().index;
  }

  u32 next_word(Process& process) const {
    return process.draws.next(systems_.seed, process.name, kernels::purpose_of(process.system),
                              step_);
  }

  kernels::Systems systems_;
  std::array<const Predictor*, 2> psrs_;
  std::array<Belief, 2> beliefs_;
  std::array<std::vector<Weighted>, 2> chances_;
  u32 step_ = 0;
  u32 last_action_ = 0;
  std::vector<Process> processes_;
  std::vector<u32> observations_;
};

}  // namespace

ModelPair::ModelPair(AlignedPair models, u64 seed, const kernels::Workers& workers)
    : models_(std::move(models)), predictors_(models_), seed_(seed), workers_(workers) {
  workers.for_ranges(2, 1, [&](std::size_t side, std::size_t, std::size_t) {
    if (const auto* psr = std::get_if<LinearDynamics>(&models_.systems[side])) {
      by_history_[side] = std::make_unique<HistoryTable>(*psr, predictors_[side]);
    } else {
      by_state_[side] = std::make_unique<SamplingTable>(std::get<Dynamics>(models_.systems[side]));
    }
  });
}

kernels::Systems ModelPair::systems() const {
  const auto view = [&](std::size_t side) {
    return by_state_[side] ? by_state_[side]->view() : by_history_[side]->view();
  };
  return {{view(0), view(1)}, seed_};
}

void ModelPair::prepare(const Tree& tree, kernels::Backend& backend) {
  for (u32 side = 0; side < 2; ++side) {
    if (!by_history_[side]) continue;
    by_history_[side]->extend(tree, workers_);
    backend.retable(side, by_history_[side]->view());
  }
}

void ModelPair::use(std::unique_ptr<kernels::Backend> backend) {
  backend_ = std::move(backend);
  crowds_.reset();
  for (const auto& table : by_history_) {
    if (table) table->restart();
  }
}

void ModelPair::deal_crowds(const CrowdSettings& settings) {
  const auto device = [this](const Tree& tree) -> kernels::Backend& {
    prepare(tree, *backend_);
    return *backend_;
  };
  const auto name_states = [this](u32 side, NodeId node, std::span<kernels::Single> singles) {
    for (kernels::Single& single : singles) {
      single.state = by_state_[side] ? by_state_[side]->state_spans()[single.state]
                                     : by_history_[side]->span_of(node);
    }
  };
  crowds_ = std::make_unique<CrowdSampler>(CrowdSystems{predictors_, seed_, device, name_states},
                                           settings, workers_);
}

TreeSpec ModelPair::tree_spec(u32 horizon, u64 max_bytes) const {
  TreeSpec spec = SystemPair::tree_spec(horizon, max_bytes);
  for (const auto& table : by_history_) {
    if (table) table->limit(spec);
  }
  return spec;
}

void ModelPair::freeze(const Tree& tree, const Round& round) {
  TRACEGAP_EXPECT(backend_ != nullptr);
  if (crowds_) return crowds_->freeze(tree, round);
  prepare(tree, *backend_);
  backend_->freeze(tree.view(round.cohort));
}

void ModelPair::run(u64 first, u64 count) {
  crowds_ ? crowds_->run(first, count) : backend_->run(first, count);
}

const kernels::Counts& ModelPair::collect() {
  return crowds_ ? crowds_->collect() : backend_->collect();
}

u64 ModelPair::steps_per_launch() const {
  return crowds_ ? crowds_->steps_per_launch() : backend_->steps_per_launch();
}

std::unique_ptr<Lockstep> ModelPair::start_lockstep(u64 first_episode, u32 episodes,
                                                    std::span<const u32> /*planned*/) {
  const auto psr = [&](std::size_t side) {
    return by_history_[side] ? &predictors_[side] : nullptr;
  };
  return std::make_unique<ModelLockstep>(systems(), std::array{psr(0), psr(1)}, first_episode,
                                         episodes);
}

}  // namespace tracegap
