#include "host/methods/transitions/boosted_trees.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <xgboost/c_api.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "host/methods/transitions/statistics.hpp"
#include "tracegap/error.hpp"

/// One of XGBoost's functions, loaded when it is first called. Linking the library would add 2 ms
/// to every start, and its OpenMP would hold the process to one core wherever OMP_PROC_BIND is set.
#define TRACEGAP_XGBOOST(name) reinterpret_cast<decltype(&(name))>(xgboost_function(#name))

namespace tracegap::transitions {
namespace {

/// Up to here every threshold is tried. Histograms are quicker, but blur a sharp edge.
constexpr std::size_t kMostCellsForExactSplits = 40'000;
/// Training takes time in proportion to the columns. Of more than these it keeps the first few,
/// which hold the step and the action, and those most correlated with the labels.
constexpr std::size_t kMostColumns = 384;
constexpr std::size_t kFirstColumns = 32;

void* xgboost_function(const char* name) {
  static void* const library = [] {
    for (const char* file : {TRACEGAP_XGBOOST_FILES}) {
      if (void* opened = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return opened;
    }
    throw Error(
        fmt::format("the critic of transitions needs XGBoost ({}). Install libxgboost0, or "
                    "use `method=conditioned`.",
                    dlerror()));
  }();
  if (void* function = dlsym(library, name)) return function;
  throw Error(fmt::format("this XGBoost has no {}. Build tracegap again with it.", name));
}

void check(int status) {
  if (status != 0)
    throw Error(fmt::format("XGBoost failed: {}", TRACEGAP_XGBOOST(XGBGetLastError)()));
}

void keep_correlated(std::vector<u32>& columns, const CellTable& table,
                     const LabelledRows& examples) {
  const auto& [rows, labels, weights] = examples;
  const double mean_label =
      std::reduce(labels.begin(), labels.end(), 0.0) / static_cast<double>(labels.size());
  std::vector<Spread> spreads(table.width());
  std::vector<double> products(table.width());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const u32 column : columns) {
      const double cell = static_cast<double>(table[rows[i]][column]) - table[rows[0]][column];
      spreads[column].add(cell);
      products[column] += cell * (labels[i] - mean_label);
    }
  }
  std::ranges::stable_sort(std::span(columns).subspan(kFirstColumns), std::greater(), [&](u32 i) {
    return std::abs(products[i]) / (spreads[i].deviation() + kLeastSpread);
  });
  columns.resize(kMostColumns);
}

/// A copy of some cells, and its description in NumPy's array interface.
struct DenseCopy {
  DenseCopy(const CellTable& table, const RowList& rows, const std::vector<u32>& columns)
      : cells(rows.size(), columns.size()),
        json(fmt::format(
            R"({{"data": [{}, true], "shape": [{}, {}], "typestr": "<f4", "version": 3}})",
            reinterpret_cast<std::uintptr_t>(cells[0]), rows.size(), columns.size())) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::ranges::transform(columns, cells[i], [row = table[rows[i]]](u32 j) { return row[j]; });
  }

  CellTable cells;
  std::string json;
};

BoostedTrees::Node node_from(const nlohmann::json& json, std::span<const u32> columns) {
  if (!json.contains("children")) return {};
  return {columns[std::stoul(json["split"].get<std::string>().substr(1))],
          json["split_condition"],
          json["gain"],
          {node_from(json["children"][0], columns), node_from(json["children"][1], columns)}};
}

}  // namespace

BoostedTrees::BoostedTrees(const CellTable& table, std::vector<u32> columns,
                           const LabelledRows& examples, const Boosting& boosting)
    : columns_(std::move(columns)) {
  if (columns_.size() > kMostColumns) keep_correlated(columns_, table, examples);
  const auto& [rows, labels, weights] = examples;
  check(TRACEGAP_XGBOOST(XGBSetGlobalConfig)(R"({"verbosity": 0})"));
  DMatrixHandle matrix = nullptr;
  check(TRACEGAP_XGBOOST(XGDMatrixCreateFromDense)(DenseCopy(table, rows, columns_).json.c_str(),
                                                   R"({"missing": NaN, "nthread": 1})", &matrix));
  const std::shared_ptr<void> owned(matrix, TRACEGAP_XGBOOST(XGDMatrixFree));
  const auto set_floats = TRACEGAP_XGBOOST(XGDMatrixSetFloatInfo);
  check(set_floats(matrix, "label", labels.data(), labels.size()));
  if (!weights.empty()) check(set_floats(matrix, "weight", weights.data(), weights.size()));
  BoosterHandle booster = nullptr;
  check(TRACEGAP_XGBOOST(XGBoosterCreate)(&matrix, 1, &booster));
  booster_.reset(booster, TRACEGAP_XGBOOST(XGBoosterFree));
  const auto set = [&](const char* name, const auto& value) {
    check(TRACEGAP_XGBOOST(XGBoosterSetParam)(booster, name, fmt::to_string(value).c_str()));
  };
  set("nthread", 1);
  set("objective", boosting.is_logistic ? "binary:logistic" : "reg:squarederror");
  set("base_score", boosting.is_logistic ? 0.5 : 0);
  set("tree_method", rows.size() * columns_.size() <= kMostCellsForExactSplits ? "exact" : "hist");
  set("max_bin", boosting.bins);
  set("max_depth", boosting.depth);
  set("eta", boosting.learning_rate);
  set("lambda", boosting.shrinkage);
  set("gamma", boosting.least_gain);
  set("min_child_weight", 0);
  for (int tree = 0; tree < boosting.trees; ++tree)
    check(TRACEGAP_XGBOOST(XGBoosterUpdateOneIter)(booster, tree, matrix));
}

std::vector<float> BoostedTrees::predict(const CellTable& table, const RowList& rows) const {
  if (rows.empty()) return {};
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* margins = nullptr;
  check(TRACEGAP_XGBOOST(XGBoosterPredictFromDense)(
      booster_.get(), DenseCopy(table, rows, columns_).json.c_str(),
      R"({"type": 1, "training": false, "iteration_begin": 0, "iteration_end": 0,
          "strict_shape": false, "missing": NaN, "cache_id": 0})",
      nullptr, &shape, &dimensions, &margins));
  return {margins, margins + rows.size()};
}

std::vector<BoostedTrees::Node> BoostedTrees::trees() const {
  bst_ulong count = 0;
  const char** texts = nullptr;
  check(TRACEGAP_XGBOOST(XGBoosterDumpModelEx)(booster_.get(), "", 1, "json", &count, &texts));
  std::vector<Node> roots;
  for (const char* text : std::span(texts, count))
    roots.push_back(node_from(nlohmann::json::parse(text), columns_));
  return roots;
}

}  // namespace tracegap::transitions
