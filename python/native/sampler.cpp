#include "python/native/sampler.hpp"

#include "python/native/bindings.hpp"
#include "python/native/python_simulator.hpp"

namespace tracegap::python {

AnySystem sampler_from(const nanobind::object& sampler, nanobind::object& raised) {
  const std::string name = native_text(nanobind::object(sampler.attr("name")));
  return sampler_system(name, [sampler, name, &raised](std::size_t count, std::uint64_t seed,
                                                       const std::function<bool()>& goes_on) {
    return guarded(name, raised, [&] {
      const nanobind::object asks = nanobind::cpp_function([&goes_on] { return goes_on(); });
      return nanobind::cast<Log>(sampler.attr("draw_log")(count, seed, asks));
    });
  });
}

}  // namespace tracegap::python
