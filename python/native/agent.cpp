#include "python/native/agent.hpp"

#include "python/native/adapted.hpp"
#include "python/native/python_simulator.hpp"

namespace tracegap::python {

namespace nb = nanobind;

Agent agent_from(const nb::object& begin_episode, nb::object& raised) {
  static const std::string kName = "the policy";
  return [begin_episode, &raised]() -> Actor {
    const nb::object act = guarded(kName, raised, [&] { return begin_episode(); });
    return [act, &raised](const Seen& seen, std::span<double> action) {
      return guarded(kName, raised, [&] {
        const nb::object shown = seen.numbers.empty() ? nb::object(python_text(seen.symbol))
                                                      : nb::object(bytes_of(seen.numbers));
        const nb::object numbers = act(seen.step, shown, bytes_of(seen.mask));
        if (numbers.is_none()) return false;
        if (nb::len(numbers) != action.size()) {
          throw Error(kName + " gave " + std::to_string(nb::len(numbers)) +
                      " numbers, and an action here has " + std::to_string(action.size()) + ".");
        }
        for (std::size_t i = 0; i < action.size(); ++i) action[i] = nb::cast<double>(numbers[i]);
        return true;
      });
    };
  };
}

}  // namespace tracegap::python
