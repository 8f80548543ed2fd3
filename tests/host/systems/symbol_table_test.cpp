#include "host/systems/model/symbol_table.hpp"

#include <gmock/gmock.h>

#include "tracegap/error.hpp"

namespace tracegap::test {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

SymbolTable declaring(const Names& names, bool has_order) {
  SymbolTable table("observations", SymbolTable::Spelling::kLogged);
  table.declare(names, has_order);
  return table;
}

Names notes_of(const SymbolTable& table) {
  Names notes;
  table.add_notes(notes);
  return notes;
}

TEST(SymbolTable, MatchesByNameThenCaseAndNumbersTheRest) {
  SymbolTable table = declaring({"left", "3", "0.1"}, true);
  EXPECT_THAT(table.translate(Symbols(Names{"3.0", "up", "LEFT", "0.10000000149", "left"})),
              ElementsAre(1, 3, 0, 2, 0));
  EXPECT_EQ(table.declared(), 3U);
  EXPECT_THAT(notes_of(table), ElementsAre(HasSubstr("letter case differs: LEFT")));
}

TEST(SymbolTable, KeepsApartTwoSpellingsOfOneLog) {
  SymbolTable table = declaring({"the"}, false);
  EXPECT_THAT(table.translate(Symbols(Names{"The", "the"})), ElementsAre(1, 0));
  EXPECT_THAT(notes_of(table), ElementsAre(HasSubstr("count as two")));
}

TEST(SymbolTable, TakesIndicesOnlyWhereNoNameMatchesOrTheyAreAskedFor) {
  const Symbols logged(Names{"1", "0"});
  const auto numbers = [&](const Names& declared, Match match) {
    SymbolTable table = declaring(declared, true);
    table.settle_on(logged, match);
    return table.translate(logged);
  };
  EXPECT_THAT(numbers({"a", "b"}, Match::kNames), ElementsAre(1, 0));
  EXPECT_THAT(numbers({"1", "2"}, Match::kNames), ElementsAre(0, 2));
  EXPECT_THAT(numbers({"1", "2"}, Match::kIndex), ElementsAre(1, 0));
  EXPECT_THROW(numbers({"a"}, Match::kNames), Error);
  EXPECT_THROW(declaring({"a", "b"}, false).settle_on(logged, Match::kIndex), Error);
}

TEST(SymbolTable, PoolsWhatIsNotKept) {
  SymbolTable table = declaring({"a", "b"}, true);
  table.keep_only(Names{"b", "c"});
  Names names;
  for (const char* name : {"a", "b", "c", "d"}) names.push_back(table.name(table.number_of(name)));
  EXPECT_THAT(names, ElementsAre("(any other)", "b", "c", "(any other)"));
}

}  // namespace
}  // namespace tracegap::test
