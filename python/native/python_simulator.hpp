// The user's Python code, as the engine calls it.
#pragma once

#include <span>
#include <string>

#include "python/native/bindings.hpp"

namespace tracegap::python {

/// These wrap an adapter, an agent from `tracegap._agents`, and a `Sampler`. The GIL must be held
/// whenever one is used. The exception that the user's code raises is kept in `raised`.
std::shared_ptr<Simulator> adapted(const nb::object& adapter, nb::object& raised);
Agent agent_from(const nb::object& begin_episode, nb::object& raised);
AnySystem sampler_from(const nb::object& sampler, nb::object& raised);

/// As `adapted`, for an adapter that has an `observation_layout`.
std::shared_ptr<Simulator> adapted_as_numbers(const nb::object& adapter, nb::object& raised);

/// Calls the user's code. What that raises is kept in `raised`, and thrown as an `Error`.
template <class Call>
auto guarded(const std::string& name, nanobind::object& raised, Call call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    raised = nb::borrow(error.value());
    // The package's own refusals are whole messages already.
    if (error.matches(nb::module_::import_("tracegap.errors").attr("Error")))
      throw Error(nb::str(error.value()).c_str());
    throw Error(name + " raised " + nb::inst_name(raised).c_str() + ": " +
                nb::str(error.value()).c_str());
  }
}

template <class Item>
nanobind::bytes bytes_of(std::span<const Item> items) {
  return nanobind::bytes(items.data(), items.size_bytes());
}

/// What reading an adapter as symbols and as numbers have in common.
class PythonSimulator : public Simulator {
 public:
  PythonSimulator(const nanobind::object& adapter, nanobind::object& raised);

  [[nodiscard]] Description describe() const final { return description_; }
  void seed(std::uint64_t seed) final;
  std::shared_ptr<Simulator> another_instance() final;
  [[nodiscard]] double compile_seconds() const final;

 protected:
  template <class Call>
  auto calling(Call call) {
    return guarded(description_.name, raised_, call);
  }
  /// An idle episode's is -1.
  static nanobind::list indices_of(std::span<const std::uint32_t> actions);
  static std::string symbol_text(nanobind::handle symbol);
  void require_episodes(std::size_t answered, std::size_t wanted) const;

  nanobind::object adapter_;
  Description description_;

 private:
  nanobind::object& raised_;
  /// As in adapters/compiling.py, or None.
  nanobind::object compile_clock_;
  mutable double compile_seconds_ = 0;
};

}  // namespace tracegap::python
