// The safetensors container: the length of a header, that header in JSON, and the tensors' bytes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::formats {

bool is_safetensors(std::string_view bytes);

struct TensorFile {
  struct Tensor {
    std::string dtype;
    std::vector<u64> shape;
    std::string_view bytes;
  };

  std::map<std::string, std::string, std::less<>> metadata;
  std::map<std::string, Tensor, std::less<>> tensors;

  /// The CRC-32 of the tensors' bytes in the order of their names, as 8 hexadecimal digits. It
  /// stays the same when another tool lays them out otherwise.
  [[nodiscard]] std::string checksum() const;
};

/// Views `bytes`, which the tensors must cover exactly. Whether a tensor's bytes fit its type and
/// shape is left to the caller. Throws `InputError`.
TensorFile open_safetensors(std::string_view bytes, const std::string& name);

struct TensorToWrite {
  std::string name;
  std::string dtype;
  std::vector<u64> shape;
  std::size_t bytes;
  /// Is given that many zero bytes.
  std::function<void(char*)> fill;
};

/// The metadata gains the checksum, as "crc32".
std::string safetensors_bytes(std::map<std::string, std::string> metadata,
                              std::vector<TensorToWrite> tensors);

}  // namespace tracegap::formats
