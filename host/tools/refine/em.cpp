#include "host/tools/refine/em.hpp"

#include <vector>

#include "host/core/heuristic.hpp"
#include "host/tools/refine/beam.hpp"

namespace tracegap::refining {
namespace {

/// An entry that keeps moving one way gathers speed, since rows converge at very different rates.
Heuristic momentum{"refine", "momentum"};
Heuristic giving_up{"refine", "giving-up"};

/// The M step. An entry that goes on as it has since `earlier` also repeats that move.
Tables maximised(Tables tables, const Tables& earlier) {
  // A row with fewer expected visits has no data, and keeps its numbers.
  constexpr double kLeastVisits = 1e-3;
  // Keeps products of probabilities far from underflow.
  constexpr double kLeastProbability = 1e-14;
  for (std::size_t index = 0; index < tables.rows.size(); ++index) {
    FittedRow& row = tables.rows[index];
    const double visits = row.is_free ? row.visits() : 0;
    if (visits < kLeastVisits) continue;
    for (std::size_t i = 0; i < row.entries.size(); ++i) {
      double& probability = row.entries[i].probability;
      const double estimate = std::max(row.entries[i].count / visits, kLeastProbability);
      const double move = probability / earlier.rows[index].entries[i].probability;
      const bool goes_on = momentum && (move > 1) == (estimate > probability);
      probability = estimate * (goes_on ? std::clamp(std::pow(move, 1.2), 0.25, 4.0) : 1);
    }
    row.normalise();
  }
  return tables;
}

}  // namespace

void BaumWelch::check(std::size_t episode) const {
  if (episode % 16 == 0 && !keep_going_()) throw Interrupted();
}

Fitted BaumWelch::counted(Tables tables) {
  // The parts do not depend on the threads, so sums keep their order.
  constexpr std::size_t kMostParts = 16;
  constexpr std::size_t kLeastStepsInAPart = 4096;
  // Laying out an arc takes about as long as following it this often.
  constexpr double kWorkOfAnArc = 10;
  const Operators operators(tables);
  const std::size_t arcs = operators.arcs().size();
  struct Part {
    std::vector<double> counts;
    double log_likelihood = 0;
    std::size_t work = 0;
  };
  const std::size_t steps =
      episodes_.entries() * episodes() / std::max<std::size_t>(episodes_.size(), 1);
  std::vector<Part> parts(
      std::clamp<std::size_t>(steps / std::max(kLeastStepsInAPart, arcs), 1, kMostParts));
  workers_.for_ranges(parts.size(), 1, [&](std::size_t index, std::size_t, std::size_t worker) {
    Part part{std::vector<double>(arcs)};
    const auto count = [&](const Posterior& posterior) {
      for (const Operators::Arc& arc : operators.of(posterior.step))
        part.counts[operators.index_of(arc)] +=
            posterior.before[arc.from] * posterior.future[arc.to];
    };
    Beam beam(operators);
    const std::size_t end = episodes() * (index + 1) / parts.size();
    for (std::size_t i = episodes() * index / parts.size(); i < end; ++i) {
      if (worker == 0) check(i);
      const std::optional<double> narrow = beam.count(episodes_[i], part.counts);
      part.log_likelihood += narrow ? *narrow : smooth(operators, episodes_[i], count);
      for (const IndexedStep& step : episodes_[i])
        part.work += operators.of(step).size() + operators.states();
    }
    parts[index] = std::move(part);
  });

  for (FittedRow& row : tables.rows) {
    for (Entry& entry : row.entries) entry.count = 0;
  }
  double log_likelihood = 0;
  work_of_a_pass_ = kWorkOfAnArc * static_cast<double>(arcs + tables.rows.size());
  for (const Part& part : parts) {
    log_likelihood += part.log_likelihood;
    work_of_a_pass_ += static_cast<double>(part.work);
    for (std::size_t i = 0; i < arcs; ++i) {
      const auto& [from, to, weight, step, entry, emission_entry] = operators.arcs()[i];
      const double count = part.counts[i] * weight;
      tables.rows[tables.transition_row(from, step.action)].entries[entry].count += count;
      if (emission_entry != kNone)
        tables.rows[tables.emission_row(to, step.action)].entries[emission_entry].count += count;
    }
  }
  work_ += work_of_a_pass_;
  return {std::move(tables), log_likelihood};
}

Fitted BaumWelch::fitted(Tables tables, int passes, double aim) {
  // A gain in log-likelihood that no test could notice.
  constexpr double kConverged = 0.025;
  // Gains seldom grow, so an aim that is this many of the latest away is out of reach.
  constexpr double kGainsToCome = 20;
  Fitted fit = counted(std::move(tables));
  Tables earlier = fit.tables;
  for (bool is_plain = true; passes-- > 0 && fit.tables.free_rows() > 0;) {
    Fitted next = counted(maximised(fit.tables, earlier));
    const double gain = next.log_likelihood - fit.log_likelihood;
    earlier = fit.tables;
    // It overshot, so the next step is a plain one.
    if (!std::exchange(is_plain, gain < 0) && gain < 0) continue;
    fit = std::move(next);
    if (gain < kConverged || (giving_up && fit.log_likelihood + kGainsToCome * gain < aim)) break;
  }
  return fit;
}

void BaumWelch::survey(const Operators& operators,
                       const std::function<void(const Posterior&)>& visit, std::size_t most) {
  // The visits take about as long as this many passes.
  constexpr double kPasses = 4;
  for (std::size_t i = episodes() - std::min(most, episodes()); i < episodes(); ++i) {
    check(i);
    smooth(operators, episodes_[i], std::cref(visit));
    work_ += kPasses * work_of_a_pass_ / static_cast<double>(episodes());
  }
}

}  // namespace tracegap::refining
