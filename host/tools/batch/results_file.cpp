#include "host/tools/batch/results_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <utility>

#include "host/core/files.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/text/json_document.hpp"

namespace tracegap::batching {
namespace {

using formats::Json;

/// With its fingerprint, unless it failed. Throws `InputError` if it is not such a line.
std::pair<BatchRow, std::string> read_line(std::string_view line, const Location& where) try {
  constexpr std::array kVerdicts{"undetected", "different", "equivalent", "close", "undecided"};
  const formats::JsonDocument document(line, where.file);
  const formats::JsonValue root = document.root();
  root.check(document.format() == "tracegap-result", "it has another format.");
  BatchRow row;
  row.row = root["row"].count();
  row.first = root["first"].name();
  row.second = root["second"].name();
  row.json = std::string(line) + '\n';
  if (const auto error = root.find("error")) {
    row.error = error->name();
    return {row, ""};
  }
  row.verdict = static_cast<Verdict>(root["verdict"].choice(kVerdicts, "a verdict"));
  if (root.find("decided") && !root.is_set("decided")) row.verdict = Verdict::kUndecided;
  const formats::JsonValue p_value = root.find("p_adjusted").value_or(root["p_value"]);
  // A verdict from the models has no chance of being a false alarm.
  row.p_value = !p_value.is_null() ? p_value.number() : row.verdict == Verdict::kDifferent ? 0 : 1;
  row.episodes = root["episodes"].count(u64{1} << 53);
  if (!root["interval"].is_null()) {
    const std::vector<formats::JsonValue> ends = root["interval"].items(2, 2, "ends");
    row.estimate = {root["divergence"].any_number(), ends[0].any_number(), ends[1].any_number()};
  }
  return {row, root["fingerprint"].name()};
} catch (const InputError& error) {
  const std::string_view fault = std::string_view(error.what()).substr(where.file.size());
  where.fail(
      "this is not a result of a batch, so the file is left as it is. Give `output` another name. "
      "({})",
      fault.substr(fault.find(' ') + 1));
}

bool cannot_run(const BatchPlan& plan, const RowTask& task) {
  return !task.error.empty() || plan.sources[task.sources[0]].missing ||
         plan.sources[task.sources[1]].missing;
}

/// Takes one task with this key out of the map.
template <class Key>
std::optional<std::size_t> claim(std::multimap<Key, std::size_t>& tasks, const Key& key) {
  const auto found = tasks.lower_bound(key);
  if (found == tasks.end() || found->first != key) return std::nullopt;
  return tasks.extract(found).mapped();
}

}  // namespace

std::string result_line(const BatchPlan& plan, std::size_t index, Json fields) {
  const RowTask& task = plan.tasks[index];
  Json line{{"format", "tracegap-result"}, {"version", 1}, {"row", 0}};
  // An ordered object copies all that it holds whenever it grows.
  line.get_ref<Json::object_t&>().reserve(2 * (line.size() + fields.size()));
  line.update({{"first", task.names[0]}, {"second", task.names[1]}});
  for (auto& [name, value] : fields.get_ref<Json::object_t&>()) line[name] = std::move(value);
  if (const auto& it = task.perturbation)
    line.update({{"kind", name_of(it->kind)}, {"strength", it->strength}, {"seed", it->seed}});
  line.update({{"row", index + 1}, {"extra", Json::object()}});
  for (const auto& [column, cell] : task.extra) line["extra"][column] = cell;
  return formats::json_line(line);
}

BatchRow row_in(std::string_view line) {
  return read_line(line.substr(0, line.size() - 1), {"a result", 1}).first;
}

std::filesystem::path superseded_path(const std::filesystem::path& output) {
  return output.empty() ? "" : output.string() + ".superseded";
}

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  open_and_lock();
}

ResultsFile::~ResultsFile() {
  fsync(descriptor_);
  close(descriptor_);
}

void ResultsFile::open_and_lock() {
  const int opened = open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (opened < 0)
    throw Error(fmt::format("{}: cannot write it ({}). Check the folder.", path_.string(),
                            std::strerror(errno)));
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  // Some network file systems have no locks, and that is no reason to refuse.
  if (std::filesystem::is_regular_file(path_) && flock(opened, LOCK_EX | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK) {
    close(opened);
    throw Error(fmt::format(
        "{}: another batch is writing it. Wait for that one, or give `output` another name.",
        path_.string()));
  }
  descriptor_ = opened;
}

std::vector<std::string> ResultsFile::resume(const BatchPlan& plan,
                                             std::vector<std::string>& notes) {
  std::vector<std::string> lines(plan.tasks.size());
  if (!std::filesystem::is_regular_file(path_)) return lines;
  std::multimap<std::string, std::size_t> wanted;
  std::multimap<std::array<std::string, 2>, std::size_t> stalled;
  for (std::size_t task = 0; task < lines.size(); ++task) {
    if (cannot_run(plan, plan.tasks[task])) {
      stalled.emplace(plan.tasks[task].names, task);
    } else {
      wanted.emplace(plan.tasks[task].fingerprint, task);
    }
  }
  std::ifstream file(path_);
  if (!file) throw Error(fmt::format("{}: cannot read it. Check its permissions.", path_.string()));
  std::string kept;
  std::string superseded;
  bool changed = false;
  std::size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    constexpr std::string_view kOpening = R"({"format":"tracegap-result")";
    const bool is_torn =
        file.eof() && kOpening.starts_with(std::string_view(line).substr(0, kOpening.size()));
    const auto [row, fingerprint] = is_torn || trimmed(line).empty()
                                        ? std::pair<BatchRow, std::string>()
                                        : read_line(line, {path_.native(), number});
    std::string stays;
    if (fingerprint.empty()) {
      // A row that failed is run again.
    } else if (const auto task = claim(wanted, fingerprint)) {
      stays = lines[*task] = result_line(plan, *task, Json::parse(line));
    } else if (const auto waiting = claim(stalled, {row.first, row.second})) {
      stays = result_line(plan, *waiting, Json::parse(line));
      held_.insert(*waiting);
    } else {
      superseded += line + '\n';
    }
    kept += stays;
    changed = changed || file.eof() || stays != line + '\n';
  }
  if (!superseded.empty()) {
    const std::string aside = superseded_path(path_);
    const bool is_new = !std::filesystem::exists(aside);
    ResultsFile older(aside);
    if (std::error_code no_modes; is_new)
      std::filesystem::permissions(aside, std::filesystem::status(path_).permissions(), no_modes);
    older.append(superseded);
    notes.push_back(
        fmt::format("Results for rows that have changed or gone were moved to {}.", aside));
  }
  if (!held_.empty()) {
    notes.push_back(fmt::format(
        "{} keeps the earlier results of the rows that cannot run now ({}), for when they can.",
        path_.string(), held_.size()));
  }
  if (changed) {
    write_file(path_, kept);
    open_and_lock();
  }
  return lines;
}

void ResultsFile::add(std::size_t task, std::string_view line) {
  if (!held_.contains(task)) append(line);
}

void ResultsFile::append(std::string_view lines) {
  const off_t before = lseek(descriptor_, 0, SEEK_END);
  while (!lines.empty()) {
    const ssize_t written = write(descriptor_, lines.data(), lines.size());
    if (written < 0 && errno != EINTR) {
      const std::string cause = std::strerror(errno);
      // If this fails too, the next run drops the torn line.
      [[maybe_unused]] const int trimmed = ftruncate(descriptor_, before);
      throw Error(
          fmt::format("{}: cannot write it ({}). The finished rows are kept: free some space, and "
                      "run this again.",
                      path_.string(), cause));
    }
    lines.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

}  // namespace tracegap::batching
