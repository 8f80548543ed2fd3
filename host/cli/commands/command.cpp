#include "host/cli/commands/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/output_guard.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace tracegap::commands {

Options Syntax::distinct_options() const {
  Options distinct;
  std::set<std::string> seen;
  for (const Option& option : options) {
    if (seen.insert(option.name()).second) distinct.push_back(option);
  }
  return distinct;
}

void Command::take(Syntax syntax) {
  Options& options = syntax.options;
  if (!syntax.output.empty())
    options.insert(options.begin(), Option("output", output, {.help = syntax.output}));
  call = frontend.read(syntax);
  given_ = syntax.given;
  for (std::size_t i = call.operands.size(); i < syntax.operands.size(); ++i) {
    require(syntax.operands[i].count == Operand::Count::kAny,
            fmt::format("{} needs its {}.", name_, syntax.operands[i].name));
  }
  for (const Option& option : options) {
    if (option.name() == "time_limit" && was_given("time_limit")) time_limit_ = option.number();
    if (option.name() != syntax.required || was_given(option.name())) continue;
    throw Error(fmt::format("{} needs `{}`, with one of: {}.", name_, option.name(),
                            list_names(option.choices())));
  }
  guard_outputs(syntax);
  if (output.empty()) return;
  if (syntax.extensions.empty()) return check_model_extension(output);
  require(std::ranges::count(syntax.extensions, lowercase(output.extension().string())) != 0,
          "`output` needs a name that ends in one of: " + list_names(syntax.extensions) + ".");
}

std::optional<double> Command::time_left() const {
  constexpr double kMoment = 1e-3;
  return time_limit_ ? std::optional(std::max(*time_limit_ - seconds(), kMoment)) : std::nullopt;
}

void Command::guard_outputs(const Syntax& syntax) const {
  OutputGuard guard;
  std::vector<std::pair<std::string, std::string>> outputs;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const auto* text = std::get_if<std::string>(&call.operands[i]);
    const Operand::Role role = syntax.operands[std::min(i, syntax.operands.size() - 1)].role;
    if (text != nullptr && role == Operand::Role::kOutput) outputs.emplace_back(name_, *text);
    if (text == nullptr || role != Operand::Role::kInput) continue;
    guard.reads(*text);
    // Any word of a shell command may be its program.
    const std::string command = text->starts_with("exec:") ? text->substr(text->find(':') + 1) : "";
    for (const std::string_view word : split(command, " \t\"'=<>;|&")) guard.reads(word);
  }
  if (syntax.other_input) guard.reads(syntax.other_input());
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
  const auto* text = std::get_if<std::string>(&call.operands[operand]);
  if (text == nullptr)
    throw Error(fmt::format("argument {} must be a name or a path.", operand + 1));
  return *text;
}

void Command::open_systems(std::size_t count) {
  const auto is_late = [this] { return time_limit_ && seconds() > *time_limit_; };
  std::atomic<bool> goes_on = true;
  OpenOptions options = opening;
  options.log.keep_reading = [&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == caller && !frontend.update({})) goes_on = false;
    return goes_on && !is_late();
  };
  // Once it has started, the run's own clock takes over.
  const auto are_open = std::make_shared<bool>(false);
  options.process.keep_waiting = [this, is_late, are_open] {
    return frontend.update({}) && (*are_open || !is_late());
  };
  bool reads_a_log = false;
  std::map<std::string, std::shared_future<AnySystem>> reads;
  for (const Argument& operand : std::span(call.operands).first(count)) {
    const auto* path = std::get_if<std::string>(&operand);
    if (path == nullptr || reads.contains(*path)) continue;
    const SystemKind& kind = kind_of(*path, options);
    if (!kind.is_file) continue;
    reads_a_log = reads_a_log || !kind.abilities.tables;
    reads.emplace(*path,
                  std::async(reads.size() == 1 && !call.holds_interpreter ? std::launch::async
                                                                          : std::launch::deferred,
                             kind.open, *path, options));
  }
  for (const char* option : {"columns", "complete", "layout", "encoding"})
    require(reads_a_log || !was_given(option), fmt::format("`{}` is for reading a log.", option));
  const auto awaited = [&](const std::shared_future<AnySystem>& file) {
    while (file.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
      if (reads_a_log) options.log.keep_reading();
    }
    try {
      return file.get();
    } catch (const Error&) {
      goes_on = false;
      throw;
    }
  };
  try {
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto* system = std::get_if<AnySystem>(&call.operands[i])) {
        systems.push_back(*system);
      } else if (const std::string& text = text_of(i); reads.contains(text)) {
        systems.push_back(awaited(reads[text]));
      } else {
        systems.push_back(kind_of(text, options).open(text, options));
      }
    }
  } catch (const Abandoned&) {
    if (!is_late()) throw;
    throw OutOfTime("The `time_limit` came while a log was being read or a program was starting.");
  }
  *are_open = true;
}

void require_model(const Argument& operand) {
  if (const auto* system = std::get_if<AnySystem>(&operand))
    require_ability(*system, &Abilities::tables, "this");
  if (const auto* text = std::get_if<std::string>(&operand))
    require_ability(*text, kind_of(*text).abilities, &Abilities::tables, "this");
}

std::vector<Model> Command::open_models(std::size_t count) {
  std::ranges::for_each(std::span(call.operands).first(count), require_model);
  open_systems(count);
  std::vector<Model> models;
  models.reserve(count);
  for (const AnySystem& system : systems) models.push_back(*system.model());
  return models;
}

void Command::save(const Model& model) {
  if (!output.empty()) notes = write_model(model, output);
}

std::vector<std::string> Command::all_notes(const std::vector<AnySystem>& read,
                                            const std::vector<std::string>& own) const {
  std::vector<std::string> all;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& note : more) all.push_back(respelled(note));
  };
  for (const AnySystem& system : read) add(system.notes());
  add(own);
  add(notes);
  return all;
}

void Command::deliver(const Output& shown) const {
  frontend.show(shown);
  // A run that was stopped before it began has no policy, and must not replace an earlier one.
  if (!files.policy_out.empty() && shown.policy != nullptr && !shown.policy->nodes.empty())
    write_policy(*shown.policy, files.policy_out);
  if (!files.report.empty()) write_file(files.report, shown.html());
}

void CommandEntry::inspect(const std::function<void(const Syntax&)>& look) const {
  struct Seen : std::exception {};
  Command command(name, {Spelling::kField, [&](const Syntax& syntax) -> Call {
                           look(syntax);
                           throw Seen();
                         }});
  try {
    run(command);
  } catch (const Seen&) {
    return;
  }
}

const CommandList& all_commands() {
  static const CommandList all = [] {
    CommandList list;
    for (const auto group : {comparing_commands, batch_commands, model_commands, duality_commands})
      std::ranges::move(group(), std::back_inserter(list));
    return list;
  }();
  return all;
}

std::string respelled(std::string_view message, Spelling spelling) {
  if (message.find('`') == std::string_view::npos) return std::string(message);
  // Only the names count, and the commands' own variables do not last.
  static bool unused = false;
  static const Options known = [] {
    Options all;
    for (const CommandEntry& entry : all_commands()) {
      entry.inspect([&](const Syntax& syntax) {
        for (const Option& option : syntax.options) all.push_back({option.name(), unused, {}});
      });
    }
    return all;
  }();
  return tracegap::respelled(message, known, spelling);
}

ExitStatus status_of(Verdict verdict) {
  if (verdict == Verdict::kUndecided) return kTrouble;
  return verdict == Verdict::kDifferent ? kDifferent : kNoDifference;
}

}  // namespace tracegap::commands
