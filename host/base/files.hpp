#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tracegap {

/// Reads a file or a pipe to its end. Throws `InputError`.
std::string read_file(const std::filesystem::path& path);

/// Replaces the file whole or not at all, and keeps its mode. Throws `Error`.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tracegap
