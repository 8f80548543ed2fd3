#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "host/io/logs/builder.hpp"
#include "host/io/logs/spare_columns.hpp"

namespace tracegap::logs {

/// Reads rows of cells under a header. In JSON and XES, the header grows as keys turn up.
class RowReader : private LogBuilder {
 public:
  RowReader(const std::string& name, const LogOptions& options)
      : LogBuilder(name, options), names_(options.columns) {}

  using LogBuilder::at, LogBuilder::begin, LogBuilder::check_in, LogBuilder::note;

  [[nodiscard]] const ColumnNames& names() const { return names_; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }

  void set_header(std::vector<std::string> header, u64 line);
  [[nodiscard]] bool has_column(const std::string& key) const { return columns_.contains(key); }
  /// Adds it to the header if it is new.
  u32 column_of(const std::string& key, u64 line);
  /// The columns that an event log declares to be its activity.
  void set_classifier(std::vector<u32> columns) { classifier_ = std::move(columns); }
  void note_that_cells_are_typed() { log_.is_typed = true; }
  /// Whether the column has a role. The others' cells are wanted only while `spare` is sampling.
  [[nodiscard]] bool is_used(u32 column);
  [[nodiscard]] SpareColumns& spare() { return spare_; }
  /// The first that has the role, if any.
  [[nodiscard]] std::optional<u32> column_for(Role role);

  /// A row that says which episode it is in. Missing cells at its end are empty.
  void take_row(formats::Cells cells, u64 line);
  /// A row of the episode that was begun last.
  void take_step(formats::Cells cells, u64 line);

  Log finish() &&;

 private:
  void settle_roles() {
    if (is_used_.size() != header_.size()) find_roles();
  }
  void find_roles();
  std::string_view value(formats::Cells cells, Role role) {
    const std::vector<u32>& columns = roles_[role];
    if (columns.size() > 1) return joined_value(cells, role);
    return columns.empty() || columns[0] >= cells.size() ? std::string_view() : cells[columns[0]];
  }
  std::string_view joined_value(formats::Cells cells, Role role);
  bool flag(formats::Cells cells, Role role, u64 line) {
    const std::string_view text = value(cells, role);
    return !text.empty() && text != "0" && text != "False" && is_true(trimmed(text), role, line);
  }
  [[nodiscard]] bool is_true(std::string_view text, Role role, u64 line) const;
  [[nodiscard]] bool has(Role role) const { return !roles_[role].empty(); }
  std::string_view activity(formats::Cells cells);
  void check_names() const;
  [[noreturn]] void fail_for_want_of(Role role) const;

  ColumnNames names_;
  std::vector<std::string> header_;
  absl::flat_hash_map<std::string, u32> columns_;
  u64 header_line_ = 1;
  Roles roles_;
  std::vector<bool> is_used_;
  std::vector<u32> classifier_;
  SpareColumns spare_;
  /// Of the numbers that vectors are joined from.
  Notation notation_;
  /// Whether the flag of termination stands for either kind of ending.
  bool is_flag_done_ = false;
  bool has_steps_ = false;
  std::array<std::string, kRoles> joined_;
  /// Where no column names episodes, so that their endings must tell them apart.
  u64 episodes_begun_ = 0;
  bool is_in_an_episode_ = false;
};

/// Text in pieces, each valid until the next is asked for. The first is large enough to hold any
/// header, and an empty one is the end.
using NextPiece = std::function<std::string_view()>;

/// Whether a line near the top of the text names a log's episodes and observations.
bool has_log_header(std::string_view text, const ColumnNames& names);

/// A reader for each format. Each throws `InputError`.
void read_table(std::string_view first, const NextPiece& next, RowReader& rows);
void read_json_lines(std::string_view first, const NextPiece& next, RowReader& rows);
/// `is_decoded` overrules the encoding that the XML declares.
void read_xes(std::string_view first, const NextPiece& next, RowReader& rows, bool is_decoded);

}  // namespace tracegap::logs
