#include "host/io/logs/rows.hpp"

#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"

namespace tracegap::logs {
namespace {

constexpr std::size_t kMostColumns = 4 * limits::kRecordedNumbers;

/// One number of several. A table's writer may have put 3.0 for 3, or a decimal comma.
void append_part(std::string& joined, std::string_view cell) {
  const std::size_t begin = joined.size();
  joined += cell.empty() ? "nan" : cell;
  if (cell.find_first_not_of("0123456789+-.,eE") != std::string_view::npos) return;
  std::replace(joined.begin() + static_cast<std::ptrdiff_t>(begin), joined.end(), ',', '.');
  if (joined.ends_with(".0")) joined.resize(joined.size() - 2);
}

/// As spreadsheets and data frames write an empty cell. "NA" is also a real case's name.
bool is_missing(std::string_view id) {
  if (id.empty() || id[0] == '#')
    return id.empty() || id == "#N/A" || id.ends_with('!') || id.ends_with('?');
  return id.size() <= 4 && (same_but_for_case(id, "nan") || same_but_for_case(id, "n/a") ||
                            same_but_for_case(id, "null") || id == "<NA>");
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
  const u32 column = keys_.intern(key);
  if (column < header_.size()) return column;
  at(header_line_ = line)
      .check_limit(column + 1, limits::kFields, "different keys", "Put a step's numbers in a list");
  header_.push_back(key);
  return column;
}

void RowReader::find_roles() {
  at(header_line_).check_limit(header_.size(), kMostColumns, "columns", "Log fewer");
  const Roles found = names_.find_in(header_);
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
  if (!roles_[kTerminated].empty()) note_endings();
  if (!roles_[kTime].empty() && counts_steps(header_[roles_[kTime][0]]))
    note_that_times_count_steps();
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
  std::string& joined = joined_[role] = "(";
  for (const u32 column : columns) {
    if (joined.size() > 1) joined += ", ";
    append_part(joined, cell(column));
  }
  return joined += ')';
}

bool RowReader::is_true(std::string_view text, Role role, u64 line) const {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return same_but_for_case(text, word); });
  };
  if (is_one_of({"1", "true", "1.0", "1,0", "yes", "y", "t"})) return true;
  if (is_one_of({"false", "0.0", "0,0", "no", "n", "f"})) return false;
  at(line).fail("'{}' under '{}' is neither true nor false. Write one, or 1 or 0.",
                printable(text.substr(0, 40)), header_[roles_[role][0]]);
}

void RowReader::take_row(formats::Cells cells, u64 line) {
  settle_roles();
  if (roles_[kObservation].empty()) fail_for_want_of(kObservation);
  if (!roles_[kEpisode].empty()) {
    const std::string_view id = value(cells, kEpisode);
    at(line).check(!is_missing(id), "this row names no episode. Fill it in, or remove the row.");
    enter(id);
    return take_step(cells, line);
  }
  if (roles_[kTerminated].empty() && roles_[kTruncated].empty()) fail_for_want_of(kEpisode);
  counts_endings_ = true;
  enter(fmt::format_int(episodes_ended_).c_str());
  take_step(cells, line);
  if (flag(cells, kTerminated, line) || flag(cells, kTruncated, line)) ++episodes_ended_;
}

void RowReader::take_step(formats::Cells cells, u64 line) {
  settle_roles();
  if (roles_[kObservation].empty()) fail_for_want_of(kObservation);
  has_steps_ = true;
  const bool has_both = !roles_[kNextObservation].empty();
  // "Done" stands for either kind of ending.
  const bool terminated = flag(cells, kTerminated, line) &&
                          !(flag(cells, kTruncated, line) &&
                            lowercase(header_[roles_[kTerminated][0]]).starts_with("done"));
  StepText row{value(cells, kAction),
               value(cells, has_both ? kNextObservation : kObservation),
               has_both ? value(cells, kObservation) : "",
               value(cells, kReward),
               value(cells, kTime),
               terminated};
  if (has_both && row.before.empty()) row.observation = "";
  add(row, line);
}

Log RowReader::finish() && {
  settle_roles();
  if (has_steps_) check_names();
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
  if (counts_endings_)
    note(fmt::format("{} names no episodes, so a new one begins after each ending.", name));
  return std::move(*this).LogBuilder::finish();
}

}  // namespace tracegap::logs
