#include <gmock/gmock.h>

#include <filesystem>
#include <tuple>

#include "host/io/models/registry.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

std::string binary_bytes(const Model& model) {
  std::vector<std::string> notes;
  return formats::format_to_write("m.safetensors").write(model, notes);
}

/// Between them they use every field of a model.
std::vector<Model> models_of_every_kind() {
  std::vector<Model> models;
  for (const char* format : {"cassandra", "dot", "drn", "json", "pomdpx"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(std::string("tests/fuzz/inputs/") + format))
      error_of([&] { models.push_back(read_model(file)); });
  }
  models.push_back(read_model("examples/lamp.drn", {.labels = {"init", "absent"}}));
  models.push_back(psr(read_model("examples/lamp.drn")).model);
  models.push_back(psr(example("tiger-85"), {.observe_rewards = true}).model);
  models.push_back(
      parse_model("states: 3 actions: 1 observations: 2 T: * : * 0.33 0.33 0.33\n"
                  "O: * : * 0.12345678901234567890123 0.87654321098765432109877"));
  for (const auto kind : {Perturbation::kSwapObservation, Perturbation::kSpreadTransitions})
    models.push_back(perturb(example("tiger-85"), {.kind = kind}).model);
  return models;
}

template <class Entry, class Key = std::identity>
bool have_equal_rows(const Rows<Entry>& first, const Rows<Entry>& second, Key key = {}) {
  bool equal = first.size() == second.size();
  for (std::size_t row = 0; equal && row < first.size(); ++row)
    equal = std::ranges::equal(first[row], second[row], {}, key, key);
  return equal;
}

template <class Items, class Key>
bool are_equal_by(const Items& first, const Items& second, Key key) {
  return std::ranges::equal(first, second, {}, key, key);
}

void expect_equal_psrs(const PsrData& a, const PsrData& b) {
  EXPECT_EQ(std::tie(a.has_rewards, a.dynamics.states, a.dynamics.start),
            std::tie(b.has_rewards, b.dynamics.states, b.dynamics.start));
  EXPECT_TRUE(are_equal_by(a.core_tests, b.core_tests, [](const CoreTest& test) {
    return std::tie(test.steps, test.rewards, test.scale);
  }));
  ASSERT_EQ(a.dynamics.updates.size(), b.dynamics.updates.size());
  for (std::size_t i = 0; i < a.dynamics.updates.size(); ++i) {
    EXPECT_TRUE(are_equal_by(a.dynamics.updates[i], b.dynamics.updates[i], [](const Update& each) {
      return std::tie(each.observation, each.reward, each.weights, each.matrix);
    }));
  }
}

void expect_equal_fields(const ModelData& a, const ModelData& b) {
  const auto plain = [](const ModelData& m) {
    return std::tie(m.states, m.actions, m.observations, m.dynamics.states, m.dynamics.actions,
                    m.dynamics.start, m.emission_on_arrival, m.discount, m.nondeterministic,
                    m.reward_models.names, m.reward_models.values, m.action_keys,
                    m.observation_keys, m.lost_digits, m.states_rewards, m.has_terminal_rewards);
  };
  EXPECT_TRUE(plain(a) == plain(b));
  EXPECT_TRUE(have_equal_rows(a.rewards, b.rewards));
  EXPECT_TRUE(have_equal_rows(a.dynamics.emissions, b.dynamics.emissions));
  EXPECT_TRUE(have_equal_rows(a.dynamics.transitions, b.dynamics.transitions, [](const auto& t) {
    return std::tie(t.next, t.emission, t.reward, t.probability);
  }));
  EXPECT_TRUE(are_equal_by(a.openings, b.openings, [](const Opening& each) {
    return std::tie(each.observation, each.probability, each.state);
  }));
  ASSERT_EQ(a.psr.has_value(), b.psr.has_value());
  if (a.psr && b.psr) expect_equal_psrs(*a.psr, *b.psr);
  ASSERT_EQ(a.numbering.has_value(), b.numbering.has_value());
  if (!a.numbering || !b.numbering) return;
  const auto lists = [](const Numbering& n) {
    return std::tie(n.shows, n.observation_of, n.action_stems, n.missing_labels);
  };
  EXPECT_TRUE(lists(*a.numbering) == lists(*b.numbering));
  EXPECT_TRUE(are_equal_by(a.numbering->observations, b.numbering->observations, [](const auto& o) {
    return std::tie(o.shown_labels, o.hidden_labels);
  }));
}

TEST(BinaryModel, KeepsEveryField) {
  const std::vector<Model> models = models_of_every_kind();
  ASSERT_GE(models.size(), 16U);
  for (const Model& model : models) {
    SCOPED_TRACE(model.name());
    expect_equal_fields(parse_model(binary_bytes(model)).data(), model.data());
  }
}

TEST(BinaryModel, IsRefusedWhereverItIsCutOff) {
  const std::string bytes = binary_bytes(example("tiger-85"));
  for (std::size_t size = 9; size < bytes.size(); ++size) {
    ASSERT_THAT(error_of([&] { parse_model(bytes.substr(0, size), "m"); }),
                testing::StartsWith("m: this safetensors file is cut off"));
  }
}

TEST(BinaryModel, NoFlippedBitGivesAnotherModel) {
  const Model model = example("tiger-85");
  const std::string clean = binary_bytes(model);
  for (std::size_t place = 0; place < clean.size(); ++place) {
    std::string bytes = clean;
    bytes[place] = static_cast<char>(bytes[place] ^ 1 << place % 8);
    error_of([&] { expect_equal_fields(parse_model(bytes).data(), model.data()); });
  }
}

TEST(FullBinaryModel, WithoutItsChecksumDamageGivesAWholeModelOrAnError) {
  for (const Model& model : models_of_every_kind()) {
    std::string clean = binary_bytes(model);
    clean.replace(clean.find("crc32"), 5, "other");
    for (std::size_t place = 0; place < clean.size(); ++place) {
      std::string bytes = clean;
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << place / 8 % 8);
      error_of([&] {
        const Model read = parse_model(bytes);
        ASSERT_EQ(equiv(read, read, {}).verdict, Verdict::kEquivalent) << model.name() << place;
      });
    }
  }
}

}  // namespace
}  // namespace tracegap::test
