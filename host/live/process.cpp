// The line protocol of `exec:` systems.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>
#include <utility>

#include "host/base/checks.hpp"
#include "host/base/limits.hpp"
#include "host/formats/json_document.hpp"
#include "host/formats/machine.hpp"
#include "host/live/child.hpp"

namespace tracegap {
namespace live {
namespace {

using formats::JsonValue;

/// Enough of a faulty answer to recognise it by, on one line.
constexpr std::size_t kQuotedCharacters = 100;

std::string symbol_of(const JsonValue& value) {
  if (value.is_list()) {
    std::vector<std::string> parts;
    for (const JsonValue& item : value.items()) parts.push_back(symbol_of(item));
    return parts.size() == 1 ? parts[0] : fmt::format("({})", fmt::join(parts, ", "));
  }
  if (!value.is_number()) return value.name();
  if (value.number() != std::floor(value.number()))
    value.fail(
        fmt::format("the observation {} is continuous. Make it discrete first.", value.number()));
  return std::abs(value.number()) < 0x1p53 ? fmt::format("{:.0f}", value.number() + 0.0)
                                           : value.name();
}

class ProcessSimulator final : public Simulator {
 public:
  ProcessSimulator(const std::string& command, const ProcessOptions& options) {
    description_.name = "exec:" + command;
    talk([&] { return (child_ = std::make_unique<Child>(command, options))->exchange(""); },
         [&](const JsonValue& hello) {
           hello.allow_only({"protocol", "actions", "batch", "observed_at_reset"});
           if (hello["protocol"].number() != 1) hello.fail("this release speaks protocol 1.");
           description_.actions =
               formats::JsonSymbols(hello["actions"], "action", limits::kActions).symbols();
           if (const auto batch = hello.find("batch"))
             description_.batch = static_cast<u32>(batch->count(~u32{0}));
           if (const auto observed = hello.find("observed_at_reset"))
             description_.observed_at_reset = observed->flag();
         });
  }

  [[nodiscard]] Description describe() const override { return description_; }
  void seed(std::uint64_t seed) override { seed_ = fmt::format(", \"seed\": {}", seed); }
  std::string observation_name(std::uint64_t observation) override {
    return observations_.names()[observation];
  }

  void reset(std::span<Sighting> shown) override {
    const std::vector<u32> all(description_.observed_at_reset ? shown.size() : 0);
    ask(fmt::format("{{\"reset\": {}{}}}\n", shown.size(), std::exchange(seed_, "")), all, shown);
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    std::string request;
    for (const u32 action : actions)
      request.append(request.empty() ? "{\"step\": [" : ", ")
          .append(action == kIdle ? "null" : std::to_string(action));
    ask(request + "]}\n", actions, shown);
  }

 private:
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
          description_.name, fault.substr(fault.find(": ") + 1),
          formats::json_string(line.substr(0, kQuotedCharacters))));
    } catch (const Error& error) {
      throw Error(fmt::format("{} {}", description_.name, error.what()));
    }
  }

  void ask(const std::string& request, std::span<const u32> actions, std::span<Sighting> shown) {
    talk([&] { return child_->exchange(request); },
         [&](const JsonValue& answer) {
           answer.allow_only({"observations", "rewards", "terminated", "truncated"});
           const auto for_each_item = [&](const std::optional<JsonValue>& list, auto take) {
             if (!list) return;
             const std::vector<JsonValue> items = list->items();
             if (items.size() != actions.size())
               list->fail(fmt::format("a list has {} items for {} episodes.", items.size(),
                                      actions.size()));
             for (std::size_t i = 0; i < items.size(); ++i) {
               if (actions[i] != kIdle) take(shown[i], items[i]);
             }
           };
           if (actions.empty()) return;
           for_each_item(answer["observations"], [&](Sighting& step, const JsonValue& item) {
             step = {observations_.index(symbol_of(item))};
           });
           for_each_item(answer.find("rewards"), [](Sighting& step, const JsonValue& item) {
             step.reward = item.number();
           });
           for_each_item(answer.find("truncated"), [](Sighting& step, const JsonValue& item) {
             if (item.flag()) step.ending = Ending::kTruncated;
           });
           for_each_item(answer.find("terminated"), [](Sighting& step, const JsonValue& item) {
             if (item.flag()) step.ending = Ending::kTerminated;
           });
         });
  }

  Description description_;
  std::unique_ptr<Child> child_;
  std::string seed_;
  formats::NameList observations_;
};

}  // namespace
}  // namespace live

std::shared_ptr<Simulator> start_process(const std::string& command,
                                         const ProcessOptions& options) {
  check_ranges(options);
  return std::make_shared<live::ProcessSimulator>(command, options);
}

}  // namespace tracegap
