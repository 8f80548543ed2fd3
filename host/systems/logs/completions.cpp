#include "host/systems/logs/completions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "host/core/checks.hpp"
#include "host/core/plain_text.hpp"

namespace tracegap::logs {
namespace {

bool continues_a_letter(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

/// Each mark is a word, and so is each letter of the scripts that write no spaces.
std::vector<std::string> words_of(std::string_view text) {
  constexpr unsigned char kFirstOfIdeographs = 0xe3;
  std::vector<std::string> words;
  bool is_in_a_word = false;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool is_letter = std::isalnum(code) != 0 || (code > 0x7f && code < kFirstOfIdeographs);
    if (words.empty() ||
        !(continues_a_letter(byte) || words.back() == " " || (is_letter && is_in_a_word)))
      words.emplace_back();
    if (!continues_a_letter(byte)) is_in_a_word = is_letter;
    words.back() += byte;
  }
  return words;
}

}  // namespace

bool has_form(const Completion& completion, Form form) {
  if (form == Form::kIds && !completion.ids.empty()) return true;
  if (form != Form::kIds && !completion.pieces.empty()) return true;
  if (form == Form::kWords && completion.text) return true;
  return completion.ids.empty() && completion.pieces.empty() &&
         completion.text.value_or("").empty();
}

Form best_form(const Completion& completion) {
  if (has_form(completion, Form::kIds)) return Form::kIds;
  return has_form(completion, Form::kPieces) ? Form::kPieces : Form::kWords;
}

std::vector<std::string> units_of(const Completion& completion, Form form) {
  if (form == Form::kPieces) return completion.pieces;
  if (form == Form::kWords)
    return words_of(completion.text.value_or(fmt::to_string(fmt::join(completion.pieces, ""))));
  std::vector<std::string> units(completion.ids.size());
  std::ranges::transform(completion.ids, units.begin(), [](u32 id) { return std::to_string(id); });
  return units;
}

Completion completion_of(const Log& log, u32 episode) {
  const LogData& data = log.data();
  if (!data.completions.empty()) return data.completions[episode];
  require(!log.is_continuous() && log.actions().size() == 0,
          log.name() +
              " has actions or real numbers, so it is no log of completions. Give records "
              "with a 'prompt', and with 'tokens' or 'text'.");
  Completion completion;
  for (u32 row = data.starts[episode]; row < data.starts[episode + 1]; ++row) {
    const std::string& name = completion.pieces.emplace_back(data.observations.text_at(row));
    if (const auto id = to_count(name)) completion.ids.push_back(static_cast<u32>(*id));
  }
  if (completion.ids.size() == completion.pieces.size()) return {.ids = completion.ids};
  return {.pieces = completion.pieces};
}

std::string prompt_label(const Completion& completion) {
  constexpr std::size_t kShownBytes = 60;
  std::string label = completion.prompt.value_or(
      completion.prompt_ids.empty() ? completion.prompt_name
                                    : fmt::format("[{}]", fmt::join(completion.prompt_ids, ", ")));
  if (completion.is_chat && !completion.prompt_name.empty()) label = completion.prompt_name;
  if (label.size() <= kShownBytes) return label;
  // Prompts often share their openings.
  std::size_t start = label.size() - kShownBytes;
  while (start < label.size() && continues_a_letter(label[start])) ++start;
  return "..." + label.substr(start);
}

u64 bytes_of(const Completion& completion) {
  u64 bytes = sizeof(Completion) + completion.prompt.value_or("").size() +
              completion.text.value_or("").size() + completion.pieces.size() * sizeof(std::string) +
              sizeof(u32) * (completion.prompt_ids.size() + completion.ids.size() +
                             completion.logprobs.size());
  for (const auto& rivals : completion.rivals)
    bytes += (rivals.size() + 1) * sizeof(Completion::Rival);
  return bytes;
}

}  // namespace tracegap::logs
