#include "host/methods/tree/count_source.hpp"

#include <algorithm>

namespace tracegap {

PlayedRound play_round(CountSource& source, const Tree& tree, const Round& round,
                       const std::function<bool(u64)>& keep_going) {
  TRACEGAP_EXPECT(round.episodes <= kernels::kMaxRoundEpisodes);
  source.freeze(tree, round);
  const u64 launch = std::max<u64>(source.steps_per_launch() / tree.levels().size(), 1);
  u64 done = 0;
  bool interrupted = false;
  while (done < round.episodes && !interrupted) {
    const u64 count = std::min(launch, round.episodes - done);
    source.run(round.first_episode + done, count);
    done += count;
    interrupted = !keep_going(round.first_episode + done);
  }
  return {source.collect(), done, interrupted};
}

}  // namespace tracegap
