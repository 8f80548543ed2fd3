#include "kernels/cpu/dense_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dense_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tracegap::kernels::HWY_NAMESPACE {
namespace {

/// Keeps the sums of this many vectors' columns in registers, while it goes down the rows.
template <std::size_t kVectors>
HWY_INLINE void add_columns(std::span<const Weighted> factors, const double* numbers,
                            std::size_t stride, std::size_t end, double* sums, std::size_t& at) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<double, DenseRows::kLine> tag;
  constexpr std::size_t kLanes = hn::MaxLanes(decltype(tag)());
  for (; at + kVectors * kLanes <= end; at += kVectors * kLanes) {
    hn::Vec<decltype(tag)> held[kVectors];
#pragma GCC unroll 8
    for (auto& sum : held) sum = hn::Zero(tag);
    for (const auto& [row, weight] : factors) {
      const double* from = numbers + row * stride + at;
      const auto factor = hn::Set(tag, weight);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kVectors; ++i)
        held[i] = hn::Add(held[i], hn::Mul(factor, hn::LoadU(tag, from + i * kLanes)));
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kVectors; ++i) hn::StoreU(held[i], tag, sums + at + i * kLanes);
  }
}

void add_rows(std::span<const Weighted> factors, const double* numbers, std::size_t stride,
              std::size_t width, double* sums) {
  std::size_t at = 0;
  add_columns<8>(factors, numbers, stride, width, sums, at);
  add_columns<4>(factors, numbers, stride, width, sums, at);
  add_columns<2>(factors, numbers, stride, width, sums, at);
  add_columns<1>(factors, numbers, stride, width, sums, at);
}

}  // namespace
}  // namespace tracegap::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tracegap::kernels {

HWY_EXPORT(add_rows);

void DenseRows::add_up(std::span<const Weighted> factors, std::size_t first_column,
                       std::size_t width, double* sums) const {
  const double* numbers = reinterpret_cast<const double*>(lines_.data()) + first_column;
  HWY_DYNAMIC_DISPATCH(add_rows)(factors, numbers, stride_, padded(width), sums);
}

}  // namespace tracegap::kernels
#endif
