#include "host/transitions/boosted_trees.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

#include "host/transitions/xgboost_api.hpp"
#include "tracegap/error.hpp"

namespace tracegap::transitions {
namespace {

/// Up to here every threshold is tried. Histograms are quicker, but blur a sharp edge.
constexpr std::size_t kMostCellsForExactSplits = 40'000;

void check_xgboost(int status) {
  if (status != 0) throw Error(fmt::format("XGBoost failed: {}", XGBGetLastError()));
}

std::string array_interface(const Table& rows) {
  return fmt::format(R"({{"data": [{}, true], "shape": [{}, {}], "typestr": "<f4", "version": 3}})",
                     reinterpret_cast<std::uintptr_t>(rows[0]), rows.size(), rows.width());
}

BoostedTrees::Node node_from(const nlohmann::json& json) {
  if (!json.contains("children")) return {};
  const std::string column = json["split"];
  return {std::stoul(column.substr(1)),
          json["split_condition"],
          json["gain"],
          {node_from(json["children"][0]), node_from(json["children"][1])}};
}

}  // namespace

BoostedTrees::BoostedTrees(const Table& rows, std::span<const float> labels,
                           const Boosting& boosting, std::span<const float> weights) {
  check_xgboost(XGBSetGlobalConfig(R"({"verbosity": 0})"));
  DMatrixHandle matrix = nullptr;
  check_xgboost(XGDMatrixCreateFromDense(array_interface(rows).c_str(),
                                         R"({"missing": NaN, "nthread": 1})", &matrix));
  const std::unique_ptr<void, int (*)(void*)> owned(matrix, XGDMatrixFree);
  check_xgboost(XGDMatrixSetFloatInfo(matrix, "label", labels.data(), labels.size()));
  if (!weights.empty())
    check_xgboost(XGDMatrixSetFloatInfo(matrix, "weight", weights.data(), weights.size()));
  BoosterHandle booster = nullptr;
  check_xgboost(XGBoosterCreate(&matrix, 1, &booster));
  booster_.reset(booster, XGBoosterFree);
  const auto set = [&](const char* name, const auto& value) {
    check_xgboost(XGBoosterSetParam(booster, name, fmt::to_string(value).c_str()));
  };
  set("nthread", 1);
  set("objective", boosting.is_logistic ? "binary:logistic" : "reg:squarederror");
  set("base_score", boosting.is_logistic ? 0.5 : 0);
  set("tree_method", rows.size() * rows.width() <= kMostCellsForExactSplits ? "exact" : "hist");
  set("max_bin", boosting.bins);
  set("max_depth", boosting.depth);
  set("eta", boosting.learning_rate);
  set("lambda", boosting.shrinkage);
  set("gamma", boosting.least_gain);
  set("min_child_weight", 0);
  for (int tree = 0; tree < boosting.trees; ++tree)
    check_xgboost(XGBoosterUpdateOneIter(booster, tree, matrix));
}

std::vector<float> BoostedTrees::predict(const Table& rows) const {
  if (rows.size() == 0) return {};
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* margins = nullptr;
  check_xgboost(XGBoosterPredictFromDense(
      booster_.get(), array_interface(rows).c_str(),
      R"({"type": 1, "training": false, "iteration_begin": 0, "iteration_end": 0,
          "strict_shape": false, "missing": NaN, "cache_id": 0})",
      nullptr, &shape, &dimensions, &margins));
  return {margins, margins + rows.size()};
}

std::vector<BoostedTrees::Node> BoostedTrees::trees() const {
  bst_ulong count = 0;
  const char** texts = nullptr;
  check_xgboost(XGBoosterDumpModelEx(booster_.get(), "", 1, "json", &count, &texts));
  std::vector<Node> roots;
  for (const char* text : std::span(texts, count))
    roots.push_back(node_from(nlohmann::json::parse(text)));
  return roots;
}

}  // namespace tracegap::transitions
