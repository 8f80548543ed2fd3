#include "host/io/exec/exec_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace tracegap::live {
namespace {

static_assert(std::endian::native == std::endian::little, "Buffers are copied as they are.");

template <class Number>
void decode_as(std::string_view bytes, std::span<double> numbers) {
  for (double& number : numbers) {
    Number value{};
    std::copy_n(bytes.begin(), sizeof value, reinterpret_cast<char*>(&value));
    bytes.remove_prefix(sizeof value);
    number = static_cast<double>(value);
  }
}

template <class Number>
constexpr NumberType type_named(std::string_view name) {
  return {name, sizeof(Number), std::is_integral_v<Number>, decode_as<Number>};
}

constexpr std::array kNumberTypes{
    type_named<float>("float32"),        type_named<double>("float64"),
    type_named<std::uint8_t>("bool"),    type_named<std::int8_t>("int8"),
    type_named<std::uint8_t>("uint8"),   type_named<std::int16_t>("int16"),
    type_named<std::uint16_t>("uint16"), type_named<std::int32_t>("int32"),
    type_named<std::uint32_t>("uint32"), type_named<std::int64_t>("int64"),
    type_named<std::uint64_t>("uint64")};

/// Counts on past the end, so that the message can say how many there were.
void flatten_into(const formats::JsonValue& value, std::span<double> numbers, std::size_t& count) {
  if (value.is_list()) {
    for (const formats::JsonValue& item : value.items()) flatten_into(item, numbers, count);
    return;
  }
  const double number = value.is_flag() ? (value.flag() ? 1 : 0) : any_number(value);
  if (count < numbers.size()) numbers[count] = number;
  ++count;
}

std::string as_tuple(const std::vector<std::string>& parts) {
  return parts.size() == 1 ? parts[0] : fmt::format("({})", fmt::join(parts, ", "));
}

std::string array_name(std::span<const double> numbers, std::span<const std::size_t> shape) {
  if (shape.empty()) return fmt::format("{:.0f}", numbers[0]);
  const std::size_t size = numbers.size() / shape[0];
  std::vector<std::string> parts;
  parts.reserve(shape[0]);
  for (std::size_t i = 0; i < shape[0]; ++i)
    parts.push_back(array_name(numbers.subspan(i * size, size), shape.subspan(1)));
  return as_tuple(parts);
}

}  // namespace

const NumberType& number_type(const formats::JsonValue& name) {
  std::vector<std::string_view> names;
  for (const NumberType& type : kNumberTypes) {
    if (type.name == name.name()) return type;
    names.push_back(type.name);
  }
  name.fail(fmt::format("'{}' is not a dtype. Use one of: {}.", name.name().substr(0, 40),
                        fmt::join(names, ", ")));
}

double any_number(const formats::JsonValue& value) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!value.is_text()) return value.number();
  const std::string word = value.name();
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  return word == "inf" ? kInfinity : word == "-inf" ? -kInfinity : value.number();
}

std::string with_quoted_non_finite(std::string line) {
  if (line.find_first_of("NI") == std::string::npos) return line;
  constexpr std::array<std::array<std::string_view, 2>, 3> kWords{
      {{"NaN", R"("nan")"}, {"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}}};
  std::string quoted;
  bool is_in_string = false;
  for (std::string_view rest = line; !rest.empty();) {
    const auto word =
        std::ranges::find_if(kWords, [&](const auto& each) { return rest.starts_with(each[0]); });
    if (!is_in_string && word != kWords.end()) {
      quoted += (*word)[1];
      rest.remove_prefix((*word)[0].size());
      continue;
    }
    is_in_string = is_in_string != (rest[0] == '"');
    const std::string_view piece = rest.substr(0, rest[0] == '\\' ? 2 : 1);
    quoted += piece;
    rest.remove_prefix(piece.size());
  }
  return quoted;
}

ObservedArrays::ObservedArrays(const std::vector<Field>& fields,
                               const std::vector<const NumberType*>& types) {
  for (const Field& field : fields) {
    const std::size_t size =
        std::reduce(field.shape.begin(), field.shape.end(), std::size_t{1}, std::multiplies());
    parts_.push_back({field.shape, types[parts_.size()], width_, size});
    width_ += size;
    is_whole_ = is_whole_ && field.is_whole;
  }
}

void ObservedArrays::expect(std::size_t episodes) {
  numbers_.resize(episodes * width_);
  episodes_.clear();
}

std::size_t ObservedArrays::buffer_bytes() const {
  std::size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.size * part.type->bytes;
  return bytes * (numbers_.size() / width_);
}

void ObservedArrays::read_buffer(std::string_view bytes) {
  for (const Part& part : parts_) {
    for (std::size_t at = part.offset; at < numbers_.size(); at += width_) {
      part.type->decode(bytes, {&numbers_[at], part.size});
      bytes.remove_prefix(part.size * part.type->bytes);
    }
  }
}

void ObservedArrays::read_list(std::size_t episode, const formats::JsonValue& item) {
  std::size_t count = 0;
  flatten_into(item, {&numbers_[episode * width_], width_}, count);
  if (count != width_)
    item.fail(fmt::format("an observation has {} numbers, and its fields have {}.", count, width_));
}

std::span<const double> ObservedArrays::numbers(std::size_t episode) const {
  return std::span(numbers_).subspan(episode * width_, width_);
}

u64 ObservedArrays::identify(std::size_t episode, const formats::JsonValue& answer) {
  const std::span<double> all(&numbers_[episode * width_], width_);
  for (const Part& part : parts_) {
    if (!part.type->is_whole) continue;
    for (double& number : all.subspan(part.offset, part.size)) {
      // Past this, two whole numbers can be one double.
      if (std::abs(number) >= 0x1p53)
        answer.fail(fmt::format("{} is past 2^53. Split it into smaller numbers.", number));
      if (std::isnan(number) || number != static_cast<double>(static_cast<std::int64_t>(number)))
        answer.fail(fmt::format("{} is no {}. Declare float64.", number, part.type->name));
      number += 0.0;
    }
  }
  if (!is_whole_) return 0;
  const u64 observation =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(all.data()), all.size_bytes()});
  episodes_.try_emplace(observation, episode);
  return observation;
}

std::string ObservedArrays::name_of(u64 observation) const {
  const auto episode = episodes_.find(observation);
  if (episode == episodes_.end())
    throw Error("an exec: program names only whole numbers just shown.");
  std::vector<std::string> names;
  names.reserve(parts_.size());
  for (const Part& part : parts_)
    names.push_back(
        array_name(numbers(episode->second).subspan(part.offset, part.size), part.shape));
  return as_tuple(names);
}

}  // namespace tracegap::live
