#include "host/io/text/unpack.hpp"

#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <array>
#include <memory>

#include "host/core/limits.hpp"

namespace tracegap::formats {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

void check_unpacked_size(std::size_t size, const Location& where) {
  where.check(size <= limits::kFileBytes,
              "unpacked, it is larger than the limit of 1 GiB. Use a smaller model.");
}

/// Returns the size of the text, and adds it to `text` if that is given. libarchive would not check
/// gzip's checksum.
std::size_t gunzip(std::string_view bytes, const Location& where, std::string* text) {
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::array<char, 65536> buffer{};
  std::size_t size = 0;
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    where.check(status == Z_OK || status == Z_STREAM_END, kDamagedGzip);
    check_unpacked_size(size += buffer.size() - stream.avail_out, where);
    if (text != nullptr) text->append(buffer.data(), size - text->size());
    if (status == Z_STREAM_END &&
        bytes.substr(bytes.size() - stream.avail_in).starts_with(kGzipMagic))
      status = inflateReset(&stream);
  }
  return size;
}

void untar(std::string_view bytes, const Location& where, std::string& text) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  const auto checked = [&](la_ssize_t status) {
    where.check(status >= ARCHIVE_WARN,
                "this tar archive is damaged or cut off. Fetch or pack it again.");
    return status;
  };
  archive_read_support_format_tar(tar.get());
  checked(archive_read_open_memory(tar.get(), bytes.data(), bytes.size()));
  std::vector<std::string> names;
  for (archive_entry* entry = nullptr;
       checked(archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    const std::filesystem::path path = name != nullptr ? name : "";
    // macOS adds a "._" file beside each real one.
    if (archive_entry_filetype(entry) != AE_IFREG || path.filename().string().starts_with("._"))
      continue;
    names.push_back(path);
    if (names.size() > 1) continue;
    check_unpacked_size(archive_entry_size(entry), where);
    text.resize(archive_entry_size(entry));
    checked(archive_read_data(tar.get(), text.data(), text.size()));
  }
  where.check(names.size() == 1, "this tar archive holds {} files ({}). Unpack it, and give one.",
              names.size(), list_names(names));
}

}  // namespace

FileBytes unpacked(FileBytes file, const Location& where) {
  if (file.bytes.starts_with(kGzipMagic)) {
    const auto text = std::make_shared<std::string>();
    // It is measured first, so that a small file cannot fill the memory before it is refused.
    text->reserve(gunzip(file.bytes, where, nullptr));
    gunzip(file.bytes, where, text.get());
    file = {*text, text};
  }
  // A tar archive begins with a header of 512 bytes.
  if (file.bytes.size() < 512 || file.bytes.substr(257, 5) != "ustar" || file.bytes[511] != '\0')
    return file;
  const auto text = std::make_shared<std::string>();
  untar(file.bytes, where, *text);
  return {*text, text};
}

}  // namespace tracegap::formats
