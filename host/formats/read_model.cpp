#include <memory>

#include "host/formats/cassandra.hpp"
#include "host/formats/files.hpp"
#include "tracegap/model.hpp"

namespace tracegap {

Model parse_model(std::string_view text, const std::string& name) {
  return Model(
      std::make_shared<ModelData>(formats::build_model(formats::parse_cassandra(text, name))));
}

Model read_model(const std::filesystem::path& path) {
  return parse_model(formats::read_file(path), path.string());
}

}  // namespace tracegap
