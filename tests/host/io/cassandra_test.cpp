#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <random>
#include <regex>

#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const char* const kHeader = "states: a b c\nactions: go stay\nobservations: x y\n";
const char* const kTables = "T: * identity\nO: * : * : x 1\n";

/// "next/observation/reward=probability" for each outcome.
std::string row(const Model& model, std::size_t state, std::size_t action) {
  std::string text;
  for (const auto& [next, observation, reward, probability] : model.outcomes(state, action)) {
    text += fmt::format("{}{}/{}/{}={:.6g}", text.empty() ? "" : " ", model.states().name(next),
                        model.observations().name(observation), reward, probability);
  }
  return text;
}

std::string whole(const Model& model) {
  std::string text = testing::PrintToString(model.start());
  for (std::size_t state = 0; state < model.states().size(); ++state) {
    for (std::size_t action = 0; action < model.actions().size(); ++action) {
      text += "\n" + row(model, state, action);
    }
  }
  return text;
}

/// The row of state b and action go, after these lines.
std::string row_after(const std::string& lines) {
  return row(parse_model(kHeader + std::string("start: 0.25 0 0.75\n") + kTables + lines), 1, 0);
}

std::vector<double> start_after(const std::string& line) {
  return parse_model(kHeader + line + "\n" + kTables).start();
}

TEST(Cassandra, Start) {
  EXPECT_THAT(start_after(""), testing::Each(1.0 / 3));
  EXPECT_THAT(start_after("start: uniform"), testing::Each(1.0 / 3));
  for (const char* line : {"start: 0 1 0", "start: b", "start: 1", "start include: b b 1",
                           "start exclude: a 2", "start:\n0. 1e0\n0", "start: a\ninit_state: b",
                           "init_state: b\nstart: a", "start: 0,1,0"}) {
    EXPECT_THAT(start_after(line), ElementsAre(0, 1, 0)) << line;
  }
  EXPECT_THAT(start_after("start: a c"), ElementsAre(0.5, 0, 0.5));
  for (const char* start : {"0", "1", "1.0"}) {
    EXPECT_THAT(
        parse_model(fmt::format("states: 1 actions: 1 start: {} T: * identity", start)).start(),
        ElementsAre(1));
  }
}

TEST(Cassandra, TransitionForms) {
  for (const char* lines : {"T: go : b 0.25 0 0.75", "T: go : b reset", "T: * : * reset",
                            "T:0:1\n.25 0 +75e-2", "T: go 1 0 0 0.25 0 0.75 0 0 1",
                            "T: go : b : * 0 T: go : b : a 0.25 T: * : b : c 0.75 T: stay identity",
                            "T: go : b : b : 0 T: go : b : a : 0.25 T: go : b : c :\n0.75"}) {
    EXPECT_EQ(row_after(lines), "a/x/0=0.25 c/x/0=0.75") << lines;
  }
  EXPECT_EQ(row_after("T: go : b uniform"), "a/x/0=0.333333 b/x/0=0.333333 c/x/0=0.333333");
}

TEST(Cassandra, ObservationForms) {
  for (const char* lines :
       {"O: go uniform", "O: go : b uniform", "O: go : b 0.5 0.5", "O: go : b : * 0.5",
        "O: go 1 0 0.5 0.5 1 0", "OO: go : b : b uniform", "OO: go : b : * 0.5 0.5",
        "OO: go : b : b : x 0.5 OO: go : b : b : y 0.5"}) {
    EXPECT_EQ(row_after(lines), "b/x/0=0.5 b/y/0=0.5") << lines;
  }
  EXPECT_EQ(row_after("OO: go : a : * 0 1"), "b/x/0=1");
  EXPECT_EQ(
      row(parse_model("states: 2 actions: 1 observations: 2 T: 0 uniform O: 0 identity"), 0, 0),
      "0/0/0=0.5 1/1/0=0.5");
}

TEST(Cassandra, RewardForms) {
  for (const char* lines :
       {"R: go : b : b : x -2 R: go : b : b : y 3", "R: go : b : b -2 3",
        "R: go : b 0 0 - 2 + 3 0 0", "R: * : * : * : * 3 R: * : * : b : x -2"}) {
    EXPECT_EQ(row_after(std::string("O: * uniform ") + lines), "b/x/-2=0.5 b/y/3=0.5") << lines;
  }
  EXPECT_EQ(row_after("values: cost R: go : * : * : * 4"), "b/x/-4=1");
}

TEST(Cassandra, AnMdpShowsItsState) {
  for (const char* reward : {"R: 0 : p : q 5", "R: 0 : p 0 5", "R: 0 0 5 0 0"}) {
    const Model model = parse_model(fmt::format("states: p q actions: 1 T: 0 uniform {}", reward));
    EXPECT_EQ(row(model, 0, 0), "p/p/0=0.5 q/q/5=0.5") << reward;
    EXPECT_THAT(model.notes(), ElementsAre(HasSubstr("MDP")));
  }
}

TEST(Cassandra, Dialects) {
  const Model model = parse_model(
      "values: rewards\ncosts: 1 2.5\nstates: 10 01 0\nactions: r reset\nobservations: T\n"
      "atom 0 : T\nstart: 0\nT: * : * : 01 1\nT: reset : 10 reset\nO: * : * : T 1\nR: r : 0 : * : "
      "* 7");
  EXPECT_THAT(model.start(), ElementsAre(0, 0, 1));
  EXPECT_EQ(row(model, 2, 0), "01/T/7=1");
  EXPECT_EQ(row(model, 0, 1), "0/T/0=1");
}

TEST(Cassandra, RowsWithinToleranceAreRenormalised) {
  const Model model = parse_model("states: 2 actions: 1 T: 0 : * 0.500004 0.500004");
  EXPECT_DOUBLE_EQ(model.outcomes(0, 0)[0].probability, 0.5);
}

TEST(Cassandra, FloatResetRingsOnlyFromHome) {
  EXPECT_EQ(row(example("float-reset"), 0, 1), "home/ring/0=1");
  EXPECT_EQ(row(example("float-reset"), 1, 1), "home/quiet/0=1");
}

TEST(Cassandra, TheLastWriteWins) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::string text = "states: 2 actions: 2 observations: 2 T: * uniform O: * uniform\n";
    std::array<double, 16> expected{};
    for (int line = 0; line < 8; ++line) {
      // Each of the four fields is a bit of the cell's index.
      const unsigned wild = random() % 16;
      const unsigned cell = random() % 16;
      const auto value = static_cast<double>(random() % 4);
      text += "R";
      for (int bit = 3; bit >= 0; --bit) {
        text += (wild >> bit & 1) != 0 ? ":*" : fmt::format(":{}", cell >> bit & 1);
      }
      text += fmt::format(" {}\n", value);
      for (unsigned i = 0; i < 16; ++i)
        expected[i] = (i | wild) == (cell | wild) ? value : expected[i];
    }
    const Model model = parse_model(text);
    for (unsigned i = 0; i < 16; ++i) {
      EXPECT_EQ(model.outcomes(i >> 2 & 1, i >> 3)[i % 4].reward, expected[i]) << text;
    }
  }
}

TEST(Cassandra, FilesAsPeopleSaveThem) {
  const std::string clean =
      "# caf\xe9\nstates: gr\xc3\xbcn rot\nactions: go\nobservations: x y\nstart: 0.25 0.75 # "
      "note\n"
      "T: go\nuniform\nO: go : rot\n0.2 0.8\nO: go : gr\xc3\xbcn : x 1\n";
  const auto changed = [&](const char* pattern, const char* replacement) {
    return std::regex_replace(clean, std::regex(pattern), replacement);
  };
  for (const std::string& text :
       {"\xef\xbb\xbf" + clean, "My model, v2\n====\n" + clean, "Title: colours\n" + clean,
        changed("\n", "\r\n"), changed("\n", "\r"), changed("\n", "  \n\n"), changed(" ", "\t"),
        changed("([0-9]) 0", "$1,0"), changed("([0-9x]) ([0y])", "$1; $2"),
        changed("uniform", "UNIFORM"), changed("states", "States"), changed("T: go", "t:GO"),
        changed("\n$", ""), clean + "\x1a"}) {
    EXPECT_EQ(whole(parse_model(text)), whole(parse_model(clean))) << text;
  }
  EXPECT_EQ(row(parse_model(clean), 0, 0), "gr\xc3\xbcn/x/0=0.5 rot/x/0=0.1 rot/y/0=0.4");
}

}  // namespace
}  // namespace tracegap::test
