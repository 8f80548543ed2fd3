#include "host/base/files.hpp"
#include "host/formats/json_document.hpp"
#include "host/formats/text.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {

std::vector<Step> read_witness(const std::filesystem::path& path) {
  using formats::JsonValue;
  const std::string bytes = read_file(path);
  const formats::JsonDocument document(formats::plain_text(bytes, path.string()), path.string());
  const JsonValue witness = document.root().find("witness").value_or(document.root());
  if (witness.is_null())
    witness.fail("this result has no witness. Give one whose verdict is 'different'.");
  std::vector<Step> trace;
  for (const JsonValue& step : witness["trace"].items()) {
    trace.push_back(
        {step["action"].is_null() ? "" : step["action"].name(), step["observation"].name()});
  }
  return trace;
}

}  // namespace tracegap
