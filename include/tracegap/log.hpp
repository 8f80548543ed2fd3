// Systems that were recorded. docs/logs.md gives the formats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap {

struct LogData;

/// Whether a row's observation came before its action, or after it.
enum class Layout { kAuto, kBefore, kAfter };

struct LogOptions {
  TRACEGAP_OPTION(std::vector<std::string>, columns, {},
                  .help = "A log's columns, as episode=NAME,action=NAME,observation=NAME",
                  .serves = "logs");
  TRACEGAP_OPTION(bool, complete, false,
                  .help = "Each episode of a log ended where its record does", .serves = "logs");
  /// A log takes under a third of it. Of a larger one, a random share of the episodes is kept.
  TRACEGAP_MAX_MEMORY_OPTION;
  /// It does not overrule a log's next observations or blank actions, which leave no doubt.
  TRACEGAP_OPTION(Layout, layout, Layout::kAuto,
                  .help = "Whether a row's observation came before its action, or after it",
                  .choices = "auto|before|after", .serves = "logs");
  TRACEGAP_OPTION(std::string, encoding, {},
                  .help = "That of a log's text, such as utf-16 or cp1252, if it is not UTF-8",
                  .serves = "logs");
  /// Called many times a second while reading. Returning false gives up.
  std::function<bool()> keep_reading{};
};

struct LoggedStep {
  /// An index in the log's actions, or 0 if it has none.
  std::uint32_t action = 0;
  /// An index in its observations: the one that followed the action.
  std::uint32_t observation = 0;
  double reward = 0;
};

struct LoggedEpisode {
  std::string id{};
  /// The observation at reset.
  std::optional<std::uint32_t> reset{};
  std::vector<LoggedStep> steps{};
  /// Whether it ended at its last step. Any other only stopped being recorded.
  bool terminated = false;
};

/// Recorded episodes. Logs never change, so copies are cheap and threads may share them.
class Log {
 public:
  explicit Log(std::shared_ptr<const LogData> data) : data_(std::move(data)) {}

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::size_t episodes() const;
  /// Without the resets.
  [[nodiscard]] std::uint64_t steps() const;
  /// Each is empty where the log has real numbers instead. So are the actions where it has none.
  [[nodiscard]] const Symbols& actions() const;
  [[nodiscard]] const Symbols& observations() const;
  /// Whether its actions or its observations are real numbers.
  [[nodiscard]] bool is_continuous() const;
  [[nodiscard]] bool observed_at_reset() const;
  [[nodiscard]] bool has_rewards() const;
  /// Whether it says of each episode if it ended.
  [[nodiscard]] bool has_endings() const;
  /// If not, a step that terminates repeats the observation before it.
  [[nodiscard]] bool shows_last_observations() const;
  /// How its first episode begins, in words.
  [[nodiscard]] std::string first_steps() const;

  /// In the order of the file. Throws `Error` if the log is continuous.
  [[nodiscard]] LoggedEpisode episode(std::size_t index) const;

  /// What the reader passed over or had to decide.
  [[nodiscard]] const std::vector<std::string>& notes() const;

  /// The library's own form. It is not part of the stable interface.
  [[nodiscard]] const LogData& data() const { return *data_; }

 private:
  std::shared_ptr<const LogData> data_;
};

/// Whether the file is a log, not a model: by its extension, or else by how it begins.
bool is_log_file(const std::filesystem::path& path, const LogOptions& options = {});

/// Streams a table, JSON Lines or XES, gzipped or not. Throws `InputError`.
Log read_log(const std::filesystem::path& path, const LogOptions& options = {});

/// The same for text in memory. `name` stands for the file in messages.
Log parse_log(std::string_view text, const std::string& name = "<text>",
              const LogOptions& options = {});

/// A column of a table in memory, with a value for each row. NaN is an empty cell.
struct LogColumn {
  std::string name;
  std::span<const double> values;
  /// If there are any, the values are indices in them.
  std::vector<std::string> names{};
  /// In place of values: dates or times, in any one unit. The least number is an empty cell.
  std::span<const std::int64_t> ticks{};
};

/// Reads them as it would a file's columns. Throws `InputError`.
Log log_from_columns(const std::vector<LogColumn>& columns, const std::string& name = "<table>",
                     const LogOptions& options = {});

/// The same for a table that comes some rows at a time, until `next` gives no columns.
Log log_from_batches(const std::function<std::vector<LogColumn>()>& next, const std::string& name,
                     const LogOptions& options = {});

/// Throws `InputError` if there are none.
Log log_from_completions(std::vector<Completion> completions, const std::string& name = "<list>");

/// Gives so many independent episodes, and others for another seed.
using DrawEpisodes = std::function<Log(std::size_t count, std::uint64_t seed)>;

/// A system that gives whole episodes and cannot be steered, such as a sampler of text.
AnySystem sampler_system(std::string name, DrawEpisodes draw);
AnySystem sampler_system(std::string name, DrawEpisodesWhile draw);

}  // namespace tracegap
