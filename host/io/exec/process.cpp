// The protocol of `exec:` systems.

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "host/core/checks.hpp"
#include "host/io/exec/child.hpp"
#include "host/io/exec/observed_arrays.hpp"
#include "host/systems/logs/dictionary.hpp"
#include "tracegap/open.hpp"

namespace tracegap {
namespace live {
namespace {

using formats::JsonValue;

/// A batch is cut so that one message holds no more. As lists, they just fit the longest line.
constexpr std::size_t kMostNumbersInAMessage = std::size_t{1} << 21;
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
    return as_tuple(parts);
  }
  if (!value.is_number()) return value.name();
  if (value.number() != std::floor(value.number())) {
    value.fail(
        R"(the observation {} is continuous. Declare that in the greeting, with "protocol": 2, )"
        R"("arrays": "lists", "fields": [{{"shape": {}, "dtype": "float64"}}].)",
        value.number(), shape_to_declare(observation));
  }
  return std::abs(value.number()) < 0x1p53 ? fmt::format("{:.0f}", value.number() + 0.0)
                                           : value.name();
}

ActionRange declared_range(const JsonValue& item) {
  constexpr double kUnbounded = std::numeric_limits<double>::infinity();
  item.allow_only({"low", "high", "whole"});
  const ActionRange range{item["low"].is_null() ? -kUnbounded : item["low"].any_number(),
                          item["high"].is_null() ? kUnbounded : item["high"].any_number(),
                          item.is_set("whole")};
  item.check(range.low <= range.high, "an action's 'low' must be at most its 'high'.");
  return range;
}

class ProcessSimulator final : public Simulator {
 public:
  ProcessSimulator(const std::string& command, const ProcessOptions& options)
      : command_(command), options_(options), child_(command, options) {
    description_.name = child_.name();
    talk("", [&](const JsonValue& hello) { read_greeting(hello); });
  }

  [[nodiscard]] Description describe() const override { return description_; }
  void wait_while(const std::function<bool()>& run_goes_on) override {
    child_.wait_while(run_goes_on);
  }
  void seed(std::uint64_t seed) override { seed_ = fmt::format(", \"seed\": {}", seed); }
  std::string observation_name(std::uint64_t observation) override {
    return arrays_ ? arrays_->name_of(observation)
                   : std::string(symbols_[static_cast<u32>(observation)]);
  }
  std::span<const double> observed_numbers(std::size_t episode) override {
    return arrays_ ? arrays_->numbers(episode) : std::span<const double>();
  }

  void reset(std::span<Sighting> shown) override {
    running_.assign(description_.observed_at_reset ? shown.size() : 0, true);
    ask(fmt::format("{{\"reset\": {}{}}}\n", shown.size(), std::exchange(seed_, "")), shown);
  }

  std::shared_ptr<Simulator> reference() override {
    return restores_ ? std::make_shared<ProcessSimulator>(command_, options_) : nullptr;
  }
  std::vector<Parameter> parameters() override { return parameters_; }
  void set_parameters(std::span<const ParameterSetting> settings) override {
    std::vector<std::string> items;
    for (const auto& [index, number] : settings)
      items.push_back(fmt::format("{}: {}", formats::json_string(parameters_[index].name), number));
    settings_ = fmt::format(R"(, "parameters": {{{}}})", fmt::join(items, ", "));
  }

  void restore(std::span<const double> observations, std::span<Sighting> shown) override {
    const std::size_t width = observations.size() / shown.size();
    std::vector<std::string> items(shown.size(), "null");
    running_.clear();
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const std::span<const double> numbers = observations.subspan(i * width, width);
      running_.push_back(std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }));
      if (running_[i]) items[i] = fmt::format("[{}]", fmt::join(numbers, ", "));
      shown[i].ending = Ending::kTerminated;
    }
    ask(fmt::format("{{\"restore\": [{}]{}{}}}\n", fmt::join(items, ", "), settings_,
                    std::exchange(seed_, "")),
        shown);
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    send_actions(R"({"step": [)", actions, shown);
  }

  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    send_actions(R"({"step_copies": [)", actions, shown);
  }

  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    const std::size_t width = description_.action_ranges.size();
    running_.clear();
    for (std::size_t i = 0; i < shown.size(); ++i)
      running_.push_back(!std::isnan(actions[i * width]));
    if (uses_buffers_) {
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
  void read_greeting(const JsonValue& hello) {
    const double protocol = hello["protocol"].number();
    hello.check(protocol == 1 || protocol == 2, "this release speaks protocols 1 and 2.");
    is_protocol_1_ = protocol == 1;
    for (const char* later : {"fields", "action_ranges", "arrays", "restores"})
      hello.check(!is_protocol_1_ || !hello.find(later), R"('{}' needs "protocol": 2.)", later);
    hello.allow_only({"protocol", "actions", "action_ranges", "fields", "arrays", "batch",
                      "observed_at_reset", "copies_state", "restores", "parameters"});
    restores_ = hello.is_set("restores");
    hello.check(!restores_ || hello.find("fields"), "'restores' needs 'fields'.");
    hello.check(restores_ || !hello.find("parameters"), R"('parameters' needs "restores": true.)");
    if (const auto listed = hello.find("parameters")) {
      for (const auto& [name, value] : listed->members())
        parameters_.push_back({std::string(name), value.number()});
    }
    if (const auto batch = hello.find("batch")) description_.batch = batch->count<u32>();
    if (const auto observed = hello.find("observed_at_reset"))
      description_.observed_at_reset = observed->flag();
    description_.copies_state = hello.is_set("copies_state");
    const std::string arrays = hello.find("arrays") ? hello["arrays"].name() : "buffers";
    uses_buffers_ = arrays == "buffers";
    hello.check(uses_buffers_ || arrays == "lists", R"('arrays' must be "buffers" or "lists".)");
    if (const auto ranges = hello.find("action_ranges")) {
      hello.check(!hello.find("actions"), "give 'actions' or 'action_ranges', not both.");
      for (const JsonValue& item : ranges->items(1, limits::kActionNumbers, "action ranges"))
        description_.action_ranges.push_back(declared_range(item));
    } else {
      description_.actions =
          formats::JsonSymbols(hello["actions"], "action", limits::kActions).symbols();
    }
    if (const auto fields = hello.find("fields"))
      description_.fields = arrays_.emplace(*fields).fields();
    const std::size_t widest =
        std::max(arrays_ ? arrays_->width() : 1, description_.action_ranges.size());
    if (!is_protocol_1_)
      description_.batch =
          std::min(description_.batch, static_cast<u32>(kMostNumbersInAMessage / widest));
  }

  void send_actions(std::string request, std::span<const u32> actions, std::span<Sighting> shown) {
    running_.clear();
    for (const u32 action : actions) {
      request.append(running_.empty() ? "" : ", ")
          .append(action == kIdle ? "null" : std::to_string(action));
      running_.push_back(action != kIdle);
    }
    ask(request + "]}\n", shown);
  }

  template <class Read>
  void talk(std::string_view request, Read read) {
    const std::string line = child_.exchange(request);
    try {
      const formats::JsonDocument document(
          is_protocol_1_ ? line : formats::with_quoted_non_finite(line), "its answer");
      read(document.root());
    } catch (const InputError& error) {
      const std::string_view fault = error.what();
      throw Error(fmt::format(
          "{} broke the protocol:{} It wrote: {} (Its own messages belong on standard error.)",
          description_.name, fault.substr(fault.find(": ") + 1),
          formats::json_string(line.substr(0, kQuotedCharacters))));
    }
  }

  void ask(const std::string& request, std::span<Sighting> shown) {
    talk(request, [&](const JsonValue& answer) { read_answer(answer, shown); });
  }

  /// Passes over the items of idle episodes.
  template <class Take>
  void for_each_item(const std::optional<JsonValue>& list, Take take) const {
    if (!list) return;
    const std::vector<JsonValue> items = list->items();
    list->check(items.size() == running_.size(), "a list has {} items for {} episodes.",
                items.size(), running_.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (running_[i]) take(i, items[i]);
    }
  }

  void read_answer(const JsonValue& answer, std::span<Sighting> shown) {
    const bool has_buffer = arrays_ && uses_buffers_;
    if (has_buffer && answer.find("observations"))
      answer.fail(R"(observations in the line need "arrays": "lists" in the greeting.)");
    answer.allow_only(
        {has_buffer ? "bytes" : "observations", "rewards", "terminated", "truncated"});
    if (running_.empty()) return;
    if (arrays_) {
      read_arrays(*arrays_, answer, shown);
    } else {
      for_each_item(answer["observations"], [&](std::size_t i, const JsonValue& item) {
        shown[i] = {symbols_.intern(symbol_of(item, item))};
      });
    }
    for_each_item(answer.find("rewards"), [&](std::size_t i, const JsonValue& item) {
      description_.has_rewards = true;
      shown[i].reward = is_protocol_1_ ? item.number() : item.any_number();
    });
    for_each_item(answer.find("truncated"), [&](std::size_t i, const JsonValue& item) {
      if (item.flag()) shown[i].ending = Ending::kTruncated;
    });
    for_each_item(answer.find("terminated"), [&](std::size_t i, const JsonValue& item) {
      if (item.flag()) shown[i].ending = Ending::kTerminated;
    });
  }

  void read_arrays(ObservedArrays& arrays, const JsonValue& answer, std::span<Sighting> shown) {
    const std::size_t bytes = arrays.expect(running_.size());
    if (uses_buffers_) {
      answer.check(answer["bytes"].number() == static_cast<double>(bytes),
                   "'bytes' is {}, and the fields of {} episodes take {}. Check each dtype, and "
                   "send idle episodes too.",
                   answer["bytes"].number(), running_.size(), bytes);
      arrays.read_buffer(child_.receive(bytes).data());
    } else {
      for_each_item(answer["observations"],
                    [&](std::size_t i, const JsonValue& item) { arrays.read_list(i, item); });
    }
    for (std::size_t i = 0; i < running_.size(); ++i) {
      if (running_[i]) shown[i] = {arrays.identify(i, answer)};
    }
  }

  Description description_{};
  bool is_protocol_1_ = false;
  /// Whether arrays follow a message's line as bytes. If not, they are lists in it.
  bool uses_buffers_ = false;
  std::string command_;
  ProcessOptions options_;
  Child child_;
  bool restores_ = false;
  std::vector<Parameter> parameters_;
  /// The part of a request to restore that sets those.
  std::string settings_;
  std::string seed_;
  /// For each episode that the latest request wants an answer for, whether it is not idle.
  std::vector<bool> running_;
  logs::Dictionary symbols_;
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
