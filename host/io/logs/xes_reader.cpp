// XES (IEEE 1849), the format of process mining's event logs.
#include <expat.h>

#include <exception>
#include <memory>
#include <new>
#include <set>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/logs/rows.hpp"

namespace tracegap::logs {
namespace {

/// A trace is an episode. Its attributes are columns named "case:KEY", as in pm4py's tables.
class XesReader {
 public:
  XesReader(RowReader& rows, bool is_decoded)
      : rows_(rows), parser_(XML_ParserCreate(is_decoded ? "UTF-8" : nullptr), XML_ParserFree) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          guarded(self, [&](XesReader& reader) { reader.open(name, attributes); });
        },
        [](void* self, const char* /*name*/) {
          guarded(self, [](XesReader& reader) { reader.close(); });
        });
  }

  /// An empty piece is the end.
  void feed(std::string_view piece) {
    const XML_Status status = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                        piece.empty() ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK)
      here().fail("this is not well-formed XML: {}. Export the log again.",
                  XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }

 private:
  /// A column and its value.
  using Attribute = std::pair<u32, std::string>;
  struct Event {
    u64 line;
    std::vector<Attribute> attributes;
  };

  /// An exception may not pass through the library's C.
  template <class Work>
  static void guarded(void* self, Work work) {
    auto& reader = *static_cast<XesReader*>(self);
    try {
      if (!reader.failure_) work(reader);
    } catch (...) {
      reader.failure_ = std::current_exception();
      XML_StopParser(reader.parser_.get(), XML_FALSE);
    }
  }

  [[nodiscard]] Location here() const { return rows_.at(XML_GetCurrentLineNumber(parser_.get())); }

  void open(std::string_view name, const char** attributes) {
    name.remove_prefix(name.find(':') + 1);
    const auto is = [&](std::string_view word) { return same_but_for_case(name, word); };
    here().check_limit(++depth_, limits::kNesting, "nested elements", "Export the log again");
    if (depth_ == 1 && !is("log"))
      here().fail("this XML is not an XES log: its root is not <log>.");
    if (depth_ == 2 && is("event"))
      here().fail("this event is in no trace. Export the log with its events grouped by case.");
    if (depth_ == 2 && is("classifier")) classify(attributes);
    if (depth_ == 2) in_trace_ = is("trace");
    if (depth_ == 3 && !in_trace_ && traces_ == 0)
      declared_keys_.emplace(find(attributes, "key").value_or(""));
    if (depth_ == 3) in_event_ = in_trace_ && is("event");
    if (depth_ == 3 && in_event_) {
      events_.push_back({here().line, {}});
    } else if (depth_ == 3 && in_trace_) {
      keep("case:", attributes, of_trace_);
    } else if (depth_ == 4 && in_event_) {
      keep("", attributes, events_.back().attributes);
    }
  }

  static std::optional<std::string_view> find(const char** attributes, std::string_view name) {
    for (; *attributes != nullptr; attributes += 2) {
      if (same_but_for_case(attributes[0], name)) return attributes[1];
    }
    return std::nullopt;
  }

  /// The first classifier of events gives the activity, unless it only says who did it.
  void classify(const char** attributes) {
    std::string_view keys = trimmed(find(attributes, "keys").value_or(""));
    if (is_classified_ || find(attributes, "scope") == "trace") return;
    std::vector<u32> columns;
    // A key with a space is in quotes, or else is known from the global attributes.
    for (const bool is_one = declared_keys_.contains(keys); !keys.empty(); keys = trimmed(keys)) {
      const bool is_quoted = keys.starts_with('\'');
      keys.remove_prefix(is_quoted ? 1 : 0);
      const std::string_view key =
          is_one ? keys : keys.substr(0, keys.find(is_quoted ? '\'' : ' '));
      keys.remove_prefix(std::min(key.size() + 1, keys.size()));
      is_classified_ = is_classified_ || !(key.starts_with("org:") || key == "Resource");
      columns.push_back(rows_.column_of(std::string(key), here().line));
    }
    if (is_classified_) rows_.set_classifier(std::move(columns));
  }

  void keep(std::string prefix, const char** attributes, std::vector<Attribute>& kept) {
    if (const auto value = find(attributes, "value"))
      kept.emplace_back(
          rows_.column_of(prefix += find(attributes, "key").value_or(""), here().line), *value);
  }

  void close() {
    if (depth_-- == 2 && in_trace_) end_trace();
  }

  void end_trace() {
    std::vector<std::string_view> shared(rows_.header().size());
    for (const auto& [column, value] : of_trace_) shared[column] = value;
    const std::optional<u32> id = rows_.column_for(kEpisode);
    rows_.begin(id && !shared[*id].empty() ? std::string(shared[*id]) : std::to_string(traces_));
    ++traces_;
    std::vector<std::string_view> cells;
    for (const Event& event : events_) {
      cells = shared;
      for (const auto& [column, value] : event.attributes) cells[column] = value;
      rows_.take_step(cells, event.line);
    }
    of_trace_.clear();
    events_.clear();
  }

  RowReader& rows_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::size_t depth_ = 0;
  bool in_trace_ = false;
  bool in_event_ = false;
  bool is_classified_ = false;
  /// Those of the global attributes, among others.
  std::set<std::string, std::less<>> declared_keys_;
  u64 traces_ = 0;
  std::vector<Attribute> of_trace_;
  std::vector<Event> events_;
  std::exception_ptr failure_;
};

}  // namespace

void read_xes(std::string_view first, const NextPiece& next, RowReader& rows, bool is_decoded) {
  XesReader reader(rows, is_decoded);
  for (std::string_view piece = first; !piece.empty(); piece = next()) reader.feed(piece);
  reader.feed("");
}

}  // namespace tracegap::logs
