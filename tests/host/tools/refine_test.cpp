// The inner parts of `refine`, against sums over every path of hidden states.
#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "host/tools/refine/beam.hpp"
#include "host/tools/refine/conversion.hpp"
#include "host/tools/refine/mender.hpp"
#include "host/tools/refine/splits.hpp"
#include "tests/support/models.hpp"

namespace tracegap::refining {
namespace {

using test::DenseModel;
using Episode = std::vector<IndexedStep>;
using Path = std::vector<u32>;

constexpr u64 kAmpleBytes = 1 << 26;

struct Converted {
  explicit Converted(Model given, bool shows_at_reset = false, std::optional<unsigned> digits = {})
      : model(std::move(given)),
        vocabulary(model.observations(), digits),
        tables(tables_of(model.data(), shows_at_reset, vocabulary)) {}

  Model model;
  OutcomeTable vocabulary;
  Tables tables;
};

Tables freed(const DenseModel& model) {
  Tables tables = Converted(model.parsed()).tables;
  for (FittedRow& row : tables.rows) row.is_free = true;
  return tables;
}

/// The chance of the episode together with each path. A path has the state after each step.
std::map<Path, double> paths_of(const DenseModel& model, std::span<const IndexedStep> episode) {
  std::map<Path, double> paths;
  for (u32 state = 0; state < model.start.size(); ++state) paths[{state}] = model.start[state];
  for (const auto [action, seen] : episode.subspan(1)) {
    for (const auto& [path, chance] : std::exchange(paths, {})) {
      for (u32 next = 0; next < model.start.size(); ++next) {
        Path longer = path;
        longer.push_back(next);
        paths[longer] = chance * model.transitions[action][path.back()][next] *
                        model.emissions[action][next][seen];
      }
    }
  }
  return paths;
}

double total(const std::map<Path, double>& paths) {
  double sum = 0;
  for (const auto& [path, chance] : paths) sum += chance;
  return sum;
}

/// Under random actions.
EpisodeTraces sampled(const DenseModel& model, int count, int steps) {
  Random random(1);
  const auto draw = [&](const std::vector<double>& row) {
    u32 index = 0;
    for (double left = random.uniform(); (left -= row[index]) > 0;) ++index;
    return index;
  };
  const auto actions = static_cast<u32>(model.transitions.size());
  EpisodeTraces episodes;
  for (int i = 0; i < count; ++i) {
    episodes.push({actions, 0});
    for (u32 step = 0, state = draw(model.start); std::cmp_less(step, steps); ++step) {
      const auto action = static_cast<u32>(random.uniform() * actions);
      state = draw(model.transitions[action][state]);
      episodes.push({action, draw(model.emissions[action][state])});
    }
    episodes.end_row();
  }
  return episodes;
}

BaumWelch passes_over(const EpisodeTraces& episodes, unsigned threads = 1) {
  return {episodes, threads, [] { return true; }};
}

/// Each state shows its own symbol, and leads to the next states with these chances.
DenseModel chain(const DenseModel::Matrix& moves, const std::vector<u32>& symbols) {
  DenseModel model{std::vector<double>(moves.size()), {moves}, {{}}};
  model.start[0] = 1;
  for (const u32 symbol : symbols)
    model.emissions[0].emplace_back(std::ranges::max(symbols) + 1).at(symbol) = 1;
  return model;
}

TEST(Smoother, GivesThePosteriorOfEveryState) {
  const DenseModel model = test::random_model(3, 2, 3, 1);
  const Episode episode{{2, 0}, {0, 1}, {1, 2}, {1, 0}, {0, 0}};
  const auto paths = paths_of(model, episode);
  std::size_t at = episode.size();
  const double log_likelihood =
      smooth(Operators(freed(model)), episode, [&](const Posterior& posterior) {
        EXPECT_EQ(posterior.step, episode[--at]);
        for (u32 state = 0; at > 0 && state < 3; ++state) {
          double expected = 0;
          for (const auto& [path, chance] : paths) expected += path[at - 1] == state ? chance : 0;
          EXPECT_NEAR(posterior.before[state] * posterior.onward[state], expected / total(paths),
                      1e-9);
        }
      });
  EXPECT_EQ(at, 0);
  EXPECT_NEAR(log_likelihood, std::log(total(paths)), 1e-9);
}

TEST(Smoother, OutlastsALongEpisodeAndAForbiddenStep) {
  const Operators coin(freed({{1}, {{{1}}}, {{{0.25, 0.75, 0}}}}));
  Episode episode(2001, {0, 0});
  episode[0].action = 1;
  EXPECT_NEAR(smooth(coin, episode, [](auto) {}), 2000 * std::log(0.25), 1e-6);
  episode[7].observation = 2;
  EXPECT_NEAR(smooth(coin, episode, [](auto) {}), 1999 * std::log(0.25) + std::log(kLeak), 1e-6);
}

TEST(Beam, CountsWhatTheDensePassDoesOrNothing) {
  // A ring, in which a state stays or moves on, and shows its parity.
  constexpr u32 kStates = 64;
  DenseModel::Matrix moves(kStates, std::vector<double>(kStates));
  std::vector<u32> symbols;
  for (u32 state = 0; state < kStates; ++state) {
    moves[state][state] = 0.25;
    moves[state][(state + 1) % kStates] = 0.5;
    moves[state][(state + 2) % kStates] = 0.25;
    symbols.push_back(state % 2);
  }
  const DenseModel model = chain(moves, symbols);
  const Operators operators(freed(model));
  const EpisodeTraces episodes = sampled(model, 20, 6);
  Beam beam(operators);
  std::vector<double> counts(operators.arcs().size());
  std::vector<double> expected = counts;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const double dense = smooth(operators, episodes[i], [&](const Posterior& posterior) {
      for (const Operators::Arc& arc : operators.of(posterior.step))
        expected[operators.index_of(arc)] += posterior.before[arc.from] * posterior.future[arc.to];
    });
    EXPECT_NEAR(beam.count(episodes[i], counts).value_or(1), dense, 1e-9);
    EXPECT_FALSE(beam.count(Episode{{1, 0}, {0, 1}, {0, 2}}, counts));
  }
  EXPECT_THAT(counts, testing::Pointwise(testing::DoubleNear(1e-9), expected));
}

TEST(BaumWelch, CountsWhatThePathsTake) {
  const DenseModel model = test::random_model(3, 2, 2, 2);
  const EpisodeTraces episodes = sampled(model, 5, 3);
  std::map<std::array<u32, 3>, double> moves;
  std::map<std::array<u32, 3>, double> shown;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const auto paths = paths_of(model, episodes[i]);
    const double sum = total(paths);
    for (const auto& [path, chance] : paths) {
      for (std::size_t at = 1; at < path.size(); ++at) {
        const auto [action, seen] = episodes[i][at];
        moves[{path[at - 1], action, path[at]}] += chance / sum;
        shown[{path[at], action, seen}] += chance / sum;
      }
    }
  }
  const Tables tables = passes_over(episodes).counted(freed(model)).tables;
  for (u32 state = 0; state < 3; ++state) {
    for (u32 action = 0; action < 2; ++action) {
      for (const Entry& entry : tables.rows[tables.transition_row(state, action)].entries)
        EXPECT_NEAR(entry.count, (moves[{state, action, entry.next}]), 1e-9);
      for (const Entry& entry : tables.rows[tables.emission_row(state, action)].entries)
        EXPECT_NEAR(entry.count, (shown[{state, action, entry.symbol}]), 1e-9);
    }
  }
}

TEST(BaumWelch, FitsOnlyTheFreeRowsToTheirMostLikelyValues) {
  // The start mixes two coins, so the likeliest mixture gives heads their observed share.
  DenseModel coins{{0.8, 0.2}, {{{1, 0}, {0, 1}}}, {{{0.9, 0.1}, {0.2, 0.8}}}};
  const EpisodeTraces episodes = sampled(coins, 4000, 1);
  double heads = 0;
  for (std::size_t i = 0; i < episodes.size(); ++i)
    heads += episodes[i][1].observation == 0 ? 1 : 0;
  coins.start = {0.1, 0.9};
  Tables tables = Converted(coins.parsed()).tables;
  tables.rows[0].is_free = true;
  tables = passes_over(episodes).fitted(tables, 50).tables;
  // Stopping within 0.1 of the top is half a standard error, which is 0.01 here.
  EXPECT_NEAR(tables.rows[0].entries[0].probability, (heads / 4000 - 0.2) / 0.7, 0.005);
  EXPECT_DOUBLE_EQ(tables.rows[tables.emission_row(0, 0)].entries[0].probability, 0.9);
}

TEST(BaumWelch, ThreadsChangeNoDigit) {
  const DenseModel model = test::random_model(3, 2, 2, 3);
  const EpisodeTraces episodes = sampled(model, 2000, 8);
  const Tables start = freed(test::random_model(3, 2, 2, 4));
  EXPECT_EQ(passes_over(episodes, 1).fitted(start, 3).log_likelihood,
            passes_over(episodes, 3).fitted(start, 3).log_likelihood);
}

TEST(Repairs, TheFirstNamesTheMissingOutcome) {
  const EpisodeTraces episodes =
      sampled(chain({{0, 1, 0}, {0.3, 0, 0.7}, {1, 0, 0}}, {0, 1, 2}), 200, 6);
  const Tables tables =
      Converted(chain({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}, {0, 1, 2}).parsed()).tables;
  BaumWelch passes = passes_over(episodes);
  const Repair first = find_repairs(tables, passes, kAmpleBytes).at(0);
  EXPECT_EQ(first.row, tables.transition_row(1, 0));
  EXPECT_EQ(first.outcome.next, 0);
  EXPECT_THAT(find_repairs(tables, passes, 0), testing::IsEmpty());
}

/// The true states 3 and 4 look alike, and go back to where they came from.
DenseModel two_ways() {
  return chain(
      {{0, 0.5, 0.5, 0, 0}, {0, 0, 0, 1, 0}, {0, 0, 0, 0, 1}, {0, 1, 0, 0, 0}, {0, 0, 1, 0, 0}},
      {0, 1, 2, 3, 3});
}
DenseModel one_way() {
  return chain({{0, 0.5, 0.5, 0}, {0, 0, 0, 1}, {0, 0, 0, 1}, {0, 0.5, 0.5, 0}}, {0, 1, 2, 3});
}

TEST(Splits, TheGainIsThatOfKnowingTheWayIn) {
  const EpisodeTraces episodes = sampled(two_ways(), 100, 3);
  double left = 0;
  for (std::size_t i = 0; i < episodes.size(); ++i) left += episodes[i][1].observation == 1 ? 1 : 0;
  const double entropy = -left * std::log(left / 100) - (100 - left) * std::log(1 - left / 100);
  BaumWelch passes = passes_over(episodes);
  const std::vector<Weighted> gains = split_gains(freed(one_way()), passes, kAmpleBytes);
  EXPECT_EQ(gains[0].index, 3);
  // Two cells were seen, less two rows and two columns, and one table: -1 degree of freedom.
  EXPECT_NEAR(gains[0].weight, entropy + 0.5, 1e-6);
  EXPECT_NEAR(gains[1].weight, 0, 1e-6);
}

TEST(Splits, TheHalvesShareTheWaysInAndNothingElseIsFreed) {
  Random random(1);
  const Tables tables = with_split(Converted(one_way().parsed()).tables, 3, random);
  EXPECT_THAT(tables.origins, testing::ElementsAre(0, 1, 2, 3, 3));
  for (const u32 state : {1U, 2U}) {
    const FittedRow& row = tables.rows[tables.transition_row(state, 0)];
    EXPECT_GT(row.probability_of({4, kNone, 0}), 0);
    EXPECT_DOUBLE_EQ(row.probability_of({3, kNone, 0}) + row.probability_of({4, kNone, 0}), 1);
  }
  EXPECT_EQ(tables.free_rows(), 6);
}

TEST(Mender, PartsLookAlikesWithOneMoreState) {
  const EpisodeTraces episodes = sampled(two_ways(), 100, 7);
  const Converted given(one_way().parsed());
  BaumWelch passes = passes_over(episodes);
  const RefineOptions options{.max_memory = kAmpleBytes};
  Mender mender(given.tables, options, passes);
  EXPECT_TRUE(mender.mend(4, false));
  const Model mended = model_of(mender.tables(), given.model.data(), given.vocabulary);
  EXPECT_EQ(mended.states().size(), 5);
  EXPECT_NEAR(test::exact_divergence(mended, two_ways().parsed(), 6, 1), 0, 1e-12);
}

TEST(Conversion, EachKindOfModelComesBackAsItWas) {
  const Model moore = parse_model(R"(digraph g {
    a [label="a|x"]; b [label="b|y"]; __start0 -> a;
    a -> b [label="go"]; b -> a [label="go"]; a -> a [label="stay"]; b -> b [label="stay"]; })");
  const Model tiger = test::example("tiger-85");
  for (Converted each :
       {Converted(tiger), Converted(tiger, false, 12), Converted(moore, true), Converted(moore)}) {
    for (const bool is_free : {false, true}) {
      for (FittedRow& row : each.tables.rows) row.is_free = is_free;
      const Model back = model_of(each.tables, each.model.data(), each.vocabulary);
      EXPECT_EQ(back.observed_at_reset(), each.model.observed_at_reset());
      EXPECT_EQ(equiv(back, each.model).verdict, Verdict::kEquivalent);
    }
  }
}

TEST(Conversion, ANewTransitionPaysAsItsRowOrItsArrivalDoes) {
  const std::string ring =
      "states: a b c\nactions: go\nobservations: x\nO: * uniform\n"
      "T: go\n0 1 0\n0.5 0 0.5\n1 0 0\n";
  for (const auto& [rewards, expected] :
       {std::pair{"R: go : a : * : * 7\nR: go : b : * : * 5\n", 7}, {"R: go : * : c : * 3\n", 3}}) {
    const Converted given(parse_model(ring + rewards));
    const Tables tables =
        with_repairs(given.tables, {{given.tables.transition_row(0, 0), {2, kNone, 0.25}, 0}});
    const Model mended = model_of(tables, given.model.data(), given.vocabulary);
    EXPECT_THAT(mended.outcomes(0, 0).back(), testing::FieldsAre(2, 0, expected, 0.25));
    EXPECT_THAT(largest_changes(tables, given.tables, mended, given.vocabulary),
                testing::ElementsAre(testing::FieldsAre("go", "a", "b", "", 1, 0.75),
                                     testing::FieldsAre("go", "a", "c", "", 0, 0.25)));
  }
}

}  // namespace
}  // namespace tracegap::refining
