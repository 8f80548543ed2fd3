// Python's arrays, read in place by the buffer protocol.
#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <span>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap::python {

/// An object's memory, if it has any in row-major order.
class Buffer {
 public:
  explicit Buffer(nanobind::handle object);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  /// Converts an array of just the field's shape. Returns false for any that needs a closer look.
  [[nodiscard]] bool read_field(const Field& field, std::span<double> numbers) const;

  /// For an array that the package made, of this very type.
  template <class Item>
  void copy_to(std::vector<Item>& items) const {
    if (!is_held_ || view_.itemsize != sizeof(Item)) throw Error("an array has the wrong type.");
    items.resize(static_cast<std::size_t>(view_.len) / sizeof(Item));
    if (!items.empty()) std::memcpy(items.data(), view_.buf, items.size() * sizeof(Item));
  }

 private:
  Py_buffer view_{};
  bool is_held_;
};

}  // namespace tracegap::python
