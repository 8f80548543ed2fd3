#include "host/methods/transitions/boosted_trees.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <string>

#include "host/methods/transitions/xgboost_api.hpp"
#include "tracegap/error.hpp"

namespace tracegap::transitions {
namespace {

/// Up to here every threshold is tried. Histograms are quicker, but blur a sharp edge.
constexpr std::size_t kMostCellsForExactSplits = 40'000;
/// Training takes time in proportion to the columns. Of a wider table it keeps the first few, which
/// hold the step and the action, and those that go most with the labels.
constexpr std::size_t kMostColumns = 384;
constexpr std::size_t kFirstColumns = 32;

std::vector<u32> telling_columns(const Table& rows, std::span<const float> labels) {
  const auto count = static_cast<double>(rows.size());
  const double mean_label = std::reduce(labels.begin(), labels.end(), 0.0) / count;
  std::vector<double> sums(rows.width());
  std::vector<double> squares(rows.width());
  std::vector<double> products(rows.width());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows.width(); ++column) {
      const double cell = static_cast<double>(rows[row][column]) - rows[0][column];
      sums[column] += cell;
      squares[column] += cell * cell;
      products[column] += cell * (labels[row] - mean_label);
    }
  }
  const auto merit = [&](u32 column) {
    const double spread = squares[column] - sums[column] * sums[column] / count;
    return spread > 0 ? products[column] * products[column] / spread : 0;
  };
  std::vector<u32> columns(rows.width());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(std::span(columns).subspan(kFirstColumns), std::greater(), merit);
  columns.resize(kMostColumns);
  return columns;
}

Table with_columns(const Table& rows, std::span<const u32> columns) {
  std::vector<u32> all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  return rows.select(all, columns);
}

void check_xgboost(int status) {
  if (status != 0) throw Error(fmt::format("XGBoost failed: {}", XGBGetLastError()));
}

std::string array_interface(const Table& rows) {
  return fmt::format(R"({{"data": [{}, true], "shape": [{}, {}], "typestr": "<f4", "version": 3}})",
                     reinterpret_cast<std::uintptr_t>(rows[0]), rows.size(), rows.width());
}

BoostedTrees::Node node_from(const nlohmann::json& json, std::span<const u32> columns) {
  if (!json.contains("children")) return {};
  const std::size_t column = std::stoul(json["split"].get<std::string>().substr(1));
  return {columns.empty() ? column : columns[column],
          json["split_condition"],
          json["gain"],
          {node_from(json["children"][0], columns), node_from(json["children"][1], columns)}};
}

}  // namespace

BoostedTrees::BoostedTrees(const Table& table, std::span<const float> labels,
                           const Boosting& boosting, std::span<const float> weights) {
  if (table.width() > kMostColumns) columns_ = telling_columns(table, labels);
  const Table narrow = columns_.empty() ? Table() : with_columns(table, columns_);
  const Table& rows = columns_.empty() ? table : narrow;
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

std::vector<float> BoostedTrees::predict(const Table& table) const {
  if (table.size() == 0) return {};
  const Table narrow = columns_.empty() ? Table() : with_columns(table, columns_);
  const Table& rows = columns_.empty() ? table : narrow;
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
    roots.push_back(node_from(nlohmann::json::parse(text), columns_));
  return roots;
}

}  // namespace tracegap::transitions
