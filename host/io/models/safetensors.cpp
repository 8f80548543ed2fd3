#include "host/io/models/safetensors.hpp"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "host/core/limits.hpp"

namespace tracegap::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kLengthBytes = sizeof(u64);
/// The limit of the format's own library.
constexpr u64 kMostHeaderBytes = 100'000'000;
constexpr std::string_view kBlankChecksum = "????????";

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

TensorReader::TensorReader(const FileBytes& file, std::string_view name)
    : where_{name}, owners_(std::make_shared<decltype(owners_)::element_type>(1, file.owner)) {
  const auto check = [&](bool holds, std::string_view fault, std::string_view tensor = "") {
    where_.check(holds, "this safetensors file {}. Copy or write it again.",
                 fmt::format(fmt::runtime(fault), tensor.substr(0, 80)));
  };
  const u64 length = header_length(file.bytes);
  check(length <= file.bytes.size() - kLengthBytes, "is cut off in its header");
  const std::string_view data = file.bytes.substr(kLengthBytes + length);
  auto header = nlohmann::json::parse(file.bytes.substr(kLengthBytes, length), nullptr, false);
  check(header.is_object(), "has a header that is not valid JSON");

  std::vector<std::tuple<u64, u64, std::string_view>> places;
  for (auto& [key, entry] : header.get_ref<nlohmann::json::object_t&>()) {
    if (key == "__metadata__") {
      if (entry.is_null()) continue;
      check(entry.is_object() && std::ranges::all_of(entry, &nlohmann::json::is_string),
            "has metadata that is not all text");
      entry.get_to(metadata_);
      continue;
    }
    check(entry.is_object() && entry["dtype"].is_string() && is_list_of_counts(entry["shape"]) &&
              is_list_of_counts(entry["data_offsets"]) && entry["data_offsets"].size() == 2,
          "gives no proper dtype, shape and data_offsets for '{}'", key);
    const auto [begin, end] = entry["data_offsets"].get<std::pair<u64, u64>>();
    check(begin <= end, "has offsets for '{}' that run backwards", key);
    check(end <= data.size(), "is cut off before the end of '{}'", key);
    places.emplace_back(begin, end, key);
    tensors_[key] = {entry["dtype"], entry["shape"], data.substr(begin, end - begin)};
  }
  std::ranges::sort(places);
  u64 covered = 0;
  for (const auto& [begin, end, key] : places) {
    check(begin >= covered, "has offsets for '{}' that overlap another tensor", key);
    check(begin == covered, "has a gap before '{}'", key);
    covered = end;
  }
  check(covered == data.size(), "goes on after its last tensor");
}

std::string TensorReader::checksum() const {
  uLong crc = 0;
  for (const auto& [name, tensor] : tensors_)
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(tensor.bytes.data()), tensor.bytes.size());
  return fmt::format("{:08x}", crc);
}

std::string_view TensorReader::take_bytes(const std::string& tensor, std::string_view dtype,
                                          std::size_t item_bytes,
                                          std::vector<u64> (*shape_of)(u64 bytes)) {
  const auto node = tensors_.extract(tensor);
  if (!node) fail(tensor, "is missing");
  const Tensor& found = node.mapped();
  const std::vector<u64> shape = shape_of(found.bytes.size());
  if (found.dtype != dtype || found.shape != shape || found.bytes.size() % item_bytes != 0) {
    fail(tensor, fmt::format("must be of type {} and shape [n{}], and fill its offsets", dtype,
                             shape.size() > 1 ? fmt::format(", {}", shape[1]) : ""));
  }
  // A perturbation may add an entry to each row.
  const std::size_t most = item_bytes == 1 ? limits::kFileBytes : 2 * limits::kTableEntries;
  if (shape[0] > most) fail(tensor, fmt::format("passes the limit of {} entries", most));
  return found.bytes;
}

TensorWriter::TensorWriter(std::map<std::string, std::string> metadata, std::size_t room) {
  metadata["crc32"] = kBlankChecksum;
  header_["__metadata__"] = metadata;
  data_.reserve(room);
  kernels::advise_huge_pages(data_.data(), data_.capacity());
}

std::string TensorWriter::finish() && {
  std::string text = header_.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const u64 length = text.size();
  data_.insert(0, text.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes));
  const std::string checksum = TensorReader({data_, nullptr}, "").checksum();
  return std::move(data_.replace(data_.find(kBlankChecksum), checksum.size(), checksum));
}

}  // namespace tracegap::formats
