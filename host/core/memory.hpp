// How much memory a run may take.
#pragma once

#include <cstdint>
#include <filesystem>

namespace tracegap {

/// The least limit on this process's control group and those above it, or the largest number.
std::uint64_t control_group_memory(const std::filesystem::path& root = "/");

/// The physical memory, or what the control group allows if that is less.
std::uint64_t machine_memory();

/// `max_memory` itself, unless it is `kAutoMemory`. That goes by the bytes of the run's tables, so
/// it is the same on every machine that has room for it.
std::uint64_t memory_limit(std::uint64_t max_memory, std::uint64_t tables,
                           std::uint64_t machine = machine_memory());

}  // namespace tracegap
