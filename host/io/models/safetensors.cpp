#include "host/io/models/safetensors.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <tuple>

#include "host/io/text/json.hpp"
#include "kernels/paged_array.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kLengthBytes = sizeof(u64);
/// The limit of the format's own library.
constexpr u64 kMostHeaderBytes = 100'000'000;

u64 header_length(std::string_view bytes) {
  u64 length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  return length;
}

bool is_list_of_counts(const nlohmann::json& list) {
  return list.is_array() && std::ranges::all_of(list, &nlohmann::json::is_number_unsigned);
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > kLengthBytes && bytes[kLengthBytes] == '{' &&
         header_length(bytes) <= kMostHeaderBytes;
}

std::string TensorFile::checksum() const {
  uLong crc = 0;
  for (const auto& [name, tensor] : tensors)
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(tensor.bytes.data()), tensor.bytes.size());
  return fmt::format("{:08x}", crc);
}

TensorFile open_safetensors(std::string_view bytes, const std::string& name) {
  const auto check = [&](bool holds, std::string_view fault, std::string_view tensor = "") {
    if (holds) return;
    throw InputError(name, 0,
                     fmt::format("this safetensors file {}. Copy or write it again.",
                                 fmt::format(fmt::runtime(fault), tensor.substr(0, 80))));
  };
  const u64 length = header_length(bytes);
  check(length <= bytes.size() - kLengthBytes, "is cut off in its header");
  const std::string_view data = bytes.substr(kLengthBytes + length);
  auto header = nlohmann::json::parse(bytes.substr(kLengthBytes, length), nullptr, false);
  check(header.is_object(), "has a header that is not valid JSON");

  TensorFile file;
  std::vector<std::tuple<u64, u64, std::string_view>> places;
  for (auto& [key, entry] : header.get_ref<nlohmann::json::object_t&>()) {
    if (key == "__metadata__") {
      if (entry.is_null()) continue;
      check(entry.is_object() && std::ranges::all_of(entry, &nlohmann::json::is_string),
            "has metadata that is not all text");
      for (const auto& item : entry.items()) file.metadata[item.key()] = item.value();
      continue;
    }
    check(entry.is_object() && entry["dtype"].is_string() && is_list_of_counts(entry["shape"]) &&
              is_list_of_counts(entry["data_offsets"]) && entry["data_offsets"].size() == 2,
          "gives no proper dtype, shape and data_offsets for '{}'", key);
    const u64 begin = entry["data_offsets"][0];
    const u64 end = entry["data_offsets"][1];
    check(begin <= end, "has offsets for '{}' that run backwards", key);
    check(end <= data.size(), "is cut off before the end of '{}'", key);
    places.emplace_back(begin, end, key);
    file.tensors[key] = {entry["dtype"], entry["shape"], data.substr(begin, end - begin)};
  }
  std::ranges::sort(places);
  u64 covered = 0;
  for (const auto& [begin, end, key] : places) {
    check(begin >= covered, "has offsets for '{}' that overlap another tensor", key);
    check(begin == covered, "has a gap before '{}'", key);
    covered = end;
  }
  check(covered == data.size(), "goes on after its last tensor");
  return file;
}

std::string safetensors_bytes(std::map<std::string, std::string> metadata,
                              std::vector<TensorToWrite> tensors) {
  // With the widest numbers first, each tensor is aligned.
  const auto bits = [](const TensorToWrite& tensor) { return std::stoi(tensor.dtype.substr(1)); };
  std::ranges::stable_sort(tensors, std::greater(), bits);
  const std::string blank_checksum = "????????";
  metadata["crc32"] = blank_checksum;
  Json header{{"__metadata__", metadata}};
  std::size_t end = 0;
  for (const TensorToWrite& tensor : tensors) {
    header[tensor.name] = {{"dtype", tensor.dtype},
                           {"shape", tensor.shape},
                           {"data_offsets", {end, end + tensor.bytes}}};
    end += tensor.bytes;
  }
  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const u64 length = text.size();

  std::string bytes;
  bytes.reserve(kLengthBytes + length + end);
  kernels::advise_huge_pages(bytes.data(), bytes.capacity());
  bytes.append(reinterpret_cast<const char*>(&length), kLengthBytes).append(text);
  for (const TensorToWrite& tensor : tensors) {
    bytes.append(tensor.bytes, '\0');
    tensor.fill(bytes.data() + bytes.size() - tensor.bytes);
  }
  bytes.replace(bytes.find(blank_checksum), blank_checksum.size(),
                open_safetensors(bytes, "").checksum());
  return bytes;
}

}  // namespace tracegap::formats
