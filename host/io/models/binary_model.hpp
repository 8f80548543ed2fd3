// The "tracegap-binary" format: a model's tables in safetensors, laid out as they are in memory.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

inline constexpr const char* kBinaryFormat = "tracegap-binary";
inline constexpr const char* kBinaryVersion = "1";

// Version 1 fixes these layouts. What lies between the fields is zero.
static_assert(sizeof(Weighted) == 16 && offsetof(Weighted, weight) == 8);
static_assert(sizeof(MatrixEntry) == 16 && offsetof(MatrixEntry, column) == 4);
static_assert(sizeof(Transition) == 24 && offsetof(Transition, emission) == 4 &&
              offsetof(Transition, reward) == 8 && offsetof(Transition, probability) == 16);
static_assert(sizeof(std::size_t) == sizeof(u64));

/// The model's tables view `bytes` if there is an `owner` to keep them alive. Throws `InputError`.
ModelData read_binary_model(std::string_view bytes, std::shared_ptr<const void> owner,
                            const std::string& name, const ReadOptions& options);

std::string binary_model_bytes(const ModelData& model);

}  // namespace tracegap::formats
