// The formats of models. The shared tests take every one from this list.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/core/files.hpp"
#include "host/core/location.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

struct ModelFormat {
  std::string_view name;
  std::string_view extension;
  /// Whether the text looks like this format. The first format that says so reads it.
  bool (*recognises)(std::string_view text);
  /// The model may view the file's bytes if they have an owner. Throws `InputError`.
  ModelData (*read)(const FileBytes& file, const std::string& name, const ReadOptions& options);
  /// Null for a format that is only read. It adds notes on what it had to change.
  std::string (*write)(const Model& model, std::vector<std::string>& notes) = nullptr;
  bool is_text = true;
};

std::span<const ModelFormat> registry();

/// The format that a path's extension names. Throws `Error` if it is not one that is written.
const ModelFormat& format_to_write(const std::filesystem::path& path);

/// As `read_model`, with `name` to stand for the file in messages.
Model read_model_as(const std::filesystem::path& path, const std::string& name,
                    const ReadOptions& options);

}  // namespace tracegap::formats
