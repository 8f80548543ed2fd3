#include "host/cli/commands/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <span>
#include <thread>

#include "host/core/checks.hpp"
#include "host/core/output_guard.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "tracegap/systems.hpp"

namespace tracegap::commands {
namespace {

struct OutOfTime : std::exception {};

}  // namespace

Options Syntax::distinct_options() const {
  Options distinct;
  std::set<std::string> seen;
  for (const Option& option : options) {
    if (seen.insert(option.name()).second) distinct.push_back(option);
  }
  return distinct;
}

ExitStatus Command::run(const Call& call, Frontend& frontend) {
  call_ = &call;
  frontend_ = &frontend;
  stopwatch_ = {};
  const Syntax own = syntax();
  for (std::size_t i = call.operands.size(); i < own.operands.size(); ++i) {
    require(own.operands[i].count == Operand::Count::kAny,
            fmt::format("{} needs its {}.", own.name, own.operands[i].name));
  }
  for (const Option& option : own.options) {
    if (!own.required.contains(option.name()) || was_given(option.name())) continue;
    throw Error(fmt::format("{} needs `{}`, with one of: {}.", own.name, option.name(),
                            list_names(option.choices())));
  }
  for (const Option& option : own.distinct_options()) {
    if (option.name() == "time_limit" && was_given(option.name()))
      time_limit_ = to_number(option.text());
  }
  guard_outputs(own);
  try {
    return execute();
  } catch (const OutOfTime&) {
    show_unopened("The `time_limit` came while a log was being read or a program was starting.");
    return kTrouble;
  }
}

void Command::show_unopened(const std::string& reason) {
  throw Error(reason);
}

std::optional<double> Command::time_left() const {
  constexpr double kMoment = 1e-3;
  return time_limit_ ? std::optional(std::max(*time_limit_ - seconds(), kMoment)) : std::nullopt;
}

void Command::guard_outputs(const Syntax& syntax) const {
  OutputGuard guard;
  std::vector<std::pair<std::string, std::string>> outputs;
  for (std::size_t i = 0; i < call().operands.size(); ++i) {
    const auto* text = std::get_if<std::string>(&call().operands[i]);
    const Operand::Role role = syntax.operands[std::min(i, syntax.operands.size() - 1)].role;
    if (text != nullptr && role == Operand::Role::kOutput) outputs.emplace_back(syntax.name, *text);
    if (text == nullptr || role != Operand::Role::kInput) continue;
    guard.reads(*text);
    // Any word of a shell command may be its program.
    const std::string command = text->starts_with("exec:") ? text->substr(text->find(':') + 1) : "";
    for (const std::string_view word : split(command, " \t\"'=<>;|&")) guard.reads(word);
  }
  for (const std::filesystem::path& path : other_inputs()) guard.reads(path);
  for (const Option& option : syntax.distinct_options()) {
    if (option.kind() != Option::Kind::kPath) continue;
    if (option.declaration().is_input) {
      guard.reads(option.text());
    } else {
      outputs.emplace_back(spelled(option.name(), Spelling::kField), option.text());
    }
  }
  for (const auto& [writer, path] : outputs) {
    guard.writes(writer, path);
    check_writable(writer, path);
  }
}

const std::string& Command::text_of(std::size_t operand) const {
  const auto* text = std::get_if<std::string>(&call().operands[operand]);
  if (text == nullptr)
    throw Error(fmt::format("argument {} must be a name or a path.", operand + 1));
  return *text;
}

std::vector<AnySystem> Command::open_systems(std::size_t count) const {
  const auto is_late = [this] { return time_limit_ && seconds() > *time_limit_; };
  std::atomic<bool> goes_on = true;
  OpenOptions opening = opening_;
  opening.log.keep_reading = [&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == caller && !frontend().update({})) goes_on = false;
    return goes_on && !is_late();
  };
  // Once it has started, the run's own clock takes over.
  const auto are_open = std::make_shared<bool>(false);
  opening.process.keep_waiting = [this, is_late, are_open] {
    return frontend().update({}) && (*are_open || !is_late());
  };
  bool reads_a_log = false;
  std::map<std::string, std::shared_future<AnySystem>> files;
  for (const Argument& operand : std::span(call().operands).first(count)) {
    const auto* path = std::get_if<std::string>(&operand);
    if (path == nullptr || files.contains(*path)) continue;
    const SystemKind& kind = kind_of(*path, opening);
    if (!kind.is_file) continue;
    reads_a_log = reads_a_log || !kind.abilities.tables;
    files.emplace(*path, std::async(files.size() == 1 ? std::launch::async : std::launch::deferred,
                                    kind.open, *path, opening));
  }
  for (const char* option : {"columns", "complete"})
    require(reads_a_log || !was_given(option), fmt::format("`{}` is for reading a log.", option));
  const auto awaited = [&](const std::shared_future<AnySystem>& file) {
    while (file.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
      if (reads_a_log) opening.log.keep_reading();
    }
    try {
      return file.get();
    } catch (const Error&) {
      goes_on = false;
      throw;
    }
  };
  std::vector<AnySystem> systems;
  try {
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto* system = std::get_if<AnySystem>(&call().operands[i])) {
        systems.push_back(*system);
      } else if (const std::string& text = text_of(i); files.contains(text)) {
        systems.push_back(awaited(files[text]));
      } else {
        systems.push_back(kind_of(text, opening).open(text, opening));
      }
    }
  } catch (const Abandoned&) {
    if (is_late()) throw OutOfTime();
    throw;
  }
  *are_open = true;
  return systems;
}

void require_model(const Argument& operand) {
  if (const auto* system = std::get_if<AnySystem>(&operand))
    require_ability(*system, &Abilities::tables, "this");
  if (const auto* text = std::get_if<std::string>(&operand))
    require_ability(*text, kind_of(*text).abilities, &Abilities::tables, "this");
}

std::vector<Model> Command::open_models(std::size_t count) const {
  std::ranges::for_each(std::span(call().operands).first(count), require_model);
  std::vector<Model> models;
  for (const AnySystem& system : open_systems(count)) models.push_back(*system.model());
  return models;
}

std::vector<std::string> Command::with_reading_notes(const std::vector<AnySystem>& systems,
                                                     const std::vector<std::string>& notes) const {
  std::vector<std::string> all;
  for (const AnySystem& system : systems) {
    if (const auto* model = system.model())
      all.insert(all.end(), model->notes().begin(), model->notes().end());
    if (const Log* log = system.log())
      all.insert(all.end(), log->notes().begin(), log->notes().end());
  }
  all.insert(all.end(), notes.begin(), notes.end());
  for (std::string& note : all) note = respelled(note, frontend().spelling());
  return all;
}

void Command::show(Output output) const {
  output.text = [this, text = output.text] { return respelled(text(), frontend().spelling()); };
  frontend().show(output);
}

Commands all_commands() {
  Commands commands;
  add_comparing_commands(commands);
  add_batch_commands(commands);
  add_model_commands(commands);
  add_duality_commands(commands);
  return commands;
}

std::string respelled(std::string_view message, Spelling spelling) {
  if (message.find('`') == std::string_view::npos) return std::string(message);
  const Commands commands = all_commands();
  Options known;
  for (const auto& command : commands)
    std::ranges::move(command->syntax().options, std::back_inserter(known));
  return tracegap::respelled(message, known, spelling);
}

ExitStatus status_of(Verdict verdict) {
  if (verdict == Verdict::kUndecided) return kTrouble;
  return verdict == Verdict::kDifferent ? kDifferent : kNoDifference;
}

}  // namespace tracegap::commands
