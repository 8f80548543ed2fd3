// Indices that cannot be mixed up, and the ranges and arrays that take them.
#pragma once

#include <compare>
#include <vector>

#include "kernels/expect.hpp"
#include "kernels/portability.hpp"

namespace tracegap::kernels {

template <class Tag>
struct Index {
  constexpr Index() = default;
  constexpr explicit Index(u32 position) : value(position) {}

  constexpr auto operator<=>(const Index&) const = default;

  u32 value = 0;
};

/// The indices from `first` up to but not including `last`.
template <class Id>
struct IndexRange {
  struct Iterator {
    Id at;

    constexpr Id operator*() const { return at; }
    constexpr void operator++() { ++at.value; }
    constexpr bool operator==(const Iterator&) const = default;
  };

  [[nodiscard]] constexpr Iterator begin() const { return {Id(first)}; }
  [[nodiscard]] constexpr Iterator end() const { return {Id(last)}; }
  [[nodiscard]] constexpr std::size_t size() const { return last - first; }
  constexpr Id operator[](std::size_t i) const { return Id(first + static_cast<u32>(i)); }

  u32 first;
  u32 last;
};

/// An array that only `Id` can index.
template <class Id, class Item, class Storage = std::vector<Item>>
class IndexedArray : public Storage {
 public:
  using Storage::Storage;

  decltype(auto) operator[](Id id) {
    TRACEGAP_EXPECT(id.value < this->size());
    return Storage::operator[](id.value);
  }
  decltype(auto) operator[](Id id) const {
    TRACEGAP_EXPECT(id.value < this->size());
    return Storage::operator[](id.value);
  }
};

}  // namespace tracegap::kernels
