#include "host/api/diff_each.hpp"

namespace tracegap {

void diff_each(const Model& first, const Rivals& rivals, const DiffOptions& options) {
  for (std::size_t index = 0; index < rivals.count; ++index) {
    try {
      Diff result = diff(first, rivals.make(index), options);
      if (result.stopped == Stop::kInterrupted) return;
      rivals.on_result(index, std::move(result));
    } catch (const Error& error) {
      rivals.on_error(index, error);
    }
  }
}

}  // namespace tracegap
