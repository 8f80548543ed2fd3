#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "host/methods/sources/model_pair.hpp"
#include "host/methods/tree/tree.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/random.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

constexpr EdgeId kListen{0};

// The known answer is one published with Random123, for its ten rounds.
TEST(Random, IsPhilox4x32With8Rounds) {
  const philox4x32_key_t key{{0xa4093822, 0x299f31d0}};
  const auto [a, b, c, d] = kernels::random_block(0x299f31d0a4093822, 0x243f6a8885a308d3,
                                                  kernels::Purpose{0x03707344}, 0x13198a2e)
                                .word;
  const philox4x32_key_t ninth_key{{key[0] + 8 * PHILOX_W32_0, key[1] + 8 * PHILOX_W32_1}};
  const philox4x32_ctr_t two_rounds_on = philox4x32_R(2, {{a, b, c, d}}, ninth_key);
  EXPECT_EQ(two_rounds_on[0], 0xd16cfe09U);
  EXPECT_EQ(two_rounds_on[3], 0x24126ea1U);
}

TEST(Random, LatticeMultiplierHasSmallPartialQuotients) {
  u64 a = u64{1} << 32;
  for (u64 b = kernels::kLatticeMultiplier; b != 0; a = std::exchange(b, a % b))
    EXPECT_LE(a / b, 3U);
  EXPECT_EQ(a, 1U);
}

/// The two Tigers, always listening, with a node for having heard the left.
class ListeningToTigers : public testing::Test {
 protected:
  static constexpr u64 kEpisodes = 200'000;

  ListeningToTigers() {
    tree.add(std::vector<kernels::NovelCount>{{0, 0, {0, 0}}});
    heard_left = tree.ensure_child({kListen, 0});
    for (const NodeId node : {kRoot, heard_left}) {
      tree.policy().set(node, std::vector<double>{1, 0, 0});
    }
  }

  const kernels::Counts& run(u64 first, u64 count) {
    backend->freeze(tree.view(1));
    backend->run(first, count);
    return backend->collect();
  }

  kernels::Workers one_thread{1};
  ModelPair pair{align(example("tiger-85"), example("tiger-75"), {}), 0, one_thread};
  std::unique_ptr<kernels::Backend> backend = kernels::make_plain_backend(pair.systems(), {});
  Tree tree{{3, 2, 2, 1 << 20}};
  NodeId heard_left;
};

TEST_F(ListeningToTigers, CountsFollowTheLawGivenTheHistory) {
  const u64 steps = tree.absorb(run(0, kEpisodes), kernels::Workers(1));
  EXPECT_EQ(tree.visits(kListen), (Totals{2 * kEpisodes, 2 * kEpisodes}));
  const EdgeId edge = tree.edge(heard_left, 0);
  const Totals again = tree.find({edge, 0}).value_or(Branch{}).seen;
  EXPECT_EQ(tree.visits(edge), tree.find({kListen, 0}).value_or(Branch{}).seen);
  EXPECT_EQ(steps, 4 * kEpisodes + tree.visits(edge)[0] + tree.visits(edge)[1]);
  // 0.85^2 + 0.15^2 and 0.75^2 + 0.25^2, to five standard errors of at most 0.5 / sqrt(n).
  const double tolerance = 5 * 0.5 / std::sqrt(kEpisodes);
  for (const auto& [system, expected] : {std::pair{0, 0.745}, std::pair{1, 0.625}}) {
    EXPECT_NEAR(as_double(again[system]) / as_double(tree.visits(edge)[system]), expected,
                tolerance);
  }
}

TEST_F(ListeningToTigers, ClonesAreIndependentOfTheirOriginals) {
  const u32 slot = tree.find({kListen, 0}).value_or(Branch{}).slot.value;
  constexpr int kRuns = 4000;
  int split = 0;
  for (int episode = 0; episode < kRuns; ++episode)
    split += run(episode, 1).slots[slot][0] == 1 ? 1 : 0;
  // Each hears the left with probability 1/2. A clone of the hidden state would split 0.255 of the
  // time.
  EXPECT_NEAR(split, kRuns / 2.0, 5 * 0.5 * std::sqrt(kRuns));
}

TEST_F(ListeningToTigers, EpisodesDoNotRepeatAfter2To32) {
  const auto novel = run(0, 5000).novel;
  EXPECT_EQ(run(0, 5000).novel, novel);
  for (const int bits : {31, 32}) EXPECT_NE(run(u64{1} << bits, 5000).novel, novel);
}

TEST_F(ListeningToTigers, OneTesterDrivesAllFourProcesses) {
  tree.policy().set(kRoot, std::vector<double>{1, 1, 2});
  tree.absorb(run(0, kEpisodes), kernels::Workers(1));
  for (const EdgeId edge : tree.edges_of(kRoot))
    EXPECT_EQ(tree.visits(edge)[0], tree.visits(edge)[1]);
  EXPECT_NEAR(as_double(tree.visits(tree.edge(kRoot, 2))[0]) / 2, kEpisodes / 2.0,
              5 * 0.5 * std::sqrt(kEpisodes));
}

}  // namespace
}  // namespace tracegap::test
