#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tracegap {

/// Reads a file or a pipe to its end. Throws `InputError`.
std::string read_file(const std::filesystem::path& path);

struct FileBytes {
  std::string_view bytes;
  /// Keeps them alive.
  std::shared_ptr<const void> owner;
};

/// Maps a large `.safetensors` file into memory, and reads any other. Throws `InputError`.
FileBytes load_file(const std::filesystem::path& path);

/// Replaces the file whole or not at all, and keeps its mode. Throws `Error`.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tracegap
