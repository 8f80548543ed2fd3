#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "host/api/planner.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/core/output_guard.hpp"
#include "host/core/plain_text.hpp"
#include "host/core/spelling.hpp"
#include "host/io/models/registry.hpp"
#include "host/io/text/csv.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/tools/batch/task.hpp"
#include "tracegap/log.hpp"

namespace tracegap::batching {
namespace {

namespace fs = std::filesystem;

struct RowFiles {
  TRACEGAP_OPTION(std::string, first, {}, .help = "A model file or a log");
  TRACEGAP_OPTION(std::string, second, {}, .help = "The one to compare it with");
  TRACEGAP_OPTION(std::string, policy_out, {}, .help = "Write the policy, as JSON");
  TRACEGAP_OPTION(std::string, report, {}, .help = "Write the result as a page of HTML");
};

struct RowOptions {
  RowFiles files{};
  DiffOptions running{};
  ReadOptions reading{};
  LogOptions logs{};

  Options columns(bool for_diff) {
    const auto [comparing, narrowing] = std::tie(running.comparing, running.narrowing);
    return batch_options(for_diff ? options_of(files, comparing, reading, logs, narrowing)
                                  : options_of(files, comparing, reading, logs));
  }
};

/// A row's threads are its share of the batch's, unless it has a column for them.
DiffOptions row_defaults(const BatchOptions& options) {
  DiffOptions defaults{options.narrowing, options.defaults};
  defaults.comparing.threads = 0;
  return defaults;
}

/// As a spreadsheet's row is meant: trimmed, and without the empty cells at its end.
std::vector<std::string> tidied(const auto& cells) {
  std::vector<std::string> tidy;
  tidy.reserve(cells.size());
  for (const auto& cell : cells) tidy.emplace_back(trimmed(cell));
  while (!tidy.empty() && tidy.back().empty()) tidy.pop_back();
  return tidy;
}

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
      : path_(path), options_(options), plan_{options.diff, options.spelling} {}

  BatchPlan read(std::string_view text) && {
    formats::CsvSplitter splitter(path_.native(), take_header(text));
    check_header();
    // All are split before any is read, so that too many get a quick refusal.
    std::vector<std::pair<u64, std::vector<std::string>>> rows;
    const auto keep = [&](formats::Cells cells, u64 line) {
      std::vector<std::string> tidy = tidied(cells);
      if (!tidy.empty() && tidy != header_) rows.emplace_back(line, std::move(tidy));
      top_.at(line).check_limit(rows.size(), limits::kManifestRows, "rows", "Split the table");
    };
    formats::CsvRows split;
    // Line by line, since a comment's quotes are not the table's.
    splitter.feed(std::string(top_.line, '\n'));
    for (u64 fed = top_.line; !text.empty(); ++fed) {
      const std::string_view line = take_line(text);
      if (splitter.is_in_a_row(fed) || !line.starts_with('#')) splitter.feed(line);
      splitter.feed("\n");
      splitter.hand_over(split);
      split.for_each(keep);
    }
    splitter.finish();
    top_.check(!rows.empty(), "no row follows this header. Add one for each pair.");
    for (const auto& [line, cells] : rows) read_row(line, cells);
    plan_.manifest = path_;
    return std::move(plan_);
  }

 private:
  /// The header is the first row that has both files' columns. Returns its separator.
  char take_header(std::string_view& text) {
    for (top_.line = 1; !text.empty(); ++top_.line) {
      const std::string_view line = take_line(text);
      for (const char separator : {'\t', ';', ','}) {
        header_ = tidied(formats::cells_of(line, separator));
        const auto has = [&](const char* name) {
          return std::ranges::count(header_, name, lowercase);
        };
        if (has("first") != 0 && has("second") != 0) return separator;
      }
    }
    top_.at(1).fail(
        "no row names the columns 'first' and 'second'. Add that header, with commas, semicolons "
        "or tabs between its cells.");
  }

  void check_header() {
    std::set<std::string> seen;
    for (const std::string& column : header_) {
      const std::string& key = keys_.emplace_back(option_named(column));
      top_.check(column.empty() || seen.insert(key).second,
                 "there are two columns '{}'. Rename or remove one.", column);
      // A misspelt option would be carried along as data, and its rows run at the default.
      const auto near = std::ranges::find_if(
          columns_, [&](const Option& each) { return one_letter_apart(each.name(), key); });
      if (near == columns_.end() || std::ranges::count(columns_, key, &Option::name) != 0) continue;
      plan_.notes.push_back(Location{path_.filename().native(), top_.line}.note(
          "the column '{}' is no option, so it is only carried along. Was '{}' meant?", column,
          near->name()));
    }
  }

  [[nodiscard]] fs::path beside_manifest(std::string name) const {
    if (name.empty()) return {};
    if (std::error_code missing; !fs::exists(path_.parent_path() / name, missing))
      std::ranges::replace(name, '\\', '/');
    return path_.parent_path() / name;
  }

  void read_row(u64 line, const std::vector<std::string>& cells) {
    RowTask& task = plan_.tasks.emplace_back();
    task.line = line;
    row_ = {{}, row_defaults(options_), options_.reading, options_.logs};
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (const Error& error) {
        if (task.error.empty())
          task.error = InputError(path_.filename().string(), line, error.what()).what();
      }
    };
    attempt([&] {
      require(cells.size() <= header_.size(),
              "this row has more cells than the header. Put quotes round a cell that holds the "
              "separator.");
    });
    for (std::size_t i = 0; i < header_.size(); ++i) {
      const std::string cell = i < cells.size() ? cells[i] : "";
      const auto option = std::ranges::find(columns_, keys_[i], &Option::name);
      if (option == columns_.end() && !(header_[i].empty() && cell.empty())) {
        task.extra.emplace_back(header_[i].empty() ? fmt::format("column {}", i + 1) : header_[i],
                                cell);
      } else if (!cell.empty()) {
        attempt([&] { option->set(plain_number(cell, *option)); });
      }
    }
    task.names = {row_.files.first, row_.files.second};
    task.options = row_.running;
    task.policy_out = beside_manifest(row_.files.policy_out);
    task.report = beside_manifest(row_.files.report);
    for (const std::string& name : task.names) {
      if (named_.insert(name).second) plan_.inputs.push_back(beside_manifest(name));
    }
    attempt([&] {
      require(!task.names[0].empty() && !task.names[1].empty(),
              "this row needs a file under both 'first' and 'second'.");
      check_writable("`policy_out`", task.policy_out);
      check_writable("`report`", task.report);
      for (std::size_t side = 0; side < 2; ++side) task.sources[side] = source(task.names[side]);
      check_row_options(
          task.options, options_.diff,
          plan_.sources[task.sources[0]].is_log || plan_.sources[task.sources[1]].is_log);
    });
  }

  std::size_t source(const std::string& name) {
    row_.logs.max_memory = row_.running.comparing.max_memory;
    const fs::path path = beside_manifest(name);
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    const auto [entry, fresh] =
        known_.try_emplace({missing ? path : real, changed_options(row_.reading) +
                                                       changed_options(row_.logs, {"max_memory"})},
                           plan_.sources.size());
    if (fresh)
      plan_.sources.push_back({name, path, row_.reading, row_.logs, is_log_file(path, row_.logs)});
    return entry->second;
  }

  const fs::path& path_;
  const BatchOptions& options_;
  /// The header's place, its cells, and the options that they would name.
  Location top_{path_.native()};
  std::vector<std::string> header_;
  std::vector<std::string> keys_;
  std::map<std::pair<fs::path, std::string>, std::size_t> known_;
  std::set<std::string> named_;
  RowOptions row_;
  Options columns_ = row_.columns(options_.diff);
  BatchPlan plan_;
};

void add_source(BatchPlan& plan, const ModelSource& origin, const BatchOptions& options) {
  Source source{"", origin, options.reading, options.logs};
  source.log_reading.max_memory = options.defaults.max_memory;
  if (const auto* path = std::get_if<fs::path>(&origin)) {
    plan.inputs.push_back(*path);
    source.name = *path;
    source.is_log = is_log_file(*path, options.logs);
  } else {
    source.name = load(source).name();
    source.is_log = std::holds_alternative<Log>(origin);
  }
  plan.sources.push_back(std::move(source));
}

template <class Item>
void require_distinct(std::string_view option, const std::vector<Item>& items) {
  require(std::set(items.begin(), items.end()).size() == items.size(),
          fmt::format("`{}` has a value twice. Give each once.", option));
}

}  // namespace

AnySystem load(const Source& source) {
  if (const auto* model = std::get_if<Model>(&source.origin)) return *model;
  if (const auto* log = std::get_if<Log>(&source.origin)) return *log;
  const auto& path = std::get<fs::path>(source.origin);
  if (source.is_log) return read_log(path, source.log_reading);
  return formats::read_model_as(path, source.name, source.reading);
}

std::string_view name_of(Perturbation kind) {
  return split(kPerturbationNames, "|").at(static_cast<std::size_t>(kind));
}

void check_row_options(const DiffOptions& options, bool is_diff, bool has_log) {
  // A row with a log is planned once that has been read.
  if (has_log) return check_options(options.comparing);
  check_for_models(
      {.options = options.comparing, .narrowing = is_diff ? &options.narrowing : nullptr});
  require(options.comparing.method != Method::kTransitions,
          "`method=transitions` gives no divergence, which a batch's tables need. Use 'compare'.");
}

BatchPlan parse_manifest(std::string_view text, const fs::path& path, const BatchOptions& options) {
  return ManifestReader(path, options).read(plain_text(text, path.string()));
}

BatchPlan all_pairs(const std::vector<ModelSource>& models, const BatchOptions& options) {
  BatchPlan plan{options.diff, options.spelling};
  const std::size_t pairs = models.size() * (models.size() - 1) / 2;
  require(models.size() >= 2 && pairs <= limits::kManifestRows,
          fmt::format("a matrix needs at least 2 models or logs, and at most {} pairs.",
                      limits::kManifestRows));
  plan.family = pairs;
  DiffOptions each = row_defaults(options);
  each.comparing.alpha /= static_cast<double>(pairs);
  for (const ModelSource& model : models) add_source(plan, model, options);
  for (std::size_t i = 0; i < models.size(); ++i) {
    for (std::size_t j = i + 1; j < models.size(); ++j)
      plan.tasks.push_back({{plan.sources[i].name, plan.sources[j].name}, {i, j}, each});
  }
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
  BatchPlan plan{true, options.batch.spelling};
  add_source(plan, model, options.batch);
  Source& source = plan.sources[0];
  // A fault in the one model would be every row's.
  if (source.is_log) require_ability(source.name, kLogAbilities, &Abilities::tables, "a sweep");
  require_states(plan.swept.emplace(*load(source).model()), "a sweep");
  RowTask task{.names = {source.name}, .options = row_defaults(options.batch)};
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
