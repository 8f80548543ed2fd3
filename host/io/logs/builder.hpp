#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/logs/layout.hpp"
#include "host/io/logs/series_writer.hpp"
#include "host/io/logs/times.hpp"

namespace tracegap::logs {

/// A step, as text. A part that is empty is absent. With no action, it may be a reset.
struct StepText {
  std::string_view action{};
  std::string_view observation{};
  /// The observation before the action, where a row has both.
  std::string_view before{};
  std::string_view reward{};
  std::string_view time{};
  bool terminated = false;
  bool truncated = false;
};

/// Gathers rows, which may come in any order, into episodes. Faults throw `InputError`.
class LogBuilder {
 public:
  LogBuilder(std::string name, LogOptions options);

  /// With 0, the file as a whole.
  [[nodiscard]] Location at(u64 line) const { return {log_.name, line}; }

  /// The rows that follow are this episode's, whose id is not empty. `begin` makes a new one even
  /// if the id is taken.
  void enter(std::string_view id);
  void begin(std::string_view id);
  void add(const StepText& row, u64 line);

  /// Throws `Abandoned` if reading is to be given up. Call it for each piece of text, since one may
  /// hold no row.
  void check_in() const;

  void note(std::string text) { log_.notes.push_back(std::move(text)); }
  /// Counts from 0 in the order of their first rows. Empty while the episode is left out.
  [[nodiscard]] std::optional<u32> episode() const { return episode_; }

  /// What the header says of the rows.
  struct Clues {
    LayoutClue layout{Layout::kAfter};
    /// No two rows of an episode may then have the same time.
    bool times_count_steps = false;
    /// The time's column, unless the user chose it. Rows that tie then keep the order of the file.
    std::string usual_time{};
    /// Whether a truncation is more than the end of a record.
    bool flags_time_limits = false;
  };
  Log finish(const Clues& clues) &&;

 protected:
  LogOptions options_;
  LogData log_;
  /// Whether no column names the episodes, so that the order of the rows must be their own.
  bool parts_by_flags_ = false;

 private:
  enum Mark : u32 { kStep, kLastStep, kTruncatedStep, kImpliedReset };

  void store(u32 episode, const StepText& row, Time time, Mark mark, const Location& where);
  void imply_reset(u32 episode, const StepText& row, Time time, const Location& where);
  [[nodiscard]] bool is_kept(std::string_view id) const;
  [[nodiscard]] u64 bytes() const;
  void fit_in_memory();
  void halve();
  void select(const PackedColumn& rows);
  void put_in_order(const Clues& clues);
  /// Returns whether they were out of order.
  [[nodiscard]] bool sort_by_time(std::span<u32> rows) const;
  void find_endings(const Clues& clues);
  [[nodiscard]] u32 actions_in(u32 first_row, u32 last_row) const;
  [[nodiscard]] Time time_at(u64 row) const { return Time{times_[row]} + time_remainders_[row]; }
  [[nodiscard]] Location at_row(u64 row) const { return at(static_cast<u64>(lines_[row])); }

  SeriesWriter actions_{"action"};
  SeriesWriter observations_{"observation"};
  SeriesWriter rewards_{"reward", true};
  TimeReader time_reader_;
  /// By row.
  PackedColumn episodes_;
  PackedColumn times_;
  PackedColumn time_remainders_;
  PackedColumn marks_;
  PackedColumn lines_;

  std::string id_;
  std::optional<u32> episode_;
  /// By episode, where rows imply a reset: the time of the earliest.
  std::vector<Time> earliest_;
  std::string last_observation_;
  u32 last_episode_ = 0;
  Time last_time_ = 0;
  bool has_times_ = false;
  bool is_in_order_ = true;
  u64 repeated_ids_ = 0;
  u64 calls_ = 0;
  /// One episode in two to this power is kept.
  u32 halvings_ = 0;
};

}  // namespace tracegap::logs
