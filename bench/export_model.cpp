// Prints a model for the Python baselines, a row "state action next observation probability" for
// each outcome. The start is a row of its own, under the state one past the last.
#include <fmt/format.h>

#include <exception>

#include "tracegap/tracegap.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) throw tracegap::Error("usage: export_model MODEL");
  const tracegap::Model model = tracegap::read_model(argv[1]);
  const std::vector<double> start = model.start();
  for (std::size_t state = 0; state < start.size(); ++state) {
    if (start[state] > 0) fmt::print("{} 0 {} 0 {}\n", start.size(), state, start[state]);
    for (std::size_t action = 0; action < model.actions().size(); ++action) {
      for (const tracegap::Outcome& outcome : model.outcomes(state, action)) {
        fmt::print("{} {} {} {} {}\n", state, action, outcome.next_state, outcome.observation,
                   outcome.probability);
      }
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
