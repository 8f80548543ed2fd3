#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "host/api/planner.hpp"
#include "host/core/checks.hpp"
#include "host/core/files.hpp"
#include "host/core/limits.hpp"
#include "host/core/output_guard.hpp"
#include "host/core/plain_text.hpp"
#include "host/core/spelling.hpp"
#include "host/io/models/registry.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/tools/batch/fingerprint.hpp"
#include "host/tools/batch/results_file.hpp"
#include "host/tools/batch/table.hpp"
#include "host/tools/batch/task.hpp"
#include "tracegap/error.hpp"
#include "tracegap/log.hpp"

namespace tracegap::batching {
namespace {

namespace fs = std::filesystem;

struct RowFiles {
  TRACEGAP_OPTION(std::string, first, {}, .help = "A model file");
  TRACEGAP_OPTION(std::string, second, {}, .help = "The one to compare it with");
  TRACEGAP_OPTION(std::string, policy_out, {}, .help = "Write the policy, as JSON");
  TRACEGAP_OPTION(std::string, report, {}, .help = "Write the result as a page of HTML");
};

struct RowOptions {
  RowFiles files{};
  CompareOptions comparing{};
  ReadOptions reading{};
  Narrowing narrowing{};

  Options columns(bool for_diff) {
    return without_simulator_options(for_diff ? options_of(files, comparing, reading, narrowing)
                                              : options_of(files, comparing, reading));
  }
};

/// "Early stop" and "--early-stop" are `early_stop`.
std::string option_named(const std::string& column) {
  return fmt::format("{}", fmt::join(split(lowercase(column), " _-"), "_"));
}

/// Undoes a spreadsheet's decimal comma. Digits in groups could mean either, and are refused.
std::string plain_number(std::string cell, const Option& option) {
  using enum Option::Kind;
  const std::size_t mark = cell.find_first_of(".,");
  const bool is_grouped =
      mark != std::string::npos && cell.size() == mark + 4 && to_count(cell.substr(mark + 1));
  require(
      option.kind() != kCount || !is_grouped,
      fmt::format(
          "`{}` has '{}', whose mark could be a decimal point or group digits. Write plain digits.",
          option.name(), cell));
  if (option.kind() == kCount || option.kind() == kReal || option.kind() == kSize)
    std::ranges::replace(cell, ',', '.');
  return cell;
}

class ManifestReader {
 public:
  ManifestReader(const fs::path& path, const BatchOptions& options)
      : path_(path), options_(options), plan_{.manifest = path, .spelling = options.spelling} {}

  BatchPlan read(const Table& table) && {
    std::set<std::string> seen;
    for (const std::string& column : table.header.cells) {
      keys_.push_back(option_named(column));
      if (column.empty() || seen.insert(keys_.back()).second) continue;
      throw InputError(path_.string(), table.header.line,
                       fmt::format("there are two columns '{}'. Rename or remove one.", column));
    }
    if (table.rows.empty())
      throw InputError(path_.string(), table.header.line,
                       "no row follows this header. Add one for each pair.");
    note_near_misses(table.header);
    for (const TableRow& row : table.rows) read_row(table.header.cells, row);
    return std::move(plan_);
  }

 private:
  /// A misspelt option would be carried along as data, and its rows run at the default.
  void note_near_misses(const TableRow& header) {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto near = std::ranges::find_if(
          columns_, [&](const Option& each) { return one_letter_apart(each.name(), keys_[i]); });
      if (near == columns_.end() || std::ranges::count(columns_, keys_[i], &Option::name) != 0)
        continue;
      plan_.notes.push_back(fmt::format(
          "{}:{}: the column '{}' is no option, so it is only carried along. Was '{}' meant?",
          path_.filename().string(), header.line, header.cells[i], near->name()));
    }
  }

  [[nodiscard]] fs::path beside_manifest(std::string name) const {
    if (name.empty()) return {};
    if (std::error_code missing; !fs::exists(path_.parent_path() / name, missing))
      std::ranges::replace(name, '\\', '/');
    return path_.parent_path() / name;
  }

  void read_row(const std::vector<std::string>& header, const TableRow& row) {
    Task& task = plan_.tasks.emplace_back(Task{{}, {}, options_.defaults});
    task.line = row.line;
    row_ = {{}, options_.defaults, options_.reading, options_.narrowing};
    row_.comparing.threads = 0;
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (const Error& error) {
        if (task.error.empty())
          task.error = InputError(path_.filename().string(), row.line, error.what()).what();
      }
    };
    attempt([&] {
      require(row.cells.size() <= header.size(),
              "this row has more cells than the header. Put quotes round a cell that holds the "
              "separator.");
    });
    for (std::size_t i = 0; i < header.size(); ++i) {
      const std::string cell = i < row.cells.size() ? row.cells[i] : "";
      const auto option = std::ranges::find(columns_, keys_[i], &Option::name);
      if (option == columns_.end() && !(header[i].empty() && cell.empty())) {
        task.extra.emplace_back(header[i].empty() ? fmt::format("column {}", i + 1) : header[i],
                                cell);
      } else if (!cell.empty()) {
        attempt([&] { option->set(plain_number(cell, *option)); });
      }
    }
    task.names = {row_.files.first, row_.files.second};
    task.options = row_.comparing;
    if (options_.diff) task.narrowing = row_.narrowing;
    task.policy_out = beside_manifest(row_.files.policy_out);
    task.report = beside_manifest(row_.files.report);
    for (const std::string& name : task.names) {
      if (named_.insert(name).second) plan_.inputs.push_back(beside_manifest(name));
    }
    attempt([&] {
      require(!task.names[0].empty() && !task.names[1].empty(),
              "this row needs a file under both 'first' and 'second'.");
      check_row_options(task.options, options_.diff ? &row_.narrowing : nullptr);
      check_writable("`policy_out`", task.policy_out);
      check_writable("`report`", task.report);
      for (std::size_t side = 0; side < 2; ++side)
        task.sources[side] = source(task.names[side], row_.reading);
    });
  }

  std::size_t source(const std::string& name, const ReadOptions& reading) {
    const fs::path path = beside_manifest(name);
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    const auto [entry, fresh] =
        known_.try_emplace({missing ? path : real, changed_options(reading)}, plan_.sources.size());
    if (fresh) plan_.sources.push_back({name, path, reading});
    return entry->second;
  }

  const fs::path& path_;
  const BatchOptions& options_;
  std::vector<std::string> keys_;
  std::map<std::pair<fs::path, std::string>, std::size_t> known_;
  std::set<std::string> named_;
  RowOptions row_;
  Options columns_ = row_.columns(options_.diff);
  BatchPlan plan_;
};

void add_source(BatchPlan& plan, const ModelSource& model, const ReadOptions& reading) {
  const auto* path = std::get_if<fs::path>(&model);
  if (path != nullptr) plan.inputs.push_back(*path);
  plan.sources.push_back(
      {path != nullptr ? path->string() : std::get<Model>(model).name(), model, reading});
}

template <class Item>
void require_distinct(std::string_view option, const std::vector<Item>& items) {
  require(std::set(items.begin(), items.end()).size() == items.size(),
          fmt::format("`{}` has a value twice. Give each once.", option));
}

}  // namespace

Model load(const Source& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source.origin);
  if (path == nullptr) return std::get<Model>(source.origin);
  if (is_log_file(*path))
    require_ability(source.name, kLogAbilities, &Abilities::tables, "a batch");
  return formats::read_model_as(*path, source.name, source.reading);
}

std::string_view name_of(Perturbation kind) {
  return split(kPerturbationNames, "|").at(static_cast<std::size_t>(kind));
}

void check_row_options(const CompareOptions& options, const Narrowing* narrowing) {
  check_for_models({.options = options, .narrowing = narrowing});
  require(options.method != Method::kTransitions,
          "`method=transitions` gives no divergence, which a batch's tables need. Use 'compare'.");
}

BatchPlan parse_manifest(std::string_view text, const fs::path& path, const BatchOptions& options) {
  return ManifestReader(path, options)
      .read(parse_table(plain_text(text, path.string()), path.string(), {"first", "second"}));
}

BatchPlan read_manifest(const fs::path& path, const BatchOptions& options) {
  return parse_manifest(read_file(path), path, options);
}

BatchPlan all_pairs(const std::vector<ModelSource>& models, const BatchOptions& options) {
  BatchPlan plan{.spelling = options.spelling};
  const std::size_t pairs = models.size() * (models.size() - 1) / 2;
  require(models.size() >= 2 && pairs <= limits::kManifestRows,
          fmt::format("a matrix needs at least 2 models, and at most {} pairs.",
                      limits::kManifestRows));
  plan.family = pairs;
  CompareOptions each = options.defaults;
  each.alpha /= static_cast<double>(pairs);
  each.threads = 0;
  for (const ModelSource& model : models) add_source(plan, model, options.reading);
  for (std::size_t i = 0; i < models.size(); ++i) {
    for (std::size_t j = i + 1; j < models.size(); ++j)
      plan.tasks.push_back({{plan.sources[i].name, plan.sources[j].name}, {i, j}, each});
  }
  for (Task& task : plan.tasks)
    task.narrowing = options.diff ? std::optional(options.narrowing) : std::nullopt;
  return plan;
}

BatchPlan perturbed_copies(const ModelSource& model, const SweepOptions& options) {
  check_ranges(options);
  require_distinct("kinds", options.kinds);
  require_distinct("strengths", options.strengths);
  const std::size_t rows = options.kinds.size() * options.strengths.size() * options.seeds;
  require(rows <= limits::kManifestRows,
          fmt::format("a sweep has at most {} rows, and this has {}. Lower `seeds`.",
                      grouped(limits::kManifestRows), grouped(rows)));
  BatchPlan plan{.spelling = options.batch.spelling};
  add_source(plan, model, options.batch.reading);
  Source& source = plan.sources[0];
  // A fault in the one model would be every row's.
  require_states(plan.swept.emplace(load(source)), "a sweep");
  Task task{.names = {source.name},
            .options = options.batch.defaults,
            .narrowing = options.batch.narrowing};
  task.options.threads = 0;
  for (const Perturbation kind : options.kinds) {
    for (const double strength : options.strengths) {
      for (std::uint32_t seed = 0; seed < options.seeds; ++seed) {
        // Fingerprints and stored results tell the copies apart by this name.
        task.names[1] = fmt::format("{} at {}, seed {}", name_of(kind), strength, seed);
        task.perturbation = PerturbOptions{kind, strength, seed};
        plan.tasks.push_back(task);
      }
    }
  }
  return plan;
}

void guard_outputs(const BatchPlan& plan, const BatchOptions& options) {
  OutputGuard guard;
  guard.reads(plan.manifest);
  for (const fs::path& input : plan.inputs) guard.reads(input);
  for (const auto& [writer, path] : {std::pair{"`output`", options.output},
                                     {"`output`", superseded_path(options.output)},
                                     {"`csv`", options.csv},
                                     {"`report`", options.report}}) {
    guard.writes(writer, path);
  }
  check_writable("`csv`", options.csv);
  check_writable("`report`", options.report);
  for (const Task& task : plan.tasks) {
    try {
      guard.writes(fmt::format("the policy of line {}", task.line), task.policy_out);
      guard.writes(fmt::format("the report of line {}", task.line), task.report);
    } catch (const Error& error) {
      throw InputError(plan.manifest.string(), task.line, error.what());
    }
  }
}

std::string spelled_note(const BatchPlan& plan, std::string_view note) {
  BatchOptions known;
  return respelled(note, options_of(known), plan.spelling);
}

std::string spelled_error(const BatchPlan& plan, std::string_view error) {
  if (plan.manifest.empty()) return spelled_note(plan, error);
  RowOptions row;
  return spelled_note(plan, respelled(error, row.columns(true), [](std::string_view mention) {
                        const std::size_t mark = mention.find('=');
                        const std::string column =
                            fmt::format("the column '{}'", mention.substr(0, mark));
                        return mark == std::string_view::npos
                                   ? column
                                   : fmt::format("'{}' in {}", mention.substr(mark + 1), column);
                      }));
}

}  // namespace tracegap::batching
