#include "host/tools/batch/result_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "host/io/text/json_document.hpp"

namespace tracegap::batching {
namespace {

using formats::Json;

std::string line_with(const BatchPlan& plan, std::size_t index, Json fields) {
  const Task& task = plan.tasks[index];
  Json line{{"format", "tracegap-result"},
            {"version", 1},
            {"row", 0},
            {"first", task.names[0]},
            {"second", task.names[1]}};
  // An ordered object copies all that it holds whenever it grows.
  line.get_ref<Json::object_t&>().reserve(2 * (line.size() + fields.size()));
  for (auto& [name, value] : fields.get_ref<Json::object_t&>()) line[name] = std::move(value);
  if (const auto& change = task.perturbation) {
    line["kind"] = name_of(change->kind);
    line["strength"] = change->strength;
    line["seed"] = change->seed;
  }
  line["row"] = index + 1;
  line["extra"] = Json::object();
  for (const auto& [column, cell] : task.extra) line["extra"][column] = cell;
  return formats::json_line(line);
}

Verdict verdict_in(const formats::JsonValue& result) {
  constexpr std::array kVerdicts{"undetected", "different", "equivalent", "close", "undecided"};
  const auto* found = std::ranges::find(kVerdicts, result["verdict"].name());
  if (found == kVerdicts.end()) result.fail("its verdict is unknown.");
  const auto decided = result.find("decided");
  return decided && !decided->flag() ? Verdict::kUndecided
                                     : static_cast<Verdict>(found - kVerdicts.begin());
}

}  // namespace

std::string result_line(const BatchPlan& plan, std::size_t task, Json fields) {
  // It would make equal results look different.
  fields.erase("device_detail");
  if (plan.family && fields["p_value"].is_number())
    fields["p_adjusted"] =
        std::min(fields["p_value"].get<double>() * static_cast<double>(*plan.family), 1.0);
  fields["fingerprint"] = plan.tasks[task].fingerprint;
  return line_with(plan, task, std::move(fields));
}

std::string error_line(const BatchPlan& plan, std::size_t task, const std::string& error) {
  return line_with(plan, task, {{"verdict", nullptr}, {"error", spelled_error(plan, error)}});
}

std::string renewed_line(const BatchPlan& plan, std::size_t task, const std::string& line) {
  return line_with(plan, task, Json::parse(line));
}

ReadLine read_line(std::string_view line, const std::string& file, std::size_t number) {
  try {
    const formats::JsonDocument document(line, file);
    const formats::JsonValue root = document.root();
    if (document.format() != "tracegap-result") root.fail("it has another format.");
    BatchRow row;
    row.row = root["row"].count(~u32{0});
    row.first = root["first"].name();
    row.second = root["second"].name();
    row.json = std::string(line) + '\n';
    if (const auto error = root.find("error")) {
      row.error = error->name();
      return {row, ""};
    }
    row.verdict = verdict_in(root);
    const formats::JsonValue p_value = root.find("p_adjusted").value_or(root["p_value"]);
    // A verdict from the models has no chance of being a false alarm.
    row.p_value = !p_value.is_null()                   ? p_value.number()
                  : row.verdict == Verdict::kDifferent ? 0
                                                       : 1;
    row.episodes = root["episodes"].count(u64{1} << 53);
    if (!root["interval"].is_null()) {
      const std::vector<formats::JsonValue> interval = root["interval"].items();
      if (interval.size() != 2) root.fail("its interval is not a pair.");
      row.estimate = {root["divergence"].any_number(), interval[0].any_number(),
                      interval[1].any_number()};
    }
    return {row, root["fingerprint"].name()};
  } catch (const InputError& error) {
    const std::string_view fault = std::string_view(error.what()).substr(file.size());
    throw InputError(file, number,
                     fmt::format("this is not a result of a batch, so the file is left as it is. "
                                 "Give `output` another name. ({})",
                                 fault.substr(fault.find(' ') + 1)));
  }
}

BatchRow row_in(std::string_view line) {
  return read_line(line.substr(0, line.size() - 1), "a result", 1).row;
}

}  // namespace tracegap::batching
