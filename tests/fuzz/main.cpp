#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target = std::getenv("TRACEGAP_FUZZ_TARGET");
  tracegap::test::feed(target != nullptr ? target : "cassandra",
                       {reinterpret_cast<const char*>(data), size});
  return 0;
}
