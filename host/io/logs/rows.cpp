#include "host/io/logs/rows.hpp"

#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"

namespace tracegap::logs {
namespace {

constexpr std::size_t kMostColumns = 4 * limits::kRecordedNumbers;

/// As spreadsheets and data frames write an empty cell.
bool is_missing(std::string_view cell) {
  if (cell.empty() || cell[0] == '#')
    return cell.empty() || cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?');
  return cell.size() <= 4 && cell[0] > '9' &&
         (same_but_for_case(cell, "nan") || same_but_for_case(cell, "n/a") || cell == "NULL" ||
          cell == "<NA>");
}

/// "NA" is a real case's name, but R's word for an empty cell.
std::string_view unless_missing(std::string_view cell) {
  return is_missing(cell) || cell == "NA" ? "" : cell;
}

}  // namespace

void RowReader::set_header(std::vector<std::string> header, u64 line) {
  header_ = std::move(header);
  header_line_ = line;
  settle_roles();
  for (u32 column = 0; column < header_.size(); ++column) {
    at(line).check(!is_used_[column] || std::ranges::count(header_, header_[column]) == 1,
                   "two columns are named '{}'. Rename one.", header_[column]);
  }
  check_names();
}

u32 RowReader::column_of(const std::string& key, u64 line) {
  const u32 column = columns_.try_emplace(key, header_.size()).first->second;
  if (column < header_.size()) return column;
  at(header_line_ = line)
      .check_limit(column + 1, limits::kFields, "different keys", "Put a step's numbers in a list");
  header_.push_back(key);
  return column;
}

void RowReader::find_roles() {
  at(header_line_).check_limit(header_.size(), kMostColumns, "columns", "Log fewer");
  const Roles found = names_.find_in(header_, classifier_);
  is_used_.assign(header_.size(), false);
  for (std::size_t role = 0; role < kRoles; ++role) {
    if (has_steps_ && !roles_[role].empty() && found[role] != roles_[role]) {
      at(header_line_)
          .fail(
              "both '{}' and '{}' could be the {}. Use one key throughout, or choose with "
              "`columns`.",
              header_[roles_[role][0]], header_.back(), kRoleNames[role]);
    }
    for (const u32 column : found[role]) is_used_[column] = true;
  }
  roles_ = found;
  is_flag_done_ = is_named(header_, roles_[kTerminated], "done dones isdone");
}

bool RowReader::is_used(u32 column) {
  settle_roles();
  return is_used_[column];
}

std::optional<u32> RowReader::column_for(Role role) {
  settle_roles();
  return roles_[role].empty() ? std::nullopt : std::optional(roles_[role][0]);
}

void RowReader::fail_for_want_of(Role role) const {
  check_names();
  at(header_line_)
      .fail("nothing here is named as the {0}. Say which it is with `columns={0}=NAME`, from: {1}.",
            kRoleNames[role], list_names(header_));
}

void RowReader::check_names() const {
  for (std::size_t role = 0; role < kRoles; ++role) {
    const std::string given = names_.missing_from(header_, role);
    at(header_line_)
        .check(given.empty() || !roles_[role].empty(),
               "`columns` names '{}' as the {}, and there is none. Choose from: {}.", given,
               kRoleNames[role], list_names(header_));
  }
}

std::string_view RowReader::joined_value(formats::Cells cells, Role role) {
  const std::vector<u32>& columns = roles_[role];
  const auto cell = [&](u32 column) { return column < cells.size() ? cells[column] : ""; };
  if (std::ranges::all_of(columns, &std::string_view::empty, cell)) return "";
  std::string& joined = joined_[role];
  if (role == kTime) {
    // A date goes in front of a time of day. Any other time needs none.
    const std::string_view clock = trimmed(cell(columns.back()));
    if (clock.find(':') > 2) return clock;
    return joined.assign(cell(columns[0])).append(" ").append(clock);
  }
  joined = "(";
  for (const u32 column : columns) {
    const std::string_view part = trimmed(cell(column));
    if (joined.size() > 1) joined += ", ";
    joined += part.empty() || part == "NA" ? "nan" : part;
    if (!part.empty() && notation_.see(part))
      std::replace(joined.end() - std::ssize(part), joined.end(), ',', '.');
  }
  return joined += ')';
}

// An event with no transition is one that completes, so "complete" adds nothing to its name.
std::string_view RowReader::activity(formats::Cells cells) {
  const std::string_view name = value(cells, kObservation);
  const std::string_view transition = trimmed(value(cells, kLifecycle));
  if (name.empty() || transition.empty() || same_but_for_case(transition, "complete")) return name;
  log_.lifecycle = LogData::Lifecycle::kVaried;
  return joined_[kLifecycle] = fmt::format("{} ({})", name, lowercase(transition));
}

bool RowReader::is_true(std::string_view text, Role role, u64 line) const {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return same_but_for_case(text, word); });
  };
  if (is_one_of({"1", "true", "1.0", "1,0", "yes", "y", "t"})) return true;
  if (is_one_of({"false", "0", "0.0", "0,0", "no", "n", "f", "", "na", "nan"})) return false;
  at(line).fail("'{}' under '{}' is neither true nor false. Write one, or 1 or 0.",
                printable(text.substr(0, 40)), header_[roles_[role][0]]);
}

void RowReader::take_row(formats::Cells cells, u64 line) {
  settle_roles();
  if (!has(kObservation)) fail_for_want_of(kObservation);
  if (has(kEpisode)) {
    const std::string_view id = trimmed(value(cells, kEpisode));
    at(line).check(!is_missing(id) && id != "null",
                   "this row names no episode. Fill it in, or remove the row.");
    enter(id);
    return take_step(cells, line);
  }
  if (!has(kTerminated) && !has(kTruncated) && !has(kFirst)) fail_for_want_of(kEpisode);
  parts_by_flags_ = true;
  if (!is_in_an_episode_ || flag(cells, kFirst, line))
    enter(fmt::format_int(episodes_begun_++).c_str());
  take_step(cells, line);
  is_in_an_episode_ =
      has(kFirst) || !(flag(cells, kTerminated, line) || flag(cells, kTruncated, line));
}

void RowReader::take_step(formats::Cells cells, u64 line) {
  settle_roles();
  if (!has(kObservation)) fail_for_want_of(kObservation);
  has_steps_ = true;
  const bool truncated = flag(cells, kTruncated, line);
  StepText row{.action = unless_missing(value(cells, kAction)),
               .observation = has(kLifecycle) ? activity(cells) : value(cells, kObservation),
               .reward = has(kReward) ? unless_missing(trimmed(value(cells, kReward))) : "",
               .time = has(kTime) ? trimmed(value(cells, kTime)) : "",
               .terminated = flag(cells, kTerminated, line) && !(truncated && is_flag_done_),
               .truncated = truncated};
  if (has(kNextObservation) && !row.observation.empty())
    row.before = std::exchange(row.observation, value(cells, kNextObservation));
  if (const std::optional<u32> number = episode(); number && spare_.is_sampling())
    spare_.see(*number, cells, is_used_);
  add(row, line);
}

Log RowReader::finish() && {
  settle_roles();
  if (has_steps_) check_names();
  notation_.check(at(0), "number");
  const bool is_event_log =
      !classifier_.empty() ||
      is_named(header_, roles_[kObservation], "conceptname activity activities activityname event");
  spare_.check(header_, roles_, names_, is_event_log, at(header_line_));
  for (std::size_t role = 0; role < kRoles; ++role) {
    if (!roles_[role].empty())
      log_.columns.push_back(
          fmt::format("{}={}", kRoleNames[role], joined_names(header_, roles_[role])));
  }
  log_.has_endings = log_.has_endings || has(kTerminated);
  log_.merges_endings = is_flag_done_ && !has(kTruncated) && !names_.was_given(kTerminated);
  if (has(kLifecycle)) log_.lifecycle = std::max(log_.lifecycle, LogData::Lifecycle::kAllComplete);
  const std::string_view name = at(0).file;
  std::vector<std::string> unused;
  for (u32 column = 0; column < header_.size(); ++column) {
    if (!is_used_[column] && !header_[column].empty()) unused.push_back(header_[column]);
  }
  if (!unused.empty()) {
    note(fmt::format("{} also has {}, which `columns` does not name. That is not read.", name,
                     list_names(unused)));
  }
  for (std::size_t role = 0; role < kRoles && has_steps_; ++role) {
    if (const std::string given = names_.missing_from(header_, role); !given.empty()) {
      note(fmt::format("{} has no '{}', so '{}' is its {}.", name, given, header_[roles_[role][0]],
                       kRoleNames[role]));
    }
  }
  const bool has_last = is_named(header_, roles_[kTruncated], "islast");
  Clues clues{{.layout = options_.layout, .is_given = options_.layout != Layout::kAuto},
              is_named(header_, roles_[kTime], kStepNames),
              names_.was_given(kTime) ? "" : joined_names(header_, roles_[kTime]),
              has(kTruncated) && !has_last};
  if (!clues.layout.is_given && has(kAction) && has(kObservation))
    clues.layout = layout_by_names(header_, roles_);
  clues.layout.marks_first = has(kFirst) && !has(kNextObservation);
  clues.layout.marks_last = clues.layout.marks_first && has_last;
  return std::move(*this).LogBuilder::finish(clues);
}

}  // namespace tracegap::logs
