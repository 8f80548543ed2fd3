#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <map>
#include <set>
#include <tuple>

#include "host/api/options.hpp"
#include "host/base/checks.hpp"
#include "host/base/files.hpp"
#include "host/base/limits.hpp"
#include "host/batch/table.hpp"
#include "host/batch/task.hpp"
#include "host/formats/registry.hpp"
#include "host/formats/text.hpp"
#include "host/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::batching {
namespace {

namespace fs = std::filesystem;

/// "Early stop" and "early_stop" are "--early-stop".
std::string option_named(const std::string& column) {
  return fmt::format("--{}", fmt::join(split(lowercase(column), " _-"), "-"));
}

/// Undoes a spreadsheet's decimal comma. Digits in groups could mean either, and are refused.
std::string plain_number(std::string cell, const Flag& option) {
  const std::size_t mark = cell.find_first_of(".,");
  const bool is_grouped = mark != std::string::npos && cell.size() == mark + 4 &&
                          formats::to_count(cell.substr(mark + 1));
  require(
      option.placeholder != "N" || !is_grouped,
      fmt::format(
          "{} has '{}', whose mark could be a decimal point or group digits. Write plain digits.",
          option.name, cell));
  if (option.placeholder == "N" || option.placeholder == "X" || option.placeholder == "SIZE")
    std::ranges::replace(cell, ',', '.');
  return cell;
}

class ManifestReader {
 public:
  ManifestReader(const fs::path& path, const BatchOptions& options)
      : path_(path), options_(options) {}

  Plan read(const Table& table) && {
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
    for (const TableRow& row : table.rows) read_row(table.header.cells, row);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] fs::path beside_manifest(std::string name) const {
    if (std::error_code missing; !fs::exists(path_.parent_path() / name, missing))
      std::ranges::replace(name, '\\', '/');
    return path_.parent_path() / name;
  }

  void read_row(const std::vector<std::string>& header, const TableRow& row) {
    Task& task = plan_.tasks.emplace_back(Task{{}, {}, options_.defaults});
    task.options.threads = 0;
    ReadOptions reading = options_.reading;
    std::vector<Flag> options = flags_of(task.options);
    for (const Flag& option : flags_of(reading)) options.push_back(option);
    options.push_back(
        {"--first", "FILE", "", [&](const std::string& cell) { task.names[0] = cell; }});
    options.push_back(
        {"--second", "FILE", "", [&](const std::string& cell) { task.names[1] = cell; }});
    options.push_back({"--policy-out", "FILE", "",
                       [&](const std::string& cell) { task.policy_out = beside_manifest(cell); }});
    options.push_back({"--report", "FILE", "",
                       [&](const std::string& cell) { task.report = beside_manifest(cell); }});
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
      const auto option = std::ranges::find(options, keys_[i], &Flag::name);
      if (option == options.end() && !(header[i].empty() && cell.empty())) {
        task.extra.emplace_back(header[i].empty() ? fmt::format("column {}", i + 1) : header[i],
                                cell);
      } else if (!cell.empty()) {
        attempt([&] { option->set(plain_number(cell, *option)); });
      }
    }
    attempt([&] {
      require(!task.names[0].empty() && !task.names[1].empty(),
              "this row needs a file under both 'first' and 'second'.");
      check_options(task.options);
      for (std::size_t side = 0; side < 2; ++side)
        task.sources[side] = source(task.names[side], reading);
    });
  }

  std::size_t source(const std::string& name, const ReadOptions& reading) {
    const fs::path path = beside_manifest(name);
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    const auto [entry, fresh] = known_.try_emplace(
        {missing ? path : real, reading.dot_kind, reading.observe_labels}, plan_.sources.size());
    if (fresh) plan_.sources.push_back({name, path, reading});
    return entry->second;
  }

  const fs::path& path_;
  const BatchOptions& options_;
  std::vector<std::string> keys_;
  std::map<std::tuple<fs::path, DotKind, bool>, std::size_t> known_;
  Plan plan_;
};

std::string checksum(std::string_view bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~u64{0}, ~u64{0}, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:016x}", crc.checksum());
}

std::string checksum_of(const Source& source) {
  try {
    std::vector<std::string> notes;
    const auto* path = std::get_if<fs::path>(&source.origin);
    // A pipe can be read only once, so it is never taken to be unchanged.
    if (path != nullptr && fs::is_other(*path))
      return std::to_string(fs::file_time_type::clock::now().time_since_epoch().count());
    return fmt::format(
        "{} {} {}", static_cast<int>(source.reading.dot_kind), source.reading.observe_labels,
        checksum(path != nullptr ? read_file(*path)
                                 : formats::format_to_write("model.json")
                                       .write(std::get<Model>(source.origin), notes)));
  } catch (const std::runtime_error&) {
    // The row reports it when it runs.
    return "";
  }
}

}  // namespace

Plan parse_manifest(std::string_view text, const fs::path& path, const BatchOptions& options) {
  return ManifestReader(path, options)
      .read(parse_table(formats::plain_text(text, path.string()), path.string(),
                        {"first", "second"}));
}

Plan read_manifest(const fs::path& path, const BatchOptions& options) {
  return parse_manifest(read_file(path), path, options);
}

Plan all_pairs(const std::vector<ModelSource>& models, const BatchOptions& options) {
  Plan plan;
  const std::size_t pairs = models.size() * (models.size() - 1) / 2;
  require(models.size() >= 2 && pairs <= limits::kManifestRows,
          fmt::format("a matrix needs at least 2 models, and at most {} pairs.",
                      limits::kManifestRows));
  plan.family = pairs;
  CompareOptions each = options.defaults;
  each.alpha /= static_cast<double>(pairs);
  each.threads = 0;
  for (const ModelSource& model : models) {
    const auto* path = std::get_if<fs::path>(&model);
    plan.sources.push_back(
        {path != nullptr ? path->string() : std::get<Model>(model).name(), model, options.reading});
  }
  for (std::size_t i = 0; i < models.size(); ++i) {
    for (std::size_t j = i + 1; j < models.size(); ++j)
      plan.tasks.push_back({{plan.sources[i].name, plan.sources[j].name}, {i, j}, each});
  }
  return plan;
}

void add_fingerprints(Plan& plan) {
  std::vector<std::string> sums;
  sums.reserve(plan.sources.size());
  for (const Source& source : plan.sources) sums.push_back(checksum_of(source));
  for (Task& task : plan.tasks) {
    if (!task.error.empty()) continue;
    const CompareOptions& o = task.options;
    task.fingerprint = checksum(fmt::format(
        "{}",
        std::tuple{task.names, sums[task.sources[0]], sums[task.sources[1]], o.horizon, o.gamma,
                   o.episodes, o.alpha, o.seed, o.early_stop, static_cast<int>(o.matching.match),
                   o.matching.common_actions, o.matching.observe_rewards, o.matching.observations,
                   static_cast<int>(o.method), o.runs, o.max_memory,
                   task.policy_out.filename().string(), task.report.filename().string()}));
  }
}

}  // namespace tracegap::batching
