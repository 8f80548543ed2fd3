// The user's Python code, as the engine calls it: policies, samplers and simulators.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "python/native/bindings.hpp"

namespace tracegap::python {
namespace {

nb::bytes bytes_of(const auto& items) {
  return nb::bytes(items.data(), std::span(items).size_bytes());
}

std::span<const std::uint8_t> flags_of(const nb::bytes& mask) {
  return {static_cast<const std::uint8_t*>(mask.data()), mask.size()};
}

/// An idle episode's is -1.
nb::object indices_of(std::span<const std::uint32_t> actions) {
  return nb::cast(std::vector<std::int32_t>(actions.begin(), actions.end()));
}

std::string symbol_text(const nb::object& symbol) {
  const auto text = nb::cast<nb::bytes>(symbol.attr("encode")("utf-8", "backslashreplace"));
  return {text.c_str(), text.size()};
}

/// An array's memory, read in place. It is empty unless the array is in row-major order.
class Buffer {
 public:
  explicit Buffer(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) return;
    PyErr_Clear();
    view_ = {};
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  /// For an array that the package made, of this very type.
  template <class Item>
  void copy_to(std::vector<Item>& items) const {
    if (view_.itemsize != sizeof(Item)) throw Error("an array has the wrong type.");
    const auto* first = static_cast<const Item*>(view_.buf);
    items.assign(first, first + view_.len / view_.itemsize);
  }

  /// Converts an array of just the field's shape. Returns false for any that needs a closer look.
  [[nodiscard]] bool read_field(const Field& field, std::span<double> numbers) const {
    const std::string_view code = view_.format != nullptr ? view_.format : "";
    const auto is_same = [](auto a, auto b) { return std::cmp_equal(a, b); };
    const std::span shape(view_.shape, static_cast<std::size_t>(view_.ndim));
    if (code.size() != 1 || !std::ranges::equal(shape, field.shape, is_same)) return false;
    // Whole numbers of one sign differ in their codes only by their size.
    const auto as_one_of = [&](std::string_view codes, auto... items) {
      return codes.find(code) != codes.npos && (convert(items, field.is_whole, numbers) || ...);
    };
    return as_one_of("fd", float{}, double{}) ||
           as_one_of("bhilq", std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}) ||
           as_one_of("?BHI", std::uint8_t{}, std::uint16_t{}, std::uint32_t{});
  }

 private:
  template <class Item>
  [[nodiscard]] bool convert(Item item, bool is_whole, std::span<double> numbers) const {
    if (view_.itemsize != sizeof(Item)) return false;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      // An array need not be aligned.
      std::memcpy(&item, static_cast<const char*>(view_.buf) + i * sizeof(Item), sizeof(Item));
      numbers[i] = static_cast<double>(item);
    }
    const auto is_exact = [](double x) { return std::abs(x) < 0x1p53 && x == std::trunc(x); };
    const bool needs_check = std::is_integral_v<Item> ? sizeof(Item) == sizeof(double) : is_whole;
    return !needs_check || std::ranges::all_of(numbers, is_exact);
  }

  Py_buffer view_{};
};

/// Steps an adapter. A subclass names the two methods that do so, and reads their answers.
class AdaptedSimulator : public Simulator {
 public:
  AdaptedSimulator(const nb::object& adapter, nb::dict reply, const char* reset, const char* step)
      : adapter_(adapter),
        reply_(std::move(reply)),
        reset_(adapter.attr(reset)),
        step_(adapter.attr(step)),
        compile_clock_(adapter.attr("_compile_clock")) {
    const auto names = nb::cast<std::vector<std::string>>(adapter.attr("actions"));
    bool are_numbered = true;
    for (std::size_t i = 0; i < names.size(); ++i) are_numbered &= names[i] == std::to_string(i);
    description_ = {nb::cast<std::string>(adapter.attr("name")),
                    are_numbered ? Symbols(names.size()) : Symbols(names),
                    nb::cast<std::uint32_t>(adapter.attr("batch")),
                    nb::cast<bool>(adapter.attr("observed_at_reset"))};
    description_.has_rewards =
        nb::cast<bool>(nb::bool_(nb::object(adapter.attr("states_rewards"))));
    const nb::object continuous = adapter.attr("continuous_actions");
    for (const nb::handle range : nb::getattr(continuous, "ranges", nb::tuple())) {
      const auto [low, high, is_whole] = nb::cast<std::tuple<double, double, bool>>(range);
      description_.action_ranges.push_back({low, high, is_whole});
    }
  }

  [[nodiscard]] Description describe() const final { return description_; }
  void seed(std::uint64_t seed) final {
    calling([&] { adapter_.attr("seed")(seed); });
  }
  void reset(std::span<Sighting> shown) final {
    calling([&] { read(reset_(shown.size()), shown); });
  }
  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    calling([&] { read(step_(indices_of(actions)), shown); });
  }
  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    calling([&] { read(step_(bytes_of(actions)), shown); });
  }

  std::shared_ptr<Simulator> another_instance() final { return adapted_from("_another_instance"); }

  /// Claiming the seconds keeps the other side from counting them. It runs no Python code, so
  /// Ctrl-C cannot strike here.
  [[nodiscard]] double compile_seconds() const final {
    if (compile_clock_.is_none()) return 0;
    compile_seconds_ += nb::cast<double>(compile_clock_.attr("unclaimed"));
    compile_clock_.attr("unclaimed") = 0.0;
    return compile_seconds_;
  }

 protected:
  virtual void read(const nb::object& answer, std::span<Sighting> shown) = 0;

  template <class Call>
  std::invoke_result_t<Call> calling(Call call) {
    return guarded(description_.name, reply_, call);
  }

  /// The adapter that this method of its own gives, if any.
  std::shared_ptr<Simulator> adapted_from(const char* method) {
    const nb::object other = calling([&] { return adapter_.attr(method)(); });
    return calling([&] { return other.is_none() ? nullptr : adapted(other, reply_); });
  }

  void require_episodes(std::size_t answered, std::size_t wanted) const {
    if (answered != wanted)
      throw Error(description_.name + " answered for the wrong number of episodes.");
  }

  nb::object adapter_;
  Description description_;

 private:
  nb::dict reply_;
  nb::object reset_;
  nb::object step_;
  /// As in adapters/compiling.py, or None.
  nb::object compile_clock_;
  mutable double compile_seconds_ = 0;
};

/// The adapter numbers whole time steps, so that a step crosses the border as one small integer.
class SymbolSimulator final : public AdaptedSimulator {
 public:
  SymbolSimulator(const nb::object& adapter, const nb::dict& reply)
      : AdaptedSimulator(adapter, reply, "_reset_numbers", "_step_numbers"),
        step_one_(nb::getattr(adapter, "step_one", nb::none())) {
    description_.copies_state = nb::hasattr(adapter, "step_copies");
  }

  std::string observation_name(std::uint64_t number) override { return known_[number].symbol; }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return flags_of(known_[latest_[episode]].mask);
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    if (step_one_.is_none()) return AdaptedSimulator::step(actions, shown);
    calling([&] { shown[0] = sighting_of(0, step_one_(actions[0])); });
  }
  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    calling([&] { read(adapter_.attr("step_copies")(indices_of(actions)), shown); });
  }

 private:
  /// One of the adapter's `TimeStep`s.
  struct TimeStep {
    std::string symbol;
    double reward;
    Ending ending;
    nb::bytes mask;
  };

  Sighting sighting_of(std::size_t episode, const nb::object& answer) {
    std::size_t& number = latest_[episode];
    const bool is_number = nb::try_cast(answer, number);
    while (!is_number || number >= known_.size()) {
      const nb::object steps = adapter_.attr("_time_steps");
      if (!is_number || number >= nb::len(steps)) {
        throw Error(description_.name + " answered " + nb::repr(answer).c_str() +
                    ", which is no number from its `sighting` method.");
      }
      const auto [symbol, reward, ending, mask] =
          nb::cast<std::tuple<nb::str, double, int, nb::bytes>>(steps[known_.size()]);
      known_.push_back({symbol_text(symbol), reward, static_cast<Ending>(ending), mask});
    }
    return {number, known_[number].reward, known_[number].ending};
  }

  void read(const nb::object& numbers, std::span<Sighting> shown) override {
    require_episodes(nb::len(numbers), shown.size());
    latest_.resize(shown.size());
    for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = sighting_of(i, numbers[i]);
  }

  nb::object step_one_;
  std::vector<TimeStep> known_;
  std::vector<std::size_t> latest_;
};

/// Reads the adapter's `Block`s. Where it can, it calls a Gymnasium environment itself.
class BlockSimulator final : public AdaptedSimulator {
 public:
  BlockSimulator(const nb::object& adapter, const nb::dict& reply)
      : AdaptedSimulator(adapter, reply, "_reset_block", "_step_block"),
        direct_step_(adapter.attr("_direct_step")()),
        action_values_(adapter.attr("action_values")),
        action_from_bytes_(nb::getattr(nb::object(adapter.attr("continuous_actions")),
                                       "action_from_bytes", nb::none())) {
    const nb::object layout = adapter.attr("observation_layout");
    width_ = nb::cast<std::size_t>(layout.attr("size"));
    is_whole_ = nb::cast<bool>(layout.attr("is_whole"));
    for (const nb::handle leaf : nb::object(layout.attr("leaves"))) {
      if (nb::cast<std::size_t>(leaf.attr("size")) == 0) continue;
      description_.fields.push_back({symbol_text(leaf.attr("path")),
                                     nb::cast<std::vector<std::size_t>>(leaf.attr("shape")),
                                     nb::cast<bool>(leaf.attr("is_whole"))});
    }
  }

  std::span<const double> observed_numbers(std::size_t episode) override {
    return std::span(numbers_).subspan(episode * width_, width_);
  }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return masks_.empty() ? std::span<const std::uint8_t>() : flags_of(masks_[episode]);
  }

  std::string observation_name(std::uint64_t observation) override {
    if (observation == kUnavailable) return "(unavailable)";
    const auto found = std::ranges::find(hashes_, observation);
    if (found == hashes_.end())
      throw Error(description_.name + " can name only the observations of its latest step.");
    const nb::bytes numbers = bytes_of(observed_numbers(found - hashes_.begin()));
    return calling([&] { return symbol_text(adapter_.attr("_name_of_numbers")(numbers)); });
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    if (direct_step_.is_none()) return AdaptedSimulator::step(actions, shown);
    if (actions[0] != kIdle) calling([&] { step_directly(action_values_[actions[0]], shown); });
  }
  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    if (direct_step_.is_none()) return AdaptedSimulator::step_continuous(actions, shown);
    calling([&] { step_directly(action_from_bytes_(bytes_of(actions)), shown); });
  }

  std::shared_ptr<Simulator> reference() override { return adapted_from("_reference"); }
  void restore(std::span<const double> observations, std::span<Sighting> shown) override {
    const auto done = calling([&] {
      return nb::cast<std::vector<bool>>(adapter_.attr("_restore")(bytes_of(observations)));
    });
    require_episodes(done.size(), shown.size());
    numbers_.assign(observations.begin(), observations.end());
    hashes_.assign(shown.size(), kUnavailable);
    for (std::size_t i = 0; i < shown.size(); ++i)
      shown[i] = {.ending = done[i] ? Ending::kNone : Ending::kTerminated};
  }
  bool keep_hidden_state(bool is_on) override {
    calling([&] { adapter_.attr("_keeps_hidden_state") = is_on; });
    return true;
  }
  std::vector<Parameter> parameters() override {
    std::vector<Parameter> all;
    for (const nb::handle knob : calling([&] { return adapter_.attr("_list_knobs")(); })) {
      all.push_back({symbol_text(knob.attr("name")),
                     nb::cast<std::optional<double>>(knob.attr("value")),
                     nb::cast<bool>(knob.attr("is_whole"))});
    }
    return all;
  }
  void set_parameters(std::span<const ParameterSetting> settings) override {
    nb::dict numbers;
    for (const auto& [parameter, number] : settings) numbers[nb::int_(parameter)] = number;
    calling([&] { adapter_.attr("_turn_knobs")(numbers); });
  }

  bool roll_out(std::span<const Tester> testers, Trajectories& episodes) override {
    if (!nb::hasattr(adapter_, "_roll_out")) return false;
    // As `Testers` in adapters/jax_testers.py reads them.
    std::vector<std::uint32_t> words;
    std::vector<float> weights;
    for (const Tester& tester : testers) {
      words.insert(words.end(), {tester.length, static_cast<std::uint32_t>(tester.weights.size())});
      for (std::size_t i = 0; i < Tester::kMostPhases; ++i) {
        const Tester::Phase& phase = tester.phases[std::min(i, tester.phases.size() - 1)];
        words.insert(words.end(), {i + 1 < tester.phases.size() ? phase.until : ~0U, phase.seed,
                                   std::bit_cast<std::uint32_t>(phase.redraw),
                                   std::bit_cast<std::uint32_t>(phase.random)});
      }
      weights.insert(weights.end(), tester.weights.begin(), tester.weights.end());
    }
    const nb::object arrays =
        calling([&] { return adapter_.attr("_roll_out")(bytes_of(words), bytes_of(weights)); });
    if (arrays.is_none()) return false;
    Buffer(arrays[0]).copy_to(episodes.steps);
    Buffer(arrays[1]).copy_to(episodes.endings);
    Buffer(arrays[2]).copy_to(episodes.observations);
    Buffer(arrays[3]).copy_to(episodes.actions);
    Buffer(arrays[4]).copy_to(episodes.rewards);
    return true;
  }

 private:
  /// As `BARRED` in adapters/base.py.
  static constexpr int kBarred = 3;
  /// The number of what such an episode shows. Every hash is odd.
  static constexpr std::uint64_t kUnavailable = 0;

  Sighting sighting_of(std::size_t episode, double reward, int ending) {
    const std::span numbers = std::span(numbers_).subspan(episode * width_, width_);
    if (ending == kBarred) {
      std::ranges::fill(numbers, 0);
      return {kUnavailable, 0, Ending::kTerminated};
    }
    const std::string_view bytes(reinterpret_cast<char*>(numbers.data()), numbers.size_bytes());
    // Only whole numbers are named, so only they need a hash.
    hashes_[episode] = is_whole_ ? std::hash<std::string_view>{}(bytes) | 1U : 1;
    return {hashes_[episode], reward, static_cast<Ending>(ending)};
  }

  void read(const nb::object& block, std::span<Sighting> shown) override {
    const auto rewards = nb::cast<std::vector<double>>(block[1]);
    const auto endings = nb::cast<std::vector<int>>(block[2]);
    require_episodes(rewards.size(), shown.size());
    Buffer(block[0]).copy_to(numbers_);
    masks_ = nb::cast<std::vector<nb::bytes>>(block[3]);
    hashes_.assign(shown.size(), kUnavailable);
    for (std::size_t i = 0; i < shown.size(); ++i)
      shown[i] = sighting_of(i, rewards[i], endings[i]);
  }

  /// Anything out of the ordinary goes to the adapter, which reads it or says what is wrong.
  void step_directly(const nb::object& action, std::span<Sighting> shown) {
    const nb::object answer = direct_step_(action);
    if (read_ordinary_answer(answer.ptr(), shown[0])) return;
    PyErr_Clear();
    read(adapter_.attr("_block_of_answer")(answer), shown);
  }

  bool read_ordinary_answer(PyObject* answer, Sighting& shown) {
    if (PyTuple_Check(answer) == 0 || PyTuple_Size(answer) != 5) return false;
    const auto item = [&](int place) { return PyTuple_GetItem(answer, place); };
    if (PyDict_Check(item(4)) == 0 || PyDict_Contains(item(4), final_key_.ptr()) != 0) return false;
    if (!Buffer(item(0)).read_field(description_.fields[0], numbers_)) return false;
    if (PySequence_Check(item(1)) != 0) return false;
    const double reward = PyFloat_AsDouble(item(1));
    const int terminated = PyErr_Occurred() != nullptr ? -1 : PyObject_IsTrue(item(2));
    const int truncated = terminated < 0 ? -1 : PyObject_IsTrue(item(3));
    if (truncated < 0) return false;
    const Ending cut = truncated != 0 ? Ending::kTruncated : Ending::kNone;
    shown = sighting_of(0, reward, static_cast<int>(terminated != 0 ? Ending::kTerminated : cut));
    return true;
  }

  nb::object direct_step_;
  /// It may copy an action as it is looked up, so it is not read as a bare list.
  nb::object action_values_;
  nb::object action_from_bytes_;
  nb::str final_key_{"final_observation"};
  std::size_t width_ = 0;
  bool is_whole_ = false;
  /// Of the latest reset or step.
  std::vector<double> numbers_;
  std::vector<std::uint64_t> hashes_;
  std::vector<nb::bytes> masks_;
};

}  // namespace

std::shared_ptr<Simulator> adapted(const nb::object& adapter, const nb::dict& reply) {
  if (adapter.attr("observation_layout").is_none())
    return std::make_shared<SymbolSimulator>(adapter, reply);
  return std::make_shared<BlockSimulator>(adapter, reply);
}

Agent agent_from(const nb::object& begin_episode, const nb::dict& reply) {
  static const std::string kName = "the policy";
  return [=]() -> Actor {
    const nb::object act = guarded(kName, reply, [&] { return begin_episode(); });
    return [=](const Seen& seen, std::span<double> action) {
      const nb::object shown = seen.numbers.empty() ? nb::object(python_text(seen.symbol))
                                                    : nb::object(bytes_of(seen.numbers));
      const nb::object numbers =
          guarded(kName, reply, [&] { return act(seen.step, shown, bytes_of(seen.mask)); });
      if (numbers.is_none()) return false;
      if (nb::len(numbers) != action.size()) {
        throw Error(kName + " gave " + std::to_string(nb::len(numbers)) +
                    " numbers, and an action here has " + std::to_string(action.size()) + ".");
      }
      for (std::size_t i = 0; i < action.size(); ++i) action[i] = nb::cast<double>(numbers[i]);
      return true;
    };
  };
}

AnySystem sampler_from(const nb::object& sampler, const nb::dict& reply) {
  const std::string name = native_text(nb::object(sampler.attr("name")));
  return sampler_system(
      name, [=](std::size_t count, std::uint64_t seed, const std::function<bool()>& goes_on) {
        const nb::object asks = nb::cpp_function([&goes_on] { return goes_on(); });
        return nb::cast<Log>(
            guarded(name, reply, [&] { return sampler.attr("draw_log")(count, seed, asks); }));
      });
}

}  // namespace tracegap::python
