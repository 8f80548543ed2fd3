#include "host/core/files.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "host/core/limits.hpp"
#include "host/core/location.hpp"

namespace tracegap {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

/// A draft takes the mode and owner of the file that it will replace, before it holds anything.
std::error_code write_through(const fs::path& path, std::string_view contents,
                              const fs::path& replaced = {}) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (struct stat before{}; file && stat(replaced.c_str(), &before) == 0) {
    // Only root may give a file away, and some file systems have no modes.
    [[maybe_unused]] const int owned = fchown(fileno(file.get()), before.st_uid, before.st_gid);
    fchmod(fileno(file.get()), before.st_mode);
  }
  const bool written =
      file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
      std::fflush(file.get()) == 0 && (replaced.empty() || fsync(fileno(file.get())) == 0);
  return written ? std::error_code() : last_error();
}

std::error_code replace(const fs::path& path, std::string_view contents) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) return error;
  const fs::path draft = fmt::format("{}.{:08x}.tmp", target.string(), std::random_device()());
  error = write_through(draft, contents, target);
  if (!error) fs::rename(draft, target, error);
  if (error) std::remove(draft.c_str());
  return error;
}

InputError unreadable(const fs::path& path) {
  return {path.string(), 0,
          fmt::format("cannot read it ({}). Check the path.", last_error().message())};
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable(path);
  const auto check_size = [&](std::size_t bytes) {
    Location{path.native()}.check(bytes <= limits::kFileBytes,
                                  "it is larger than the limit of 1 GiB. Use a smaller model.");
  };
  std::string contents;
  if (fs::is_regular_file(path)) {
    check_size(fs::file_size(path));
    contents.reserve(fs::file_size(path));
  }
  std::array<char, 65536> buffer{};
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) throw unreadable(path);
    check_size(contents.size() + size);
    contents.append(buffer.data(), size);
  }
  return contents;
}

FileBytes load_file(const fs::path& path) {
  // A mapped file must not be changed in place while it is in use, so that is kept to where it
  // pays.
  constexpr std::size_t kLeastMappedBytes = std::size_t{1} << 20;
  std::error_code error;
  if (lowercase(path.extension().string()) != ".safetensors" ||
      fs::file_size(path, error) < kLeastMappedBytes || error) {
    const auto contents = std::make_shared<const std::string>(read_file(path));
    return {*contents, contents};
  }
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw unreadable(path);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (data == MAP_FAILED) throw unreadable(path);
  return {{static_cast<const char*>(data), size},
          std::shared_ptr<void>(data, [size](void* mapped) { munmap(mapped, size); })};
}

void write_file(const fs::path& path, std::string_view contents) {
  // A device or a pipe is written to, never replaced.
  std::error_code error;
  const bool is_stream = fs::is_other(fs::status(path, error));
  error = is_stream ? write_through(path, contents) : replace(path, contents);
  if (error) {
    throw Error(fmt::format("{}: cannot write it ({}). Check the folder and the free space.",
                            path.string(), error.message()));
  }
}

}  // namespace tracegap
