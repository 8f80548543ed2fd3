#include <gtest/gtest.h>

#include <filesystem>

#include "host/core/files.hpp"
#include "tests/fuzz/targets.hpp"

namespace tracegap::test {
namespace {

TEST(Fuzz, KeptInputsPass) {
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/fuzz/inputs")) {
    if (!entry.is_regular_file()) continue;
    const std::string target = entry.path().parent_path().filename();
    EXPECT_NO_THROW(feed(target, read_file(entry.path()))) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0U);
}

}  // namespace
}  // namespace tracegap::test
