#include "host/io/exec/exec_greeting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "host/core/limits.hpp"

namespace tracegap::live {
namespace {

using formats::JsonValue;

/// A batch is cut so that one message holds no more. As lists, they just fit the longest line.
constexpr std::size_t kMostNumbersInAMessage = std::size_t{1} << 21;

std::vector<JsonValue> one_to_many(const JsonValue& list, std::size_t most, std::string_view what) {
  std::vector<JsonValue> items = list.items();
  if (items.empty() || items.size() > most)
    list.fail(fmt::format("there must be from 1 to {} {}.", grouped(most), what));
  return items;
}

/// `numbers` counts those of all fields.
std::vector<std::size_t> declared_shape(const JsonValue& field, std::size_t& numbers) {
  const auto declared = field.find("shape");
  const std::vector<JsonValue> sizes = declared ? declared->items() : std::vector<JsonValue>();
  if (sizes.size() > limits::kFieldDimensions)
    field.fail(fmt::format("a shape may have at most {} dimensions.", limits::kFieldDimensions));
  std::vector<std::size_t> shape;
  double cells = 1;
  for (const JsonValue& size : sizes) {
    shape.push_back(size.count(std::numeric_limits<u32>::max()));
    if (shape.back() == 0) size.fail("a shape has a size of 0. Leave that field out.");
    cells *= static_cast<double>(shape.back());
  }
  if (static_cast<double>(numbers) + cells > limits::kObservationNumbers) {
    field.fail(fmt::format("an observation may hold at most {} numbers. Shrink it.",
                           grouped(limits::kObservationNumbers)));
  }
  numbers += static_cast<std::size_t>(cells);
  return shape;
}

/// Returns the numbers in an observation.
std::size_t declare_fields(const JsonValue& list, Greeting& greeting) {
  const std::vector<JsonValue> items = one_to_many(list, limits::kFields, "fields");
  std::set<std::string> paths;
  std::size_t numbers = 0;
  for (const JsonValue& item : items) {
    item.allow_only({"path", "shape", "dtype"});
    const auto given = item.find("path");
    const std::string place = items.size() > 1 ? fmt::format("[{}]", paths.size()) : "";
    const std::string path = given ? given->name() : place;
    if (path.empty() ? items.size() > 1 : !path.starts_with('[') || !path.ends_with(']'))
      item.fail(
          fmt::format("'{}' is not a path. Write one as [0] or ['arm'].", path.substr(0, 40)));
    if (!paths.insert(path).second)
      item.fail(fmt::format("two fields have the path {}. Give each its own.", path.substr(0, 40)));
    const NumberType& type = number_type(item["dtype"]);
    greeting.types.push_back(&type);
    greeting.description.fields.push_back({path, declared_shape(item, numbers), type.is_whole});
  }
  return numbers;
}

std::vector<ActionRange> declared_ranges(const JsonValue& list) {
  constexpr double kUnbounded = std::numeric_limits<double>::infinity();
  std::vector<ActionRange> ranges;
  for (const JsonValue& item : one_to_many(list, limits::kActionNumbers, "action ranges")) {
    item.allow_only({"low", "high", "whole"});
    const auto whole = item.find("whole");
    ranges.push_back({item["low"].is_null() ? -kUnbounded : any_number(item["low"]),
                      item["high"].is_null() ? kUnbounded : any_number(item["high"]),
                      whole && whole->flag()});
    const bool is_in_order = ranges.back().low <= ranges.back().high;
    if (!is_in_order) item.fail("an action's 'low' must be at most its 'high'.");
  }
  return ranges;
}

void declare_arrays(const JsonValue& hello, Greeting& greeting) {
  Simulator::Description& description = greeting.description;
  const auto arrays = hello.find("arrays");
  greeting.uses_buffers = !arrays || arrays->name() == "buffers";
  if (!greeting.uses_buffers && arrays->name() != "lists")
    hello.fail(R"('arrays' must be "buffers" or "lists".)");
  if (const auto ranges = hello.find("action_ranges")) {
    if (hello.find("actions")) hello.fail("give 'actions' or 'action_ranges', not both.");
    description.action_ranges = declared_ranges(*ranges);
  }
  const auto fields = hello.find("fields");
  const std::size_t widest =
      std::max(fields ? declare_fields(*fields, greeting) : 1, description.action_ranges.size());
  description.batch =
      std::min(description.batch, static_cast<u32>(kMostNumbersInAMessage / widest));
}

}  // namespace

Greeting read_greeting(const JsonValue& hello) {
  const double protocol = hello["protocol"].number();
  if (protocol != 1 && protocol != 2) hello.fail("this release speaks protocols 1 and 2.");
  Greeting greeting{static_cast<unsigned>(protocol)};
  Simulator::Description& description = greeting.description;
  if (const auto batch = hello.find("batch"))
    description.batch = static_cast<u32>(batch->count(~u32{0}));
  if (const auto observed = hello.find("observed_at_reset"))
    description.observed_at_reset = observed->flag();
  if (const auto copies = hello.find("copies_state")) description.copies_state = copies->flag();
  if (protocol == 1) {
    for (const char* later : {"fields", "action_ranges", "arrays"}) {
      if (hello.find(later)) hello.fail(fmt::format(R"('{}' needs "protocol": 2.)", later));
    }
    hello.allow_only({"protocol", "actions", "batch", "observed_at_reset", "copies_state"});
  } else {
    hello.allow_only({"protocol", "actions", "action_ranges", "fields", "arrays", "batch",
                      "observed_at_reset", "copies_state"});
    declare_arrays(hello, greeting);
  }
  if (description.action_ranges.empty())
    description.actions =
        formats::JsonSymbols(hello["actions"], "action", limits::kActions).symbols();
  return greeting;
}

}  // namespace tracegap::live
