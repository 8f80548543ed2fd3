// The states, actions or observations of a file in Cassandra's format, and how it refers to them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/cassandra_lexer.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

/// After `states: 1 2 3`, pomdp-py means the first state by "1" and R's pomdp the second. Only the
/// file as a whole tells which, so an alphabet keeps what its uses show.
struct DeclaredSymbols {
  std::string_view singular;
  std::size_t limit;
  Symbols& symbols;
  NameIndex index{};
  bool index_first = false;
  Token only_a_name{};
  Token only_an_index{};
  Token either{};  ///< The name of one symbol and the index of another.

  [[nodiscard]] u32 size() const { return static_cast<u32>(symbols.size()); }

  /// For the header of a T, O or R statement. Both throw `InputError`.
  u32 find(const Token& token, const Lexer& lexer);
  /// R's pomdp lists the start by name even where its tables go by index.
  [[nodiscard]] std::vector<u32> find_listed(const std::vector<Token>& tokens,
                                             const Lexer& lexer) const;
};

/// For each alphabet, whether a number that could be either is an index. Adds notes on what had to
/// be decided, and throws `InputError` for a file that does both.
std::array<bool, 3> goes_by_index(const std::array<const DeclaredSymbols*, 3>& alphabets,
                                  const std::string& file, std::vector<std::string>& notes);

}  // namespace tracegap::formats
