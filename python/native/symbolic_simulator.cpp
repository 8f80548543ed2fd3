// An adapter that is read as symbols.
#include <nanobind/stl/tuple.h>

#include "python/native/python_simulator.hpp"

namespace tracegap::python {
namespace {

/// An adapter numbers whole time steps, so that a step crosses the border as one small integer.
class AdaptedSimulator final : public PythonSimulator {
 public:
  AdaptedSimulator(const nb::object& adapter, nb::object& raised)
      : PythonSimulator(adapter, raised),
        is_single_(nb::hasattr(adapter, "step_one")),
        reset_(adapter.attr(is_single_ ? "reset_one" : "reset")),
        step_(adapter.attr(is_single_ ? "step_one" : "step")) {
    description_.copies_state = nb::hasattr(adapter, "step_copies");
  }

  std::string observation_name(std::uint64_t observation) override {
    return known_[observation].symbol;
  }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return known_[latest_[episode]].mask;
  }

  void reset(std::span<Sighting> shown) override {
    calling([&] { read(is_single_ ? reset_() : reset_(shown.size()), shown); });
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    calling([&] { read(is_single_ ? step_(actions[0]) : step_(indices_of(actions)), shown); });
  }

  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    calling([&] {
      const nb::object numbers = adapter_.attr("step_copies")(indices_of(actions));
      require_episodes(nb::len(numbers), shown.size());
      read(is_single_ ? nb::object(numbers[0]) : numbers, shown);
    });
  }

  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    calling([&] {
      const nb::object numbers = adapter_.attr("_step_numbers")(bytes_of(actions));
      read(is_single_ ? nb::object(numbers[0]) : numbers, shown);
    });
  }

 private:
  /// One of the adapter's `TimeStep`s.
  struct Numbered {
    std::string symbol;
    double reward;
    Ending ending;
    std::vector<std::uint8_t> mask;
  };

  /// The adapter's number, checked, and with its time step fetched.
  std::size_t fetched(nb::handle number) {
    std::size_t index = 0;
    const bool is_number = nb::try_cast(number, index);
    if (is_number && index < known_.size()) return index;
    const nb::object steps = adapter_.attr("_time_steps");
    if (!is_number || index >= nb::len(steps)) {
      throw Error(description_.name + " answered " + nb::repr(number).c_str() +
                  ", which is no number from its `sighting` method.");
    }
    while (index >= known_.size()) {
      const auto [symbol, reward, ending, mask] =
          nb::cast<std::tuple<nb::str, double, nb::object, nb::bytes>>(steps[known_.size()]);
      const auto* flags = static_cast<const std::uint8_t*>(mask.data());
      known_.push_back({symbol_text(symbol),
                        reward,
                        static_cast<Ending>(nb::cast<int>(ending.attr("value"))),
                        {flags, flags + mask.size()}});
    }
    return index;
  }

  void read(const nb::object& answer, std::span<Sighting> shown) {
    if (!is_single_) require_episodes(nb::len(answer), shown.size());
    latest_.resize(shown.size());
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const std::size_t number = latest_[i] = fetched(is_single_ ? answer : nb::object(answer[i]));
      shown[i] = {number, known_[number].reward, known_[number].ending};
    }
  }

  bool is_single_;
  nb::object reset_;
  nb::object step_;
  std::vector<Numbered> known_;
  std::vector<std::size_t> latest_;
};

}  // namespace

std::shared_ptr<Simulator> adapted(const nb::object& adapter, nb::object& raised) {
  if (!adapter.attr("observation_layout").is_none()) return adapted_as_numbers(adapter, raised);
  return std::make_shared<AdaptedSimulator>(adapter, raised);
}

}  // namespace tracegap::python
