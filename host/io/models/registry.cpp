#include "host/io/models/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <memory>

#include "host/core/files.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/binary_model.hpp"
#include "host/io/models/cassandra.hpp"
#include "host/io/models/cassandra_names.hpp"
#include "host/io/models/dot.hpp"
#include "host/io/models/drn.hpp"
#include "host/io/models/json_models.hpp"
#include "host/io/models/pomdpx.hpp"
#include "host/io/models/safetensors.hpp"
#include "host/io/text/gzip.hpp"
#include "host/io/text/lost_digits.hpp"
#include "host/io/text/row_sums.hpp"
#include "host/io/text/tar.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace formats {
namespace {

ModelData read_json(std::string_view text, const std::string& name,
                    const ReadOptions& /*options*/) {
  const JsonDocument document(text, name);
  const std::string format = document.format();
  if (format == "tracegap-model") return read_json_model(document);
  if (format == "tracegap-psr") return read_json_psr(document);
  if (format == "tracegap-markov") return read_json_markov(document);
  document.root()["format"].fail(
      fmt::format("'{}' is not a format of systems. Give a tracegap-model, tracegap-psr or "
                  "tracegap-markov file.",
                  format));
}

/// Says what no format holds, and writes the rest.
template <class Write>
std::string written(const Model& model, std::vector<std::string>& notes, Write write) {
  const std::vector<std::string>& rewards = model.data().reward_models.names;
  if (rewards.size() > 1) {
    notes.push_back(
        fmt::format("Of the reward models ({}), only the first is written. "
                    "`reward_model` chooses another.",
                    list_names(rewards)));
  }
  if (model.data().has_terminal_rewards) notes.emplace_back("Terminal rewards are not written.");
  const std::optional<ModelData> scaled = with_rounded_rows_scaled(model.data());
  return write(scaled ? *scaled : model.data(), notes);
}

std::string write_json(const Model& model, std::vector<std::string>& notes) {
  return written(model, notes, [](const ModelData& data, const auto& /*notes*/) {
    return data.psr ? json_psr_text(data, *data.psr) : json_model_text(data);
  });
}

ModelData read_cassandra(std::string_view text, const std::string& name,
                         const ReadOptions& /*options*/) {
  ModelData model = build_model(parse_cassandra(text, name));
  restore_names(model, text);
  // Only the file's last line can stand for no rewards: one that follows it states some.
  if (trimmed(text).ends_with(kLineForNoRewards)) model.states_rewards = false;
  return model;
}

std::string write_cassandra(const Model& model, std::vector<std::string>& notes) {
  require_states(model, "Cassandra's format");
  require_probabilities(model);
  return written(model, notes, cassandra_text);
}

ModelData read_pomdpx(std::string_view text, const std::string& name,
                      const ReadOptions& /*options*/) {
  return flatten(parse_pomdpx(text, name));
}

std::string write_dot(const Model& model, std::vector<std::string>& notes) {
  require_states(model, "dot");
  return written(model, notes, dot_text);
}

/// A name in another encoding would not match its twin, and the models would seem to differ.
void require_utf8_names(const ModelData& model, std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const Symbols* symbols : {&model.states, &model.actions, &model.observations}) {
    for (std::size_t i = 0; !symbols->numbered() && i < symbols->size(); ++i) {
      const std::string name = symbols->name(i);
      for (auto at = name.begin(); at != name.end();) {
        const auto begin = at;
        if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, name.end()))) continue;
        const std::size_t place = text.find(name);
        throw InputError(model.name, line_at(text, place < text.size() ? place : text.find(*begin)),
                         fmt::format("the name {} is not in UTF-8. Save the file as UTF-8.",
                                     json_string(name.substr(0, 40))));
      }
    }
  }
}

ModelData read_binary(std::string_view bytes, const std::string& name, const ReadOptions& options) {
  return read_binary_model(bytes, nullptr, name, options);
}

std::string write_binary(const Model& model, std::vector<std::string>& /*notes*/) {
  return binary_model_bytes(model.data());
}

constexpr std::array kFormats{
    Format{"safetensors", ".safetensors", is_safetensors, read_binary, write_binary, false},
    Format{"json", ".json", [](std::string_view text) { return trimmed(text).starts_with('{'); },
           read_json, write_json},
    Format{"pomdpx", ".pomdpx",
           [](std::string_view text) { return trimmed(text).starts_with('<'); }, read_pomdpx,
           nullptr},
    Format{"dot", ".dot", looks_like_dot, read_dot, write_dot},
    Format{"drn", ".drn", looks_like_drn, read_drn, nullptr},
    Format{"cassandra", ".pomdp", [](std::string_view) { return true; }, read_cassandra,
           write_cassandra},
};

}  // namespace

std::span<const Format> registry() {
  return kFormats;
}

const Format& format_to_write(const std::filesystem::path& path) {
  std::vector<std::string> extensions;
  for (const Format& format : kFormats) {
    if (format.write == nullptr) continue;
    if (format.extension == lowercase(path.extension().string())) return format;
    extensions.emplace_back(format.extension);
  }
  throw Error(fmt::format("{}: its extension names no format that is written. Use one of: {}.",
                          path.string(), list_names(extensions)));
}

Model read_model_as(const std::filesystem::path& path, const std::string& name,
                    const ReadOptions& options) {
  const auto [bytes, owner] = load_file(path);
  if (!is_safetensors(bytes)) return parse_model(bytes, name, options);
  return Model(std::make_shared<ModelData>(read_binary_model(bytes, owner, name, options)));
}

}  // namespace formats

Model parse_model(std::string_view text, const std::string& name, const ReadOptions& options) {
  std::string unpacked;
  if (formats::is_gzip(text)) text = unpacked = formats::gunzip(text, name);
  if (formats::is_tar(text)) text = formats::untar(text, name);
  if (formats::is_safetensors(text))
    return Model(std::make_shared<ModelData>(formats::read_binary(text, name, options)));
  text = plain_text(text, name);
  if (trimmed(text).empty())
    throw InputError(name, 1, "the file is empty. Check that it was saved in full.");
  const auto format = std::ranges::find_if(
      formats::registry(), [&](const formats::Format& each) { return each.recognises(text); });
  auto model = std::make_shared<ModelData>(format->read(text, name, options));
  formats::require_utf8_names(*model, text);
  formats::note_rounded_rows(*model);
  model->lost_digits = formats::lost_digits(text);
  return Model(std::move(model));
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
