// The safetensors container: the length of a header, that header in JSON, and the tensors' bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/core/files.hpp"
#include "host/core/location.hpp"
#include "host/io/text/json.hpp"
#include "host/systems/model/rows.hpp"

namespace tracegap::formats {

bool is_safetensors(std::string_view bytes);

/// A tensor of structs has a row of 64-bit words for each.
template <class Item>
inline constexpr std::string_view kDtype = std::is_same_v<Item, char>     ? "U8"
                                           : std::is_same_v<Item, u32>    ? "U32"
                                           : std::is_same_v<Item, double> ? "F64"
                                                                          : "U64";
template <class Item>
std::vector<u64> tensor_shape(u64 bytes) {
  if (std::is_class_v<Item>) return {bytes / sizeof(Item), sizeof(Item) / 8};
  return {bytes / sizeof(Item)};
}

/// A file's tensors as arrays and rows, which are safe to read whatever it holds. Its functions
/// throw `InputError`.
class TensorReader {
 public:
  /// The tensors must cover the file's data exactly. They are copied unless it has an owner.
  TensorReader(const FileBytes& file, std::string_view name);

  /// Empty if the file does not give it.
  std::string metadata(const std::string& key) { return metadata_[key]; }
  /// The CRC-32 of the tensors' bytes in the order of their names, as 8 hexadecimal digits. It
  /// stays the same when another tool lays them out otherwise.
  [[nodiscard]] std::string checksum() const;
  [[nodiscard]] bool has(const std::string& tensor) const { return tensors_.contains(tensor); }

  /// Each tensor is taken once. Its items stay valid while this object or any of its rows lives.
  template <class Item>
  std::span<const Item> take(const std::string& tensor) {
    const std::string_view bytes =
        take_bytes(tensor, kDtype<Item>, sizeof(Item), tensor_shape<Item>);
    const std::size_t count = bytes.size() / sizeof(Item);
    if (owners_->front() && reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Item) == 0)
      return {reinterpret_cast<const Item*>(bytes.data()), count};
    const auto copy = std::make_shared<std::vector<Item>>(count);
    if (count > 0) std::memcpy(copy->data(), bytes.data(), bytes.size());
    owners_->push_back(copy);
    return *copy;
  }

  template <class Entry>
  Rows<Entry> take_rows(const std::string& tensor) {
    const auto entries = take<Entry>(tensor);
    const auto bounds = take<std::size_t>(tensor + ".bounds");
    if (bounds.empty() || bounds.front() != 0 || bounds.back() != entries.size() ||
        !std::ranges::is_sorted(bounds))
      fail(tensor + ".bounds",
           fmt::format("must rise from 0 to the number of entries, {}", entries.size()));
    return {entries, bounds, owners_};
  }

  /// A misspelt tensor would otherwise be taken for one that was left out.
  void require_all_taken() const {
    if (!tensors_.empty()) fail(tensors_.begin()->first, "has no place in this model");
  }

  /// `fault` follows the tensor's name in a sentence.
  [[noreturn]] void fail(std::string_view tensor, std::string_view fault) const {
    where_.fail(
        "the tensor '{:.80}' {}. Correct it, or write the file again with 'tracegap convert'.",
        tensor, fault);
  }

 private:
  struct Tensor {
    std::string dtype;
    std::vector<u64> shape;
    std::string_view bytes;
  };

  std::string_view take_bytes(const std::string& tensor, std::string_view dtype,
                              std::size_t item_bytes, std::vector<u64> (*shape_of)(u64 bytes));

  Location where_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, Tensor> tensors_;
  /// The file's, and then the copies.
  std::shared_ptr<std::vector<std::shared_ptr<const void>>> owners_;
};

/// Those with the widest numbers must be written first, so that each tensor is aligned.
class TensorWriter {
 public:
  /// `room` is a guess at the size of the file.
  TensorWriter(std::map<std::string, std::string> metadata, std::size_t room);

  void put(const void* values, std::size_t bytes) {
    data_.append(static_cast<const char*>(values), bytes);
  }

  /// Makes a tensor of what has been put since the last one.
  template <class Item>
  void end(const std::string& name) {
    header_[name] = {{"dtype", kDtype<Item>},
                     {"shape", tensor_shape<Item>(data_.size() - begin_)},
                     {"data_offsets", {begin_, data_.size()}}};
    begin_ = data_.size();
  }

  /// The metadata gains the checksum, as "crc32".
  std::string finish() &&;

 private:
  Json header_;
  std::string data_;
  std::size_t begin_ = 0;
};

}  // namespace tracegap::formats
