// The Google Benchmark suites. Run them from the top folder.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <set>

#include "bench/workloads.hpp"
#include "host/core/files.hpp"
#include "host/methods/histories/bets.hpp"
#include "host/methods/tree/passes.hpp"
#include "kernels/cpu/dealer.hpp"
#include "kernels/random.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::bench {
namespace {

using benchmark::State;

void report_rate(State& state, const char* unit, u64 count) {
  state.counters[unit] = {static_cast<double>(count), benchmark::Counter::kIsRate};
}

void random_numbers(State& state) {
  u64 name = 0;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(kernels::random_block(1, ++name, kernels::Purpose::kAction, 0));
  }
  report_rate(state, "words", 4 * name);
}

/// Crowds of one size, each dealt over 16 equally likely outcomes.
void dealing(State& state, const kernels::DealerTarget& target, u32 crowd) {
  constexpr u32 kOutcomes = 16;
  constexpr std::size_t kDeals = 128;
  constexpr std::size_t kStride = kOutcomes + kernels::kSpareCounts;
  std::vector<double> tails(kOutcomes + 1 + kernels::kSpareTails);
  for (u32 i = 0; i < kOutcomes; ++i) tails[i] = kOutcomes - i;
  std::vector<u32> counts;
  std::vector<kernels::Deal> deals(kDeals);
  kernels::Dealer dealer(target);
  while (state.KeepRunning()) {
    counts.assign(kDeals * kStride, 0);
    for (std::size_t i = 0; i < kDeals; ++i)
      deals[i] = {tails.data(), &counts[i * kStride], kOutcomes, crowd};
    dealer.deal(deals);
  }
  report_rate(state, "crowds", kDeals * static_cast<u64>(state.iterations()));
}

void sampling(State& state, const Workload& workload, SamplingTable::Form form) {
  const Model model = read_model(workload.first_path);
  const Dynamics dynamics = std::get<Dynamics>(own_system(model).system);
  const SamplingTable table(dynamics, form);
  const kernels::SystemView view = table.view();
  kernels::DrawStream draws;
  u32 index = 0;
  u32 now = 0;
  while (state.KeepRunning()) {
    now = kernels::draw_start(view, draws.next(1, 0, {}, index++));
    for (u32 step = 0; step < 10; ++step) {
      now = kernels::draw_step(view, now, step % dynamics.actions, draws.next(1, 0, {}, index++))
                .target;
    }
    benchmark::DoNotOptimize(now);
  }
  report_rate(state, "steps", 10 * static_cast<u64>(state.iterations()));
}

void parsing(State& state, const Workload& workload) {
  const std::string text = read_file(workload.second_path);
  while (state.KeepRunning()) benchmark::DoNotOptimize(parse_model(text));
  report_rate(state, "bytes", text.size() * static_cast<u64>(state.iterations()));
}

void tables(State& state, const Workload& workload) {
  const Model first = read_model(workload.first_path);
  const Model second = read_model(workload.second_path);
  const kernels::Workers workers(1);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(ModelPair(align(first, second, {}), 0, workers).systems());
}

/// A round on the back end, with its transfers.
void episode_kernel(State& state, const Workload& workload, const Setting& setting) {
  Stage stage(workload, setting);
  u64 steps = 0;
  while (state.KeepRunning()) {
    const kernels::Counts& counts =
        stage.play(setting.backend == "cuda" ? kernels::kMaxRoundEpisodes : 1 << 19);
    state.PauseTiming();
    steps += stage.tree.absorb(counts, stage.workers);
    state.ResumeTiming();
  }
  report_rate(state, "steps", steps);
  state.counters["nodes"] = stage.tree.node_count();
}

/// All that the host does between two rounds but growth, with every node backed up.
void host_aggregation(State& state, const Workload& workload, const Setting& setting) {
  Stage stage(workload, setting);
  while (state.KeepRunning()) {
    state.PauseTiming();
    const kernels::Counts& counts = stage.play(1 << 16);
    state.ResumeTiming();
    const std::vector<EdgeId> touched = touched_edges(stage.tree, counts, stage.workers);
    histories::bets_by_edge(stage.learner.summaries(), stage.workers)
        ->settle({stage.tree, counts, touched});
    stage.tree.absorb(counts, touched, stage.workers);
    stage.learner.update(stage.episodes, stage.episodes, stage.workers);
  }
  report_rate(state, "slots", stage.tree.slot_count() * static_cast<u64>(state.iterations()));
  state.counters["nodes"] = stage.tree.node_count();
}

void whole_job(State& state, const Workload& workload, const CompareOptions& options) {
  u64 steps = 0;
  while (state.KeepRunning()) {
    steps += compare(read_model(workload.first_path), read_model(workload.second_path), options)
                 .process_steps;
  }
  report_rate(state, "steps", steps);
}

template <class Function, class... Arguments>
auto* add(const std::string& name, Function function, const Arguments&... arguments) {
  return benchmark::RegisterBenchmark(name.c_str(), function, arguments...)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

void add_sweeps(const Workload& workload) {
  const std::string& model = workload.name;
  add("sampling/" + model + "/joint", sampling, workload, SamplingTable::Form::kJoint);
  add("sampling/" + model + "/factored", sampling, workload, SamplingTable::Form::kFactored);
  add("parsing/" + model, parsing, workload);
  add("tables/" + model, tables, workload);

  const auto named = [&](const char* suite, const Setting& setting) {
    return fmt::format("{}/{}/{}/threads:{}/horizon:{}/nodes:{}", suite, model, setting.backend,
                       setting.threads, setting.horizon, setting.nodes);
  };
  const std::vector<std::string> backends = backend_names();
  const std::string& best_cpu = backends[backends.size() > 1 && backends[1] != "cuda" ? 1 : 0];
  const std::set<unsigned> thread_counts{1, static_cast<unsigned>(kernels::Workers(0).size())};
  for (const std::string& backend : backends) {
    for (const unsigned threads : thread_counts) {
      if (threads > 1 && backend != best_cpu) continue;
      for (const auto& [horizon, nodes] : {std::pair{3U, 1000U}, {10U, 1000U}, {10U, 30'000U}}) {
        const Setting setting{backend, threads, horizon, nodes};
        add(named("kernel", setting), episode_kernel, workload, setting)->Iterations(4);
        if (backend != best_cpu) continue;
        add(named("host", setting), host_aggregation, workload, setting)->Iterations(10);
      }
    }
  }
  for (const u32 horizon : {3, 10, 30}) {
    for (const unsigned threads : thread_counts) {
      for (const Sampler sampler : {Sampler::kCrowds, Sampler::kEpisodes}) {
        add(fmt::format("compare/{}/cpu/{}/threads:{}/horizon:{}", model,
                        sampler == Sampler::kCrowds ? "crowds" : "episodes", threads, horizon),
            whole_job, workload,
            CompareOptions{.horizon = horizon,
                           .device = Device::kCpu,
                           .threads = threads,
                           .sampler = sampler,
                           .black_box = true});
      }
    }
    if (backends.back() != "cuda") continue;
    add(fmt::format("compare/{}/cuda/horizon:{}", model, horizon), whole_job, workload,
        CompareOptions{.horizon = horizon,
                       .episodes = 100'000'000,
                       .device = Device::kCuda,
                       .sampler = Sampler::kEpisodes,
                       .black_box = true});
  }
}

}  // namespace
}  // namespace tracegap::bench

int main(int argc, char** argv) {
  using namespace tracegap::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  add("random/philox", random_numbers);
  for (const auto& target : tracegap::kernels::dealer_targets()) {
    for (const tracegap::u32 crowd : {4U, 200U, 1U << 30}) {
      add(fmt::format("dealing/{}/crowd:{}", target.name, crowd), dealing, target, crowd);
    }
  }
  for (const Workload& workload : workloads()) add_sweeps(workload);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
