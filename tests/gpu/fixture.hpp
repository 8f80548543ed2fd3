#pragma once

#include <gmock/gmock.h>

#include <fstream>

#include "host/api/devices/gpus.hpp"
#include "tests/gpu/stand_in/machine.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {

using stand_in::machine;
using stand_in::Site;
using stand_in::usage;

/// The lines of a source file that have a barrier, to compare with `usage.barriers`.
inline std::set<Site> barriers_in(std::string_view path) {
  std::ifstream source{std::string(path)};
  std::set<Site> sites;
  Site site{path.substr(path.rfind('/') + 1)};
  for (std::string line; std::getline(source, line);) {
    ++site.line;
    const std::string code = line.substr(0, line.find("//"));
    for (const char* barrier : {"__syncthreads(", "__syncwarp(", ".sync("}) {
      if (code.find(barrier) != std::string::npos) sites.insert(site);
    }
  }
  return sites;
}

/// Each test gets a new machine, and must leave no memory behind.
class OnStandIn : public testing::Test {
 protected:
  static void restart() {
    SharedGpu::close_all();
    EXPECT_EQ(stand_in::bytes_held(), 0);
    machine = {};
    usage = {};
  }

  void TearDown() override { restart(); }
};

}  // namespace tracegap::test
