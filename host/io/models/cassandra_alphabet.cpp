#include "host/io/models/cassandra_alphabet.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

struct Readings {
  std::optional<u32> named;
  std::optional<u32> indexed;

  [[nodiscard]] bool conflict() const { return named && indexed && named != indexed; }
  [[nodiscard]] u32 pick(bool index_first) const {
    return index_first ? indexed.value_or(named.value_or(0)) : named.value_or(indexed.value_or(0));
  }
};

Readings readings_of(const DeclaredSymbols& alphabet, const Token& token, const Lexer& lexer) {
  Readings readings;
  if (!alphabet.symbols.numbered()) readings.named = alphabet.index.find(token.text);
  if (const auto number = token.integer(); number && *number < alphabet.size())
    readings.indexed = static_cast<u32>(*number);
  if (readings.named || readings.indexed) return readings;
  if (token.is_end())
    lexer.fail(token.line, "the file ends in the middle of a statement. Is it cut off?");
  lexer.fail(token.line, fmt::format("{} is not a declared {}. Use {}.", token.quoted(),
                                     alphabet.singular, describe_choices(alphabet.symbols)));
}

}  // namespace

u32 DeclaredSymbols::find(const Token& token, const Lexer& lexer) {
  const Readings readings = readings_of(*this, token, lexer);
  if (readings.conflict()) either = token;
  if (!readings.indexed) only_a_name = token;
  if (!readings.named && !symbols.numbered()) only_an_index = token;
  return readings.pick(index_first);
}

std::vector<u32> DeclaredSymbols::find_listed(const std::vector<Token>& tokens,
                                              const Lexer& lexer) const {
  std::vector<Readings> all;
  all.reserve(tokens.size());
  for (const Token& token : tokens) all.push_back(readings_of(*this, token, lexer));
  const bool by_name = !std::ranges::all_of(all, [](const auto& each) { return !!each.indexed; });
  const bool by_index = !std::ranges::all_of(all, [](const auto& each) { return !!each.named; });
  std::vector<u32> found;
  for (const Readings& readings : all) {
    if (readings.conflict() && by_name == by_index && (by_name || index_first)) {
      const Token& token = tokens[found.size()];
      lexer.fail(token.line, fmt::format("{} is the name of one state and the index of another. "
                                         "Give the start as a probability for each state.",
                                         token.quoted()));
    }
    found.push_back(readings.pick(by_index));
  }
  return found;
}

std::array<bool, 3> goes_by_index(const std::array<const DeclaredSymbols*, 3>& alphabets,
                                  const std::string& file, std::vector<std::string>& notes) {
  const auto shows = [&](Token DeclaredSymbols::* use) {
    return std::ranges::any_of(alphabets, [&](const auto* each) { return !(each->*use).is_end(); });
  };
  std::array<bool, 3> by_index{};
  for (std::size_t i = 0; i < alphabets.size(); ++i) {
    const DeclaredSymbols& alphabet = *alphabets[i];
    if (alphabet.either.is_end()) continue;
    const Token& name = alphabet.only_a_name;
    const Token& index = alphabet.only_an_index;
    if (!name.is_end() && !index.is_end()) {
      throw InputError(
          file, alphabet.either.line,
          fmt::format("{} is the name of one {} and the index of another, and the file uses both "
                      "names (line {}) and indices (line {}). Begin each name with a letter.",
                      alphabet.either.quoted(), alphabet.singular, name.line, index.line));
    }
    if (!name.is_end()) continue;
    by_index[i] = !index.is_end() ||
                  (shows(&DeclaredSymbols::only_an_index) && !shows(&DeclaredSymbols::only_a_name));
    notes.push_back(fmt::format(
        "{}:{}: {} is the name of one {} and the index of another. Such numbers are taken for {}.",
        file, alphabet.either.line, alphabet.either.quoted(), alphabet.singular,
        by_index[i] ? "indices from 0, which the file uses elsewhere" : "names"));
  }
  return by_index;
}

}  // namespace tracegap::formats
