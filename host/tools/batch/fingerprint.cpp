// Version 1 of the results fixes how the options that it knew are written here. Later ones follow.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/crc.hpp>
#include <fstream>
#include <tuple>

#include "host/core/files.hpp"
#include "host/core/memory.hpp"
#include "host/io/models/registry.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::batching {
namespace {

using Crc = boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~u64{0}, ~u64{0}, true, true>;

std::string checksum(std::string_view bytes, Crc crc = Crc()) {
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:016x}", crc.checksum());
}

/// A log may be larger than the memory.
std::string checksum_of_log(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Crc crc;
  for (std::string piece(1 << 16, '\0'); file;)
    crc.process_bytes(piece.data(), file.read(piece.data(), std::ssize(piece)).gcount());
  return file.eof() ? checksum("", crc) : throw Error("it cannot be read");
}

/// Empty if it cannot be read. The row reports that when it runs.
std::string checksum_of(const Source& source) {
  namespace fs = std::filesystem;
  try {
    std::vector<std::string> notes;
    const auto* path = std::get_if<fs::path>(&source.origin);
    // A pipe can be read only once, and a log in memory has no bytes of its own. So these are never
    // taken to be unchanged.
    if (path != nullptr ? fs::is_other(*path) : source.is_log)
      return std::to_string(fs::file_time_type::clock::now().time_since_epoch().count());
    if (source.is_log) return checksum_of_log(*path) + changed_options(source.log_reading);
    return fmt::format(
        "{} {} {}{}", static_cast<int>(source.reading.dot_kind), source.reading.observe_labels,
        path != nullptr ? checksum(load_file(*path).bytes)
                        : checksum(formats::format_to_write("model.json")
                                       .write(std::get<Model>(source.origin), notes)),
        changed_options(source.reading, {"dot_kind", "observe_labels"}));
  } catch (const std::runtime_error&) {
    return "";
  }
}

}  // namespace

void add_fingerprints(BatchPlan& plan) {
  std::vector<std::string> sums;
  for (Source& source : plan.sources)
    source.missing = sums.emplace_back(checksum_of(source)).empty();
  for (RowTask& task : plan.tasks) {
    if (!task.error.empty()) continue;
    const CompareOptions& o = task.options.comparing;
    task.fingerprint = checksum(fmt::format(
        "{}{}{}{}",
        std::tuple{task.names, sums[task.sources[0]], sums[task.sources[1]], o.tree_horizon(),
                   o.gamma, o.episodes.value_or(kDefaultEpisodes), o.alpha, o.seed, o.early_stop,
                   static_cast<int>(o.matching.match), o.matching.common_actions,
                   o.matching.observe_rewards, o.matching.observations,
                   static_cast<int>(o.method == Method::kAuto ? Method::kConditioned : o.method),
                   o.runs, memory_limit(o.max_memory, 0), task.policy_out.filename().string(),
                   task.report.filename().string()},
        changed_options(o, {"horizon", "gamma", "episodes", "alpha", "seed", "early_stop", "match",
                            "common_actions", "observe_rewards", "observations", "reward_digits",
                            "method", "runs", "max_memory"}),
        plan.is_diff ? " diff" + changed_options(task.options.narrowing) : "",
        // For a log, these are not the same as their defaults for models.
        plan.sources[task.sources[0]].is_log || plan.sources[task.sources[1]].is_log
            ? changed_options(o)
            : ""));
  }
}

}  // namespace tracegap::batching
