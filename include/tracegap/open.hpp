// From the text that names a system, as on the command line, to the system.
#pragma once

#include <string>

#include "tracegap/log.hpp"

namespace tracegap {

struct OpenOptions {
  TRACEGAP_OPTION_GROUP(ProcessOptions, process);
  TRACEGAP_OPTION_GROUP(ReadOptions, model);
  TRACEGAP_OPTION_GROUP(LogOptions, log);
};

struct SystemKind {
  /// As far as they are known before one is opened.
  Abilities abilities;
  bool (*recognises)(const std::string& text, const OpenOptions& options);
  /// Throws `Error`.
  AnySystem (*open)(const std::string& text, const OpenOptions& options);
  /// If so, it may be opened on any thread, and once for both sides.
  bool is_file = false;
};

/// Any text that no other kind recognises is taken for the path of a model.
const SystemKind& kind_of(const std::string& text, const OpenOptions& options = {});

/// Reads the logs whose libraries only Python has: Parquet, NumPy's files, workbooks and JSON. The
/// package sets it when it is loaded. It may be called on any thread, and throws `InputError`.
inline Log (*foreign_log_reader)(const std::filesystem::path& path,
                                 const LogOptions& options) = nullptr;
/// Likewise loads the language model that "hf:NAME,SETTING=VALUE" names. Throws `Error`.
inline Scorer (*foreign_model_loader)(const std::string& text) = nullptr;

}  // namespace tracegap
