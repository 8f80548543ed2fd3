#include "host/io/models/binary_tensors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/limits.hpp"
#include "host/io/models/binary_model.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {

BinaryTensors::BinaryTensors(std::string_view bytes, std::shared_ptr<const void> owner,
                             std::string name)
    : name_(std::move(name)),
      file_(open_safetensors(bytes, name_)),
      is_kept_(owner != nullptr),
      owners_(std::make_shared<std::vector<std::shared_ptr<const void>>>()) {
  owners_->push_back(std::move(owner));
  if (file_.metadata["format"] != kBinaryFormat) {
    throw InputError(name_, 0,
                     fmt::format("this safetensors file is not a tracegap model, as its metadata "
                                 "does not name the format {}. A neural network's weights cannot "
                                 "be compared. Give a file that 'tracegap convert' wrote.",
                                 kBinaryFormat));
  }
  if (const std::string& version = file_.metadata["version"]; version != kBinaryVersion) {
    throw InputError(name_, 0,
                     fmt::format("this is version '{}' of its format, and this release reads "
                                 "version {}. Use a newer tracegap.",
                                 version.substr(0, 40), kBinaryVersion));
  }
  if (file_.metadata.contains("crc32") && file_.metadata["crc32"] != file_.checksum()) {
    throw InputError(name_, 0,
                     "the file is damaged: its tensors do not match their checksum. Copy or write "
                     "it again. If you changed them yourself, take 'crc32' out of its metadata.");
  }
}

void BinaryTensors::fail(std::string_view tensor, std::string_view fault) const {
  throw InputError(name_, 0,
                   fmt::format("the tensor '{}' {}. Correct it, or write the file again with "
                               "'tracegap convert'.",
                               tensor.substr(0, 80), fault));
}

void BinaryTensors::fail_row(std::string_view tensor, std::size_t row,
                             std::string_view fault) const {
  fail(tensor, fmt::format("has, in row {}, {}", row, fault));
}

void BinaryTensors::require_all_taken() const {
  if (!file_.tensors.empty()) fail(file_.tensors.begin()->first, "has no place in this model");
}

std::string_view BinaryTensors::take_bytes(const std::string& tensor, std::string_view dtype,
                                           std::size_t item_bytes, bool is_entry) {
  const std::size_t columns = is_entry ? item_bytes / sizeof(u64) : 0;
  const auto node = file_.tensors.extract(tensor);
  if (!node) fail(tensor, "is missing");
  const TensorFile::Tensor& found = node.mapped();
  std::vector<u64> shape{found.bytes.size() / item_bytes};
  if (columns > 0) shape.push_back(columns);
  if (found.dtype != dtype || found.shape != shape || found.bytes.size() % item_bytes != 0) {
    fail(tensor, fmt::format("must be of type {} and shape [n{}], and fill its offsets", dtype,
                             columns > 0 ? fmt::format(", {}", columns) : ""));
  }
  // A perturbation may add an entry to each row.
  const std::size_t most = item_bytes == 1 ? limits::kFileBytes : 2 * limits::kTableEntries;
  if (shape[0] > most) fail(tensor, fmt::format("passes the limit of {} entries", most));
  return found.bytes;
}

std::span<const std::size_t> BinaryTensors::take_bounds(const std::string& tensor,
                                                        std::size_t entries) {
  const auto bounds = take<std::size_t>(tensor);
  if (bounds.empty() || bounds.front() != 0 || bounds.back() != entries ||
      !std::ranges::is_sorted(bounds))
    fail(tensor, fmt::format("must rise from 0 to the number of entries, {}", entries));
  return bounds;
}

}  // namespace tracegap::formats
