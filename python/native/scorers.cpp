// A `tracegap.Scorer`, as the engine calls it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.hpp"

namespace tracegap::python {
namespace {

using Ids = std::vector<std::uint32_t>;

/// The engine may let go of a scorer while another thread has the GIL.
struct PythonScorer {
  nb::object scorer;
  nb::dict reply;
  std::string name;

  auto calling(auto call) const {
    const nb::gil_scoped_acquire gil;
    return guarded(name, reply, call);
  }
};

}  // namespace

Scorer scorer_from(const nb::object& scorer, const nb::dict& reply) {
  const std::shared_ptr<PythonScorer> own(
      new PythonScorer{scorer, reply, native_text(nb::object(scorer.attr("name")))},
      [](const PythonScorer* it) {
        const nb::gil_scoped_acquire gil;
        delete it;
      });
  const auto number = [&](const char* name) {
    return nb::cast<double>(scorer.attr("sampling")[name]);
  };
  Scorer made{.name = own->name,
              .score = {},
              .sampling = {number("temperature"), number("top_k"), number("top_p"), number("min_p"),
                           number("repetition_penalty"), number("frequency_penalty"),
                           number("presence_penalty"), number("temperature_last") != 0},
              .end_tokens = nb::cast<Ids>(scorer.attr("end_tokens"))};
  made.score = [own](std::span<const Completion> completions, std::uint64_t max_bytes,
                     const Scorer::TakeLogits& take) {
    own->calling([&] {
      nb::list pairs;
      for (const Completion& each : completions)
        pairs.append(nb::make_tuple(each.prompt_ids, each.ids));
      for (const nb::handle block : own->scorer.attr("_logits")(pairs, max_bytes)) {
        const auto rows = nb::cast<nb::ndarray<const float, nb::ndim<2>, nb::c_contig>>(block);
        if (!take({rows.data(), rows.size()}, rows.shape(1))) break;
      }
    });
  };
  if (!nb::hasattr(scorer, "_tokenize")) return made;
  made.spell = [own](std::uint32_t token) {
    return own->calling([&] { return native_text(own->scorer.attr("_spell")(token)); });
  };
  made.tokenize = [own](Completion& it) {
    own->calling([&] {
      const auto text = [](const auto& maybe) {
        return maybe ? nb::object(python_text(*maybe)) : nb::none();
      };
      if (it.prompt_ids.empty() && (it.prompt || it.ids.empty() || !it.pieces.empty()))
        it.prompt_ids =
            nb::cast<Ids>(own->scorer.attr("_read_prompt")(text(it.prompt), it.is_chat));
      const nb::object read = own->scorer.attr("_tokenize")(it.ids, python_texts(it.pieces),
                                                            text(it.text), python_texts(it.stops));
      it.is_retokenized = it.ids.empty() && it.pieces.empty();
      it.ids = nb::cast<Ids>(read[0]);
      it.unrecorded = nb::cast<Ids>(read[1]);
    });
  };
  return made;
}

void define_scorers() {
  foreign_model_loader = [](const std::string& text) {
    const nb::gil_scoped_acquire gil;
    const nb::dict reply;
    const auto load = [&] {
      return nb::module_::import_("tracegap.scorers").attr("from_text")(python_text(text));
    };
    return scorer_from(guarded(text, reply, load), reply);
  };
}

}  // namespace tracegap::python
