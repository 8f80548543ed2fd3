#include "host/methods/transitions/rounds.hpp"

#include <algorithm>
#include <tuple>

#include "host/core/limits.hpp"

namespace tracegap::transitions {
namespace {

/// A round is this share of the steps so far, so what it finds is soon followed up.
constexpr double kRoundShare = 0.1;
constexpr double kMostStepsInARound = 150'000;
constexpr u64 kLeastPairsInARound = 2;
constexpr double kStretchToFillABatch = 3;
/// Of the time that is left. A round that the limit cuts short is lost.
constexpr double kShareOfTimeLeft = 0.5;
/// An episode may take this part of the steps so far, and these few from the start. A verdict needs
/// some twenty pairs, so longer ones would use up a budget before any could be reached.
constexpr u64 kStepsPerEpisodeStep = 16;
constexpr u32 kFirstEpisodeLimit = 64;
/// Up to here an episode may be as long as the steps afford, whatever has been seen.
constexpr u32 kUsualEpisode = 256;
/// A round gets a quarter of the memory. A step's row, with its room to grow and its features,
/// takes about so many bytes for each number.
constexpr u64 kMemoryPerRoundByte = 4;
constexpr u64 kBytesPerNumber = 40;
/// For a symbol whose numbers are not known yet.
constexpr u64 kLeastWidth = 8;

}  // namespace

Rounds::Rounds(live::LiveSystems& systems, live::Recorder& recorder, const CriticSettings& settings,
               Agent agent, bool has_testers)
    : systems_(systems),
      recorder_(recorder),
      settings_(settings),
      given_agent_(std::move(agent)),
      has_testers_(has_testers),
      player_(systems, recorder, settings_.max_memory / kMemoryPerRoundByte),
      search_(recorder.layout(), settings.seed) {}

u32 most_steps_in_memory(const live::RowLayout& layout, u64 max_bytes) {
  const u64 width = std::max<u64>(layout.width(), kLeastWidth);
  return static_cast<u32>(
      std::clamp<u64>(max_bytes / kMemoryPerRoundByte / kBytesPerNumber / width, 2, ~u32{0}));
}

u32 Rounds::episode_limit() const {
  return std::min<u32>(settings_.episode_limit.value_or(limits::kHorizon),
                       most_steps_in_memory(recorder_.layout(), settings_.max_memory) / 2);
}

u64 Rounds::room() const {
  return std::min<u64>(systems_.context().steps_left(),
                       most_steps_in_memory(recorder_.layout(), settings_.max_memory));
}

double Rounds::steps_wanted() const {
  const RunContext& budget = systems_.context();
  const auto spent = static_cast<double>(budget.steps);
  const double wanted = std::min(kRoundShare * spent, kMostStepsInARound);
  if (std::isinf(budget.seconds_left())) return wanted;
  return std::min(wanted, kShareOfTimeLeft * spent * budget.seconds_left() / budget.seconds());
}

u32 Rounds::longest_allowed() const {
  const u64 affordable = systems_.context().steps / kStepsPerEpisodeStep;
  // Far more than any episode has lasted would only hold back room that is never used.
  const u64 useful = std::min<u64>(affordable, std::max(longest_ + longest_ / 2, kUsualEpisode));
  return static_cast<u32>(
      std::min<u64>({std::max<u64>(useful, kFirstEpisodeLimit), episode_limit(), room() / 2}));
}

std::vector<EpisodePair> Rounds::play_testers(u64 most_pairs) {
  const u32 longest = std::min(longest_allowed(), testers_limit_);
  const double wanted = steps_wanted();
  std::vector<TesterSearch::Drawn> drawn;
  double expected = 0;
  // A batch's idle lanes cost as much as its busy ones.
  const u32 batch = std::max(systems_.batch(0), systems_.batch(1));
  const auto wants_more = [&] {
    return drawn.size() < kLeastPairsInARound ||
           expected < wanted * (drawn.size() < batch ? kStretchToFillABatch : 1);
  };
  for (u64 left = room(); left >= u64{2} * longest && drawn.size() < most_pairs && wants_more();) {
    drawn.push_back(search_.draw(longest));
    expected += drawn.back().expected_steps;
    left -= u64{2} * drawn.back().tester.length;
  }
  // A batch waits for its longest episode, so like goes with like.
  std::ranges::stable_sort(drawn, {}, [](const TesterSearch::Drawn& each) {
    return std::tuple(!each.tester.weights.empty(), each.purpose, each.tester.length);
  });
  std::vector<Tester> testers;
  testers.reserve(drawn.size());
  for (TesterSearch::Drawn& each : drawn) testers.push_back(std::move(each.tester));
  std::vector<EpisodePair> pairs = player_.play(testers);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    search_.note_cost(drawn[i].purpose, pairs[i].steps());
  return pairs;
}

std::vector<EpisodePair> Rounds::play_agent(u64 most_pairs) {
  // It runs to its end from the first round on. Every other round is short, so that one which never
  // ends still gives many bets.
  const u64 affordable = systems_.context().most_steps / kStepsPerEpisodeStep;
  const auto whole = static_cast<u32>(std::min<u64>({episode_limit(), room() / 2, affordable}));
  const u32 length = std::max(agent_.rounds % 2 == 0 ? whole : 0, longest_allowed());
  agent_length_ = length;
  const double cost = static_cast<double>(agent_.steps + 1) / static_cast<double>(agent_.pairs + 1);
  const auto wanted = static_cast<u64>(steps_wanted() / std::min(cost + 1, 2.0 * length)) + 1;
  return player_.play(
      given_agent_, static_cast<u32>(std::min({wanted, most_pairs, room() / 2 / length})), length);
}

std::vector<EpisodePair> Rounds::play(u64 most_pairs) {
  if (room() < 2 || most_pairs == 0 || !(given_agent_ || has_testers_)) return {};
  // An agent that stops at once would never catch up by its steps alone.
  const bool is_agents_turn =
      given_agent_ && (!has_testers_ || agent_.steps + agent_.pairs <= testers_.steps);
  std::vector<EpisodePair> pairs =
      is_agents_turn ? play_agent(most_pairs) : play_testers(most_pairs);
  Spent& spent = is_agents_turn ? agent_ : testers_;
  ++spent.rounds;
  spent.pairs += pairs.size();
  for (const EpisodePair& pair : pairs) {
    spent.steps += pair.steps();
    for (const live::Episode& episode : pair.sides) {
      if (episode.steps() < longest_) continue;
      const bool is_cut = episode.last().ending() == Ending::kNone &&
                          (pair.tester || episode.steps() == agent_length_);
      cuts_longest_ = is_cut && (cuts_longest_ || episode.steps() > longest_);
      longest_ = episode.steps();
    }
  }
  return pairs;
}

}  // namespace tracegap::transitions
