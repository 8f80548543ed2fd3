// Until the engine defines these.
#include "tracegap/simulator.hpp"

namespace tracegap {

[[gnu::weak]] Comparison evaluate(const AnySystem&, const AnySystem&, const Agent&,
                                  const CompareOptions&) {
  throw Error("the test of transitions is not built yet.");
}

[[gnu::weak]] Replay replay(const AnySystem&, const AnySystem&, const TransitionRule&,
                            const CompareOptions&) {
  throw Error("the test of transitions is not built yet.");
}

}  // namespace tracegap
