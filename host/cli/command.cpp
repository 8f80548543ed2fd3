#include "host/cli/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>

#include "host/base/checks.hpp"
#include "host/base/spelling.hpp"
#include "host/live/model_simulator.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::cli {
namespace {

constexpr std::string_view kExec = "exec:";

}  // namespace

bool Command::was_given(const std::string& option) const {
  return std::ranges::count(given, option) != 0;
}

std::string with_flags(std::string_view message) {
  BatchOptions batch;
  ExactOptions exact;
  DualityOptions duality;
  PsrOptions psr;
  PerturbOptions perturb;
  ProcessOptions process;
  std::uint64_t start_node = 0;
  Options known = options_of(batch, exact, duality, psr, perturb, process);
  known.emplace_back("start_node", start_node, option::Declaration{});
  return respelled(message, known, Spelling::kFlag);
}

ExitStatus status_of(Verdict verdict) {
  return verdict == Verdict::kDifferent ? kDifferent : kNoDifference;
}

std::vector<Flag> Command::with_reading_options(std::vector<Flag> options) {
  for (const Flag& option : flags_of(reading_)) options.push_back(option);
  return options;
}

void Command::add_simulator_options(std::vector<Flag>& options, Matching& matching) {
  options.push_back(value_option("--timeout", "SECONDS", timeout_, parse_real,
                                 "The longest wait for an exec: system's answer (60)"));
  options.push_back(value_option("--reward-digits", "N", matching.reward_digits,
                                 read_count<unsigned>,
                                 "The significant digits of a simulator's rewards (6)"));
}

std::vector<AnySystem> Command::open_systems(Frontend& frontend,
                                             const std::vector<std::string>& operands) const {
  std::map<std::string, std::shared_future<Model>> files;
  for (const std::string& operand : operands) {
    if (frontend.find(operand) || operand.starts_with(kExec) || files.contains(operand)) continue;
    files[operand] = std::async(files.size() == 1 ? std::launch::async : std::launch::deferred,
                                [&] { return read_model(operand, reading_); });
  }
  const ProcessOptions process{timeout_, [&frontend] { return frontend.update({}); }};
  std::vector<AnySystem> systems;
  for (const std::string& operand : operands) {
    if (const auto known = frontend.find(operand)) {
      systems.push_back(*known);
    } else if (operand.starts_with(kExec)) {
      systems.emplace_back(start_process(operand.substr(kExec.size()), process));
    } else {
      systems.emplace_back(files[operand].get());
    }
  }
  return systems;
}

std::vector<Model> Command::open_models(Frontend& frontend,
                                        const std::vector<std::string>& operands) const {
  for (const std::string& operand : operands) {
    const auto known = frontend.find(operand);
    require(
        known ? std::holds_alternative<Model>(*known) : !operand.starts_with(kExec),
        fmt::format("{} is a simulator, and this needs a model. Use 'compare', which only runs it.",
                    known ? name_of(*known) : operand));
  }
  std::vector<Model> models;
  for (const AnySystem& system : open_systems(frontend, operands))
    models.push_back(std::get<Model>(system));
  return models;
}

Commands all_commands() {
  Commands commands;
  add_comparing_commands(commands);
  add_batch_commands(commands);
  add_model_commands(commands);
  add_duality_commands(commands);
  return commands;
}

std::string name_of(const AnySystem& system) {
  return live::outline_of(system).name();
}

void add_reading_notes(std::vector<std::string>& notes, const std::vector<AnySystem>& systems) {
  for (auto system = systems.rbegin(); system != systems.rend(); ++system) {
    const Model model = live::outline_of(*system);
    notes.insert(notes.begin(), model.notes().begin(), model.notes().end());
  }
}

void check_destination(const std::string& option, const std::string& path,
                       const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  std::error_code missing;
  for (const std::string& input : inputs) {
    if (!fs::equivalent(path, input, missing)) continue;
    throw Error(fmt::format("{} would overwrite the input {}. Name another file.", option, path));
  }
  const fs::path folder = fs::absolute(path).parent_path();
  const bool has_folder = fs::is_directory(folder, missing) && access(folder.c_str(), W_OK) == 0;
  if (fs::is_directory(path, missing) || !(has_folder || fs::is_other(path, missing))) {
    throw Error(fmt::format(
        "{} cannot write {}. Name a file in a folder that exists and is writable.", option, path));
  }
}

}  // namespace tracegap::cli
