#pragma once

#include <gmock/gmock.h>

#include "host/api/gpus.hpp"
#include "tests/gpu/stand_in/machine.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {

using stand_in::machine;
using stand_in::usage;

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
