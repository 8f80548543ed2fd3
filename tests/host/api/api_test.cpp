// What the public API offers beyond single comparisons.
#include <gmock/gmock.h>

#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "host/core/spelling.hpp"
#include "tests/support/models.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {
namespace {

using testing::HasSubstr;

struct MadeUpOptions {
  TRACEGAP_OPTION(double, share, 0.5, .help = "A share", .range = above(0).below(1));
  TRACEGAP_OPTION_GROUP(ReadOptions, reading);
  TRACEGAP_OPTION(std::uint64_t, large_count, 3'000'000, .help = "A count");
};

TEST(Options, OneDeclarationGivesTheFieldItsNameDefaultAndRange) {
  MadeUpOptions made_up;
  const Options options = options_of(made_up);
  EXPECT_EQ(options.front().name(), "share");
  EXPECT_EQ(options[1].name(), "dot_kind");
  EXPECT_EQ(options.back().text(), "3e6");
  options[1].set("Stochastic-Mealy");
  EXPECT_EQ(made_up.reading.dot_kind, DotKind::kStochasticMealy);
  options.back().set("18446744073709551615");
  EXPECT_EQ(options.back().text(), "18446744073709551615");
  options.front().set("1");
  EXPECT_EQ(error_of([&] { check_ranges(made_up); }),
            "`share` must be above 0 and below 1, not 1.");
}

TEST(Options, OnlyOptionsAreRespelled) {
  MadeUpOptions made_up;
  const std::string message = "`large_count` of `mine` or `dot_kind=dfa`, `";
  EXPECT_EQ(respelled(message, options_of(made_up), Spelling::kFlag),
            "--large-count of `mine` or --dot-kind dfa, `");
  EXPECT_EQ(respelled(message, options_of(made_up), Spelling::kKeyword),
            "large_count= of `mine` or dot_kind=\"dfa\", `");
}

Model tiger_from_arrays(double accuracy) {
  const SparseMatrix mixed = sparse_matrix({{0.5, 0.5}, {0.5, 0.5}});
  return model_from_arrays(
      {.transitions = {{2, 2, {{1, 1, 0.25}, {0, 0, 1}, {1, 1, 0.75}}}, mixed, mixed},
       .emissions = {sparse_matrix({{accuracy, 1 - accuracy}, {1 - accuracy, accuracy}}), mixed,
                     mixed},
       .rewards = {{-1, -1}, {-100, 10}, {10, -100}},
       .actions = {"listen", "open-left", "open-right"},
       .observations = {"hear-left", "hear-right"}});
}

TEST(Arrays, GiveTheModelThatAFileDoes) {
  EXPECT_EQ(equiv(tiger_from_arrays(0.75), read_model("examples/tiger-75.pomdp"),
                  {.matching = {.observe_rewards = true}})
                .verdict,
            Verdict::kEquivalent);
}

TEST(Arrays, AreRefusedUnlessTheyAreAModel) {
  const auto refusal = [](const ModelArrays& arrays) {
    return error_of([&] { model_from_arrays(arrays); });
  };
  const SparseMatrix stay = sparse_matrix({{1, 0}, {0, 1}});
  EXPECT_THAT(refusal({}), HasSubstr("0 matrices"));
  EXPECT_THAT(refusal({{sparse_matrix({{1, 0}, {0, 0}})}}), HasSubstr("row 1 of transitions[0]"));
  EXPECT_THAT(refusal({{sparse_matrix({{1.5, -0.5}, {0, 1}})}}), HasSubstr("negative"));
  EXPECT_THAT(refusal({{{1, 1, {{0, 7, 1}}}}}), HasSubstr("outside its shape"));
  EXPECT_THAT(refusal({{stay}, {sparse_matrix({{1}})}}), HasSubstr("needs (2, 1)"));
  EXPECT_THAT(refusal({.transitions = {stay}, .start = {1}}), HasSubstr("start"));
  EXPECT_THAT(refusal({.transitions = {stay}, .rewards = {{1}}}), HasSubstr("rewards"));
  EXPECT_THAT(refusal({.transitions = {stay}, .states = {"a", "a"}}), HasSubstr("'a'"));
}

TEST(Rank, PutsTheClosestFirst) {
  const auto ranking =
      rank_exactly(tiger_from_arrays(0.85),
                   {tiger_from_arrays(0.5), tiger_from_arrays(0.85), tiger_from_arrays(0.75)},
                   {action_sequence({"listen", "listen"})});
  ASSERT_EQ(ranking.size(), 3);
  EXPECT_EQ((std::array{ranking[0].index, ranking[1].index, ranking[2].index}),
            (std::array<std::size_t, 3>{1, 2, 0}));
  // By hand: 0.95 * (0.745 - 0.625)^2.
  EXPECT_NEAR(ranking[1].result.divergence, 0.01368, 1e-9);
}

/// Two ranks in one process. Rank 1 runs out of memory on being handed its first row.
class FailingCluster final : public Cluster {
 public:
  struct Mailboxes {
    std::mutex mutex;
    std::array<std::deque<std::string>, 2> waiting;
  };

  FailingCluster(Mailboxes& mailboxes, int rank) : mailboxes_(mailboxes), rank_(rank) {}

  [[nodiscard]] Place place() const override { return {rank_, 2, 0, 1}; }

  void send(int rank, const std::string& message) override {
    const std::scoped_lock lock(mailboxes_.mutex);
    mailboxes_.waiting[rank].push_back(message);
  }

  std::optional<std::pair<int, std::string>> receive() override {
    const std::scoped_lock lock(mailboxes_.mutex);
    std::deque<std::string>& mine = mailboxes_.waiting[rank_];
    if (mine.empty()) return std::nullopt;
    if (rank_ == 1 && !std::exchange(has_failed_, true)) throw std::bad_alloc();
    std::pair message{1 - rank_, mine.front()};
    mine.pop_front();
    return message;
  }

 private:
  Mailboxes& mailboxes_;
  int rank_;
  bool has_failed_ = false;
};

/// Runs ten rows on two ranks.
void expect_all_rows_despite_a_failing_rank(
    unsigned jobs, const std::function<BatchResult(Cluster&, unsigned jobs)>& run_as) {
  FailingCluster::Mailboxes mailboxes;
  FailingCluster leader(mailboxes, 0);
  FailingCluster helper(mailboxes, 1);
  std::jthread other([&] { run_as(helper, 3); });
  // Its offer is there before the first row is done, so it is sure to be handed some.
  for (bool offered = false; !offered; std::this_thread::yield()) {
    const std::scoped_lock lock(mailboxes.mutex);
    offered = !mailboxes.waiting[0].empty();
  }
  const BatchResult result = run_as(leader, jobs);
  std::multiset<std::size_t> rows;
  for (const BatchRow& row : result.rows) rows.insert(row.verdict ? row.row : 0);
  EXPECT_THAT(rows, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  EXPECT_THAT(result.notes, testing::ElementsAre(HasSubstr("out of memory")));
}

TEST(Batches, ARankOutOfMemoryLeavesItsRowsToTheOthers) {
  const std::vector<ModelSource> models(5, tiger_from_arrays(0.85));
  expect_all_rows_despite_a_failing_rank(1, [&](Cluster& cluster, unsigned jobs) {
    return matrix(models, {.defaults = {.episodes = 100}, .jobs = jobs, .cluster = &cluster});
  });
}

TEST(Sweeps, ARankOutOfMemoryLeavesItsWholeShareToTheOthers) {
  expect_all_rows_despite_a_failing_rank(5, [](Cluster& cluster, unsigned jobs) {
    return sweep(tiger_from_arrays(0.85),
                 {.kinds = {Perturbation::kSpreadObservations},
                  .batch = {.defaults = {.horizon = 2}, .jobs = jobs, .cluster = &cluster}});
  });
}

TEST(Sweeps, AnInterruptedOneKeepsItsFinishedRows) {
  const auto until_a_row = [](const BatchProgress& progress) { return progress.finished == 0; };
  const BatchResult result = sweep(
      tiger_from_arrays(0.85), {.kinds = {Perturbation::kSpreadObservations},
                                .seeds = 10'000,
                                .batch = {.defaults = {.horizon = 3}, .on_progress = until_a_row}});
  EXPECT_TRUE(result.interrupted);
  ASSERT_FALSE(result.rows.empty());
  for (const BatchRow& row : result.rows) {
    EXPECT_EQ(row.error, "");
    EXPECT_EQ(row.perturbation.value_or(PerturbOptions{.seed = 10'000}).seed, row.row - 1);
  }
}

}  // namespace
}  // namespace tracegap::test
