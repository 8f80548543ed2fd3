#include "kernels/workers.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <future>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace tracegap::kernels {
namespace {

/// The plain writes let ThreadSanitizer check that each loop is ordered after the last.
void expect_each_item_once(const Workers& workers, int loops) {
  for (int loop = 0; loop < loops; ++loop) {
    std::vector<int> visits(loop % 40);
    std::vector<std::atomic_flag> running(workers.size());
    workers.for_ranges(visits.size(), 3,
                       [&](std::size_t begin, std::size_t end, std::size_t worker) {
                         EXPECT_FALSE(running.at(worker).test_and_set());
                         for (std::size_t item = begin; item < end; ++item) ++visits.at(item);
                         running[worker].clear();
                       });
    ASSERT_THAT(visits, testing::Each(1));
  }
}

TEST(Workers, CoverEachItemOnce) {
  expect_each_item_once(Workers(0), 5000);
}

TEST(Workers, ServeCallsFromTasksAndFromOtherThreads) {
  const Workers workers(0);
  const std::jthread other([&] { expect_each_item_once(workers, 500); });
  workers.for_ranges(8, 1, [&](auto...) { expect_each_item_once(workers, 100); });
}

TEST(Workers, AllWakeFromSleepAndPassOnAnException) {
  const Workers workers(0);
  for (std::size_t thrower = 0; thrower < std::min<std::size_t>(workers.size(), 4); ++thrower) {
    std::latch all_began(static_cast<std::ptrdiff_t>(workers.size()));
    const auto task = [&](std::size_t, std::size_t, std::size_t worker) {
      all_began.arrive_and_wait();
      if (worker != thrower) return;
      // The others go to sleep meanwhile.
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      throw std::range_error("from a task");
    };
    EXPECT_THROW(workers.for_ranges(workers.size(), 1, task), std::range_error);
  }
  expect_each_item_once(workers, 40);
}

TEST(Workers, KeepToTheAllowedCores) {
  auto size_on_one_core = std::async(std::launch::async, [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    return Workers(8).size();
  });
  EXPECT_EQ(size_on_one_core.get(), 1);
}

}  // namespace
}  // namespace tracegap::kernels
