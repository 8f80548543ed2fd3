#include "host/belief/bounds/far_witness.hpp"

#include "host/belief/search/directed_traces.hpp"

namespace tracegap {
namespace {

/// In nanoseconds.
constexpr u64 kFarPreparingWork = 100'000'000;
constexpr u64 kFarDrawingWork = 20'000'000;

}  // namespace

std::optional<std::vector<IndexedStep>> far_witness(const Predictors& systems,
                                                    const Scoring& scoring, u32 steps,
                                                    u64 max_bytes,
                                                    const std::function<bool()>& keep_going) {
  auto directed = belief::DirectedTraces::between(systems, steps, kFarPreparingWork, max_bytes);
  if (!directed) return {};
  belief::Trace best;
  double widest = 0;
  for (const belief::Trace& trace : directed->draw_traces(kFarDrawingWork)) {
    std::array<Belief, 2> beliefs = systems.starts();
    ChancePair chances;
    for (auto step = trace.begin(); step != trace.end() && keep_going(); ++step) {
      for (std::size_t side = 0; side < 2; ++side)
        systems[side].predict(beliefs[side], step->action, chances[side]);
      for_each_of_either(chances[0], chances[1], [&](u32, double p1, double p2) {
        if (std::abs(p1 - p2) <= widest) return;
        widest = std::abs(p1 - p2);
        best.assign(trace.begin(), step + 1);
      });
      if (weight_of(chances[1], step->observation) == 0) break;
      for (std::size_t side = 0; side < 2; ++side)
        systems[side].advance(Belief(beliefs[side]), step->action, step->observation,
                              beliefs[side]);
    }
  }
  if (best.empty()) return {};
  const u32 action = best.back().action;
  best.pop_back();
  return completed(std::move(best), action, systems, scoring);
}

}  // namespace tracegap
