// Models, logs and policies, as Python objects.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "python/native/bindings.hpp"
#include "tracegap/arrays.hpp"
#include "tracegap/open.hpp"

namespace tracegap::python {
namespace {

template <class Group>
Group options_from(const std::string& function, const nb::dict& keywords) {
  Group group;
  commands::Syntax syntax{{}, options_of(group)};
  set_keywords(function, keywords, syntax);
  return group;
}

template <class Number>
using Array = nb::ndarray<const Number, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
/// Its shape, and its entries' rows, columns and values.
using Coordinates =
    std::tuple<std::size_t, std::size_t, Array<std::int64_t>, Array<std::int64_t>, Array<double>>;

std::vector<SparseMatrix> sparse_matrices(const std::vector<Coordinates>& given) {
  std::vector<SparseMatrix> matrices;
  for (const auto& [height, width, rows, columns, values] : given) {
    SparseMatrix& matrix = matrices.emplace_back(SparseMatrix{height, width});
    for (std::size_t i = 0; i < std::min({rows.size(), columns.size(), values.size()}); ++i) {
      matrix.entries.push_back(
          {static_cast<std::size_t>(rows(i)), static_cast<std::size_t>(columns(i)), values(i)});
    }
  }
  return matrices;
}

Model from_arrays(const std::vector<Coordinates>& transitions,
                  const std::vector<Coordinates>& emissions, const std::vector<double>& start,
                  const std::vector<std::vector<double>>& rewards,
                  const std::vector<std::string>& states, const std::vector<std::string>& actions,
                  const std::vector<std::string>& observations, const std::string& name) {
  return model_from_arrays({sparse_matrices(transitions), sparse_matrices(emissions), start,
                            rewards, states, actions, observations, name});
}

auto outcome_tuples(const Model& model, std::size_t state, std::size_t action) {
  std::vector<std::tuple<std::size_t, std::size_t, double, double>> all;
  for (const auto& [next, observation, reward, probability] : model.outcomes(state, action))
    all.emplace_back(next, observation, reward, probability);
  return all;
}

Model parse_text(nb::handle text, nb::handle name, const nb::dict& keywords) {
  const auto reading = options_from<ReadOptions>("parse_model", keywords);
  nb::bytes bytes;
  const std::string contents =
      nb::try_cast(text, bytes) ? std::string(bytes.c_str(), bytes.size()) : native_text(text);
  const std::string title = native_text(name);
  const nb::gil_scoped_release released;
  return parse_model(contents, title, reading);
}

/// With what models and logs have in common.
template <class System>
nb::class_<System> system_class(nb::module_& module, const char* name, const char* help) {
  return nb::class_<System>(module, name, help)
      .def_prop_ro("name", [](const System& it) { return python_text(it.name()); })
      .def_prop_ro("actions", [](const System& it) { return symbol_names(it.actions()); })
      .def_prop_ro("observations", [](const System& it) { return symbol_names(it.observations()); })
      .def_prop_ro("has_rewards", &System::has_rewards)
      .def_prop_ro("notes", [](const System& it) {
        std::vector<std::string> notes = it.notes();
        for (std::string& note : notes) note = commands::respelled(note, Spelling::kKeyword);
        return python_texts(notes);
      });
}

void define_model(nb::module_& module) {
  system_class<Model>(module, "Model", "A system with hidden states, or a PSR. It never changes.")
      .def_prop_ro("states", [](const Model& model) { return symbol_names(model.states()); })
      .def_prop_ro("is_psr", &Model::is_psr)
      .def_prop_ro("start", &Model::start)
      .def("outcomes", outcome_tuples, nb::arg("state"), nb::arg("action"),
           "Each as the next state, the observation, the reward and the probability.")
      .def("__repr__", [](const Model& model) {
        return nb::str("<tracegap.Model {!r}: {} states, {} actions, {} observations>")
            .format(python_text(model.name()), model.states().size(), model.actions().size(),
                    model.observations().size());
      });
  module.def("parse", parse_text);
  module.def("model_from_arrays", from_arrays, nb::call_guard<nb::gil_scoped_release>());
}

/// `contents` is text, or batches of columns: each its name, its values, the names that they stand
/// for, and its ticks.
Log log_from(nb::handle contents, const std::string& name, const LogOptions& options) {
  if (nb::isinstance<nb::str>(contents)) {
    const std::string text = native_text(contents);
    const nb::gil_scoped_release released;
    return parse_log(text, name, options);
  }
  const nb::iterator batches = nb::iter(contents);
  std::vector<std::tuple<std::string, Array<double>, std::vector<std::string>, Array<std::int64_t>>>
      given;
  const auto next = [&] {
    const nb::gil_scoped_acquire gil;
    given = nb::cast<decltype(given)>(nb::builtins()["next"](batches, nb::list()));
    std::vector<LogColumn> columns;
    columns.reserve(given.size());
    for (auto& [title, values, names, ticks] : given)
      columns.push_back(
          {title, {values.data(), values.size()}, std::move(names), {ticks.data(), ticks.size()}});
    return columns;
  };
  const nb::gil_scoped_release released;
  return log_from_batches(next, name, options);
}

Log read_through_python(const std::filesystem::path& path, const LogOptions& options) {
  const nb::gil_scoped_acquire gil;
  try {
    const nb::object read = nb::module_::import_("tracegap._log_files").attr("contents_of");
    return log_from(read(python_text(path.native()), options.encoding), path, options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw InputError(path, 0, native_text(nb::str(error.value())));
  }
}

void define_log(nb::module_& module) {
  system_class<Log>(module, "Log", "Recorded episodes.")
      .def_prop_ro("episodes", &Log::episodes)
      .def_prop_ro("steps", &Log::steps)
      .def_prop_ro("first_steps", [](const Log& log) { return python_text(log.first_steps()); });
  module.def("log_from", [](nb::handle contents, nb::handle name, const nb::dict& keywords) {
    return log_from(contents, native_text(name), options_from<LogOptions>("as_log", keywords));
  });
  foreign_log_reader = read_through_python;
  module.def("is_log_file", [](nb::handle path, const nb::dict& keywords) {
    return is_log_file(native_text(path), options_from<LogOptions>("read_log", keywords));
  });
}

/// Empty once the policy has stopped.
std::optional<std::string> action_after(const Policy& policy, const nb::iterable& history) {
  std::optional<std::size_t> at = 0;
  for (const nb::handle seen : history) {
    if (!at || *at >= policy.nodes.size()) break;
    const std::string name = native_text(seen);
    const Policy::Node& node = policy.nodes[*at];
    const auto branch = std::ranges::find_if(node.next, [&](const Policy::Branch& each) {
      return policy.observations[each.observation] == name;
    });
    at = branch != node.next.end() ? branch->node : node.otherwise;
  }
  if (!at || *at >= policy.nodes.size() || (*at == 0 && policy.begins_at_reset)) return {};
  return policy.actions[policy.nodes[*at].action];
}

nb::list node_records(const Policy& policy) {
  const nb::object record = nb::module_::import_("tracegap.results").attr("PolicyNode");
  nb::list nodes;
  for (const Policy::Node& node : policy.nodes) {
    nb::dict next;
    for (const auto& [observation, child] : node.next)
      next[python_text(policy.observations[observation])] = child;
    const bool is_reset = policy.begins_at_reset && nb::len(nodes) == 0;
    nodes.append(
        record(is_reset ? nb::none() : nb::object(python_text(policy.actions[node.action])), next,
               node.otherwise));
  }
  return nodes;
}

void define_policy(nb::module_& module) {
  nb::class_<Policy>(module, "Policy", "A tester: which action to take, given what it has seen.")
      .def_prop_ro("actions", [](const Policy& policy) { return python_texts(policy.actions); })
      .def_prop_ro("observations",
                   [](const Policy& policy) { return python_texts(policy.observations); })
      .def_prop_ro("nodes", node_records,
                   nb::sig("def nodes(self) -> list[tracegap.results.PolicyNode]"))
      .def_ro("horizon", &Policy::horizon)
      .def_ro("gamma", &Policy::gamma)
      .def_ro("begins_at_reset", &Policy::begins_at_reset)
      .def("action", action_after, nb::arg("observations") = nb::tuple(),
           "What it does after seeing these, or None if it has stopped.")
      .def(
          "save",
          [](const Policy& policy, nb::handle path) {
            write_policy(policy, native_text(nb::module_::import_("os").attr("fsdecode")(path)));
          },
          nb::arg("path"))
      .def(
          "__eq__", [](const Policy& a, const Policy& b) { return a == b; }, nb::is_operator())
      .def("__getstate__", [](const Policy& policy) { return python_text(policy_text(policy)); })
      .def(
          "__setstate__",
          [](Policy& policy, const std::string& text) { new (&policy) Policy(parse_policy(text)); })
      .def("__repr__", [](const Policy& policy) {
        return nb::str("<tracegap.Policy: {} nodes, for horizon {}>")
            .format(policy.nodes.size(), policy.horizon);
      });
  module.def("action_sequence", action_sequence);
}

}  // namespace

void define_values(nanobind::module_& module) {
  define_model(module);
  define_log(module);
  define_policy(module);
}

}  // namespace tracegap::python
