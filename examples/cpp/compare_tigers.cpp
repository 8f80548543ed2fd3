// Run it in the folder of the example models.
#include <exception>
#include <iostream>
#include <tracegap/tracegap.hpp>

int main() try {
  const tracegap::Model sharp = tracegap::read_model("tiger-85.pomdp");
  const tracegap::Model dull = tracegap::read_model("tiger-75.pomdp");
  const tracegap::Comparison result = tracegap::compare(sharp, dull, {.horizon = 2});
  if (result.witness && result.estimate) {
    std::cout << "different by " << result.estimate->divergence << ", shown in "
              << result.witness->trace.size() << " steps\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
