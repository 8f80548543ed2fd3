// An adapter that is read as numbers.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <string_view>

#include "python/native/buffers.hpp"
#include "python/native/python_simulator.hpp"

namespace tracegap::python {
namespace {

/// As `BARRED` and `UNAVAILABLE` in adapters/base.py.
constexpr int kBarred = 3;
constexpr const char* kUnavailableName = "(unavailable)";
/// The number of that name. Every hash is odd.
constexpr std::uint64_t kUnavailable = 0;

/// As `Testers` in adapters/jax_testers.py reads them: the length, the number of weights, and then
/// each phase's four words.
void append_words(const Tester& tester, std::vector<std::uint32_t>& words) {
  words.insert(words.end(), {tester.length, static_cast<std::uint32_t>(tester.weights.size())});
  for (std::size_t i = 0; i < Tester::kMostPhases; ++i) {
    const Tester::Phase& phase = tester.phases[std::min(i, tester.phases.size() - 1)];
    const bool is_last = i + 1 >= tester.phases.size();
    words.insert(words.end(), {is_last ? std::numeric_limits<std::uint32_t>::max() : phase.until,
                               phase.seed, std::bit_cast<std::uint32_t>(phase.redraw),
                               std::bit_cast<std::uint32_t>(phase.random)});
  }
}

/// Reads the adapter's `Block`s. Where it can, it calls a Gymnasium environment itself.
class BlockSimulator final : public PythonSimulator {
 public:
  BlockSimulator(const nb::object& adapter, nb::object& raised)
      : PythonSimulator(adapter, raised),
        reset_(adapter.attr("_reset_block")),
        step_(adapter.attr("_step_block")),
        direct_step_(adapter.attr("_direct_step")()),
        action_values_(adapter.attr("action_values")) {
    const nb::object layout = adapter.attr("observation_layout");
    width_ = nb::cast<std::size_t>(layout.attr("size"));
    is_whole_ = nb::cast<bool>(layout.attr("is_whole"));
    for (const nb::handle leaf : nb::object(layout.attr("leaves"))) {
      if (nb::cast<std::size_t>(leaf.attr("size")) == 0) continue;
      description_.fields.push_back({symbol_text(nb::object(leaf.attr("path"))),
                                     nb::cast<std::vector<std::size_t>>(leaf.attr("shape")),
                                     nb::cast<bool>(leaf.attr("is_whole"))});
    }
    if (!description_.action_ranges.empty())
      action_from_bytes_ = adapter.attr("continuous_actions").attr("action_from_bytes");
  }

  std::span<const double> observed_numbers(std::size_t episode) override {
    return std::span(numbers_).subspan(episode * width_, width_);
  }
  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    if (masks_.empty()) return {};
    return masks_[episode];
  }

  std::string observation_name(std::uint64_t observation) override {
    if (observation == kUnavailable) return kUnavailableName;
    const auto episode =
        static_cast<std::size_t>(std::ranges::find(hashes_, observation) - hashes_.begin());
    if (episode == hashes_.size())
      throw Error(description_.name + " can name only the observations of its latest step.");
    return calling([&] {
      return symbol_text(adapter_.attr("_name_of_numbers")(bytes_of(observed_numbers(episode))));
    });
  }

  void reset(std::span<Sighting> shown) override {
    calling([&] { read_block(reset_(shown.size()), shown); });
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    calling([&] {
      if (direct_step_.is_none()) return read_block(step_(indices_of(actions)), shown);
      if (actions[0] != kIdle) read_answer(direct_step_(action_values_[actions[0]]), shown);
    });
  }

  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    calling([&] {
      if (direct_step_.is_none()) return read_block(step_(bytes_of(actions)), shown);
      read_answer(direct_step_(action_from_bytes_(bytes_of(actions))), shown);
    });
  }

  bool roll_out(std::span<const Tester> testers, Trajectories& episodes) override {
    if (!nb::hasattr(adapter_, "_roll_out")) return false;
    std::vector<std::uint32_t> words;
    std::vector<float> weights;
    for (const Tester& tester : testers) {
      append_words(tester, words);
      weights.insert(weights.end(), tester.weights.begin(), tester.weights.end());
    }
    return calling([&] {
      const nb::object arrays =
          adapter_.attr("_roll_out")(bytes_of<std::uint32_t>(words), bytes_of<float>(weights));
      if (arrays.is_none()) return false;
      Buffer(nb::object(arrays[0])).copy_to(episodes.steps);
      Buffer(nb::object(arrays[1])).copy_to(episodes.endings);
      Buffer(nb::object(arrays[2])).copy_to(episodes.observations);
      Buffer(nb::object(arrays[3])).copy_to(episodes.actions);
      Buffer(nb::object(arrays[4])).copy_to(episodes.rewards);
      return true;
    });
  }

 private:
  /// Only whole numbers are named, so only they need a number.
  std::uint64_t hashed(std::size_t episode) {
    if (!is_whole_) return 1;
    const std::span<const double> numbers = observed_numbers(episode);
    const std::string_view bytes(reinterpret_cast<const char*>(numbers.data()),
                                 numbers.size_bytes());
    return hashes_[episode] = std::hash<std::string_view>{}(bytes) | 1U;
  }

  void read_block(const nb::object& block, std::span<Sighting> shown) {
    const nb::object rewards = block[1];
    const nb::object endings = block[2];
    require_episodes(nb::len(rewards), shown.size());
    Buffer(nb::object(block[0])).copy_to(numbers_);
    hashes_.assign(shown.size(), kUnavailable);
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const int ending = nb::cast<int>(endings[i]);
      if (ending == kBarred) {
        std::ranges::fill(std::span(numbers_).subspan(i * width_, width_), 0);
        shown[i] = {kUnavailable, 0, Ending::kTerminated};
      } else {
        shown[i] = {hashed(i), nb::cast<double>(rewards[i]), static_cast<Ending>(ending)};
      }
    }
    masks_.clear();
    for (const nb::handle mask : nb::object(block[3])) {
      std::vector<std::uint8_t>& flags = masks_.emplace_back();
      if (!mask.is_none()) Buffer(mask).copy_to(flags);
    }
  }

  /// Anything out of the ordinary goes to the adapter, which reads it or says what is wrong.
  void read_answer(const nb::object& answer, std::span<Sighting> shown) {
    if (read_ordinary_answer(answer.ptr(), shown[0])) return;
    PyErr_Clear();
    read_block(adapter_.attr("_block_of_answer")(answer), shown);
  }

  bool read_ordinary_answer(PyObject* answer, Sighting& shown) {
    if (PyTuple_Check(answer) == 0 || PyTuple_Size(answer) != 5) return false;
    PyObject* info = PyTuple_GetItem(answer, 4);
    if (PyDict_Check(info) == 0 || PyDict_Contains(info, final_key_.ptr()) != 0) return false;
    if (!Buffer(PyTuple_GetItem(answer, 0)).read_field(description_.fields[0], numbers_))
      return false;
    PyObject* paid = PyTuple_GetItem(answer, 1);
    if (PySequence_Check(paid) != 0) return false;
    const double reward = PyFloat_AsDouble(paid);
    if (PyErr_Occurred() != nullptr) return false;
    const int terminated = PyObject_IsTrue(PyTuple_GetItem(answer, 2));
    const int truncated = terminated < 0 ? -1 : PyObject_IsTrue(PyTuple_GetItem(answer, 3));
    if (truncated < 0) return false;
    const Ending cut = truncated != 0 ? Ending::kTruncated : Ending::kNone;
    shown = {hashed(0), reward, terminated != 0 ? Ending::kTerminated : cut};
    return true;
  }

  nb::object reset_;
  nb::object step_;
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
  std::vector<std::vector<std::uint8_t>> masks_;
};

}  // namespace

std::shared_ptr<Simulator> adapted_as_numbers(const nb::object& adapter, nb::object& raised) {
  return std::make_shared<BlockSimulator>(adapter, raised);
}

}  // namespace tracegap::python
