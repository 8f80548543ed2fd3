#include "host/cli/commands/one_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/text.hpp"

namespace tracegap::commands {

Options ModelCommand::with_output(std::string_view help, Options options) {
  options.insert(options.begin(), Option("output", output_, {.help = help}));
  return options;
}

std::string ModelCommand::checked_extension(const std::vector<std::string>& allowed) {
  std::string extension = lowercase(output_.extension().string());
  require(output_.empty() || std::ranges::count(allowed, extension) != 0,
          fmt::format("`output` needs a name that ends in one of: {}.", list_names(allowed)));
  return extension;
}

void ModelCommand::check_model_output() const {
  if (!output_.empty()) check_model_extension(output_);
}

std::vector<std::string> ModelCommand::write_model_output(const Model& model,
                                                          std::vector<std::string> notes) const {
  if (!output_.empty()) std::ranges::move(write_model(model, output_), std::back_inserter(notes));
  return notes;
}

}  // namespace tracegap::commands
