#pragma once

#include <filesystem>

#include "tracegap/log.hpp"

namespace tracegap::logs {

/// Reads Parquet, NumPy's files, workbooks and JSON, whose libraries only Python has. The package
/// sets it when it is loaded. It may be called on any thread, and throws `InputError`.
inline Log (*foreign_reader)(const std::filesystem::path& path,
                             const LogOptions& options) = nullptr;

}  // namespace tracegap::logs
