// What holds for every format in the registry.
#include <gmock/gmock.h>

#include <boost/algorithm/string.hpp>
#include <map>
#include <random>

#include "host/core/files.hpp"
#include "host/io/models/registry.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using boost::replace_all_copy;

class EveryFormat : public testing::TestWithParam<std::string_view> {
 protected:
  /// A new format fails here until it has one. Each has the number 0.9 or 0.85.
  static std::string sample() {
    std::vector<std::string> notes;
    if (GetParam() == "safetensors")
      return formats::format_to_write("m.safetensors").write(example("tiger-85"), notes);
    const std::map<std::string_view, std::string> files{{"cassandra", "tiger-85.pomdp"},
                                                        {"dot", "lamp.dot"},
                                                        {"drn", "lamp.drn"},
                                                        {"json", "markov-2.json"},
                                                        {"pomdpx", "tiger-85.pomdpx"}};
    return read_file("examples/" + files.at(GetParam()));
  }

  static void expect_the_sample(const std::string& text) {
    EXPECT_EQ(equiv(parse_model(text), parse_model(sample()), {.rtol = 1e-12}).verdict,
              Verdict::kEquivalent);
  }

  static std::string fault_in(const std::string& text) {
    return error_of([&] { parse_model(text, "sample"); });
  }
};

class EveryTextFormat : public EveryFormat {};

TEST_P(EveryFormat, IsToldByContent) {
  EXPECT_EQ(std::ranges::find_if(formats::registry(),
                                 [](const auto& each) { return each.recognises(sample()); })
                ->name,
            GetParam());
}

TEST_P(EveryTextFormat, ReadsFilesAsPeopleSaveThem) {
  expect_the_sample("\xEF\xBB\xBF" + sample());
  for (const char* line_end : {"\r\n", "\r", "  \n", "\t\n\n"})
    expect_the_sample(replace_all_copy(sample(), "\n", line_end));
  expect_the_sample(boost::trim_copy(sample()));
}

TEST_P(EveryFormat, SurvivesEveryWriter) {
  for (const formats::ModelFormat& writer : formats::registry()) {
    std::vector<std::string> notes;
    if (writer.write == nullptr) continue;
    SCOPED_TRACE(writer.name);
    const std::string text = writer.write(parse_model(sample()), notes);
    EXPECT_TRUE(writer.recognises(text));
    expect_the_sample(text);
  }
}

TEST_P(EveryTextFormat, NamesTheLineAndTheCauseOfAFault) {
  const auto with_chance = [](const std::string& number) {
    const std::string text = sample();
    return replace_all_copy(text, text.find("0.85") != std::string::npos ? "0.85" : "0.9", number);
  };
  EXPECT_THAT(fault_in(with_chance("0.7")), testing::ContainsRegex("^sample:[0-9]+: .*sum"));
  EXPECT_THAT(fault_in(with_chance("0,85")), testing::ContainsRegex("^sample:[0-9]+: .*comma"));
  for (const char* number : {"-0.85", "1e999", "nan"})
    EXPECT_THAT(fault_in(with_chance(number)), testing::ContainsRegex("^sample:[0-9]+: "));
  std::string utf16 = "\xFF\xFE";
  for (const char c : sample()) utf16 += {c, '\0'};
  EXPECT_THAT(fault_in(utf16), testing::HasSubstr("UTF-16"));
  EXPECT_THAT(fault_in(sample().substr(0, sample().size() * 6 / 10)),
              testing::ContainsRegex("^sample:[0-9]+: "));
}

TEST_P(EveryTextFormat, TakesAccentsOnlyInUtf8) {
  const std::string action = parse_model(sample()).actions().name(0);
  const auto renamed = [&](const char* name) { return replace_all_copy(sample(), action, name); };
  EXPECT_EQ(parse_model(renamed("th\xC3\xA9")).actions().name(0), "th\xC3\xA9");
  EXPECT_THAT(fault_in(renamed("th\xE9")), testing::ContainsRegex("^sample:[0-9]+: .*UTF-8"));
}

TEST_P(EveryFormat, GivesAWholeModelOrAnErrorForDamagedText) {
  std::mt19937 random(1);
  const std::string clean = sample();
  for (int trial = 0; trial < 400; ++trial) {
    std::string text = clean;
    text.replace(random() % text.size(), random() % 8, clean, random() % clean.size(),
                 random() % 8);
    try {
      const Model model = parse_model(text, "sample");
      for (std::size_t row = 0; row < model.states().size() * model.actions().size(); ++row) {
        double sum = 0;
        for (const Outcome& outcome :
             model.outcomes(row / model.actions().size(), row % model.actions().size()))
          sum += outcome.probability;
        ASSERT_NEAR(sum, 1, 1e-9) << text;
      }
    } catch (const InputError& error) {
      ASSERT_EQ(error.file(), "sample");
    }
  }
}

TEST(Writers, KeepNamesThatTheirFormatForbids) {
  const Model model = parse_model(R"json({"format": "tracegap-model", "version": 1, "states": 1,
      "actions": ["go(1)", "go_1_", "reset"], "observations": ["a|b", "a \"b\" #", "7", "ok"],
      "transitions": [{"next": [1]}], "emissions": [{"observation": [0.1, 0.2, 0.3, 0.4]}]})json");
  for (const formats::ModelFormat& writer : formats::registry()) {
    std::vector<std::string> notes;
    if (writer.write == nullptr) continue;
    const std::string text = writer.write(model, notes);
    const Model copy = parse_model(writer.is_text ? replace_all_copy(text, "\n", "\r\n") : text);
    EXPECT_EQ(copy.actions(), model.actions()) << text;
    EXPECT_EQ(copy.observations(), model.observations()) << text;
  }
}

TEST(Writers, RealNamesMayNotCollide) {
  const std::string text = R"(states: 1 actions: a b T: * identity
      # {"format": "tracegap-names", "version": 1, "actions": {"a": "b"}, "observations": {}})";
  EXPECT_THAT(error_of([&] { parse_model(text, "m"); }), testing::StartsWith("m:2: two symbols"));
}

std::vector<std::string_view> format_names(bool only_text) {
  std::vector<std::string_view> names;
  for (const formats::ModelFormat& format : formats::registry()) {
    if (format.is_text || !only_text) names.push_back(format.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryFormat, testing::ValuesIn(format_names(false)),
                         [](const auto& each) { return std::string(each.param); });
INSTANTIATE_TEST_SUITE_P(Registry, EveryTextFormat, testing::ValuesIn(format_names(true)),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace tracegap::test
