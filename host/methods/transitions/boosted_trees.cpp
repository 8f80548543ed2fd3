#include "host/methods/transitions/boosted_trees.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <xgboost/c_api.h>

#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <utility>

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
    throw Error(fmt::format(
        "the critic of transitions needs XGBoost ({}). Install xgboost beside the Python "
        "package or libxgboost0 for a build with CMake, or use `method=conditioned`.",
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

std::shared_ptr<void> matrix_of(const CellTable& table, const RowList& rows,
                                const std::vector<u32>& columns) {
  CellTable cells(rows.size(), columns.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::ranges::transform(columns, cells[i], [row = table[rows[i]]](u32 j) { return row[j]; });
  DMatrixHandle matrix = nullptr;
  check(TRACEGAP_XGBOOST(XGDMatrixCreateFromMat_omp)(cells[0], rows.size(), columns.size(), NAN,
                                                     &matrix, 1));
  return {matrix, TRACEGAP_XGBOOST(XGDMatrixFree)};
}

void read_node(const nlohmann::json& json, std::span<const u32> columns, u32 place,
               std::vector<BoostedTrees::Node>& nodes) {
  if (json.contains("leaf")) {
    nodes[place] = {.left = place, .value = json["leaf"]};
    return;
  }
  const auto left = static_cast<u32>(nodes.size());
  nodes[place] = {left, columns[std::stoul(json["split"].get<std::string>().substr(1))],
                  json["split_condition"], json["gain"]};
  nodes.resize(left + 2);
  for (const u32 child : {0, 1}) read_node(json["children"][child], columns, left + child, nodes);
}

}  // namespace

BoostedTrees::BoostedTrees(const CellTable& table, std::vector<u32> columns,
                           const LabelledRows& examples, const Boosting& boosting)
    : boosting_(boosting), nodes_(boosting.trees) {
  if (columns.size() > kMostColumns) keep_correlated(columns, table, examples);
  const auto& [rows, labels, weights] = examples;
  // XGBoost fills tables of its own as it is first used, so the first trees are grown alone.
  static std::mutex first_use;
  static bool has_been_used = false;
  std::unique_lock lock(first_use);
  if (std::exchange(has_been_used, true)) lock.unlock();
  check(TRACEGAP_XGBOOST(XGBSetGlobalConfig)(R"({"verbosity": 0})"));
  const std::shared_ptr<void> owned_matrix = matrix_of(table, rows, columns);
  DMatrixHandle matrix = owned_matrix.get();
  const auto set_floats = TRACEGAP_XGBOOST(XGDMatrixSetFloatInfo);
  check(set_floats(matrix, "label", labels.data(), labels.size()));
  if (!weights.empty()) check(set_floats(matrix, "weight", weights.data(), weights.size()));
  BoosterHandle booster = nullptr;
  check(TRACEGAP_XGBOOST(XGBoosterCreate)(&matrix, 1, &booster));
  const std::shared_ptr<void> owned_booster(booster, TRACEGAP_XGBOOST(XGBoosterFree));
  const auto set = [&](const char* name, const auto& value) {
    check(TRACEGAP_XGBOOST(XGBoosterSetParam)(booster, name, fmt::to_string(value).c_str()));
  };
  set("nthread", 1);
  set("objective", boosting.is_logistic ? "binary:logistic" : "reg:squarederror");
  set("base_score", boosting.is_logistic ? 0.5 : 0);
  set("tree_method", rows.size() * columns.size() <= kMostCellsForExactSplits ? "exact" : "hist");
  set("max_bin", boosting.bins);
  set("max_depth", boosting.depth);
  set("eta", boosting.learning_rate);
  set("lambda", boosting.shrinkage);
  set("gamma", boosting.least_gain);
  set("min_child_weight", 0);
  for (int tree = 0; tree < boosting.trees; ++tree)
    check(TRACEGAP_XGBOOST(XGBoosterUpdateOneIter)(booster, tree, matrix));
  bst_ulong count = 0;
  const char** texts = nullptr;
  check(TRACEGAP_XGBOOST(XGBoosterDumpModelEx)(booster, "", 1, "json", &count, &texts));
  for (u32 tree = 0; tree < count; ++tree)
    read_node(nlohmann::json::parse(texts[tree]), columns, tree, nodes_);
}

// Several rows go down a tree together, with no branch. XGBoost takes eight times as long.
std::vector<float> BoostedTrees::predict(const CellTable& table, const RowList& rows) const {
  constexpr std::size_t kTogether = 16;
  std::vector<float> sums(rows.size() + kTogether);
  for (std::size_t first = 0; first < rows.size(); first += kTogether) {
    std::array<const float*, kTogether> cells{};
    for (std::size_t i = 0; i < kTogether; ++i)
      cells[i] = table[rows[std::min(first + i, rows.size() - 1)]];
    for (int tree = 0; tree < boosting_.trees; ++tree) {
      std::array<u32, kTogether> places{};
      places.fill(tree);
      for (int level = 0; level < boosting_.depth; ++level) {
        for (std::size_t i = 0; i < kTogether; ++i) {
          const Node& node = nodes_[places[i]];
          places[i] = node.left + static_cast<u32>(cells[i][node.column] >= node.threshold);
        }
      }
      for (std::size_t i = 0; i < kTogether; ++i) sums[first + i] += nodes_[places[i]].value;
    }
  }
  sums.resize(rows.size());
  return sums;
}

}  // namespace tracegap::transitions
