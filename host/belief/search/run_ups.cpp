#include "host/belief/search/run_ups.hpp"

namespace tracegap::belief {

std::vector<Trace> with_run_ups(const Predictors& systems, std::span<const IndexedStep> witness,
                                u32 steps, std::size_t most,
                                const std::function<bool()>& keep_going) {
  const std::size_t reset = systems.pair().reset_step ? 1 : 0;
  witness = witness.subspan(reset);
  std::vector<Trace> run_ups{{}};
  std::vector<Trace> traces;
  for (std::size_t i = 0; i < run_ups.size() && keep_going(); ++i) {
    Trace trace = run_ups[i];
    const bool is_at_reset = trace.size() < reset;
    const std::size_t actions = is_at_reset ? 1 : systems.pair().actions.size();
    for (u32 action = 0;
         action < actions && trace.size() + witness.size() < steps && run_ups.size() < most;
         ++action) {
      for (const Weighted& seen : systems[0].chances_after(trace, action)) {
        if (run_ups.size() < most) run_ups.emplace_back(trace).push_back({action, seen.index});
      }
    }
    if (is_at_reset) continue;
    trace.insert(trace.end(), witness.begin(), witness.end());
    const auto before_last = std::span(trace).first(trace.size() - 1);
    if (!systems[0].chances_after(before_last, trace.back().action).empty())
      traces.push_back(std::move(trace));
  }
  return traces;
}

}  // namespace tracegap::belief
