// Opens a log, and tells its format.
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <memory>
#include <system_error>
#include <utility>

#include "host/io/logs/rows.hpp"
#include "host/io/text/unpack.hpp"
#include "tracegap/open.hpp"

namespace tracegap {
namespace logs {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 19;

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

constexpr std::string_view kTableExtensions = ".csv .tsv .tab";
constexpr std::string_view kJsonExtensions = ".jsonl .ndjson";

/// Under any ".gz".
bool has_extension(std::filesystem::path path, std::string_view extensions) {
  if (lowercase(path.extension().string()) == ".gz") path = path.stem();
  return std::ranges::count(split(extensions), lowercase(path.extension().string())) > 0;
}

Log read_pieces(const NextPiece& next, const std::string& name, const LogOptions& options) {
  RowReader rows(name, options);
  const std::string_view first = plain_text(next(), name);
  const std::string_view opening = trimmed(first);
  rows.at(1).check(!opening.empty(), "the file is empty. Check that it was saved in full.");
  const bool is_table = has_extension(name, kTableExtensions);
  // A table's pieces are read on another thread, so its reader checks in by itself.
  const NextPiece checked_next = [&] {
    rows.check_in();
    return next();
  };
  if (!is_table && opening.starts_with('<')) {
    read_xes(first.substr(opening.data() - first.data()), checked_next, rows);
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
      has_extension(path, ".xes"))
    return true;
  if (has_extension(path, ".pomdp .pomdpx .dot .drn .json .safetensors")) return false;
  std::error_code ignored;
  // A pipe can be read only once.
  if (!is_regular_file(path, ignored)) return !options.columns.empty();
  try {
    const NextPiece next = pieces_of_file(path);
    const std::string_view opening = next().substr(0, 1 << 16);
    return opening.find("<log") < opening.find("<pomdpx") ||
           has_log_header(opening, ColumnNames(options.columns));
  } catch (const InputError&) {
    return false;
  }
}

Log read_log(const std::filesystem::path& path, const LogOptions& options) {
  return logs::read_pieces(logs::pieces_of_file(path), path, options);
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

Log log_from_columns(const std::vector<LogColumn>& columns, const std::string& name,
                     const LogOptions& options) {
  logs::RowReader rows(name, options);
  const std::size_t count = columns.empty() ? 0 : columns[0].values.size();
  std::vector<std::string> header;
  for (const LogColumn& column : columns) {
    header.push_back(column.name);
    rows.at(0).check(column.values.size() == count,
                     "its columns differ in length. Give each a value for every row.");
  }
  rows.set_header(std::move(header), 0);
  std::vector<u32> used;
  for (u32 i = 0; i < columns.size(); ++i) {
    if (rows.is_used(i)) used.push_back(i);
  }
  std::vector<std::array<char, 32>> digits(columns.size());
  std::vector<std::string_view> cells(columns.size());
  for (std::size_t row = 0; row < count; ++row) {
    for (const u32 i : used) {
      const double value = columns[i].values[row];
      const std::vector<std::string>& names = columns[i].names;
      char* const text = digits[i].data();
      if (std::isnan(value)) {
        cells[i] = "";
      } else if (names.empty()) {
        const bool is_whole = std::abs(value) < 0x1p53 && value == std::floor(value);
        cells[i] = {text, is_whole ? std::to_chars(text, text + 32, std::llround(value)).ptr
                                   : std::to_chars(text, text + 32, value).ptr};
      } else if (value >= 0 && value < static_cast<double>(names.size())) {
        cells[i] = names[static_cast<std::size_t>(value)];
      } else {
        rows.at(row + 1).fail("'{}' has no name {}.", columns[i].name, value);
      }
    }
    rows.take_row(cells, row + 1);
  }
  return std::move(rows).finish();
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
