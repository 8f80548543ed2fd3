// A C++ program written against release 4aff079. It runs in the folder `files`.
#include <tracegap/tracegap.hpp>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <random>
#include <source_location>

namespace {

namespace fs = std::filesystem;
namespace tg = tracegap;
using Names = std::vector<std::string>;

// By hand, the tigers' divergence at horizon 2.
constexpr double kGap = 0.01368;
constexpr std::uint64_t kMemory = std::uint64_t{1} << 28;

void check(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds)
    throw std::logic_error("the check on line " + std::to_string(place.line()) + " fails");
}

template <class T>
const T& present(const std::optional<T>& value,
                 std::source_location place = std::source_location::current()) {
  if (!value) throw std::logic_error("a value is missing on line " + std::to_string(place.line()));
  return *value;
}

bool near(double a, double b) {
  return std::abs(a - b) < 1e-6;
}
bool has(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

tg::Model tiger() {
  return tg::read_model("tiger-85.pomdp");
}
tg::Model deaf_tiger() {
  return tg::read_model("tiger-75.pomdp");
}

tg::CompareOptions quick() {
  return {.horizon = 2, .episodes = 20'000, .alpha = 1e-6, .device = tg::Device::kCpu};
}

void models(const fs::path& scratch) {
  const tg::Model model = tiger();
  check(model.name() == "tiger-85.pomdp" && model.notes().empty());
  check(model.states() == tg::Symbols(Names{"left", "right"}) && model.actions().size() == 3);
  check(model.observations().name(1) == "hear-right" && !model.observations().numbered());
  check(tg::Symbols(2).name(1) == "1" && tg::Symbols().size() == 0);
  check(!model.is_psr() && !model.observed_at_reset() && !model.is_nondeterministic());
  check(model.start() == std::vector{0.5, 0.5});
  const std::vector<tg::Outcome> outcomes = model.outcomes(0, 0);
  const auto [next, shown, reward, chance] = outcomes[0];
  check(next == 0 && shown == 0 && reward == -1 && near(chance, 0.85));
  const tg::Outcome outcome{.next_state = 0, .observation = 1, .reward = -1, .probability = 0.15};
  check(near(outcomes[1].probability, outcome.probability));

  const Names notes = tg::write_model(model, scratch / "tiger.json");
  check(notes.empty() && tg::read_model(scratch / "tiger.json", {}).states() == model.states());
  check(tg::read_model("switch.dot", {tg::DotKind::kMealy, false}).actions().name(0) == "turn on");
  const tg::ReadOptions reading{.dot_kind = tg::DotKind::kAuto, .observe_labels = true};
  check(tg::parse_model("states: 2\nactions: 1\nT: * uniform").name() == "<text>");
  try {
    static_cast<void>(tg::parse_model("states: 2\nactions: 1\nT: 0 : 5 : 0 1", "bad", reading));
    check(false);
  } catch (const tg::InputError& error) {
    check(error.file() == "bad" && error.line() == 3);
  }
  const tg::Error& error = tg::InputError("file", 2, "fault");
  check(std::string(error.what()) == "file:2: fault");
  static_assert(std::is_base_of_v<std::runtime_error, tg::Error>);

  const tg::Perturbed changed = tg::perturb(
      model, {.kind = tg::Perturbation::kSpreadObservations, .strength = 0.5, .seed = 1});
  const auto& [action, state, what, before, after] = changed.changes.at(0);
  const tg::Perturbed::Change change{
      .action = action, .state = state, .outcome = what, .before = before, .after = after};
  check(changed.rows > 0 && change.before != change.after && changed.model.states().size() == 2);
  check(tg::perturb(model, {tg::Perturbation::kSpreadTransitions, 1, 0}).rows > 0);

  const tg::Psr psr = tg::psr(
      model, {.drop = 1, .observe_rewards = false, .max_memory = kMemory, .on_progress = [] {}});
  check(psr.model.is_psr() && psr.core_tests.size() == 1 && psr.full_rank == 2);
  check(tg::psr(model).full_rank == tg::psr(model, {0, false, kMemory, {}}).core_tests.size());
}

void comparing() {
  int calls = 0;
  const tg::CompareOptions options{.horizon = 2,
                                   .gamma = 0.95,
                                   .episodes = 20'000,
                                   .alpha = 1e-6,
                                   .seed = 7,
                                   .early_stop = false,
                                   .matching = {.match = tg::Match::kNames,
                                                .common_actions = true,
                                                .observe_rewards = false,
                                                .observations = {"hear-left", "hear-right"},
                                                .reward_digits = 4},
                                   .method = tg::Method::kConditioned,
                                   .runs = 5,
                                   .device = tg::Device::kCpu,
                                   .gpu = 0,
                                   .threads = 2,
                                   .max_memory = kMemory,
                                   .on_progress = [&](const tg::Progress& progress) {
                                     ++calls;
                                     return progress.episodes <= 20'000 &&
                                            (progress.evaluating || progress.p_value <= 1);
                                   }};
  const tg::Comparison result = tg::compare(tiger(), deaf_tiger(), options);
  check(result.verdict == tg::Verdict::kDifferent && result.p_value < 1e-6 && calls > 0);
  const auto [divergence, low, high] = present(result.estimate);
  const tg::Estimate estimate{.divergence = divergence, .low = low, .high = high};
  check(estimate.low <= kGap && estimate.low <= estimate.high);
  const tg::Witness& witness = present(result.witness);
  check(near(std::abs(witness.p_first - witness.p_second), 0.12) && !witness.sampled);
  const auto& [action, observation] = witness.trace.at(0);
  check(witness.trace[0] == tg::Step{.action = action, .observation = observation});
  const tg::Search& search = result.search;
  check(search.histories > 0 && search.depth == 2 && search.first_step_bound > 0);
  check(!search.memory_limited && !result.interrupted && !result.live && !result.paper);
  check(result.episodes == 20'000 && result.process_steps > 0 && result.clipped == 0);
  check(result.device == tg::Device::kCpu && !result.device_detail.empty() && result.seconds > 0);
  static_assert(std::is_same_v<decltype(result.notes), Names>);

  const tg::Details& details = result.details;
  const auto [episodes, value, spread] = details.curve.at(0);
  check(tg::Details::Point{.episodes = episodes, .value = value, .spread = spread}.episodes > 0);
  const auto& [shown, first, second] = details.chances.at(0);
  check(tg::Details::Chance{.observation = shown, .first = first, .second = second}.first > 0);
  check(details.test.size() == 2 && details.visits.size() == 4);
  check(details.policy_visits.size() == result.policy.nodes.size());
  check(has(tg::html_report(result, {"one", "other"}, options), "other"));

  const tg::CompareOptions in_order{2,
                                    0.95,
                                    10'000,
                                    0.01,
                                    1,
                                    false,
                                    {tg::Match::kIndex, false, true, {}, 6},
                                    tg::Method::kPaper,
                                    5,
                                    tg::Device::kAuto,
                                    0,
                                    1,
                                    kMemory,
                                    {}};
  const tg::PaperRuns runs = present(tg::compare(tiger(), deaf_tiger(), in_order).paper);
  check(runs.values.size() == 5 && runs.self_values.size() == 5 && !runs.self_curve.empty());
  check(runs.ratio.has_value() == (runs.self_divergence > 0));
  check(runs.significant_from.value_or(0) <= 10'000);

  for (const tg::BackendCheck& each : tg::selftest()) {
    using Status = tg::BackendCheck::Status;
    check(each.status == Status::kPassed || each.status == Status::kSkipped);
    check(each.status != Status::kFailed && !(each.backend + each.detail).empty());
  }
}

void exact_answers() {
  const tg::ExactOptions options{.horizon = 2,
                                 .gamma = 0.95,
                                 .tolerance = 1e-7,
                                 .time_limit = 100,
                                 .matching = {},
                                 .threads = 1,
                                 .max_memory = kMemory,
                                 .on_progress = [](const tg::ExactProgress& progress) {
                                   return progress.low <= progress.high &&
                                          progress.histories < 1000;
                                 }};
  const tg::Bounds bounds = tg::exact(tiger(), deaf_tiger(), options);
  check(bounds.verdict == tg::Verdict::kDifferent &&
        bounds.stopped == tg::Bounds::Stop::kTolerance);
  check(near(bounds.divergence, kGap) && near(bounds.low, kGap) && near(bounds.high, kGap));
  check(bounds.witness && bounds.histories > 0 && bounds.clipped == 0 && bounds.seconds > 0);
  check(bounds.policy.horizon == 2);
  const tg::Subjects subjects{.first = "one", .second = "other", .policy = ""};
  check(has(tg::html_report(bounds, subjects, options), "other"));
  check(near(tg::exact(tiger(), deaf_tiger(), {2, 0.95, 1e-7, 100, {}, 1, kMemory, {}}).low, kGap));
  check(tg::exact(tiger(), tiger()).divergence == 0);

  const tg::Equivalence proof =
      tg::equiv(tiger(), deaf_tiger(),
                {.rtol = 1e-8, .matching = {}, .max_memory = kMemory, .on_progress = [] {}});
  check(present(proof.witness).trace.size() == 2 && proof.relative_difference > 0.01);
  check(proof.verdict == tg::Verdict::kDifferent && proof.traces > 0 && proof.seconds > 0);
  check(tg::equiv(tiger(), tiger()).verdict == tg::Verdict::kEquivalent);
  check(tg::equiv(tiger(), tiger(), {1e-9, {}, kMemory, {}}).verdict == tg::Verdict::kEquivalent);
  static_assert(std::is_same_v<decltype(bounds.notes), decltype(proof.notes)>);
}

void policies(const fs::path& scratch) {
  const tg::Policy policy{
      .actions = {"listen", "open-left", "open-right"},
      .observations = {"hear-left", "hear-right"},
      .nodes = {{.action = 0, .next = {{.observation = 0, .node = 1}}, .otherwise = 1},
                {0, {}, {}}},
      .horizon = 2,
      .gamma = 0.95,
      .begins_at_reset = false};
  const auto [observation, node] = policy.nodes[0].next[0];
  check(policy.nodes[0] == tg::Policy::Node{0, {tg::Policy::Branch{observation, node}}, 1});
  check(policy == tg::Policy{policy.actions, policy.observations, policy.nodes, 2, 0.95, false});
  tg::write_policy(policy, scratch / "policy.json");
  std::ofstream(scratch / "graph.pg") << "0 1 0 0\n1 0 1 1\n";

  const tg::AlphaVectors listening{
      .vectors = {{.action = 0, .values = {1, 1}, .first_state = 0}, {1, {0, 0}, 0}}};
  for (const tg::GivenPolicy& given :
       {tg::GivenPolicy{.rule = policy, .name = "by hand", .notes = {}},
        tg::GivenPolicy{listening, "vectors", {}},
        tg::GivenPolicy{tg::action_sequence({"listen", "listen"})},
        tg::read_policy(scratch / "policy.json", tiger()),
        tg::read_policy(scratch / "graph.pg", tiger(), 1)}) {
    check(near(tg::evaluate_exactly(tiger(), deaf_tiger(), given, {.horizon = 2}).low, kGap));
    const tg::Estimate value =
        present(tg::evaluate(tiger(), deaf_tiger(), given, quick()).estimate);
    check(value.low <= kGap && kGap <= value.high);
  }

  const tg::GivenPolicy stored =
      tg::read_policy("written/lamp-policy.json", tg::read_model("lamp.drn"));
  const auto& tester = std::get<tg::Policy>(stored.rule);
  check(tester.begins_at_reset && tester.nodes.size() == 4 && tester.observations.size() == 4);
}

void hidden_states() {
  const tg::Model room = tg::read_model("four-state.pomdp");
  const tg::Experiment experiment{{"N", ""}, {"N", "R"}};
  check(near(tg::predict(room, experiment), 0.25) && tg::predict(room, experiment, "s2") == 0.5);
  const tg::DualityOptions options{.depth = 4,
                                   .tests = 1,
                                   .epsilon = 0,
                                   .max_states = 100,
                                   .max_memory = kMemory,
                                   .observe_rewards = false,
                                   .on_progress = [] {}};
  const tg::Predictions table = tg::predictions(room, {experiment, experiment}, options);
  check(table.states.size() == 4 && table.experiments[0] == experiment);
  check(table.values[0][1] == 0.5 && table.first_equivalent[1] == 0);
  check(tg::predictions(room).experiments.size() == 8);
  const auto [steps, first, second] = present(tg::separate(room, "s1", "s2", options));
  const tg::Separation separation{.experiment = steps, .p_first = first, .p_second = second};
  check(separation.experiment.size() == 1 && !tg::separate(room, "s1", "s3"));

  check(tg::dual(room).nodes.size() == 5 && has(tg::dot_graph(tg::dual(room, options)), "digraph"));
  const tg::Machine machine = tg::double_dual(room, {4, 1, 0, 100, kMemory, false, {}});
  check(machine.end == tg::Machine::End::kClosed && machine.depth == 4);
  const tg::Machine::Node& node = machine.nodes.at(0);
  check(node.steps.empty() && node.origin == "s1" && node.members == Names{"s1", "s3"});
  static_assert(std::is_same_v<decltype(node.start), bool>);
  check(node.output.empty() && node.predictions.size() == machine.columns.size());
  const auto& [action, observation, target] = node.edges.at(0);
  check(tg::Machine::Edge{.action = action, .observation = observation, .node = target}.node == 0);

  const tg::Minimal minimal = tg::minimize(room, {.epsilon = 0.01}, {.horizon = 2});
  check(minimal.model.states().size() == 2 && minimal.classes[1] == Names{"s2", "s4"});
  check(near(present(minimal.cost).low, 0) && !tg::minimize(room).cost);
  static_assert(std::is_same_v<decltype(minimal.notes), Names>);
  const tg::Homing homing = tg::homing(room, options, true);
  check(homing.sequences == std::vector<Names>{{"E"}, {"W"}} && homing.depth <= 4);
  check(homing.end != tg::Machine::End::kSize && tg::homing(room).sequences == homing.sequences);
}

class Coin : public tg::Simulator {
 public:
  explicit Coin(double heads, bool fails = false) : heads_(heads), fails_(fails) {}

  [[nodiscard]] Description describe() const override {
    return {.name = "coin",
            .actions = tg::Symbols(Names{"toss"}),
            .batch = 64,
            .observed_at_reset = false};
  }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  void reset(std::span<tg::Sighting> sightings) override {
    for (tg::Sighting& each : sightings) each = {0, 0, tg::Ending::kNone};
  }
  void step(std::span<const std::uint32_t> actions, std::span<tg::Sighting> sightings) override {
    if (fails_) throw std::runtime_error("the coin fell");
    for (std::size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == kIdle) continue;
      sightings[i] = {.observation = heads_(random_) ? 1U : 0U, .reward = 1, .ending = {}};
      auto& [observation, reward, ending] = sightings[i];
      ending = observation == 1 ? tg::Ending::kTerminated : tg::Ending::kTruncated;
    }
  }
  std::string observation_name(std::uint64_t observation) override {
    return observation == 1 ? "heads" : "tails";
  }

 private:
  std::bernoulli_distribution heads_;
  bool fails_;
  std::mt19937_64 random_;
};

void simulators() {
  const tg::AnySystem fair = std::make_shared<Coin>(0.5);
  const tg::AnySystem bent = std::make_shared<Coin>(0.9);
  check(tg::compare(fair, std::make_shared<Coin>(0.5), quick()).verdict ==
        tg::Verdict::kUndetected);
  const tg::Comparison found = tg::evaluate(fair, bent, {tg::action_sequence({"toss"})}, quick());
  check(found.live && present(found.witness).sampled);
  const tg::Replay again = tg::replay(fair, bent, {{"toss", "heads (terminated)"}}, quick());
  const auto [reached, matched] = again.first;
  check(reached == again.second.reached && matched < again.second.matched);
  check(again.verdict == tg::Verdict::kDifferent && again.p_value < 1e-6);
  try {
    static_cast<void>(tg::compare(fair, std::make_shared<Coin>(0.5, true)));
    check(false);
  } catch (const tg::SimulatorError& error) {
    check(has(error.what(), "the coin fell") && error.so_far().interrupted);
  }
  check(tg::SimulatorError("message", found).so_far().live);

  const std::shared_ptr<tg::Simulator> process = tg::start_process(
      "python3 lamp_simulator.py 0.5", {.timeout = 100, .keep_waiting = [] { return true; }});
  const tg::Simulator::Description expected{"", tg::Symbols(Names{"press", "wait"}), 500, true};
  check(process->describe().actions == expected.actions);
  const tg::Comparison live =
      tg::compare(tg::read_model("lamp.drn"), process, {.early_stop = true});
  check(live.verdict == tg::Verdict::kDifferent);
}

class Spring final : public tg::NumericSimulator {
 public:
  explicit Spring(double stiffness) : stiffness_(stiffness) {}

  [[nodiscard]] Description describe() const override {
    return {
        .name = "spring", .actions = {}, .fields = {{.shape = {2}}}, .action_ranges = {{-1, 1}}};
  }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  void reset(std::span<tg::Sighting> shown) override {
    state_ = {std::uniform_real_distribution(-1.0, 1.0)(random_), 0};
    steps_ = 0;
    shown[0] = {};
  }
  void step_continuous(std::span<const double> force, std::span<tg::Sighting> shown) override {
    state_[1] += 0.1 * (force[0] - stiffness_ * state_[0]);
    state_[0] += 0.1 * state_[1];
    shown[0] = {.ending = ++steps_ == 50 ? tg::Ending::kTruncated : tg::Ending::kNone};
  }
  std::span<const double> observed_numbers(std::size_t /*episode*/) override { return state_; }

 private:
  double stiffness_;
  std::array<double, 2> state_{};
  int steps_ = 0;
  std::mt19937_64 random_;
};

void findings() {
  const auto stiff = std::make_shared<Spring>(1.1);
  const auto soft = std::make_shared<Spring>(1);
  const tg::Comparison found = tg::compare(soft, stiff, {.early_stop = true, .steps = 100'000});
  const tg::TransitionFinding& finding = present(found.finding);
  check(has(finding.rule.field, "observation[") && present(found.coverage).pairs > 0);
  check(tg::replay(soft, stiff, finding.rule).verdict == tg::Verdict::kDifferent);
  check(has(tg::read_rule("written-4aff079/spring-result.json").field, "motion"));
  check(std::holds_alternative<tg::TransitionFinding>(
      tg::read_replayable("written-4aff079/spring-finding.json")));
  check(std::get<std::vector<tg::Step>>(tg::read_replayable("written/tiger-result.json")).size() >
        1);
}

void diffs_and_rankings() {
  const tg::DiffOptions options{.narrowing = {.tolerance = 1e-7}, .comparing = {.horizon = 2}};
  const tg::Diff found = tg::diff(tiger(), deaf_tiger(), options);
  check(found.proved && near(present(found.estimate).low, kGap));
  check(present(found.explanation).ranked.at(0).action == "listen");
  check(has(tg::report::as_text(found, {"a", "b"}, options), "DIFFERENT"));
  check(has(tg::report::as_json(found, options), "\"proved\":true"));
  const tg::GivenPolicy listening{tg::action_sequence({"listen", "listen"})};
  check(tg::rank(tiger(), {deaf_tiger(), tiger()}, listening, quick()).at(0).index == 1);
  check(near(tg::rank_exactly(tiger(), {deaf_tiger()}, listening).at(0).result.divergence, kGap));
  const tg::Refinement mended = tg::refine(deaf_tiger(), tiger(), {.episodes = 20'000});
  check(tg::exact(mended.model, tiger(), {.horizon = 2}).divergence < kGap / 10);
}

tg::Log tosses(double heads, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> episodes(count);
  std::vector<double> faces(count);
  for (std::size_t i = 0; i < count; ++i) {
    episodes[i] = static_cast<double>(i);
    faces[i] = std::bernoulli_distribution(heads)(random) ? 1 : 0;
  }
  return tg::log_from_columns({{"episode", episodes}, {"observation", faces, {"tails", "heads"}}});
}

void logs(const fs::path& scratch) {
  std::ofstream(scratch / "log.csv") << "case,activity\n1,heads\n1,tails\n2,heads\n";
  const tg::Log read = tg::read_log(scratch / "log.csv", {.complete = true});
  check(read.episodes() == 2 && read.steps() == 3 && read.episode(0).steps.size() == 2);
  const tg::AnySystem bent = tg::sampler_system(
      "bent", [](std::size_t count, std::uint64_t seed) { return tosses(0.9, count, seed); });
  const tg::Comparison found = tg::compare(tosses(0.5, 500, 1), bent, {.alpha = 1e-6});
  check(found.verdict == tg::Verdict::kDifferent && present(found.logs).episodes[0] == 500);
}

class Alone : public tg::Cluster {
 public:
  [[nodiscard]] Place place() const override {
    return {.rank = 0, .ranks = 1, .local_rank = 0, .local_ranks = 1};
  }
  void send(int /*rank*/, const std::string& /*message*/) override { check(false); }
  std::optional<std::pair<int, std::string>> receive() override { return {}; }
};

void batches(const fs::path& scratch) {
  Alone cluster;
  const auto [rank, ranks, local_rank, local_ranks] = cluster.place();
  check(rank == local_rank && ranks == local_ranks);
  const tg::BatchOptions options{.defaults = quick(),
                                 .reading = {},
                                 .output = scratch / "rows.jsonl",
                                 .jobs = 2,
                                 .cluster = &cluster,
                                 .on_progress = [](const tg::BatchProgress& progress) {
                                   return progress.finished <= progress.rows && progress.share < 2;
                                 }};
  const tg::BatchResult result = tg::batch("pairs.csv", options);
  check(result.rows.size() == 5 && result.reused == 0 && !result.interrupted && result.seconds > 0);
  const tg::BatchRow& row = result.rows[0];
  check(row.row == 1 && row.first == "tiger-85.pomdp" && row.second == "tiger-75.pomdp");
  check(row.verdict == tg::Verdict::kDifferent && row.error.empty() && row.estimate.has_value());
  check(row.p_value < 1e-6 && row.episodes == 20'000 && has(row.json, "tracegap-result"));
  check(has(tg::csv_table(result), "tiger-75") && has(tg::html_report(result), "tiger-75"));
  static_assert(std::is_same_v<decltype(result.notes), Names>);

  const std::vector<tg::ModelSource> models{fs::path("tiger-85.pomdp"), deaf_tiger()};
  const tg::BatchResult table = tg::matrix(models, {.defaults = quick(), .jobs = 1});
  check(table.models.size() == 2 && table.rows.at(0).verdict == tg::Verdict::kDifferent);
}

// The enumerators that nothing above uses, at their released values.
template <auto kEnumerator, int kValue>
constexpr bool kIs = static_cast<int>(kEnumerator) == kValue;
static_assert(kIs<tg::Device::kCuda, 2> && kIs<tg::Machine::End::kDepth, 1>);
static_assert(kIs<tg::Bounds::Stop::kTimeLimit, 1> && kIs<tg::Bounds::Stop::kMemoryLimit, 2> &&
              kIs<tg::Bounds::Stop::kInterrupted, 3>);
static_assert(kIs<tg::DotKind::kDfa, 1> && kIs<tg::DotKind::kMoore, 2> &&
              kIs<tg::DotKind::kMdp, 4> && kIs<tg::DotKind::kStochasticMealy, 5> &&
              kIs<tg::DotKind::kMarkovChain, 6>);
static_assert(kIs<tg::Perturbation::kSwapTransition, 0> &&
              kIs<tg::Perturbation::kSwapObservation, 1>);

}  // namespace

int main() try {
  std::string scratch = fs::temp_directory_path() / "tracegap-XXXXXX";
  check(mkdtemp(scratch.data()) != nullptr);
  models(scratch);
  comparing();
  exact_answers();
  policies(scratch);
  hidden_states();
  simulators();
  findings();
  diffs_and_rankings();
  logs(scratch);
  batches(scratch);
  fs::remove_all(scratch);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
