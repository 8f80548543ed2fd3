// `diff` of one model against many, whose beliefs are searched together.
#pragma once

#include <cstddef>
#include <functional>

#include "tracegap/diff.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

/// The second models, which are made only when their turn comes.
struct Rivals {
  std::size_t count;
  /// Called on any thread, and on several at once. It may throw `Error`.
  std::function<Model(std::size_t)> make;
  /// One of these is called for each rival that ends, on the calling thread, in no set order.
  std::function<void(std::size_t, Diff)> on_result;
  std::function<void(std::size_t, const Error&)> on_error;
};

/// The limits of time, histories and memory are each pair's; the threads and the GPU are
/// shared. Once `options.on_progress` has returned false, no more rivals end.
void diff_each(const Model& first, const Rivals& rivals, const DiffOptions& options);

}  // namespace tracegap
