// JSON Lines, with an episode or a step on each line.

#include <algorithm>
#include <map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/logs/rows.hpp"
#include "host/io/text/json_document.hpp"

namespace tracegap::logs {
namespace {

using Value = nlohmann::json;

constexpr std::size_t kMostPartsOfAnId = 3;

class JsonLinesReader {
 public:
  explicit JsonLinesReader(RowReader& rows) : rows_(rows) {}

  void read(std::string_view text) {
    ++line_;
    text_ = trimmed(text);
    if (text_.empty()) return;
    const Value value = parse(text_);
    here().check(
        value.is_structured(),
        "this line is not a whole JSON object or list, in UTF-8. Put each episode on one line.");
    if (value.is_array()) {
      read_steps(value, Value::object());
    } else if (const Value* steps = steps_in(value)) {
      read_steps(*steps, value);
    } else {
      read_lists(value);
    }
  }

  /// A line of lists may be an episode, or a step with vectors. If two name one episode, it is
  /// that.
  void look_ahead(std::string_view text) {
    constexpr int kLines = 64;
    Dictionary ids;
    for (int line = 0; line < kLines && !text.empty() && !lines_are_steps_; ++line) {
      const Value value = parse(take_line(text));
      if (!value.is_object()) continue;
      std::vector<std::string> keys;
      for (const auto& item : value.items()) keys.push_back(item.key());
      const Roles roles = rows_.names().find_in(keys);
      if (roles[kEpisode].empty() || roles[kObservation].empty() ||
          is_plural(keys[roles[kObservation][0]]))
        return;
      std::string id;
      append(id, value[keys[roles[kEpisode][0]]], 0);
      const u32 known = ids.size();
      lines_are_steps_ = ids.intern(id) < known;
    }
  }

  [[nodiscard]] Location here() const { return rows_.at(line_); }

 private:
  struct Entry {
    u32 column;
    const Value* value;
  };

  static Value parse(std::string_view text) {
    Value value = Value::parse(text, nullptr, false);
    if (!value.is_discarded()) return value;
    return Value::parse(formats::with_quoted_non_finite(std::string(text)), nullptr, false);
  }

  static bool is_plural(std::string_view key) {
    return key.ends_with('s') && !is_named(key, "obs");
  }

  static const Value* steps_in(const Value& episode) {
    for (const char* key : {"steps", "trace", "events", "transitions", "trajectory", "sequence"}) {
      const auto found = episode.find(key);
      if (found == episode.end() || !found->is_array()) continue;
      const bool only_counts =
          key == std::string_view("steps") && !found->empty() && found->front().is_number();
      if (!only_counts) return &*found;
    }
    return nullptr;
  }

  void append(std::string& text, const Value& value, std::size_t depth) const {
    here().check_limit(depth, limits::kNesting, "nested lists", "Flatten it");
    if (value.is_string()) {
      text += value.get_ref<const std::string&>();
    } else if (value.is_number_unsigned()) {
      text += fmt::format_int(value.get<u64>()).c_str();
    } else if (value.is_number_integer()) {
      text += fmt::format_int(value.get<std::int64_t>()).c_str();
    } else if (value.is_number()) {
      fmt::format_to(std::back_inserter(text), "{}", value.get<double>());
    } else if (value.is_boolean()) {
      text += value.get<bool>() ? "True" : "False";
    } else if (value.is_structured()) {
      text += value.is_object() ? '{' : '[';
      for (auto item = value.begin(); item != value.end(); ++item) {
        if (item != value.begin()) text += ", ";
        if (value.is_object()) text += item.key() + ": ";
        append(text, *item, depth + 1);
      }
      text += value.is_object() ? '}' : ']';
    } else if (depth > 0) {
      text += "nan";
    }
  }

  bool is_wanted(u32 column) { return rows_.is_used(column) || rows_.spare().is_sampling(); }

  void set(u32 column, const Value& value) {
    if (!is_wanted(column)) return;
    if (texts_.size() <= column) texts_.resize(column + 1);
    // A spare column may hold whole images.
    if (value.is_structured() && !rows_.is_used(column)) {
      texts_[column] = "[]";
    } else {
      append(texts_[column], value, 0);
    }
  }

  void hand_over(void (RowReader::*take)(formats::Cells, u64)) {
    cells_.assign(texts_.begin(), texts_.end());
    (rows_.*take)(cells_, line_);
    for (std::string& text : texts_) text.clear();
  }

  /// In the order of the text, which says whether the action came first. The parser sorts them.
  void add_columns(const Value& object, const Value* but) {
    here().check_limit(object.size(), limits::kFields, "different keys",
                       "Put a step's numbers in a list");
    std::multimap<std::size_t, std::string> keys;
    for (const auto& [key, value] : object.items()) {
      if (&value != but && (key != "id" || rows_.names().was_given(kEpisode)))
        keys.emplace(text_.find('"' + key + '"'), key);
    }
    for (const auto& [place, key] : keys) rows_.column_of(key, line_);
  }

  std::vector<Entry> entries_of(const Value& object, const Value* but = nullptr) {
    std::vector<Entry> entries;
    entries.reserve(object.size());
    for (auto item = object.begin(); item != object.end(); ++item) {
      const bool is_id = item.key() == "id" && !rows_.names().was_given(kEpisode);
      if (&*item == but || is_id) continue;
      if (!rows_.has_column(item.key())) add_columns(object, but);
      entries.push_back({rows_.column_of(item.key(), line_), &*item});
    }
    return entries;
  }

  static const Value* find(const std::vector<Entry>& entries, std::optional<u32> column) {
    const auto found = std::ranges::find(entries, column, &Entry::column);
    return found != entries.end() ? found->value : nullptr;
  }

  void begin_episode(const Value& episode, const std::vector<Entry>& entries) {
    std::string id;
    if (const Value* named = find(entries, rows_.column_for(kEpisode))) append(id, *named, 0);
    if (id.empty() && episode.contains("id")) append(id, episode["id"], 0);
    rows_.begin(id.empty() ? std::to_string(episodes_) : id);
    ++episodes_;
  }

  /// An episode's own ending is that of its last step.
  void set_endings(const std::vector<Entry>& entries) {
    for (const Role role : {kTerminated, kTruncated}) {
      const std::optional<u32> column = rows_.column_for(role);
      const Value* value = find(entries, column);
      if (column && value != nullptr && !value->is_array()) set(*column, *value);
    }
  }

  /// Each step is an object, an action with its observation, or an observation.
  void read_steps(const Value& steps, const Value& episode) {
    std::vector<Entry> own = entries_of(episode, &steps);
    std::vector<std::vector<Entry>> by_step;
    by_step.reserve(steps.size());
    for (const Value& step : steps) {
      const auto is_real = [](const Value& part) { return part.is_number_float(); };
      const bool is_pair = step.is_array() && (step.size() == 2 || step.size() == 3) &&
                           !(is_real(step[0]) && is_real(step[1]));
      std::vector<Entry>& entries = by_step.emplace_back();
      if (step.is_object()) {
        entries = entries_of(step);
      } else if (is_pair) {
        constexpr std::array kParts{"action", "observation", "reward"};
        for (std::size_t i = 0; i < step.size(); ++i)
          entries.push_back({rows_.column_of(kParts[i], line_), &step[i]});
      } else {
        entries.push_back({rows_.column_of("observation", line_), &step});
      }
    }
    begin_episode(episode, own);
    for (const std::vector<Entry>& entries : by_step) {
      for (const auto& [column, value] : entries) set(column, *value);
      if (&entries == &by_step.back()) {
        std::erase_if(own, [&](const Entry& each) { return find(entries, each.column); });
        set_endings(own);
      }
      hand_over(&RowReader::take_step);
    }
  }

  /// A list for each quantity. With one observation more than actions, the first is the reset's.
  void read_lists(const Value& episode) {
    std::vector<Entry> entries = entries_of(episode);
    const Value* observations = find(entries, rows_.column_for(kObservation));
    const Value* ids = find(entries, rows_.column_for(kEpisode));
    const auto is_single = [&](Role role) {
      const Value* value = find(entries, rows_.column_for(role));
      return value != nullptr && !value->is_array();
    };
    const std::optional<u32> time = rows_.column_for(kTime);
    const bool is_counted = time && is_single(kTime) &&
                            is_named(rows_.header()[*time], kStepNames) &&
                            !is_plural(rows_.header()[*time]);
    const std::optional<u32> shown = rows_.column_for(kObservation);
    const bool is_one_vector =
        shown && !is_plural(rows_.header()[*shown]) && (lines_are_steps_ || is_single(kReward));
    if (observations == nullptr || !observations->is_array() || is_single(kAction) || is_counted ||
        is_one_vector) {
      here().check(ids == nullptr || observations == nullptr || !ids->is_object() ||
                       !observations->is_object() || ids->empty() ||
                       !observations->contains(ids->begin().key()),
                   "this line holds a whole table. Save it with a line for each row, as with "
                   "to_json(orient='records', lines=True).");
      for (const auto& [column, value] : entries) set(column, *value);
      return hand_over(&RowReader::take_row);
    }
    const std::size_t count = observations->size();
    // A shorter list may be the parts of one id.
    const bool is_table = ids != nullptr && ids->is_array() && ids->size() == count &&
                          count > kMostPartsOfAnId &&
                          std::cmp_less(std::ranges::count(*ids, ids->front()), count);
    if (!is_table) begin_episode(episode, entries);
    std::vector<Entry> lists;
    for (const Entry& entry : entries) {
      if (!entry.value->is_array() || (entry.value == ids && !is_table)) continue;
      const bool fits = count == entry.value->size() || count == entry.value->size() + 1;
      if (fits) lists.push_back(entry);
      here().check(fits || !rows_.is_used(entry.column),
                   "this episode has {} observations, and {} of '{}'. Give one for each step.",
                   count, entry.value->size(), rows_.header()[entry.column]);
    }
    for (std::size_t step = 0; step < count; ++step) {
      for (const auto& [column, list] : lists) {
        const std::size_t lag = count - list->size();
        if (step >= lag && column != time) set(column, (*list)[step - lag]);
      }
      if (step + 1 == count) set_endings(entries);
      hand_over(is_table ? &RowReader::take_row : &RowReader::take_step);
    }
  }

  RowReader& rows_;
  std::string_view text_;
  bool lines_are_steps_ = false;
  u64 line_ = 0;
  u64 episodes_ = 0;
  std::vector<std::string> texts_;
  std::vector<std::string_view> cells_;
};

}  // namespace

void read_json_lines(std::string_view first, const NextPiece& next, RowReader& rows) {
  JsonLinesReader reader(rows);
  reader.look_ahead(first);
  const char line_end =
      first.find('\n') == std::string_view::npos && first.find('\r') < first.size() - 1 ? '\r'
                                                                                        : '\n';
  std::string line;
  for (std::string_view piece = first; !piece.empty(); piece = next()) {
    for (std::size_t end = piece.find(line_end); end != std::string_view::npos;
         end = piece.find(line_end)) {
      reader.read(line.append(piece.substr(0, end)));
      line.clear();
      piece.remove_prefix(end + 1);
    }
    if (line.append(piece).size() > limits::kLogLineBytes)
      reader.here().fail(
          "the next line passes the limit of 256 MiB. Put each episode on its own line.");
  }
  reader.read(line);
}

}  // namespace tracegap::logs
