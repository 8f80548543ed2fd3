// The observations of an `exec:` program that declares fields. A fault throws `InputError`.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/core/limits.hpp"
#include "host/io/text/json_document.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

static_assert(std::endian::native == std::endian::little, "Buffers are copied as they are.");

inline std::string as_tuple(const std::vector<std::string>& parts) {
  return parts.size() == 1 ? parts[0] : fmt::format("({})", fmt::join(parts, ", "));
}

template <class Number>
void decode_as(const char* from, std::span<double> numbers) {
  for (double& number : numbers) {
    Number stored{};
    std::memcpy(&stored, std::exchange(from, from + sizeof stored), sizeof stored);
    number = static_cast<double>(stored);
  }
}

/// The size of each type of number, and how a buffer of it is read.
template <class... Numbers>
inline constexpr std::array kDecodersOf{std::pair{sizeof(Numbers), &decode_as<Numbers>}...};

/// The latest observation of each episode in a batch.
class ObservedArrays {
 public:
  /// From the greeting's "fields".
  explicit ObservedArrays(const formats::JsonValue& list) {
    const auto items = list.items(1, limits::kFields, "fields");
    for (const formats::JsonValue& item : items) {
      item.allow_only({"path", "shape", "dtype"});
      const auto given = item.find("path");
      const std::string path = given              ? given->name()
                               : items.size() > 1 ? fmt::format("[{}]", fields_.size())
                                                  : "";
      item.check(path.empty() ? items.size() == 1 : path.starts_with('[') && path.ends_with(']'),
                 "'{:.40}' is not a path. Write one as [0] or ['arm'].", path);
      item.check(std::ranges::count(fields_, path, &Field::path) == 0,
                 "two fields have the path {:.40}. Give each its own.", path);
      const std::size_t dtype = item["dtype"].choice(kDtypes, "a dtype");
      Field& field = fields_.emplace_back(Field{path, {}, !kDtypes[dtype].starts_with("float")});
      const auto sizes = item.list_or_empty("shape").items();
      item.check(sizes.size() <= limits::kFieldDimensions,
                 "a shape may have at most {} dimensions.", limits::kFieldDimensions);
      std::size_t size = 1;
      for (const formats::JsonValue& each : sizes) {
        size = std::min(size * field.shape.emplace_back(each.count()),
                        limits::kObservationNumbers + 1);
        each.check(size > 0, "a shape has a size of 0. Leave that field out.");
      }
      parts_.push_back({dtype, width_, size});
      item.check((width_ += size) <= limits::kObservationNumbers,
                 "an observation may hold at most {} numbers. Shrink it.",
                 grouped(limits::kObservationNumbers));
    }
  }

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  /// The numbers in an observation.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Begins a new step, and returns the bytes of its buffer.
  std::size_t expect(std::size_t episodes) {
    numbers_.resize(episodes * width_);
    episodes_.clear();
    std::size_t bytes = 0;
    for (const Part& part : parts_) bytes += episodes * part.size * kDecoders[part.dtype].first;
    return bytes;
  }

  /// Each field in turn, for all episodes.
  void read_buffer(const char* bytes) {
    for (const auto& [dtype, offset, size] : parts_) {
      const auto [each, decode] = kDecoders[dtype];
      for (std::size_t at = offset; at < numbers_.size(); at += width_, bytes += size * each)
        decode(bytes, {&numbers_[at], size});
    }
  }

  /// The numbers in order, however they are nested.
  void read_list(std::size_t episode, const formats::JsonValue& item) {
    const std::size_t count = flatten(item, numbers(episode), 0);
    item.check(count == width_, "an observation has {} numbers, and its fields have {}.", count,
               width_);
  }

  std::span<double> numbers(std::size_t episode) { return {&numbers_[episode * width_], width_}; }

  /// Checks an episode's whole numbers. If it has no others, returns a number for them all.
  u64 identify(std::size_t episode, const Location& answer) {
    const std::span<double> all = numbers(episode);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      for (double& number :
           all.subspan(parts_[i].offset, fields_[i].is_whole ? parts_[i].size : 0)) {
        // Past this, two whole numbers can be one double.
        if (std::abs(number) >= 0x1p53)
          answer.fail("{} is past 2^53. Split it into smaller numbers.", number);
        if (std::isnan(number) || number != static_cast<double>(static_cast<std::int64_t>(number)))
          answer.fail("{} is no {}. Declare float64.", number, kDtypes[parts_[i].dtype]);
        number += 0.0;
      }
    }
    if (!std::ranges::all_of(fields_, &Field::is_whole)) return 0;
    const u64 observation = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(all.data()), all.size_bytes()});
    episodes_.try_emplace(observation, episode);
    return observation;
  }

  /// Of one that was identified at this step, as protocol 1 would name it.
  std::string name_of(u64 observation) {
    const auto episode = episodes_.find(observation);
    if (episode == episodes_.end())
      throw Error("an exec: program names only whole numbers just shown.");
    const double* next = numbers(episode->second).data();
    std::vector<std::string> names(fields_.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = take_name(next, fields_[i].shape);
    return as_tuple(names);
  }

 private:
  struct Part {
    std::size_t dtype;
    std::size_t offset;
    std::size_t size;
  };

  static constexpr std::array<std::string_view, 11> kDtypes{"float32", "float64", "bool",   "int8",
                                                            "uint8",   "int16",   "uint16", "int32",
                                                            "uint32",  "int64",   "uint64"};
  static constexpr auto kDecoders =
      kDecodersOf<float, double, std::uint8_t, std::int8_t, std::uint8_t, std::int16_t,
                  std::uint16_t, std::int32_t, u32, std::int64_t, u64>;

  /// Returns the new count. It counts on past the end, so that the message can say how many there
  /// were.
  static std::size_t flatten(const formats::JsonValue& value, std::span<double> numbers,
                             std::size_t count) {
    if (value.is_list()) {
      for (const formats::JsonValue& item : value.items()) count = flatten(item, numbers, count);
      return count;
    }
    const double number = value.is_flag() ? (value.flag() ? 1 : 0) : value.any_number();
    if (count < numbers.size()) numbers[count] = number;
    return count + 1;
  }

  static std::string take_name(const double*& next, std::span<const std::size_t> shape) {
    if (shape.empty()) return fmt::format("{:.0f}", *next++);
    std::vector<std::string> parts(shape[0]);
    for (std::string& part : parts) part = take_name(next, shape.subspan(1));
    return as_tuple(parts);
  }

  std::vector<Field> fields_;
  std::vector<Part> parts_;  ///< By field.
  std::size_t width_ = 0;
  std::vector<double> numbers_;
  std::unordered_map<u64, std::size_t> episodes_;
};

}  // namespace tracegap::live
