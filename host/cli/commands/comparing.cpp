// The commands that search for a difference between two systems.
#include "host/cli/commands/pair_command.hpp"
#include "host/cli/commands/watch.hpp"

namespace tracegap::commands {
namespace {

class DiffCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"diff", "Give the strongest answer that the time allows, for any two systems",
            pair_operands(kModelOrCommand), for_systems(options_, tester_, files_)};
  }

 private:
  ExitStatus execute() override {
    check_policy_out(options_.comparing);
    [[maybe_unused]] const auto starting = start_gpu_for(options_.comparing, has_large_models());
    const std::vector<AnySystem> systems = open_systems(2);
    options_.comparing.agent = given_agent(tester_, systems[0]);
    // A limit that nobody asked for does not cut the reading short, so it leaves half for the rest.
    options_.seconds_spent = was_given("time_limit")
                                 ? seconds()
                                 : std::min(seconds(), options_.narrowing.time_limit / 2);
    Diff result = guarded(systems, options_.comparing, [&] {
      return diff(systems[0], systems[1], watched(options_, frontend()));
    });
    if (result.comparison)
      result.comparison->shortfall = respelled(result.comparison->shortfall, frontend().spelling());
    return finish(std::move(result), systems, options_);
  }

  void show_unopened(const std::string& reason) override {
    Diff result;
    result.verdict = Verdict::kUndecided;
    result.decided = false;
    result.stopped = Stop::kTimeLimit;
    result.seconds = seconds();
    result.shortfall = result.comparison.emplace(unopened(reason)).shortfall;
    show({[&] { return report::as_text(result, operand_names(), options_); },
          [&] { return report::as_json(result, options_); }});
  }

  DiffOptions options_;
  TesterOptions tester_;
};

class CompareCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"compare",
            "Say whether two systems behave differently, by how much, and which test shows it",
            pair_operands(kModelOrCommand), for_systems(options_, tester_, files_, detail_)};
  }

 private:
  ExitStatus execute() override {
    check_policy_out(options_);
    [[maybe_unused]] const auto starting = start_gpu_for(options_);
    const std::vector<AnySystem> systems = open_systems(2);
    options_.agent = given_agent(tester_, systems[0]);
    options_.time_limit = time_left();
    const auto run_it = [&] {
      return compare(systems[0], systems[1], watched(options_, frontend()));
    };
    return finish(guarded(systems, options_, run_it), systems, options_);
  }

  void show_unopened(const std::string& reason) override {
    const Comparison result = unopened(reason);
    show({[&] { return report::as_text(result, operand_names(), options_); },
          [&] { return report::as_json(result, options_); }});
  }

  CompareOptions options_;
  TesterOptions tester_;
};

class ExactCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"exact", "Work out certain bounds on the divergence from the two models",
            pair_operands("A model file"), for_models(options_, files_)};
  }

 private:
  ExitStatus execute() override {
    const std::vector<Model> models = open_models(2);
    return finish(exact(models[0], models[1], watched(options_, frontend())),
                  {models[0], models[1]}, options_);
  }

  ExactOptions options_;
};

class EquivCommand final : public PairCommand {
 public:
  Syntax syntax() override {
    return {"equiv", "Prove two models equivalent, or give a shortest test that separates them",
            pair_operands("A model file"), for_models(options_)};
  }

 private:
  ExitStatus execute() override {
    const std::vector<Model> models = open_models(2);
    options_.on_progress = stop_on_request(frontend());
    return finish(equiv(models[0], models[1], options_), {models[0], models[1]}, options_);
  }

  EquivOptions options_;
};

}  // namespace

void add_comparing_commands(Commands& commands) {
  commands.push_back(std::make_unique<DiffCommand>());
  commands.push_back(std::make_unique<CompareCommand>());
  commands.push_back(std::make_unique<ExactCommand>());
  commands.push_back(std::make_unique<EquivCommand>());
  commands.push_back(evaluate_command());
  commands.push_back(replay_command());
}

}  // namespace tracegap::commands
