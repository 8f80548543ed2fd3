#include <gmock/gmock.h>

#include <random>

#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const char* const kValid =
    "states: a b\nactions: go\nobservations: x y\nT: * identity\nO: * uniform\n";

struct Fault {
  std::string text;
  const char* place;
  const char* cause;
};

void expect_refusals(const std::string& prefix, const std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    EXPECT_THAT(error_of([&] { parse_model(prefix + fault.text, "m"); }),
                AllOf(StartsWith(fault.place), HasSubstr(fault.cause)))
        << fault.text;
  }
}

TEST(CassandraErrors, InTables) {
  expect_refusals(
      kValid,
      {
          {"T: go : a : b 0.5", "m:6:", "'T: go : a' sums to 1.5"},
          {"O: go\n1 0\n0.5 0.49998\n# end", "m:8:", "'O: go : b' sums to 0.99998"},
          {"T: * : * 1 0\nO: go : b 0.1 0.1", "m:7:", "'O: go : b' sums to 0.2"},
          {"OO: go : a : a 1 1", "m:6:", "'OO: go : a : a' sums to 2"},
          {"T: jump identity", "m:6:", "'jump' is not a declared action. Use one of: go"},
          {"T: go : 2 uniform", "m:6:", "'2' is not a declared state"},
          {"T: go : 99999999999999999999999 uniform", "m:6:", "not a declared state"},
          {"\r\n\r\nO: go : a : z 1", "m:8:", "'z' is not a declared observation"},
          {"T: go\n1 0\n0", "m:6:", "needs 4 numbers here, but after 3 comes the end of the file"},
          {"T: go : a 1\nO: * uniform", "m:6:", "needs 2 numbers"},
          {"T: go : a 1 0\n0", "m:7:", "one number more"},
          {"T: go :", "m:6:", "cut off"},
          {"T: go : a 1.5 -0.5", "m:6:", "1.5 is not a probability"},
          {"T: go : a - 0.5 1", "m:6:", "-0.5 is not a probability"},
          {"T: go : a nan 1", "m:6:", "'nan'"},
          {"R: go : a : a : x 1e999", "m:6:", "'1e999'"},
          {"R: go : a : a : x +-1", "m:6:", "'+-1'"},
          {"T: go : a\n0,5 0,5", "m:7:", "decimal comma"},
          {"R: go : a : a : x -1,5", "m:6:", "decimal comma"},
          {"R: go 1 2 3 4", "m:6:", "needs a start state"},
          {"Q: go", "m:6:", "found 'Q'"},
          {"states: 3", "m:6:", "declared once"},
          {"start: 0.5 0.4", "m:6:", "start distribution sums to 0.9"},
          {"start: 0 0", "m:6:", "all 0"},
          {"start exclude: a b", "m:6:", "no state to start in"},
          {"start: a\nstart: b", "m:7:", "second start"},
      });
}

TEST(CassandraErrors, InTheHeader) {
  expect_refusals(
      "",
      {
          {" \n", "m:1:", "is empty"},
          {"// weather\n{}", "m:1:", "Remove any text before"},
          {"<?xml version='1.0'?>\n<svg/>", "m:2:", "not a <pomdpx> model"},
          {std::string("\xff\xfes\0t\0", 6), "m: ", "UTF-16"},
          {"states: 0", "m:1:", "at least 1"},
          {"states: 2.5", "m:1:", "whole number"},
          {"states: a b a", "m:1:", "'a' cannot name another state"},
          {"states: a b // two doors", "m:1:", "Begin comments with '#'"},
          {"actions: a\nobservations: x y %seen", "m:2:", "Begin comments with '#'"},
          {"states: a b\nobservations: x y\nstart b", "m:3:", "has no colon"},
          {"states: 2\nT: * identity", "m:2:", "no 'actions:' line"},
          {"states: 2\nactions: 1\nO: * uniform", "m:3:", "no 'observations:' line"},
          {"states: 2\nactions: 1\n", "m:2:", "ends without giving the row 'T: 0 : 0'"},
          {"discount: 2", "m:1:", "from 0 to 1"},
          {"values: gains", "m:1:", "'reward' or 'cost'"},
          {"states: 2 actions: 1 observations: 3\nO: * identity", "m:2:", "as many observations"},
          {"states: Aa aA actions: 1\nT: 0 : aa uniform", "m:2:", "not a declared state"},
      });
}

TEST(CassandraErrors, PastALimit) {
  expect_refusals("",
                  {
                      {"states: 2000000000", "m:1:", "limit of 4000000"},
                      {"states: 4000000\nactions: 100", "m:2:", "limit of 16000000"},
                      {"states: 1000000 actions: 2\nT: * uniform", "m:2:", "limit of 16000000"},
                      {"states: 1000000 actions: 2\nT: * : * reset", "m:2:", "limit of 16000000"},
                  });
}

TEST(CassandraErrors, DamagedFilesAreRefusedOrValid) {
  const std::string text =
      "states: a b\nactions: go\nobservations: x y\nstart include: a\nT: go\n0.5 0.5\n1 0\n"
      "O: * : * uniform\nOO: go : a : b 1 0\nR: go : a : * : x -1\n";
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = text.substr(0, trial % 3 == 0 ? random() % text.size() + 1 : text.size());
    damaged[random() % damaged.size()] = text[random() % text.size()];
    try {
      const Model model = parse_model(damaged);
      double total = 0;
      for (const Outcome& outcome : model.outcomes(0, 0)) total += outcome.probability;
      EXPECT_NEAR(total, 1, 1e-12) << damaged;
      ++accepted;
    } catch (const InputError& error) {
      EXPECT_GE(error.line(), 1U) << damaged;
    }
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace tracegap::test
