// The belief search on a GPU. belief_forest.cu defines it, or without the toolkit, no_cuda.cpp.
#pragma once

#include <array>
#include <memory>

#include "kernels/beliefs/forest.hpp"
#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels::beliefs {

struct alignas(16) Move {
  u32 next;
  u32 emission;
  double probability;
};

struct alignas(16) Emitted {
  u32 index;  ///< The observation.
  u32 slot;   ///< The place of the move's next state in the class of that column.
  double weight;
};

/// One system. A column is `action * observations + observation`, and its class is the list of the
/// states that it can lead to. A block holds a belief as a dense vector over a class.
struct FlatSystem {
  std::vector<u32> move_bounds;  ///< By state and action.
  std::vector<Move> moves;
  std::vector<u32> emission_bounds;  ///< No two actions or next states share an emission here.
  std::vector<Emitted> emitted;
  std::vector<u32> class_bounds;  ///< By column. One more class holds the states of the start.
  std::vector<u32> class_states;
  std::vector<double> start_weights;
  std::vector<u32> shown_bounds;  ///< By state: the columns that it can show, with their chances.
  std::span<const u32> shown_columns;
  std::span<const double> shown_chances;
};

struct Transplant {
  std::span<const FlatSystem> systems;
  std::span<const std::array<u32, 2>> sides;  ///< By pair, places in `systems`.
  std::span<const Pair> pairs;
  std::span<const Cell> cells;  ///< The trees so far.
  u64 max_bytes;
};

/// It takes at most `max_bytes` beside the systems, and at most half of what the GPU has free.
/// Failures throw `GpuError`, here and in the forest.
std::unique_ptr<Forest> make_gpu_forest(const GpuFacts& gpu, const Transplant& transplant);

}  // namespace tracegap::kernels::beliefs
