#include "python/native/adapted.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace tracegap::python {
namespace {

namespace nb = nanobind;

/// An adapter numbers whole time steps, so that a step crosses the border as one small integer.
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
  std::string observation_name(std::uint64_t observation) override {
    return known_[observation].symbol;
  }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return known_[latest_[episode]].mask;
  }

  void seed(std::uint64_t seed) override {
    guarded([&] { adapter_.attr("seed")(seed); });
  }

  void reset(std::span<Sighting> shown) override {
    guarded([&] { read(is_single_ ? reset_() : reset_(shown.size()), shown); });
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    guarded([&] {
      if (is_single_) return read(step_(actions[0]), shown);
      nb::list list;
      for (const std::uint32_t action : actions)
        list.append(action == kIdle ? -1 : std::int64_t{action});
      read(step_(list), shown);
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

  template <class Call>
  void guarded(Call call) {
    try {
      call();
    } catch (const nb::python_error& error) {
      raised_ = nb::borrow(error.value());
      // The adapter's own refusals are whole messages already.
      if (error.matches(nb::module_::import_("tracegap.errors").attr("Error")))
        throw Error(nb::str(error.value()).c_str());
      throw Error(description_.name + " raised " + nb::inst_name(raised_).c_str() + ": " +
                  nb::str(error.value()).c_str());
    }
  }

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
      const auto text = nb::cast<nb::bytes>(symbol.attr("encode")("utf-8", "backslashreplace"));
      const auto* flags = static_cast<const std::uint8_t*>(mask.data());
      known_.push_back({{text.c_str(), text.size()},
                        reward,
                        static_cast<Ending>(nb::cast<int>(ending.attr("value"))),
                        {flags, flags + mask.size()}});
    }
    return index;
  }

  void read(const nb::object& answer, std::span<Sighting> shown) {
    if (!is_single_ && nb::len(answer) != shown.size())
      throw Error(description_.name + " answered for the wrong number of episodes.");
    latest_.resize(shown.size());
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const std::size_t number = latest_[i] = fetched(is_single_ ? answer : nb::object(answer[i]));
      shown[i] = {number, known_[number].reward, known_[number].ending};
    }
  }

  nb::object adapter_;
  nb::object& raised_;
  bool is_single_;
  nb::object reset_;
  nb::object step_;
  Description description_;
  std::vector<Numbered> known_;
  std::vector<std::size_t> latest_;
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
