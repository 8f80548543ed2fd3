// A binary model's tensors as arrays and rows, which are safe to read whatever the file holds.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "host/io/models/safetensors.hpp"
#include "host/systems/model/rows.hpp"

namespace tracegap::formats {

/// Its functions throw `InputError`.
class BinaryTensors {
 public:
  /// Checks the format, the version and the checksum. With no `owner`, tensors are copied.
  BinaryTensors(std::string_view bytes, std::shared_ptr<const void> owner, std::string name);

  [[nodiscard]] bool has(std::string_view tensor) const { return file_.tensors.contains(tensor); }

  /// Each tensor is taken once. Its items stay valid while this object or any of its rows lives.
  template <class Item>
  std::span<const Item> take(const std::string& tensor) {
    const char* dtype = std::is_same_v<Item, char>     ? "U8"
                        : std::is_same_v<Item, u32>    ? "U32"
                        : std::is_same_v<Item, double> ? "F64"
                                                       : "U64";
    const std::string_view bytes = take_bytes(tensor, dtype, sizeof(Item), std::is_class_v<Item>);
    const std::size_t count = bytes.size() / sizeof(Item);
    if (is_kept_ && reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Item) == 0)
      return {reinterpret_cast<const Item*>(bytes.data()), count};
    const auto copy = std::make_shared<std::vector<Item>>(count);
    if (count > 0) std::memcpy(copy->data(), bytes.data(), bytes.size());
    owners_->push_back(copy);
    return *copy;
  }

  template <class Entry>
  Rows<Entry> take_rows(const std::string& tensor) {
    const std::span<const Entry> entries = take<Entry>(tensor);
    return {entries, take_bounds(tensor + ".bounds", entries.size()), owners_};
  }

  /// A misspelt tensor would otherwise be taken for one that was left out.
  void require_all_taken() const;

  /// `fault` follows the tensor's name in a sentence.
  [[noreturn]] void fail(std::string_view tensor, std::string_view fault) const;
  [[noreturn]] void fail_row(std::string_view tensor, std::size_t row,
                             std::string_view fault) const;

 private:
  std::string_view take_bytes(const std::string& tensor, std::string_view dtype,
                              std::size_t item_bytes, bool is_entry);
  std::span<const std::size_t> take_bounds(const std::string& tensor, std::size_t entries);

  std::string name_;
  TensorFile file_;
  bool is_kept_;
  std::shared_ptr<std::vector<std::shared_ptr<const void>>> owners_;
};

}  // namespace tracegap::formats
