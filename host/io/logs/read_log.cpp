// Opens a log, and tells its format.
#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "host/io/logs/completions_reader.hpp"
#include "host/io/text/unpack.hpp"
#include "tracegap/open.hpp"

namespace tracegap {
namespace logs {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 19;
constexpr std::size_t kOpeningBytes = std::size_t{1} << 16;

/// The file may be gzipped.
NextPiece pieces_of_file(const std::string& name) {
  const auto check_readable = [name](bool is_readable) {
    if (!is_readable)
      Location{name}.fail("cannot read it ({}). Check the path.",
                          std::generic_category().message(errno));
  };
  const std::shared_ptr<gzFile_s> file(gzopen(name.c_str(), "rbe"), gzclose);
  check_readable(file != nullptr);
  gzbuffer(file.get(), kPieceBytes / 8);
  return [=, piece = std::string(kPieceBytes, '\0')]() mutable {
    const int size = gzread(file.get(), piece.data(), kPieceBytes);
    int status = Z_OK;
    gzerror(file.get(), &status);
    check_readable(status != Z_ERRNO);
    Location{name}.check(status == Z_OK, formats::kDamagedGzip);
    return std::string_view(piece.data(), size);
  };
}

NextPiece decoded(NextPiece next, const std::string& name, std::string encoding) {
  if (encoding.empty()) return next;
  // Python's names for these have hyphens where iconv's have none.
  if (encoding = lowercase(encoding); encoding.starts_with("latin") || encoding.starts_with("utf"))
    std::erase(encoding, '-');
  auto* const opened = iconv_open("UTF-8", encoding.c_str());
  Location{name}.check(reinterpret_cast<std::intptr_t>(opened) != -1,
                       "no `encoding` is called '{}'. 'iconv --list' has their names.", encoding);
  const std::shared_ptr<void> converter(opened, iconv_close);
  return [=, held = std::string(), text = std::string()]() mutable {
    held += next();
    text.resize(4 * held.size());
    auto [from, left, to, room] = std::tuple{held.data(), held.size(), text.data(), text.size()};
    // A character may be split between two pieces.
    const bool is_read = iconv(converter.get(), &from, &left, &to, &room) != ~std::size_t{0} ||
                         (errno == EINVAL && to != text.data());
    Location{name}.check(is_read, "this is not text in {}. Check its `encoding`.", encoding);
    held.erase(0, held.size() - left);
    return std::string_view(text.data(), to);
  };
}

constexpr std::string_view kTableExtensions = ".csv .tsv .tab";
constexpr std::string_view kJsonExtensions = ".jsonl .ndjson";

/// Under any ".gz".
bool has_extension(std::filesystem::path path, std::string_view extensions) {
  if (lowercase(path.extension().string()) == ".gz") path = path.stem();
  return std::ranges::count(split(extensions), lowercase(path.extension().string())) > 0;
}

bool holds_completions(const std::filesystem::path& path, std::string_view opening) {
  return has_completions(opening) || (has_extension(path, ".txt") && is_prose(opening));
}

/// Empty if it cannot be read. `read_log` says why.
std::string opening_of(const std::filesystem::path& path, const LogOptions& options) {
  try {
    return std::string(
        decoded(pieces_of_file(path), path, options.encoding)().substr(0, kOpeningBytes));
  } catch (const InputError&) {
    return "";
  }
}

/// Whether a line ends one JSON value, and the next line begins another.
bool has_json_lines(std::string opening) {
  std::erase(opening, '\r');
  return opening.find("}\n{") != std::string::npos || opening.find("]\n[") != std::string::npos;
}

/// Whether it opens as pandas writes a whole frame: with its schema, its names or its index.
bool opens_as_a_frame(std::string opening, const ColumnNames& names, bool may_have_lists) {
  std::erase_if(opening, [](unsigned char c) { return c <= ' ' || c >= 0x80; });
  // Our own formats name themselves.
  if (opening.find("\"tracegap-") != std::string::npos) return false;
  const std::vector<std::string_view> parts = split(opening, "\"");
  if (parts.size() < 4 || parts[0] != "{") return false;
  const std::string key(parts[1]);
  if (parts[2] == ":{") return to_count(key) || to_count(parts[3]) || key == "schema";
  return parts[2].starts_with(":[") &&
         (key == "columns" || (key == "index" && std::ranges::count(parts, "columns") > 0) ||
          (may_have_lists && !names.find_in({&key, 1})[kEpisode].empty()));
}

/// The name of a format that `foreign_log_reader` is for, or nothing.
std::string_view foreign_format(const std::filesystem::path& path, const LogOptions& options) {
  if (has_extension(path, ".parquet .pq")) return "Parquet";
  if (has_extension(path, ".npz .npy")) return "a NumPy archive";
  if (has_extension(path, ".xlsx .xlsm .xls .ods")) return "a workbook";
  const bool is_json = has_extension(path, ".json");
  if (std::error_code ignored;
      !(is_json || has_extension(path, kJsonExtensions)) || !is_regular_file(path, ignored))
    return "";
  const std::string opening = opening_of(path, options);
  if (has_json_lines(opening)) return "";
  if (opens_as_a_frame(opening, ColumnNames(options.columns), is_json)) return "a frame as JSON";
  const bool is_list = opening.find('[') < opening.find_first_not_of("[ \t\r\n\xef\xbb\xbf");
  return is_json && is_list ? "a JSON list of records" : "";
}

Log read_pieces(const NextPiece& next, const std::string& name, const LogOptions& options,
                bool is_file = false) {
  RowReader rows(name, options);
  if (is_file) rows.note_that_cells_are_typed();
  std::string_view first = next();
  rows.at(0).check(!first.starts_with("\xff\xfe") && !first.starts_with("\xfe\xff"),
                   "this is UTF-16. Give `encoding=utf-16`, or save it as UTF-8.");
  first = plain_text(first, name);
  const std::string_view opening = trimmed(first);
  rows.at(1).check(!opening.empty(), "the file is empty. Check that it was saved in full.");
  const bool is_table = has_extension(name, kTableExtensions);
  // A table's pieces are read on another thread, so its reader checks in by itself.
  const NextPiece checked_next = [&] {
    rows.check_in();
    return next();
  };
  if (options.columns.empty() && holds_completions(name, opening.substr(0, kOpeningBytes)))
    return read_completions(first, checked_next, name, options);
  if (!is_table && opening.starts_with('<')) {
    read_xes(first.substr(opening.data() - first.data()), checked_next, rows,
             !options.encoding.empty());
  } else if (!is_table && (has_extension(name, kJsonExtensions) || opening.starts_with('{') ||
                           opening.starts_with('['))) {
    read_json_lines(first, checked_next, rows);
  } else {
    read_table(first, next, rows);
  }
  return std::move(rows).finish();
}

}  // namespace
}  // namespace logs

bool is_log_file(const std::filesystem::path& path, const LogOptions& options) {
  using namespace logs;
  if (has_extension(path, kTableExtensions) || has_extension(path, kJsonExtensions) ||
      has_extension(path, ".xes") || !foreign_format(path, options).empty())
    return true;
  if (has_extension(path, ".pomdp .pomdpx .dot .drn .safetensors")) return false;
  std::error_code ignored;
  // A pipe can be read only once.
  if (!is_regular_file(path, ignored)) return !options.columns.empty();
  const std::string opening = opening_of(path, options);
  if (holds_completions(path, opening)) return true;
  if (has_extension(path, ".json")) return has_json_lines(opening);
  return opening.find("<log") < opening.find("<pomdpx") ||
         has_log_header(opening, ColumnNames(options.columns));
}

Log read_log(const std::filesystem::path& path, const LogOptions& options) {
  using namespace logs;
  const std::string_view format = foreign_format(path, options);
  if (format.empty())
    return read_pieces(decoded(pieces_of_file(path), path, options.encoding), path, options, true);
  Location{path.native()}.check(
      foreign_log_reader != nullptr,
      "this is {}, which the Python package and its 'tracegap' command read. Install that with "
      "its extra, as in pip install '.[logs]' in a checkout, or save the log as CSV.",
      format);
  return foreign_log_reader(path, options);
}

Log parse_log(std::string_view text, const std::string& name, const LogOptions& options) {
  return logs::read_pieces(
      [&] {
        const std::string_view piece = text.substr(0, logs::kPieceBytes);
        text.remove_prefix(piece.size());
        return piece;
      },
      name, options);
}

SystemKind log_file_kind() {
  return {.abilities = kLogAbilities,
          .recognises = [](const std::string& path,
                           const OpenOptions& options) { return is_log_file(path, options.log); },
          .open = [](const std::string& path, const OpenOptions& options) -> AnySystem {
            return read_log(path, options.log);
          },
          .is_file = true};
}

}  // namespace tracegap
