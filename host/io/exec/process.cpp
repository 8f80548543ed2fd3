// The protocol of `exec:` systems.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>
#include <utility>

#include "host/core/checks.hpp"
#include "host/io/exec/child.hpp"
#include "host/io/exec/exec_greeting.hpp"
#include "host/io/models/machine.hpp"
#include "tracegap/open.hpp"

namespace tracegap {
namespace live {
namespace {

using formats::JsonValue;

/// Enough of a faulty answer to recognise it by, on one line.
constexpr std::size_t kQuotedCharacters = 100;

std::string shape_to_declare(JsonValue value) {
  std::vector<std::size_t> shape;
  for (; value.is_list() && !value.items().empty(); value = value.items()[0])
    shape.push_back(value.items().size());
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string symbol_of(const JsonValue& value, const JsonValue& observation) {
  if (value.is_list()) {
    std::vector<std::string> parts;
    for (const JsonValue& item : value.items()) parts.push_back(symbol_of(item, observation));
    return parts.size() == 1 ? parts[0] : fmt::format("({})", fmt::join(parts, ", "));
  }
  if (!value.is_number()) return value.name();
  if (value.number() != std::floor(value.number())) {
    value.fail(fmt::format(
        R"(the observation {} is continuous. Declare that in the greeting, with "protocol": 2, )"
        R"("arrays": "lists", "fields": [{{"shape": {}, "dtype": "float64"}}].)",
        value.number(), shape_to_declare(observation)));
  }
  return std::abs(value.number()) < 0x1p53 ? fmt::format("{:.0f}", value.number() + 0.0)
                                           : value.name();
}

class ProcessSimulator final : public Simulator {
 public:
  ProcessSimulator(const std::string& command, const ProcessOptions& options)
      : name_("exec:" + command) {
    talk(
        [&] {
          child_ = std::make_unique<Child>(command, options);
          return with_quoted_non_finite(child_->exchange(""));
        },
        [&](const JsonValue& hello) { greeting_ = read_greeting(hello); });
    greeting_.description.name = name_;
    if (!greeting_.types.empty()) arrays_.emplace(greeting_.description.fields, greeting_.types);
  }

  [[nodiscard]] Description describe() const override { return greeting_.description; }
  void wait_while(const std::function<bool()>& run_goes_on) override {
    child_->wait_while(run_goes_on);
  }
  void seed(std::uint64_t seed) override { seed_ = fmt::format(", \"seed\": {}", seed); }
  std::string observation_name(std::uint64_t observation) override {
    return arrays_ ? arrays_->name_of(observation) : symbols_.names()[observation];
  }
  std::span<const double> observed_numbers(std::size_t episode) override {
    return arrays_ ? arrays_->numbers(episode) : std::span<const double>();
  }

  void reset(std::span<Sighting> shown) override {
    running_.assign(greeting_.description.observed_at_reset ? shown.size() : 0, true);
    ask(fmt::format("{{\"reset\": {}{}}}\n", shown.size(), std::exchange(seed_, "")), shown);
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    send_actions(R"({"step": [)", actions, shown);
  }

  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    send_actions(R"({"step_copies": [)", actions, shown);
  }

  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    const std::size_t width = greeting_.description.action_ranges.size();
    running_.clear();
    for (std::size_t i = 0; i < shown.size(); ++i)
      running_.push_back(!std::isnan(actions[i * width]));
    if (greeting_.uses_buffers) {
      return ask(
          fmt::format("{{\"step\": {}, \"bytes\": {}}}\n", shown.size(), actions.size_bytes())
              .append(reinterpret_cast<const char*>(actions.data()), actions.size_bytes()),
          shown);
    }
    std::vector<std::string> items(shown.size(), "null");
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (running_[i])
        items[i] = fmt::format("[{}]", fmt::join(actions.subspan(i * width, width), ", "));
    }
    ask(fmt::format("{{\"step\": [{}]}}\n", fmt::join(items, ", ")), shown);
  }

 private:
  void send_actions(std::string request, std::span<const u32> actions, std::span<Sighting> shown) {
    running_.clear();
    for (const u32 action : actions) {
      request.append(running_.empty() ? "" : ", ")
          .append(action == kIdle ? "null" : std::to_string(action));
      running_.push_back(action != kIdle);
    }
    ask(request + "]}\n", shown);
  }

  template <class Exchange, class Read>
  void talk(Exchange exchange, Read read) {
    std::string line;
    try {
      line = exchange();
      const formats::JsonDocument document(line, "its answer");
      read(document.root());
    } catch (const InputError& error) {
      const std::string_view fault = error.what();
      throw Error(fmt::format(
          "{} broke the protocol:{} It wrote: {} (Its own messages belong on standard error.)",
          name_, fault.substr(fault.find(": ") + 1),
          formats::json_string(line.substr(0, kQuotedCharacters))));
    } catch (const Abandoned& error) {
      throw Abandoned(fmt::format("{} {}", name_, error.what()));
    } catch (const Error& error) {
      throw Error(fmt::format("{} {}", name_, error.what()));
    }
  }

  void ask(const std::string& request, std::span<Sighting> shown) {
    talk(
        [&] {
          std::string line = child_->exchange(request);
          return greeting_.protocol == 1 ? line : with_quoted_non_finite(std::move(line));
        },
        [&](const JsonValue& answer) { read_answer(answer, shown); });
  }

  /// Passes over the items of idle episodes.
  template <class Take>
  void for_each_item(const std::optional<JsonValue>& list, Take take) const {
    if (!list) return;
    const std::vector<JsonValue> items = list->items();
    if (items.size() != running_.size())
      list->fail(
          fmt::format("a list has {} items for {} episodes.", items.size(), running_.size()));
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (running_[i]) take(i, items[i]);
    }
  }

  void read_answer(const JsonValue& answer, std::span<Sighting> shown) {
    const bool has_buffer = arrays_ && greeting_.uses_buffers;
    if (has_buffer && answer.find("observations"))
      answer.fail(R"(observations in the line need "arrays": "lists" in the greeting.)");
    answer.allow_only(
        {has_buffer ? "bytes" : "observations", "rewards", "terminated", "truncated"});
    if (running_.empty()) return;
    if (arrays_) {
      read_arrays(*arrays_, answer, shown);
    } else {
      for_each_item(answer["observations"], [&](std::size_t i, const JsonValue& item) {
        shown[i] = {symbols_.index(symbol_of(item, item))};
      });
    }
    for_each_item(answer.find("rewards"), [&](std::size_t i, const JsonValue& item) {
      greeting_.description.has_rewards = true;
      shown[i].reward = greeting_.protocol == 1 ? item.number() : any_number(item);
    });
    for_each_item(answer.find("truncated"), [&](std::size_t i, const JsonValue& item) {
      if (item.flag()) shown[i].ending = Ending::kTruncated;
    });
    for_each_item(answer.find("terminated"), [&](std::size_t i, const JsonValue& item) {
      if (item.flag()) shown[i].ending = Ending::kTerminated;
    });
  }

  void read_arrays(ObservedArrays& arrays, const JsonValue& answer, std::span<Sighting> shown) {
    arrays.expect(running_.size());
    if (greeting_.uses_buffers) {
      const std::size_t bytes = arrays.buffer_bytes();
      if (answer["bytes"].number() != static_cast<double>(bytes)) {
        answer.fail(
            fmt::format("'bytes' is {}, and the fields of {} episodes take {}. Check each "
                        "dtype, and send idle episodes too.",
                        answer["bytes"].number(), running_.size(), bytes));
      }
      arrays.read_buffer(child_->receive(bytes));
    } else {
      for_each_item(answer["observations"],
                    [&](std::size_t i, const JsonValue& item) { arrays.read_list(i, item); });
    }
    for (std::size_t i = 0; i < running_.size(); ++i) {
      if (running_[i]) shown[i] = {arrays.identify(i, answer)};
    }
  }

  std::string name_;
  Greeting greeting_;
  std::unique_ptr<Child> child_;
  std::string seed_;
  /// For each episode that the latest request wants an answer for, whether it is not idle.
  std::vector<bool> running_;
  formats::NameList symbols_;
  std::optional<ObservedArrays> arrays_;
};

}  // namespace
}  // namespace live

std::shared_ptr<Simulator> start_process(const std::string& command,
                                         const ProcessOptions& options) {
  check_ranges(options);
  return std::make_shared<live::ProcessSimulator>(command, options);
}

SystemKind program_kind() {
  return {.abilities = kSimulatorAbilities,
          .recognises = [](const std::string& text,
                           const OpenOptions&) { return text.starts_with("exec:"); },
          .open = [](const std::string& text, const OpenOptions& options) -> AnySystem {
            return start_process(text.substr(text.find(':') + 1), options.process);
          }};
}

}  // namespace tracegap
