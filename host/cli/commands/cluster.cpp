#include "host/cli/commands/cluster.hpp"

#include <cstdlib>

#include "host/core/checks.hpp"
#include "host/core/text.hpp"
#include "tracegap/error.hpp"

#ifdef TRACEGAP_HAS_MPI
#include <mpi.h>
#endif

namespace tracegap::commands {
namespace {

/// The first of these variables that holds a number.
std::optional<int> number_in(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    if (const auto number = to_number(text != nullptr ? text : ""))
      return static_cast<int>(*number);
  }
  return std::nullopt;
}

/// What a launcher says of this process.
struct Launch {
  int rank = 0;
  /// Empty if it does not say.
  std::optional<int> ranks = 1;
  /// Whether it offers MPI a way to find the other ranks.
  bool has_pmi = false;
};

Launch read_launch() {
  const auto rank = number_in({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"});
  const auto ranks = number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
  const auto step_tasks = number_in({"SLURM_STEP_NUM_TASKS"});
  if (rank || ranks) return {rank.value_or(0), ranks ? ranks : step_tasks, true};
  // A job's script is told of all the job's tasks too, but it is task 0 and belongs to no step.
  const int task = number_in({"SLURM_PROCID"}).value_or(0);
  if (step_tasks) return {task, step_tasks};
  if (task > 0 || std::getenv("SLURM_STEP_ID") != nullptr)
    return {task, number_in({"SLURM_NTASKS"}).value_or(task + 1)};
  return {};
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
  const Launch launch = read_launch();
  // Starting MPI takes a good part of a second, so a lone process does without it.
  if (launch.ranks == 1) return nullptr;
#ifdef TRACEGAP_HAS_MPI
  require(launch.has_pmi,
          "srun started these tasks without PMI, so each would run every row. Use "
          "'srun --mpi=pmix' or mpirun, or start one task.");
  auto cluster = std::make_unique<MpiCluster>();
  const Cluster::Place place = cluster->place();
  require(place.rank == launch.rank && place.ranks == launch.ranks.value_or(place.ranks),
          "MPI did not find the other ranks that the launcher started, so each would run every "
          "row. Use the launcher of the MPI that this was built with.");
  return cluster;
#else
  throw Error(
      "this build has no MPI, so every rank would run every row. Build it with -DTRACEGAP_MPI=ON, "
      "or run it without a launcher.");
#endif
}

}  // namespace tracegap::commands
