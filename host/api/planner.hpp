// Matches what two systems can do, and what was asked for, with what each method needs.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/api/job.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap {

class Plan;
struct AskedFor;

/// What may be asked for that not every method can do.
enum class Demand {
  kDiff,
  kSameSeed,
  kWithin,
  kMoments,
  kEvaluate,
  kAgent,
  kMeasure,
  kHistories,
  kCuda,
  kCrowds,
  kEarlyStop,
  kSteps,
  kTimeLimit,
  kAtol,
  kRtol,
  kGreedy,
  kLogitTolerance
};

struct MethodEntry {
  /// For messages.
  std::string_view name;
  /// The value of `method` that chooses it.
  Method choice;
  /// Of both systems.
  Ability needs;
  std::vector<Demand> takes;
  /// Methods with the same `needs` and `run` run together, on one budget. It is null for the
  /// search of the tables, whose result is no `Comparison`.
  Comparison (*run)(const PairJob& job, Plan& plan);
  /// Beside the others that run with it.
  double alpha_weight = 1;
  /// If set, it is planned only when this is asked for.
  std::optional<Demand> only_for{};
  /// Of either system.
  Ability needs_of_one = &Abilities::draw;
};

/// The first that fits is planned, with those that run with it.
const std::vector<MethodEntry>& all_methods();

class Plan {
 public:
  struct Side {
    std::string name;
    Abilities abilities;
  };

  /// Throws an `Error` that says what stands in the way, if no method can do all that is asked.
  Plan(const Request& request, std::array<Side, 2> sides);
  explicit Plan(const PairJob& job);

  [[nodiscard]] const MethodEntry& first() const { return *methods_.front(); }
  [[nodiscard]] bool has(Method choice) const;
  /// For what only a look at the systems' data shows. Throws `Error`, with all the reasons so far,
  /// if that leaves no method.
  void rule_out(Method choice, const std::string& reason);
  /// Its share of alpha among the methods that are left. Ask once, after ruling any out.
  stats::Ledger alpha_for(Method choice);

 private:
  void honour(const AskedFor& asked);
  void require_of_both(Ability ability, std::string_view purpose) const;

  std::array<Side, 2> sides_;
  std::vector<const MethodEntry*> methods_;
  /// The option that last kept a method out, if any did.
  std::string narrowed_by_;
  std::string reasons_;
  stats::Ledger alpha_;
};

/// The plan for any two models. It checks a request before they are read.
Plan check_for_models(const Request& request);

}  // namespace tracegap
