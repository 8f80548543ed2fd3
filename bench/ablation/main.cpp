// Switches each heuristic off in turn, and shows how much more that costs on each family of
// problems. It exits with 1 if one gains under a tenth on every family.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <set>

#include "bench/ablation/families.hpp"
#include "host/core/heuristic.hpp"
#include "host/core/text.hpp"

namespace tracegap::ablation {
namespace {

constexpr double kLeastGain = 1.1;

struct Arguments {
  std::vector<std::string> parts;
  std::vector<std::string> families;
  std::vector<std::string> rows;
  std::uint64_t first_seed = 0;
  std::uint64_t seeds = 20;
};

bool is_chosen(const std::vector<std::string>& chosen, std::string_view name) {
  return chosen.empty() || std::ranges::count(chosen, name) != 0;
}

/// `off` is the names of heuristics, with + between them.
std::vector<double> log_costs(const Family& family, const std::string& off,
                              const Arguments& given) {
  const std::vector<std::string_view> names = split(off, "+");
  for (Heuristic* heuristic : Heuristic::all())
    heuristic->is_on =
        heuristic->part != family.part || std::ranges::count(names, heuristic->name) == 0;
  std::vector<double> costs(given.seeds);
  for (std::uint64_t i = 0; i < given.seeds; ++i)
    costs[i] = std::log(family.cost(given.first_seed + i));
  return costs;
}

/// Returns whether every row earns its place.
bool print_table(const std::string& part, const Arguments& given) {
  using boost::math::statistics::mean_and_sample_variance;
  std::vector<std::pair<Family, std::vector<double>>> columns;
  std::string head = fmt::format("| `{}`, without |", part);
  std::string rule = "|---|";
  std::string whole = "| Cost with all |";
  for (const Family& family : families()) {
    if (family.part != part || !is_chosen(given.families, family.name)) continue;
    columns.emplace_back(family, log_costs(family, "", given));
    head += fmt::format(" {} |", family.name);
    rule += "---:|";
    whole +=
        fmt::format(" {:.3g} |", std::exp(mean_and_sample_variance(columns.back().second).first));
  }
  fmt::print("\n{}\n{}\n{}\n", head, rule, whole);
  std::vector<std::string> rows = given.rows;
  for (const Heuristic* heuristic : Heuristic::all()) {
    if (given.rows.empty() && heuristic->part == part) rows.emplace_back(heuristic->name);
  }
  bool all_earn = true;
  for (const std::string& off : rows) {
    double best = 0;
    std::string cells;
    for (const auto& [family, with_all] : columns) {
      std::vector<double> gains = log_costs(family, off, given);
      std::ranges::transform(gains, with_all, gains.begin(), std::minus());
      const auto [mean, variance] = mean_and_sample_variance(gains);
      const double ratio = std::exp(mean);
      best = std::max(best, ratio);
      cells += fmt::format(" {:.2f} ± {:.2f} |", ratio,
                           ratio * std::sqrt(variance / static_cast<double>(given.seeds)));
    }
    all_earn = all_earn && best >= kLeastGain;
    fmt::print("| {}{} |{}\n", off, best >= kLeastGain ? "" : " (GAINS TOO LITTLE)", cells);
    std::fflush(stdout);
  }
  return all_earn;
}

}  // namespace
}  // namespace tracegap::ablation

int main(int count, char** words) try {
  using namespace tracegap::ablation;
  Arguments given;
  CLI::App app(
      "Each cell is a cost over that with all heuristics: the geometric mean over paired seeds, "
      "and its standard error");
  app.add_option("parts", given.parts, "By default, all");
  app.add_option("--families", given.families, "By default, all of the part's");
  app.add_option("--without", given.rows, "Rows to run, such as halving or halving+novelty");
  app.add_option("--seeds", given.seeds)->check(CLI::Range(2, 100'000));
  app.add_option("--first-seed", given.first_seed);
  CLI11_PARSE(app, count, words);
  std::set<std::string> parts(given.parts.begin(), given.parts.end());
  for (const tracegap::Heuristic* heuristic : tracegap::Heuristic::all()) {
    if (given.parts.empty()) parts.emplace(heuristic->part);
  }
  bool all_earn = true;
  for (const std::string& part : parts) all_earn = print_table(part, given) && all_earn;
  return all_earn ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
