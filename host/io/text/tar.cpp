#include "host/io/text/tar.hpp"

#include <fmt/format.h>

#include <charconv>
#include <vector>

#include "host/core/text.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

// The layout of a member's header.
constexpr std::size_t kTarBlock = 512;
constexpr std::size_t kPathBytes = 100;
constexpr std::size_t kSizeAt = 124;
constexpr std::size_t kSizeBytes = 12;
constexpr std::size_t kTypeAt = 156;
constexpr std::size_t kMagicAt = 257;

}  // namespace

bool is_tar(std::string_view bytes) {
  return bytes.size() >= kTarBlock && bytes.substr(kMagicAt).starts_with("ustar") &&
         bytes[kTarBlock - 1] == '\0';
}

std::string_view untar(std::string_view bytes, const std::string& name) {
  std::vector<std::string> paths;
  std::string_view content;
  while (is_tar(bytes)) {
    const std::string_view digits = trimmed(bytes.substr(kSizeAt, kSizeBytes));
    std::size_t size = 0;
    if (std::from_chars(digits.begin(), digits.end(), size, 8).ec != std::errc() ||
        size > bytes.size() - kTarBlock) {
      throw InputError(name, 0, "this tar archive is damaged or cut off. Fetch or pack it again.");
    }
    const std::string_view path = bytes.substr(0, std::min(bytes.find('\0'), kPathBytes));
    // macOS adds a "._" file beside each real one.
    if ((bytes[kTypeAt] == '0' || bytes[kTypeAt] == '\0') &&
        !path.substr(path.rfind('/') + 1).starts_with("._")) {
      paths.emplace_back(path);
      content = bytes.substr(kTarBlock, size);
    }
    bytes.remove_prefix(std::min((size + 2 * kTarBlock - 1) / kTarBlock * kTarBlock, bytes.size()));
  }
  if (paths.size() == 1) return content;
  throw InputError(name, 0,
                   fmt::format("this tar archive holds {} files ({}). Unpack it, and give one.",
                               paths.size(), list_names(paths)));
}

}  // namespace tracegap::formats
