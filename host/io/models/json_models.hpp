// Our own formats for systems. The readers throw `InputError`.
#pragma once

#include <functional>
#include <string>

#include "host/io/text/json_document.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

ModelData read_json_model(const JsonDocument& document);
ModelData read_json_psr(const JsonDocument& document);
ModelData read_json_markov(const JsonDocument& document);

std::string json_model_text(const ModelData& model);
std::string json_psr_text(const ModelData& model, const PsrData& psr);

/// The tables of a large model. Reading needs the model's symbols and sizes.
void read_packed_tables(const JsonValue& root, ModelData& model);
void add_packed_tables(const ModelData& model, std::string& text);

/// Reads a "reset" list, if there is one. `read_state` reads the "start" of an item.
std::vector<Opening> read_openings(
    const JsonValue& root, const JsonSymbols& observations,
    const std::function<std::vector<Weighted>(const JsonValue&)>& read_state);

/// The "reset" list, or else the "start" field.
std::string start_text(const ModelData& model, std::span<const Weighted> start,
                       const std::function<std::string(std::span<const Weighted>)>& state_text);

}  // namespace tracegap::formats
