#include "host/api/options.hpp"

#include <array>

#include "host/formats/dot.hpp"

namespace tracegap {
namespace {

Device read_device(const std::string& name, const std::string& text) {
  return std::array{Device::kAuto, Device::kCpu,
                    Device::kCuda}[parse_choice(name, text, {"auto", "cpu", "cuda"})];
}

Match read_match(const std::string& name, const std::string& text) {
  return std::array{Match::kNames, Match::kIndex}[parse_choice(name, text, {"names", "index"})];
}

Method read_method(const std::string& name, const std::string& text) {
  return static_cast<Method>(parse_choice(name, text, {"conditioned", "paper"}));
}

DotKind read_dot_kind(const std::string& name, const std::string& text) {
  return static_cast<DotKind>(parse_choice(name, text, formats::dot_kind_names()));
}

bool read_flag(const std::string& name, const std::string& text) {
  return parse_choice(name, text, {"true", "false", "yes", "no", "1", "0"}) % 2 == 0;
}

}  // namespace

Flag flag_option(const std::string& name, bool& value, const std::string& help) {
  return value_option(name, "", value, read_flag, help);
}

Flag path_option(const std::string& name, std::string& value, const std::string& help) {
  return {name, "FILE", help, [&value](const std::string& text) { value = text; }};
}

Flag threads_option(unsigned& threads) {
  return value_option("--threads", "N", threads, read_count<unsigned>,
                      "The most CPU threads (0: all cores)");
}

Flag memory_option(std::uint64_t& bytes) {
  return value_option("--max-memory", "SIZE", bytes, parse_size, "Stay under this (1G)");
}

void add_horizon_options(std::vector<Flag>& options, std::uint32_t& horizon, double& gamma) {
  options.push_back(value_option("--horizon", "N", horizon, read_count<std::uint32_t>,
                                 "The most actions in a test (10)"));
  options.push_back(
      value_option("--gamma", "X", gamma, parse_real, "The discount on later steps (0.95)"));
}

void add_matching_options(std::vector<Flag>& options, Matching& matching) {
  options.push_back(
      value_option("--match", "names|index", matching.match, read_match,
                   "Pair actions and observations by name (the default) or by position"));
  options.push_back(flag_option("--common-actions", matching.common_actions,
                                "Use only the actions that both have"));
  options.push_back(flag_option("--observe-rewards", matching.observe_rewards,
                                "Make the reward part of the observation"));
  options.push_back(value_option("--observations", "A,B,...", matching.observations, parse_list,
                                 "Tell only these observations apart, and pool the rest"));
}

std::vector<Flag> flags_of(CompareOptions& options) {
  std::vector<Flag> list;
  add_horizon_options(list, options.horizon, options.gamma);
  list.push_back(value_option("--episodes", "N", options.episodes, read_count<std::uint64_t>,
                              "The whole budget, at four processes an episode (1e6)"));
  list.push_back(value_option("--alpha", "X", options.alpha, parse_real,
                              "The chance of a false alarm (0.01)"));
  list.push_back(value_option("--seed", "N", options.seed, read_count<std::uint64_t>,
                              "The same seed gives the same answer on every device (0)"));
  list.push_back(flag_option("--early-stop", options.early_stop,
                             "Stop as soon as a difference is certain enough"));
  add_matching_options(list, options.matching);
  list.push_back(
      value_option("--method", "conditioned|paper", options.method, read_method,
                   "The unbiased estimator (the default), or the paper's loop as it reads"));
  list.push_back(value_option(
      "--runs", "N", options.runs, read_count<std::uint32_t>,
      "The paper's method makes this many of the pair, and of FIRST with itself (10)"));
  list.push_back(value_option("--device", "auto|cpu|cuda", options.device, read_device,
                              "Where to run (auto: a GPU if there is one)"));
  list.push_back(threads_option(options.threads));
  list.push_back(memory_option(options.max_memory));
  return list;
}

std::vector<Flag> flags_of(ReadOptions& options) {
  return {value_option("--dot-kind", "KIND", options.dot_kind, read_dot_kind,
                       "dfa, moore, mealy, mdp, stochastic-mealy or markov-chain (by its labels)"),
          flag_option("--observe-labels", options.observe_labels,
                      "A DRN MDP or chain shows its labels, not its state")};
}

}  // namespace tracegap
