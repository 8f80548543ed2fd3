#include "python/native/python_simulator.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace tracegap::python {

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

AnySystem sampler_from(const nb::object& sampler, nb::object& raised) {
  const std::string name = native_text(nb::object(sampler.attr("name")));
  return sampler_system(name, [sampler, name, &raised](std::size_t count, std::uint64_t seed,
                                                       const std::function<bool()>& goes_on) {
    return guarded(name, raised, [&] {
      const nb::object asks = nb::cpp_function([&goes_on] { return goes_on(); });
      return nb::cast<Log>(sampler.attr("draw_log")(count, seed, asks));
    });
  });
}

PythonSimulator::PythonSimulator(const nb::object& adapter, nb::object& raised)
    : adapter_(adapter), raised_(raised), compile_clock_(adapter.attr("_compile_clock")) {
  const auto actions = nb::cast<std::vector<std::string>>(adapter.attr("actions"));
  bool are_numbered = true;
  for (std::size_t i = 0; i < actions.size(); ++i) are_numbered &= actions[i] == std::to_string(i);
  description_ = {nb::cast<std::string>(adapter.attr("name")),
                  are_numbered ? Symbols(actions.size()) : Symbols(actions),
                  nb::cast<std::uint32_t>(adapter.attr("batch")),
                  nb::cast<bool>(adapter.attr("observed_at_reset"))};
  description_.has_rewards = nb::cast<bool>(nb::bool_(nb::object(adapter.attr("states_rewards"))));
  const nb::object continuous = adapter.attr("continuous_actions");
  if (continuous.is_none()) return;
  for (const nb::handle range : nb::object(continuous.attr("ranges"))) {
    const auto [low, high, is_whole] = nb::cast<std::tuple<double, double, bool>>(range);
    description_.action_ranges.push_back({low, high, is_whole});
  }
}

void PythonSimulator::seed(std::uint64_t seed) {
  calling([&] { adapter_.attr("seed")(seed); });
}

std::shared_ptr<Simulator> PythonSimulator::another_instance() {
  return calling([&]() -> std::shared_ptr<Simulator> {
    const nb::object another = adapter_.attr("_another_instance")();
    return another.is_none() ? nullptr : adapted(another, raised_);
  });
}

// Claiming the seconds keeps the other side from counting them. It runs no Python code, so Ctrl-C
// cannot strike here.
double PythonSimulator::compile_seconds() const {
  if (compile_clock_.is_none()) return 0;
  compile_seconds_ += nb::cast<double>(compile_clock_.attr("unclaimed"));
  compile_clock_.attr("unclaimed") = 0.0;
  return compile_seconds_;
}

nb::list PythonSimulator::indices_of(std::span<const std::uint32_t> actions) {
  nb::list list;
  for (const std::uint32_t action : actions)
    list.append(action == kIdle ? -1 : std::int64_t{action});
  return list;
}

std::string PythonSimulator::symbol_text(nb::handle symbol) {
  const auto text = nb::cast<nb::bytes>(symbol.attr("encode")("utf-8", "backslashreplace"));
  return {text.c_str(), text.size()};
}

void PythonSimulator::require_episodes(std::size_t answered, std::size_t wanted) const {
  if (answered != wanted)
    throw Error(description_.name + " answered for the wrong number of episodes.");
}

}  // namespace tracegap::python
