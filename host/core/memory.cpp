#include "host/core/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "tracegap/option.hpp"

namespace tracegap {

std::uint64_t control_group_memory(const std::filesystem::path& root) {
  std::uint64_t least = ~std::uint64_t{0};
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    std::filesystem::path folder = root / "sys/fs/cgroup";
    const auto visit = [&](const std::filesystem::path& part) {
      folder /= part;
      std::ifstream file(folder / (controllers.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (std::uint64_t limit = 0; file >> limit) least = std::min(least, limit);
    };
    visit(controllers);
    for (const auto& part : std::filesystem::path(path).relative_path()) visit(part);
  }
  return least;
}

std::uint64_t machine_memory() {
  static const std::uint64_t bytes =
      std::min(static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
               control_group_memory());
  return bytes;
}

std::uint64_t memory_limit(std::uint64_t max_memory, std::uint64_t tables, std::uint64_t machine) {
  if (max_memory != kAutoMemory) return max_memory;
  constexpr std::uint64_t kLeast = std::uint64_t{1} << 30;
  // A search's beliefs and indices grow with the tables. A tenth of the machine is left to others.
  return std::max(kLeast, std::min(2 * tables + kLeast / 4, machine - machine / 10));
}

}  // namespace tracegap
