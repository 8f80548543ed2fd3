#include <fmt/format.h>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/results/policies.hpp"
#include "host/io/text/xml.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {
namespace {

std::vector<double> values_of(const XmlFile& file, const pugi::xml_node& vector, u64 length) {
  std::vector<double> values;
  if (is_named(vector, "Vector")) {
    const std::string text = text_of(vector);
    for (const std::string_view word : split(text)) values.push_back(file.number(vector, word));
    if (values.size() != length) {
      file.fail(vector, fmt::format("this vector has {} values, but vectorLength is {}.",
                                    values.size(), length));
    }
    return values;
  }
  values.resize(length);
  for (const pugi::xml_node& entry : vector) {
    const std::string text = text_of(entry);
    const std::vector<std::string_view> words = split(text);
    if (words.size() != 2 || file.count(entry, words[0]) >= length) {
      file.fail(entry, fmt::format("an <Entry> needs an index below {}, then a value.", length));
    }
    values[file.count(entry, words[0])] = file.number(entry, words[1]);
  }
  return values;
}

}  // namespace

// SARSOP numbers the fully observed part of a state apart, and gives each value of it its own
// vectors.
AlphaVectors read_sarsop_policy(std::string_view text, const std::string& name,
                                const Model& model) {
  require_states(model, "a policy of alpha vectors");
  const XmlFile file(text, name);
  if (!is_named(file.root(), "Policy")) {
    file.fail(file.root(),
              fmt::format("this is <{}>, not one of SARSOP's <Policy> files.", file.root().name()));
  }
  const pugi::xml_node set = file.child(file.root(), "AlphaVector");
  const u64 length = file.count(set, file.attribute(set, "vectorLength"));
  const std::string_view declared_blocks = attribute_of(set, "numObsValue");
  const u64 blocks = declared_blocks.empty() ? 1 : file.count(set, declared_blocks);
  const u64 states = model.states().size();
  if (length == 0 || states % length != 0 || states / length != blocks) {
    file.fail(set,
              fmt::format("the vectors are for {} states{}, but {} has {}. Use the model that "
                          "they were solved for.",
                          length, blocks == 1 ? "" : fmt::format(" in each of {} blocks", blocks),
                          model.name(), states));
  }
  AlphaVectors policy;
  for (const pugi::xml_node& vector : set) {
    if (!is_named(vector, "Vector") && !is_named(vector, "SparseVector")) continue;
    const u64 action = file.count(vector, file.attribute(vector, "action"));
    const u64 block = blocks == 1 ? 0 : file.count(vector, file.attribute(vector, "obsValue"));
    if (action >= model.actions().size()) {
      file.fail(vector, fmt::format("{} is not an action of {}, which has {}, counted from 0.",
                                    action, model.name(), model.actions().size()));
    }
    if (block >= blocks) file.fail(vector, fmt::format("obsValue must be below {}.", blocks));
    if ((policy.vectors.size() + 1) * length > limits::kFileBytes / sizeof(double)) {
      file.fail(vector, "the vectors pass the limit of 1 GiB. Use a smaller policy.");
    }
    policy.vectors.push_back({action, values_of(file, vector, length), block * length});
  }
  if (policy.vectors.empty()) file.fail(set, "this policy has no vector.");
  return policy;
}

}  // namespace tracegap::formats
