#include "host/cli/commands/pair_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "tracegap/gpu.hpp"

namespace tracegap::commands {

std::vector<Operand> pair_operands(const std::string& kind) {
  return {{"first", kind}, {"second", "The one to compare it with"}};
}

/// Two versions of a simulator often go by one name.
Subjects subjects_of(const std::vector<AnySystem>& systems, const std::string& policy) {
  const std::string first = name_of(systems[0]);
  const std::string second = systems.size() == 2 ? name_of(systems[1]) : "a candidate";
  if (first != second) return {first, second, policy};
  return {first + " (first)", second + " (second)", policy};
}

void PairCommand::show_and_write(const Output& output) {
  show(output);
  // A run that was stopped before it began has no policy, and must not replace an earlier one.
  if (!files_.policy_out.empty() && output.policy != nullptr && !output.policy->nodes.empty())
    write_policy(*output.policy, files_.policy_out);
  if (!files_.report.empty()) write_file(files_.report, output.html());
}

Comparison PairCommand::unopened(const std::string& reason) const {
  Comparison result;
  result.verdict = Verdict::kUndecided;
  result.shortfall = respelled(reason, frontend().spelling());
  result.stopped = Stop::kTimeLimit;
  result.method = Method::kTransitions;
  result.live = true;
  result.seconds = seconds();
  return result;
}

Subjects PairCommand::operand_names() const {
  const auto name = [&](std::size_t operand) {
    const auto* system = std::get_if<AnySystem>(&call().operands[operand]);
    return system != nullptr ? name_of(*system) : text_of(operand);
  };
  return {name(0), name(1)};
}

void PairCommand::note_no_policy(Output& output) const {
  if (files_.policy_out.empty()) return;
  output.notes.push_back(
      respelled("`policy_out` was not written: only the tree of histories learns a policy, and it "
                "did not run. A finding's JSON keeps its own testers, for 'replay'.",
                frontend().spelling()));
}

std::future<void> PairCommand::start_gpu_for(const CompareOptions& options, bool is_likely) {
  const bool wanted =
      options.device == Device::kCuda || (options.device == Device::kAuto && is_likely);
  return wanted ? start_gpu(options.gpu) : std::future<void>();
}

bool PairCommand::has_large_models() const {
  constexpr std::uintmax_t kLargeBytes = 4 << 20;
  std::uintmax_t bytes = 0;
  for (const Argument& operand : call().operands) {
    const auto* path = std::get_if<std::string>(&operand);
    std::error_code error;
    const std::uintmax_t size = path != nullptr ? std::filesystem::file_size(*path, error) : 0;
    if (path == nullptr || error || is_log_file(*path)) return false;
    bytes += size;
  }
  return bytes >= kLargeBytes;
}

void PairCommand::check_policy_out(const CompareOptions& options) const {
  require(options.method != Method::kTransitions || files_.policy_out.empty(),
          "`policy_out` needs the tree of histories, which `method=transitions` leaves out. A "
          "finding's JSON keeps its own testers, for 'replay'.");
}

Agent PairCommand::given_agent(const TesterOptions& tester, const AnySystem& first) const {
  if (call().agent) return call().agent;
  if (const std::optional<Policy>& given = call().policy) return agent_for(*given, first);
  if (!was_given("policy")) return {};
  const GivenPolicy read = read_policy(tester.policy, first);
  const auto* graph = std::get_if<Policy>(&read.rule);
  require(graph != nullptr,
          fmt::format("{} holds alpha vectors, which only 'evaluate' follows.", read.name));
  return agent_for(*graph, first);
}

}  // namespace tracegap::commands
