#include "host/io/logs/completions_reader.hpp"

#include <cmath>
#include <limits>

#include "host/io/models/registry.hpp"
#include "host/io/text/json_document.hpp"
#include "host/systems/logs/completions.hpp"

namespace tracegap {
namespace logs {
namespace {

using formats::JsonValue;
using MaybeValue = std::optional<JsonValue>;

constexpr std::string_view kPromptKeys = "prompt messages prompt_token_ids prompt_ids input_ids";
constexpr std::string_view kTextKeys = "text completion response output generated_text content";
constexpr std::string_view kIdKeys = "token_ids output_ids output_token_ids completion_ids tokens";
constexpr std::string_view kIdPrefix = "token_id:";
/// What the API gives for a token that it did not rank.
constexpr double kUnranked = -9999;

/// The first of these keys that has a value, in any letter case.
MaybeValue field_among(const JsonValue& object, std::string_view keys) {
  if (!object.is_object()) return {};
  const auto members = object.members();
  for (const std::string_view key : split(keys)) {
    for (const auto& [name, value] : members) {
      if (same_but_for_case(name, key) && !value.is_null()) return value;
    }
  }
  return {};
}

float logprob_in(MaybeValue value) {
  if (value && value->is_object()) value = value->find("logprob");
  const double number = value && !value->is_null() ? value->any_number() : kUnranked;
  if (value) value->check(number <= 0.01, "{} is no log-probability, which is at most 0.", number);
  return number > kUnranked ? static_cast<float>(number) : std::numeric_limits<float>::quiet_NaN();
}

/// A tensor's batch of one is its row.
std::vector<JsonValue> row_in(const JsonValue& list) {
  const std::vector<JsonValue> items = list.items();
  return items.size() == 1 && items[0].is_list() ? items[0].items() : items;
}

void add_token(const JsonValue& token, Completion& into) {
  if (token.is_number()) return into.ids.push_back(token.count<u32>());
  const std::string piece = token.name();
  // As vLLM writes them on request.
  const auto id =
      piece.starts_with(kIdPrefix) ? to_count(piece.substr(kIdPrefix.size())) : std::nullopt;
  id ? into.ids.push_back(static_cast<u32>(*id)) : into.pieces.push_back(piece);
}

/// A list of entries, or an object of tokens and their numbers.
std::vector<Completion::Rival> rivals_in(const JsonValue& ranked) {
  std::vector<Completion::Rival> rivals;
  if (ranked.is_object()) {
    for (const auto& [name, value] : ranked.members())
      rivals.push_back({std::string(name), logprob_in(value)});
  } else if (ranked.is_list()) {
    for (const JsonValue& entry : ranked.items())
      rivals.push_back({entry["token"].name(), logprob_in(entry)});
  }
  for (Completion::Rival& rival : rivals) {
    if (rival.name.starts_with(kIdPrefix)) rival.name.erase(0, kIdPrefix.size());
  }
  return rivals;
}

/// `ids` are those that the record lists elsewhere.
void read_logprobs(const JsonValue& logprobs, std::span<const u32> ids, Completion& into) {
  const MaybeValue entries =
      logprobs.is_list() ? logprobs : field_among(logprobs, "content token_logprobs");
  if (!entries) return;
  if (const MaybeValue tokens = field_among(logprobs, "tokens"))
    for (const JsonValue& token : tokens->items()) add_token(token, into);
  for (const JsonValue& entry : entries->items()) {
    const std::size_t at = into.logprobs.size();
    if (entry.is_list()) {
      // SGLang's.
      const std::vector<JsonValue> parts = entry.items(2, 3, "parts: a logprob, an id and a text");
      into.logprobs.push_back(logprob_in(parts[0]));
      add_token(parts[1], into);
    } else if (entry.is_object() && !entry.find("token") && at < ids.size()) {
      // vLLM's, by id.
      into.logprobs.push_back(logprob_in(entry[std::to_string(ids[at])]));
      into.rivals.push_back(rivals_in(entry));
    } else {
      into.logprobs.push_back(logprob_in(entry));
      if (!entry.is_object()) continue;
      add_token(entry["token"], into);
      if (const MaybeValue id = entry.find("id")) add_token(*id, into);
      if (const MaybeValue ranked = entry.find("top_logprobs"))
        into.rivals.push_back(rivals_in(*ranked));
    }
  }
}

void read_request(const JsonValue& request, Completion& into) {
  for (const std::string_view key : split(kPromptKeys)) {
    const MaybeValue prompt = field_among(request, key);
    if (!prompt) continue;
    const std::vector<JsonValue> items = prompt->is_list() ? row_in(*prompt) : std::vector{*prompt};
    if (prompt->is_list() && (items.empty() || items[0].is_number())) {
      const MaybeValue mask = field_among(request, "attention_mask");
      const std::vector<JsonValue> is_read = mask ? row_in(*mask) : std::vector<JsonValue>();
      into.prompt_ids.clear();
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (i >= is_read.size() || is_read[i].number() != 0)
          into.prompt_ids.push_back(items[i].count<u32>());
      }
      continue;
    }
    into.is_chat = items[0].is_object();
    prompt->check(into.is_chat || items.size() == 1,
                  "this record has several prompts. Give each its own record.");
    if (const MaybeValue last = field_among(items.back(), "content"); last && last->is_text())
      into.prompt_name = last->name();
    into.prompt = into.is_chat ? prompt->dump() : items[0].name();
  }
  if (const MaybeValue name = field_among(request, "custom_id")) into.prompt_name = name->name();
  const JsonValue settings = field_among(request, "sampling_params").value_or(request);
  if (const MaybeValue heat = field_among(settings, "temperature"))
    into.is_greedy = heat->number() == 0;
  if (const MaybeValue stop = field_among(settings, "stop"); stop && !stop->is_flag())
    into.stops = stop->is_list() ? stop->names() : std::vector{stop->name()};
}

Completion read_choice(const JsonValue& choice, Completion completion) {
  if (field_among(choice, "prompt_token_ids")) read_request(choice, completion);
  const MaybeValue text = field_among(field_among(choice, "message").value_or(choice), kTextKeys);
  MaybeValue tokens = field_among(choice, kIdKeys);
  if (text && text->is_list()) tokens = tokens.value_or(*text);
  if (text && !text->is_list()) completion.text = text->name();
  Completion listed;
  for (const JsonValue& token : tokens ? row_in(*tokens) : std::vector<JsonValue>())
    add_token(token, listed);
  const JsonValue details = field_among(choice, "meta_info").value_or(choice);
  const MaybeValue logprobs =
      field_among(details, "logprobs completion_probabilities output_token_logprobs");
  if (logprobs) read_logprobs(*logprobs, listed.ids, completion);
  if (!listed.ids.empty()) completion.ids = std::move(listed.ids);
  if (!listed.pieces.empty()) completion.pieces = std::move(listed.pieces);
  const MaybeValue ranked =
      field_among(logprobs && logprobs->is_object() ? *logprobs : choice, "top_logprobs");
  if (ranked && ranked->is_list())
    std::ranges::transform(ranked->items(), std::back_inserter(completion.rivals), rivals_in);
  if (const MaybeValue reason = field_among(details, "finish_reason stop_type")) {
    const std::string name = field_among(*reason, "type").value_or(*reason).name();
    completion.was_cut = name != "stop" && name != "eos" && name != "word";
  }
  const std::size_t count = std::max(completion.ids.size(), completion.pieces.size());
  choice.check(text || tokens || count > 0 || completion.was_cut.has_value(),
               "this record has no completion. Give its 'tokens' or its 'text'.");
  for (const std::size_t other : {completion.ids.size(), completion.pieces.size(),
                                  completion.logprobs.size(), completion.rivals.size()}) {
    choice.check(other == 0 || other == count,
                 "this record has {} tokens, and {} of their ids, texts or log-probabilities. Give "
                 "one for each token of the completion.",
                 count, other);
  }
  return completion;
}

/// A request and its response may each be wrapped, as in the files of a batch.
void read_record(const JsonValue& record, std::vector<Completion>& completions) {
  record.check(record.is_object(), "this line is no record of a completion. Write a JSON object.");
  Completion asked;
  JsonValue answer = record;
  const auto unwrapped = [](const JsonValue& it) { return field_among(it, "body").value_or(it); };
  read_request(unwrapped(field_among(record, "request").value_or(record)), asked);
  if (const MaybeValue response = field_among(record, "response");
      response && response->is_object())
    answer = unwrapped(*response);
  read_request(record, asked);
  if (field_among(answer, "prompt_token_ids")) read_request(answer, asked);
  record.check(!field_among(answer, "error"), "this request failed. Take its line out.");
  const MaybeValue choices = field_among(answer, "choices outputs");
  for (const JsonValue& choice : choices ? choices->items() : std::vector{answer})
    completions.push_back(read_choice(choice, asked));
}

/// As JSON, in which lists and numbers stay what they are.
std::string record_of_row(const std::vector<std::string>& header, formats::Cells cells) {
  nlohmann::json record = nlohmann::json::object();
  for (std::size_t i = 0; i < header.size(); ++i) {
    const std::string key = lowercase(trimmed(header[i]));
    const std::string_view cell = i < cells.size() ? cells[i] : "";
    const bool is_text = key == "prompt" || std::ranges::count(split(kTextKeys), key) > 0;
    const auto parsed = nlohmann::json::parse(cell, nullptr, false);
    const bool is_ids =
        key == "prompt" && parsed.is_array() && !parsed.empty() && parsed[0].is_number_unsigned();
    if (is_text || !cell.empty())
      record[key] = parsed.is_discarded() || (is_text && !is_ids) ? nlohmann::json(cell) : parsed;
  }
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

struct CompletionsHeader {
  std::vector<std::string> cells;
  char separator;
  u64 line;
};

std::optional<CompletionsHeader> completions_header(std::string_view text) {
  constexpr u64 kMostLines = 10;
  for (u64 line = 1; line <= kMostLines && !text.empty(); ++line) {
    const std::string_view row = take_line(text);
    for (const char separator : {',', '\t', ';'}) {
      const std::vector<std::string> cells = formats::cells_of(row, separator);
      const auto has = [&](std::string_view keys) {
        return std::ranges::any_of(cells, [&](const std::string& cell) {
          return std::ranges::count(split(keys), lowercase(trimmed(cell))) > 0;
        });
      };
      if (has(kPromptKeys) && (has(kTextKeys) || has(kIdKeys))) return {{cells, separator, line}};
    }
  }
  return {};
}

}  // namespace

bool has_completions(std::string_view opening) {
  opening = trimmed(opening);
  if (!opening.starts_with('{')) return completions_header(opening).has_value();
  // A long record may not end within the opening, so only its keys are looked for.
  const std::string line = lowercase(take_line(opening));
  const auto has = [&](std::string_view keys) {
    return std::ranges::any_of(split(keys), [&](std::string_view key) {
      return line.find(fmt::format("\"{}\":", key)) != std::string::npos;
    });
  };
  if (has("observation observations obs action actions activity trace episode")) return false;
  return has("choices completion generated_text logprobs meta_info") ||
         (has(kPromptKeys) && (has(kTextKeys) || has(kIdKeys) || has("outputs"))) ||
         (has("text") && !has("case token"));
}

bool is_prose(std::string_view opening) {
  const auto others = formats::registry().first(formats::registry().size() - 1);
  if (std::ranges::any_of(others, [&](const auto& it) { return it.recognises(opening); }))
    return false;
  // The last format takes any text, but its files declare their sizes.
  const auto declares = [](std::string_view line) {
    const std::string key = lowercase(trimmed(line.substr(0, line.find(':'))));
    return line.find(':') < line.size() &&
           std::ranges::count(split("discount states actions observations"), key) > 0;
  };
  return !trimmed(opening).empty() && std::ranges::none_of(split(opening, "\r\n"), declares) &&
         !has_log_header(opening, ColumnNames({}));
}

Log read_completions(std::string_view first, const NextPiece& next, const std::string& name,
                     const LogOptions& options) {
  const Location file{name};
  const bool has_records = has_completions(first);
  const auto header = trimmed(first).starts_with('{') ? std::nullopt : completions_header(first);
  std::vector<Completion> completions;
  u64 bytes = 0;
  const auto read_json = [&](const std::string& text, u64 line) {
    const formats::JsonDocument document(formats::with_quoted_non_finite(text), name, line);
    const std::size_t before = completions.size();
    read_record(document.root(), completions);
    for (const Completion& each : std::span(completions).subspan(before)) bytes += bytes_of(each);
  };
  std::string held;
  u64 line = 0;
  formats::CsvSplitter splitter(name, header ? header->separator : ',');
  splitter.keep_spaces();
  if (header) {
    for (; line < header->line; ++line) take_line(first);
    splitter.feed(std::string(line, '\n'));
  }
  for (std::string_view piece = first.empty() ? next() : first;; piece = next()) {
    if (header) {
      piece.empty() ? splitter.finish() : splitter.feed(piece);
      formats::CsvRows rows;
      splitter.hand_over(rows);
      rows.for_each([&](formats::Cells cells, u64 at) {
        file.at(at).check(cells.size() <= header->cells.size(),
                          "this row has more cells than the header. Put its text in quotes.");
        read_json(record_of_row(header->cells, cells), at);
      });
    } else {
      const std::size_t end = piece.empty() ? 0 : piece.rfind('\n') + 1;
      const bool has_lines = piece.empty() || end > 0;
      held += piece.substr(0, end);
      for (std::string_view rest = held; has_lines && !rest.empty();) {
        const std::string text(take_line(rest));
        ++line;
        if (trimmed(text).empty()) continue;
        if (has_records) read_json(text, line);
        if (!has_records) bytes += bytes_of(completions.emplace_back(Completion{.text = text}));
      }
      if (has_lines) held.clear();
      held += piece.substr(end);
    }
    file.at(line).check(bytes + held.size() <= options.max_memory / 3,
                        "the completions up to here fill the memory. Raise `max_memory`, or use a "
                        "part of the file: some thousands of them are plenty.");
    if (piece.empty()) return log_from_completions(std::move(completions), name);
  }
}

}  // namespace logs

Log log_from_completions(std::vector<Completion> completions, const std::string& name) {
  const Location file{name};
  file.check(!completions.empty(), "it has no completions. Check that it was saved in full.");
  LogData log;
  log.name = name;
  logs::SeriesWriter rows("token");
  for (const Completion& each : completions) {
    const logs::Form form = logs::best_form(each);
    const std::vector<std::string> units = logs::units_of(each, form);
    // In quotes, a token keeps its spaces.
    for (const std::string& unit : units)
      rows.add(form == logs::Form::kIds ? unit : formats::json_string(unit), file);
    log.ids.intern(std::to_string(log.starts.size()));
    log.starts.push_back(log.starts.back() + static_cast<u32>(units.size()));
  }
  log.observations = std::move(rows).finish(file);
  log.terminated = log.ended = std::vector<bool>(completions.size());
  log.completions = std::move(completions);
  return Log(std::make_shared<const LogData>(std::move(log)));
}

}  // namespace tracegap
