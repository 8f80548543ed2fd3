#include "python/native/buffers.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

namespace tracegap::python {
namespace {

/// A double holds every whole number below this one.
constexpr double kLargestExact = 0x1p53;

template <class Item>
bool convert(const Py_buffer& view, bool is_whole, std::span<double> numbers) {
  if (view.itemsize != sizeof(Item)) return false;
  const auto* bytes = static_cast<const char*>(view.buf);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    // An array need not be aligned.
    Item item{};
    std::memcpy(&item, bytes + i * sizeof(Item), sizeof(Item));
    numbers[i] = static_cast<double>(item);
  }
  const auto is_exact = [](double x) { return std::abs(x) < kLargestExact && x == std::trunc(x); };
  const bool needs_check = std::is_integral_v<Item> ? sizeof(Item) == sizeof(double) : is_whole;
  return !needs_check || std::ranges::all_of(numbers, is_exact);
}

}  // namespace

Buffer::Buffer(nanobind::handle object)
    : is_held_(PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
  if (!is_held_) PyErr_Clear();
}

Buffer::~Buffer() {
  if (is_held_) PyBuffer_Release(&view_);
}

bool Buffer::read_field(const Field& field, std::span<double> numbers) const {
  if (!is_held_ || view_.format == nullptr || std::strlen(view_.format) != 1) return false;
  const std::span shape(view_.shape, static_cast<std::size_t>(view_.ndim));
  if (!std::ranges::equal(shape, field.shape, [](auto a, auto b) { return std::cmp_equal(a, b); }))
    return false;
  // Whole numbers of one sign differ in their codes only by their size.
  const char code = view_.format[0];
  const auto as_one_of = [&](std::string_view codes, auto... items) {
    return codes.find(code) != std::string_view::npos &&
           (convert<decltype(items)>(view_, field.is_whole, numbers) || ...);
  };
  return as_one_of("fd", float{}, double{}) ||
         as_one_of("bhilq", std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}) ||
         as_one_of("?BHI", std::uint8_t{}, std::uint16_t{}, std::uint32_t{});
}

}  // namespace tracegap::python
