#include "host/io/text/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "host/core/limits.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

template <class Take>
void inflate_all(std::string_view bytes, const std::string& name, Take take) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::array<char, 65536> buffer{};
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(name, 0,
                       "this gzip file is damaged or cut off. Fetch or compress it again.");
    }
    take(std::string_view(buffer.data(), buffer.size() - stream.avail_out));
    if (status == Z_STREAM_END && is_gzip(bytes.substr(bytes.size() - stream.avail_in)))
      status = inflateReset(&stream);
  }
}

}  // namespace

// It is measured first, so that a small file cannot fill the memory before it is refused.
std::string gunzip(std::string_view bytes, const std::string& name) {
  std::size_t size = 0;
  inflate_all(bytes, name, [&](std::string_view piece) {
    size += piece.size();
    if (size > limits::kFileBytes)
      throw InputError(name, 0,
                       "unpacked, it is larger than the limit of 1 GiB. Use a smaller model.");
  });
  std::string text;
  text.reserve(size);
  inflate_all(bytes, name, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace tracegap::formats
