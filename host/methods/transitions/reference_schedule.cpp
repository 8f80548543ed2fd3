#include "host/methods/transitions/reference_schedule.hpp"

namespace tracegap::transitions {
namespace {

/// It makes so many predictions, and so many more for the root of the steps.
constexpr double kFirstPredictions = 3000;
constexpr double kPredictionsPerRootStep = 25;
/// The last step of an episode this long is always predicted, since faults gather there.
constexpr u32 kLongEpisode = 64;
constexpr u32 kNoLimit = 1U << 30;

}  // namespace

void ReferenceSchedule::mark_misses(std::span<EpisodePair> pairs, bool is_keen) {
  for (const EpisodePair& pair : pairs) steps_ += pair.steps();
  double room = kFirstPredictions +
                kPredictionsPerRootStep * std::sqrt(static_cast<double>(steps_)) -
                static_cast<double>(predictions_);
  // A round's pairs come sorted, so they are taken from a random place on.
  const std::size_t start = random_() % pairs.size();
  std::vector<Reference::Marking> markings;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EpisodePair& pair = pairs[(start + i) % pairs.size()];
    const bool is_whole = is_keen || room > 0;
    room -= static_cast<double>(pair.steps());
    // A copy that kept something from one prediction to the next must not favour a side.
    const auto first = static_cast<u32>(random_() % 2);
    for (const u32 side : {first, 1 - first}) {
      live::Episode& episode = pair.sides[side];
      if (is_whole || episode.steps() >= kLongEpisode)
        markings.push_back({&episode, side, is_whole ? 1 : episode.steps()});
    }
  }
  const u64 before = reference_.predictions();
  reference_.mark_misses(markings);
  predictions_ += reference_.predictions() - before;

  const u32 own = reference_.side();
  const auto is_won = [&](const EpisodePair& pair) {
    return reference_.surprise(pair.sides[1 - own]) > 2 * reference_.surprise(pair.sides[own]);
  };
  lead_ += 2 * std::ranges::count_if(pairs, is_won) - std::ssize(pairs);
  if (lead_ >= 0) return;
  limit_ = std::min(2 * limit_, kNoLimit);
  lead_ = 0;
}

}  // namespace tracegap::transitions
