#include "host/io/results/first_difference_json.hpp"

#include <cmath>

#include "host/core/limits.hpp"
#include "host/io/results/finding_json.hpp"

namespace tracegap::formats {
namespace {

/// Whole numbers have no ".0", which would double the size of an image.
Json cells_json(const std::vector<double>& cells) {
  Json list = Json::array();
  for (const double cell : cells) {
    const bool is_whole = std::abs(cell) < 0x1p53 && cell == std::floor(cell);
    list.push_back(is_whole ? Json(static_cast<std::int64_t>(cell)) : number_json(cell));
  }
  return list;
}

}  // namespace

Json first_difference_json(const FirstDifference& difference) {
  Json json{{"seed", difference.seed},
            {"step", difference.actions.size()},
            {"actions", Json::array()},
            {"fields", Json::array()},
            {"frames", Json::array()}};
  for (const auto& action : difference.actions)
    json["actions"].push_back(example_value_json(action));
  for (const auto& [field, values] : difference.fields) {
    json["fields"].push_back(
        {{"field", field},
         {"values", Json::array({example_value_json(values[0]), example_value_json(values[1])})}});
  }
  for (const auto& [field, shape, cells, differing] : difference.frames) {
    json["frames"].push_back({{"field", field},
                              {"shape", shape},
                              {"cells", Json::array({cells_json(cells[0]), cells_json(cells[1])})},
                              {"differing", differing}});
  }
  return json;
}

FirstDifference read_first_difference(const JsonValue& value) {
  FirstDifference difference{value["seed"].count()};
  for (const JsonValue& item : value["actions"].items(0, limits::kHorizon, "actions")) {
    ExampleTransition::Value& action = difference.actions.emplace_back();
    if (!item.is_list()) {
      action.name = item.name();
      continue;
    }
    for (const JsonValue& number : item.items()) action.numbers.push_back(number.number());
  }
  return difference;
}

}  // namespace tracegap::formats
