#include "host/cli/cluster.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tracegap/error.hpp"

#ifdef TRACEGAP_HAS_MPI
#include <mpi.h>
#endif

namespace tracegap::cli {
namespace {

/// Starting MPI takes a good part of a second, so a plain run does without it.
bool was_launched() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

#ifdef TRACEGAP_HAS_MPI

/// MPI's default handler ends the job if a call fails.
class MpiCluster final : public Cluster {
 public:
  MpiCluster() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place_.local_rank);
    MPI_Comm_size(machine, &place_.local_ranks);
    MPI_Comm_free(&machine);
  }
  ~MpiCluster() override { MPI_Finalize(); }

  [[nodiscard]] Place place() const override { return place_; }

  void send(int rank, const std::string& message) override {
    MPI_Send(message.data(), static_cast<int>(message.size()), MPI_CHAR, rank, 0, MPI_COMM_WORLD);
  }

  std::optional<std::pair<int, std::string>> receive() override {
    int waiting = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
    if (waiting == 0) return std::nullopt;
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    std::string message(static_cast<std::size_t>(size), ' ');
    MPI_Recv(message.data(), size, MPI_CHAR, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return std::pair{status.MPI_SOURCE, std::move(message)};
  }

 private:
  Place place_{};
};

#endif

}  // namespace

std::unique_ptr<Cluster> join_cluster() {
  if (!was_launched()) return nullptr;
#ifdef TRACEGAP_HAS_MPI
  return std::make_unique<MpiCluster>();
#else
  throw Error(
      "this build has no MPI, so every rank would run every row. Build it with -DTRACEGAP_MPI=ON, "
      "or run it without a launcher.");
#endif
}

}  // namespace tracegap::cli
