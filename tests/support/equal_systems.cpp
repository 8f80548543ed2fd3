#include "tests/support/equal_systems.hpp"

#include <cmath>
#include <map>

#include "host/api/devices/devices.hpp"
#include "host/api/job.hpp"
#include "host/methods/histories/estimator.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "tests/support/language_models.hpp"
#include "tests/support/recordings.hpp"

namespace tracegap::test {
namespace {

using enum stats::Bet;
using enum Recording::Policy;
using Make = std::function<AnySystem(std::uint64_t seed, bool is_renamed)>;

constexpr Variant kSwapped{.is_swapped = true};
constexpr Variant kRenamed{.is_renamed = true};

/// A hidden draw shifts all of an episode's symbols, so its steps are far from independent.
Physics tokens(double symbols, bool is_heavy_tailed, std::size_t actions = 1) {
  return {{"tokens", Symbols(actions), 32, false},
          [](World& world) {
            world.hidden = world.uniform() < 0.3 ? 1 : 0;
            world.shown = {0};
          },
          [=](World& world, double action) {
            const double drawn = is_heavy_tailed ? heavy_tailed(world, symbols)
                                                 : std::floor(world.uniform() * symbols);
            world.shown[0] = std::fmod(drawn + world.hidden + std::fmod(action, 2), symbols);
            world.reward = world.uniform() < 0.5 ? world.hidden : world.normal();
          }};
}

/// Cases that do some of twelve activities, and then end.
Physics process() {
  return tokens(12, true).then([](World& world, double) {
    if (world.shown[0] > 6) world.ending = Ending::kTerminated;
  });
}

Physics waits() {
  return tokens(40, true, 2).then([](World& world, double) { world.shown[0] *= 5; });
}

Physics sparse_reals() {
  return {{.name = "sparse", .actions = Symbols(2), .batch = 8, .fields = {{"", {1}}}},
          [](World& world) { world.shown = {world.uniform() < 0.9 ? 0 : world.normal()}; },
          [](World& world, double action) {
            world.shown[0] = world.uniform() < 0.9 ? 0 : action + world.normal() / world.uniform();
            if (world.uniform() < 0.1) world.ending = Ending::kTerminated;
          }};
}

/// Among so many numbers at reset, some tell two samples apart by chance.
Physics wide_resets() {
  constexpr std::size_t kNumbers = 30;
  return {{.name = "wide", .actions = Symbols(2), .batch = 8, .fields = {{"", {kNumbers}}}},
          [](World& world) {
            world.shown.resize(kNumbers);
            std::ranges::generate(world.shown, [&] { return world.normal(); });
          },
          [](World& world, double) {
            if (world.time == 4) world.ending = Ending::kTerminated;
          }};
}

Make log_from(const Physics& physics, const Recording& how) {
  return [=](std::uint64_t seed, bool is_renamed) -> AnySystem {
    Recording named = how;
    named.is_renamed = is_renamed;
    return record(physics, named, seed);
  };
}

Make sampler_from(const Physics& physics, const Recording& how) {
  return [=](std::uint64_t, bool) { return sampler_of(physics, how); };
}

Make simulator_from(const Physics& physics) {
  return [=](std::uint64_t, bool is_renamed) -> AnySystem {
    if (!is_renamed) return simulator_of(physics);
    return simulator_of(
        physics.then([](World& world, double) { world.shown[0] = 1e6 - world.shown[0]; }));
  };
}

Make model_from(const DenseModel& tables) {
  return [model = tables.parsed()](std::uint64_t, bool) -> AnySystem { return model; };
}

/// With no tolerance, no alarm is put down to it.
CompareOptions at_seed(CompareOptions options, std::uint64_t seed) {
  options.seed = seed;
  options.early_stop = seed % 3 == 0;
  options.device = Device::kCpu;
  options.threads = 1;
  options.atol = options.steps ? 0 : options.atol;
  options.rtol = options.steps ? 0 : options.rtol;
  return options;
}

void list_as_bet(const char* name, double p_value, Comparison& result) {
  result.details.bets.push_back({name, -std::log(p_value), -std::log(p_value)});
}

/// `are_made_alike` says that two logs also share a policy and a rule for stopping.
auto comparing(const Make& first, const Make& second, const CompareOptions& options = {},
               bool are_made_alike = false) {
  return [=](std::uint64_t seed, Variant variant) {
    std::array systems{first(2 * seed, variant.is_renamed),
                       second(2 * seed + 1, variant.is_renamed)};
    if (variant.is_swapped) std::swap(systems[0], systems[1]);
    Comparison result = compare(systems[0], systems[1], at_seed(options, seed));
    const LogComparison logs = result.logs.value_or(LogComparison());
    if (are_made_alike && logs.actions) list_as_bet("log-policies", logs.actions->p_value, result);
    if (are_made_alike && logs.stops) list_as_bet("log-stops", logs.stops->p_value, result);
    return result;
  };
}

auto two_logs(const Physics& physics, const Recording& how, const CompareOptions& options = {}) {
  return comparing(log_from(physics, how), log_from(physics, how), options, true);
}

/// The episodes are all of one model, and are steered and bet on as if the second were another.
Comparison misled(std::uint64_t seed, Variant /*variant*/) {
  const DenseModel tables = random_model(3, 1 + static_cast<int>(seed % 3), 3, seed);
  const Model model = tables.parsed();
  const Model other =
      mixed(tables, random_model(3, 1 + static_cast<int>(seed % 3), 3, ~seed), 0.1).parsed();
  const CompareOptions options = at_seed({.horizon = 3, .episodes = 2000}, seed);
  const kernels::Workers workers(1);
  const AlignedPair believed = align(model, other, {}, Keep::kWritten);
  const Predictors guide(believed);
  ModelPair pair(align(model, model, {}), seed, workers);
  Devices devices(options, workers);
  pair.use(devices.make_backend(pair.systems(), kernels::ConditionedEpisode{}));
  return histories::run_estimator(pair, Request{options}.tree_settings(), workers, nullptr, {},
                                  &guide);
}

/// The first and the last of four days, whose words were numbered as they first came.
Comparison logs_of_codes(std::uint64_t seed, Variant variant) {
  std::map<double, double> codes;
  const Physics coded = tokens(1e9, true).then([&](World& world, double) {
    world.shown[0] = codes.try_emplace(world.shown[0], codes.size()).first->second;
  });
  constexpr std::uint64_t kDays = 4;
  std::vector<AnySystem> days;
  days.reserve(kDays);
  for (std::uint64_t day = 0; day < kDays; ++day)
    days.emplace_back(record(coded, {}, kDays * seed + day));
  if (variant.is_swapped) std::ranges::reverse(days);
  return compare(days.front(), days.back(), at_seed({}, seed));
}

Comparison replaying_a_rule(std::uint64_t seed, Variant /*variant*/) {
  static const TransitionRule rule =
      compare(AnySystem(simulator_of(spring(1, 0.05))), simulator_of(spring(1, 0.1)),
              {.early_stop = true, .steps = 50'000})
          .finding.value_or(TransitionFinding())
          .rule;
  Comparison result;
  result.p_value = replay(simulator_of(spring(1, 0.05)), simulator_of(spring(1, 0.05)), rule,
                          at_seed({.steps = 8000}, seed))
                       .p_value;
  list_as_bet("rule", result.p_value, result);
  return result;
}

Comparison replaying_a_witness(std::uint64_t seed, Variant /*variant*/) {
  Comparison result;
  result.p_value = replay(simulator_of(coins(3)), simulator_of(coins(3)), {{"0", "1"}, {"1", "0"}},
                          at_seed({.episodes = 200}, seed))
                       .p_value;
  return result;
}

std::vector<EqualSystems> recorded_kinds() {
  const std::vector both{kSwapped, kRenamed};
  const std::vector on_histories{kLogHistories, kLogActions, kLogObservations, kLogSteps};
  const Recording uniform{.episodes = 400, .length = 4, .policy = kUniform};
  const Recording reacting{.episodes = 150, .length = 6, .policy = kReacting, .stopping = 0.1};
  const CompareOptions tree_alone{.method = Method::kConditioned};
  return {
      {"LogsOfTwoSymbols", two_logs(tokens(2, true), {.length = 6}), on_histories, 30, both},
      {"LogsOfAProcess",
       two_logs(process(), {.length = 20, .stopping = 0.02}, tree_alone),
       {kLogSets, kLogAbsence},
       30,
       both},
      {"CompleteLogsOfAProcess",
       two_logs(process(), {.length = 20, .is_complete = true}, tree_alone),
       {kLogSets, kLogAbsence},
       30,
       both},
      {"SmallCompleteLogs",
       comparing(log_from(process(), {.episodes = 8, .length = 20, .is_complete = true}),
                 log_from(process(), {.episodes = 20, .length = 20, .is_complete = true}),
                 tree_alone),
       {},
       200},
      {"SmallLogsOfOtherPolicies",
       comparing(
           log_from(tokens(2, true, 2), {.episodes = 30, .length = 4, .policy = kUniform}),
           log_from(tokens(2, true, 2), {.episodes = 20, .policy = kReacting, .stopping = 0.2})),
       {},
       200},
      {"LogsOfAThousandEvenSymbols",
       two_logs(tokens(1000, false), {.episodes = 1500, .length = 1}),
       {kLogRarity},
       20,
       both},
      {"LogsOfAMillionSymbols", two_logs(tokens(1e6, true), {}), {kLogRarity, kCritic}, 4, both},
      {"LogsOfUnequalSizes",
       comparing(log_from(tokens(5e4, true), {.episodes = 60}),
                 log_from(tokens(5e4, true), {.episodes = 2000}), tree_alone, true),
       on_histories, 15, both},
      {"SortedLogs",
       comparing(log_from(tokens(300, true), {.length = 6, .is_sorted = true}),
                 log_from(tokens(300, true), {.length = 6})),
       {kLogHistories, kCritic},
       4,
       both},
      {"RaggedLogsOfOtherPolicies",
       comparing(log_from(tokens(5, true, 3), uniform), log_from(tokens(5, true, 3), reacting),
                 tree_alone),
       on_histories, 30, both},
      {"LogsOfWaitsUnderOtherPolicies",
       comparing(log_from(waits(), uniform), log_from(waits(), reacting), tree_alone),
       {kLogNumbers},
       30,
       {kSwapped}},
      {"LogsOfCodes", logs_of_codes, {kLogRarity, kCritic}, 4},
      {"LogsOfManyActions",
       two_logs(tokens(3, true, 5000), {.episodes = 200, .length = 8, .policy = kHeavyTailed},
                {.same_policy = true}),
       {kCritic},
       4,
       both},
      {"LogsWithRealRewards",
       two_logs(tokens(3, true, 2), {.policy = kReacting, .has_rewards = true}, tree_alone),
       {kLogRewards, kLogAnyAction},
       20,
       both},
      {"RaggedLogsOfRealsWithManyZeros",
       two_logs(sparse_reals(),
                {.episodes = 150, .length = 30, .policy = kReacting, .stopping = 0.05},
                {.steps = 2000, .same_policy = true}),
       {kCritic},
       6},
      {"SamplersOfAMillionSymbols",
       comparing(sampler_from(tokens(1e6, true), {}),
                 sampler_from(tokens(1e6, true), {.is_sorted = true}), {.episodes = 200}),
       {kLogRarity, kCritic},
       4},
      {"SamplersOfRealsWithManyZeros",
       comparing(sampler_from(sparse_reals(), {.length = 1}),
                 sampler_from(sparse_reals(), {.length = 1}), {.episodes = 500, .steps = 1000}),
       {kCritic},
       4},
      {"ALogAndASampler",
       comparing(log_from(tokens(100, true), {.episodes = 100}),
                 sampler_from(tokens(100, true), {}),
                 {.episodes = 500, .method = Method::kConditioned}),
       on_histories, 15},
  };
}

std::vector<EqualSystems> mixed_kinds() {
  const DenseModel few = random_model(3, 2, 3, 1);
  const DenseModel many = random_model(2, 2, 200, 2);
  const Recording reacting{.length = 8, .policy = kReacting, .stopping = 0.1};
  const Recording sorted{.episodes = 500, .policy = kUniform, .is_sorted = true};
  const std::vector on_a_model{kLogActions, kLogObservations, kLogSteps, kLogChances};
  const CompareOptions played{.episodes = 400, .method = Method::kConditioned};
  return {
      {"ARaggedLogAndAModel",
       comparing(log_from(physics_of(few), reacting), model_from(few)),
       on_a_model,
       30,
       {kSwapped}},
      {"ASortedLogAndAModelOfManySymbols",
       comparing(log_from(physics_of(many), sorted), model_from(many)),
       {kLogRarity, kLogHistories},
       4,
       {kSwapped}},
      {"ASamplerAndAModel",
       comparing(sampler_from(physics_of(few), sorted), model_from(few), {.episodes = 500}),
       on_a_model, 15},
      {"ALogAndASimulator",
       comparing(log_from(physics_of(few), reacting), simulator_from(physics_of(few)), played),
       {kLogActions},
       15},
      {"ALogOfWaitsAndASimulator",
       comparing(log_from(waits(), reacting), simulator_from(waits()), played),
       {kLogNumbers},
       15},
      {"ASamplerAndASimulator",
       comparing(sampler_from(physics_of(few), reacting), simulator_from(physics_of(few)), played),
       {kLogActions},
       10},
      {"ALogOfRealsAndItsReplay",
       comparing(log_from(sparse_reals(), {.episodes = 120, .length = 30, .policy = kUniform}),
                 simulator_from(sparse_reals()), {.steps = 2000, .open_loop = true}),
       {kCritic},
       4},
      {"AModelAndASimulator",
       comparing(model_from(few), simulator_from(physics_of(few)), {.horizon = 4, .steps = 4000}),
       {kTreeEdges, kCritic},
       4},
  };
}

std::vector<EqualSystems> restored_kinds() {
  const auto live = [](const Physics& first, const Physics& second) {
    return comparing(simulator_from(first), simulator_from(second), {.steps = 1500});
  };
  const auto logged = [](const Physics& physics) {
    return comparing(log_from(physics, {.episodes = 30, .length = 40, .policy = kReacting}),
                     simulator_from(physics));
  };
  const Physics noisy = spring(1, 0.05).restored();
  const Physics forgetful = spring().restored([](World& world) { world.shown[1] *= 0.9; });
  Physics reordered = noisy.then([](World& world, double) { world.hidden = world.uniform(); });
  reordered.reset = [](World& world) {
    spring().reset(world);
    std::ranges::reverse(world.shown);
  };
  // What it drifts by is drawn at the reset, and lost in restoring.
  Physics windy = walk(0.1).then([](World& world, double) { world.shown[0] += world.hidden; });
  windy.reset = [](World& world) {
    world.hidden = 0.1 * world.normal();
    walk(0).reset(world);
  };
  return {
      {"NoisyRobots", live(noisy, noisy), {kCritic}, 4},
      {"RobotsThatAreRestoredWrongly", live(forgetful, spring()), {kCritic}, 4},
      {"RobotsThatDrawInAnotherOrder", live(noisy, reordered), {kCritic}, 4},
      {"AReactingLogAndItsExactSimulator", logged(walk(0)), {kRestored}, 20},
      {"AReactingLogAndItsNoisySimulator", logged(walk(0.1)), {kRestored}, 20},
      {"AReactingLogAndASimulatorWithHiddenState", logged(windy), {}, 20},
  };
}

std::vector<EqualSystems> completion_kinds() {
  const auto drawn = [](const Sampling& sampling, std::size_t count, bool with_logprobs = false,
                        double noise = 0) -> Make {
    return [=, model = Bigrams(noise)](std::uint64_t seed, bool) -> AnySystem {
      return model.sample(sampling, count, seed, with_logprobs);
    };
  };
  const auto scored = [&](const Sampling& sampling, double noise, bool with_logprobs = false) {
    const Scorer scorer = Bigrams(noise).scorer(sampling);
    return comparing([=](std::uint64_t, bool) { return AnySystem(scorer); },
                     drawn(sampling, 150, with_logprobs));
  };
  const Make sampler = [](std::uint64_t, bool) {
    return sampler_system("sampler", [model = Bigrams()](std::size_t count, std::uint64_t seed) {
      return model.sample({}, count, seed);
    });
  };
  const Sampling cut{.temperature = 0.8, .top_k = 20, .top_p = 0.9};
  return {
      {"CompletionsAndTheirScorer", scored({}, 0), {kSetting, kRecurrence}, 20},
      {"CutCompletionsAndAScorerThatRounds", scored(cut, 0.02), {kSetting, kExcess}, 20},
      {"CompletionsWithLogprobsAndAScorerThatRounds",
       scored({.top_p = 0.95}, 0.02, true),
       {kExcess},
       10},
      {"TwoLogsOfCompletions", comparing(drawn(cut, 60), drawn(cut, 150)), {}, 40},
      {"TwoEnginesWithLogprobs",
       comparing(drawn({}, 100, true), drawn({}, 100, true, 0.02)),
       {},
       10},
      {"TwoSamplersOfCompletions", comparing(sampler, sampler, {.episodes = 130}), {}, 10},
  };
}

std::vector<EqualSystems> steered_kinds() {
  const DenseModel few = random_model(3, 2, 5, 3);
  const DenseModel wide = random_model(3, 32, 2, 4);
  const std::vector on_the_tree{kTreeEdges, kTreeActions, kTreeObservations};
  const Make heavy = simulator_from(tokens(1e6, true, 2));
  const auto twice = [](const Physics& physics) {
    return comparing(simulator_from(physics), simulator_from(physics), {.steps = 2000});
  };
  return {
      {"Models",
       comparing(model_from(few), model_from(with_split_state(few)),
                 {.horizon = 6, .episodes = 4000, .black_box = true}),
       on_the_tree, 100},
      {"ModelsOfManyActions",
       comparing(model_from(wide), model_from(wide),
                 {.horizon = 3, .episodes = 2000, .black_box = true}),
       {kTreeSteps},
       30},
      {"ModelsThatSteerWrongly", misled, {kTreeSteered}, 100},
      {"SimulatorsOfAMillionSymbols",
       comparing(heavy, heavy,
                 {.horizon = 2,
                  .episodes = 600,
                  .matching = {.ignore_rewards = true},
                  .method = Method::kConditioned}),
       on_the_tree,
       15,
       {kRenamed}},
      {"SimulatorsOfSymbolsWithHiddenState", twice(moody_coins()), {kCritic}, 6},
      {"NoisySprings", twice(spring(1, 0.05)), {kCritic}, 6},
      {"WalksWithHeavyTails", twice(moody()), {kCritic}, 6},
      {"SimulatorsOfRealsWithManyZeros", twice(sparse_reals()), {kCritic}, 4},
      {"SimulatorsWithWideResets", twice(wide_resets()), {kCritic}, 4},
      {"AReplayedFinding", replaying_a_rule, {kRule}, 6},
      {"AReplayedWitness", replaying_a_witness, {}, 100},
  };
}

}  // namespace

const std::vector<EqualSystems>& equal_systems() {
  static const std::vector<EqualSystems> kinds = [] {
    std::vector<EqualSystems> all;
    for (const auto& part :
         {recorded_kinds(), mixed_kinds(), steered_kinds(), restored_kinds(), completion_kinds()})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }();
  return kinds;
}

}  // namespace tracegap::test
