#include "host/io/models/registry.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <memory>

#include "host/core/enrol.hpp"
#include "host/io/text/json_document.hpp"
#include "host/io/text/rounding.hpp"
#include "host/io/text/unpack.hpp"

namespace tracegap {
namespace formats {

std::span<const ModelFormat> registry() {
  static const auto all = [] {
    std::vector<ModelFormat> formats;
    TRACEGAP_ENROL(formats, binary_format);
    TRACEGAP_ENROL(formats, json_format);
    TRACEGAP_ENROL(formats, pomdpx_format);
    TRACEGAP_ENROL(formats, dot_format);
    TRACEGAP_ENROL(formats, drn_format);
    // It recognises any text, so it comes last.
    TRACEGAP_ENROL(formats, cassandra_format);
    return formats;
  }();
  return all;
}

namespace {

/// A name in another encoding would not match its twin, and the models would seem to differ.
void require_utf8_names(const ModelData& model, std::string_view text) {
  for (const Symbols* symbols : {&model.states, &model.actions, &model.observations}) {
    for (std::size_t i = 0; !symbols->numbered() && i < symbols->size(); ++i) {
      const std::string name = symbols->name(i);
      const auto fault =
          std::ranges::mismatch(name, boost::locale::conv::utf_to_utf<char>(name)).in1;
      if (fault == name.end()) continue;
      const std::size_t place = text.find(name);
      Location{model.name, line_at(text, place < text.size() ? place : text.find(*fault))}.fail(
          "the name {} is not in UTF-8. Save the file as UTF-8.", json_string(name.substr(0, 40)));
    }
  }
}

Model read_any_format(FileBytes file, const std::string& name, const ReadOptions& options) {
  file = unpacked(std::move(file), {name});
  for (const ModelFormat& format : registry()) {
    if (!format.is_text && format.recognises(file.bytes))
      return Model(std::make_shared<ModelData>(format.read(file, name, options)));
  }
  const std::string_view text = file.bytes = plain_text(file.bytes, name);
  Location{name, 1}.check(!trimmed(text).empty(),
                          "the file is empty. Check that it was saved in full.");
  const auto format =
      std::ranges::find_if(registry(), [&](auto& each) { return each.recognises(text); });
  auto model = std::make_shared<ModelData>(format->read(file, name, options));
  require_utf8_names(*model, text);
  note_rounded_rows(*model);
  model->lost_digits = lost_digits(text);
  return Model(std::move(model));
}

}  // namespace

const ModelFormat& format_to_write(const std::filesystem::path& path) {
  std::vector<std::string> extensions;
  for (const ModelFormat& format : registry()) {
    if (format.write == nullptr) continue;
    if (format.extension == lowercase(path.extension().string())) return format;
    extensions.emplace_back(format.extension);
  }
  throw Error(fmt::format("{}: its extension names no format that is written. Use one of: {}.",
                          path.string(), list_names(extensions)));
}

Model read_model_as(const std::filesystem::path& path, const std::string& name,
                    const ReadOptions& options) {
  return read_any_format(load_file(path), name, options);
}

}  // namespace formats

Model parse_model(std::string_view text, const std::string& name, const ReadOptions& options) {
  return formats::read_any_format({text, nullptr}, name, options);
}

Model read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return formats::read_model_as(path, path.string(), options);
}

void check_model_extension(const std::filesystem::path& path) {
  formats::format_to_write(path);
}

std::vector<std::string> write_model(const Model& model, const std::filesystem::path& path) {
  std::vector<std::string> notes;
  write_file(path, formats::format_to_write(path).write(model, notes));
  return notes;
}

}  // namespace tracegap
