#include "python/native/adapted.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "host/base/checks.hpp"

namespace tracegap::python {
namespace {

namespace nb = nanobind;

/// An adapter numbers whole sightings, so that a step crosses the border as one small integer.
class AdaptedSimulator final : public Simulator {
 public:
  AdaptedSimulator(const nb::object& adapter, nb::object& raised)
      : adapter_(adapter),
        raised_(raised),
        is_single_(nb::hasattr(adapter, "step_one")),
        reset_(adapter.attr(is_single_ ? "reset_one" : "reset")),
        step_(adapter.attr(is_single_ ? "step_one" : "step")) {
    const nb::object actions = adapter.attr("actions");
    description_ = {nb::cast<std::string>(adapter.attr("name")),
                    nb::isinstance<nb::int_>(actions)
                        ? Symbols(nb::cast<std::size_t>(actions))
                        : Symbols(nb::cast<std::vector<std::string>>(actions)),
                    nb::cast<std::uint32_t>(adapter.attr("batch")),
                    nb::cast<bool>(adapter.attr("observed_at_reset"))};
  }

  [[nodiscard]] Description describe() const override { return description_; }
  std::string observation_name(std::uint64_t observation) override { return names_[observation]; }

  void seed(std::uint64_t seed) override {
    guarded([&] { adapter_.attr("seed")(seed); });
  }

  void reset(std::span<Sighting> sightings) override {
    guarded([&] { read(is_single_ ? reset_() : reset_(sightings.size()), sightings); });
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> sightings) override {
    guarded([&] {
      if (is_single_) return read(step_(actions[0]), sightings);
      nb::list list;
      for (const std::uint32_t action : actions)
        list.append(action == kIdle ? -1 : std::int64_t{action});
      read(step_(list), sightings);
    });
  }

 private:
  template <class Call>
  void guarded(Call call) {
    try {
      call();
    } catch (const nb::python_error& error) {
      raised_ = nb::borrow(error.value());
      throw Error(description_.name + " raised " + nb::inst_name(raised_).c_str() + ": " +
                  nb::str(error.value()).c_str());
    }
  }

  const Sighting& sighting(nb::handle number) {
    const auto index = nb::cast<std::size_t>(number);
    while (index >= known_.size()) {
      const auto [name, reward, ending] =
          nb::cast<std::tuple<std::string, double, int>>(adapter_.attr("sightings")[known_.size()]);
      known_.push_back({names_.size(), reward, static_cast<Ending>(ending)});
      names_.push_back(name);
    }
    return known_[index];
  }

  void read(const nb::object& answer, std::span<Sighting> sightings) {
    if (is_single_) {
      sightings[0] = sighting(answer);
      return;
    }
    require(nb::len(answer) == sightings.size(),
            description_.name + " answered for the wrong number of episodes.");
    for (std::size_t i = 0; i < sightings.size(); ++i)
      sightings[i] = sighting(nb::object(answer[i]));
  }

  nb::object adapter_;
  nb::object& raised_;
  bool is_single_;
  nb::object reset_;
  nb::object step_;
  Description description_;
  std::vector<Sighting> known_;
  std::vector<std::string> names_;
};

}  // namespace

std::shared_ptr<Simulator> adapted(const nb::object& adapter, nb::object& raised) {
  return std::make_shared<AdaptedSimulator>(adapter, raised);
}

nb::str python_text(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

}  // namespace tracegap::python
