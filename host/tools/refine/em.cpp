#include "host/tools/refine/em.hpp"

#include <utility>

namespace tracegap::refining {
namespace {

/// The episodes are cut into at most so many parts whatever the threads, so sums keep their order.
constexpr std::size_t kMostParts = 16;
constexpr std::size_t kLeastStepsInAPart = 4096;
/// A gain in log-likelihood that no test could notice.
constexpr double kConverged = 0.05;
/// A row with fewer expected visits has no data, and keeps its numbers.
constexpr double kLeastVisits = 1e-3;
/// Keeps products of probabilities far from underflow.
constexpr double kLeastProbability = 1e-14;
/// Laying out an arc takes about as long as following it this often.
constexpr double kWorkOfAnArc = 10;

/// The M step.
Tables maximised(Tables tables) {
  for (Row& row : tables.rows) {
    const double visits = row.is_free ? row.visits() : 0;
    if (visits < kLeastVisits) continue;
    for (Entry& entry : row.entries)
      entry.probability = std::max(entry.count / visits, kLeastProbability);
  }
  return tables;
}

/// SQUAREM's step (Varadhan and Roland, 2008) from three successive tables, in each row by itself,
/// since rows converge at very different rates.
Tables extrapolated(const Tables& first, const Tables& second, Tables third) {
  constexpr double kLongestStep = 32;
  constexpr double kLeastShare = 0.02;
  for (std::size_t index = 0; index < third.rows.size(); ++index) {
    Row& row = third.rows[index];
    if (!row.is_free) continue;
    const auto differences = [&](std::size_t i) {
      const double middle = second.rows[index].entries[i].probability;
      const double slope = middle - first.rows[index].entries[i].probability;
      return std::pair{slope, row.entries[i].probability - middle - slope};
    };
    double slopes = 0;
    double bends = kLeastProbability * kLeastProbability;
    for (std::size_t i = 0; i < row.entries.size(); ++i) {
      const auto [slope, bend] = differences(i);
      slopes += slope * slope;
      bends += bend * bend;
    }
    const double step = std::clamp(std::sqrt(slopes / bends), 1.0, kLongestStep);
    for (std::size_t i = 0; i < row.entries.size(); ++i) {
      const auto [slope, bend] = differences(i);
      const double ahead =
          first.rows[index].entries[i].probability + step * (2 * slope + step * bend);
      row.entries[i].probability = std::max(ahead, kLeastShare * row.entries[i].probability);
    }
    row.normalise();
  }
  return third;
}

}  // namespace

Fit Estimator::counted(Tables tables) {
  const Operators operators(tables);
  const std::size_t arcs = operators.arcs().size();
  const std::size_t steps = episodes_.entries() / stride_;
  const std::size_t parts =
      std::clamp<std::size_t>(steps / std::max(kLeastStepsInAPart, arcs), 1, kMostParts);
  struct Part {
    std::vector<double> counts;
    double log_likelihood = 0;
    std::size_t work = 0;
  };
  std::vector<Part> sums(parts);
  workers_.for_ranges(parts, 1, [&](std::size_t index, std::size_t, std::size_t worker) {
    Part part{std::vector<double>(arcs)};
    Smoother smoother(operators);
    const auto count = [&](const Smoother::Moment& moment) {
      const std::span<const Operators::Arc> taken = operators.of(moment.step);
      for (const Operators::Arc& arc : taken)
        part.counts[operators.index_of(arc)] += moment.before[arc.from] * moment.future[arc.to];
      part.work += taken.size() + operators.states();
    };
    for (std::size_t i = size() * index / parts; i < size() * (index + 1) / parts; ++i) {
      if (worker == 0 && i % kEpisodesBetweenChecks == 0) check_();
      part.log_likelihood += smoother.run(episodes_[i * stride_], count);
    }
    sums[index] = std::move(part);
  });

  for (Row& row : tables.rows) {
    for (Entry& entry : row.entries) entry.count = 0;
  }
  Fit fit{std::move(tables)};
  work_of_a_pass_ = kWorkOfAnArc * static_cast<double>(arcs + fit.tables.rows.size());
  for (const Part& part : sums) {
    fit.log_likelihood += part.log_likelihood;
    work_of_a_pass_ += static_cast<double>(part.work);
    for (std::size_t arc = 0; arc < arcs; ++arc) {
      const double count = part.counts[arc] * operators.arcs()[arc].weight;
      const Operators::Factors& factors = operators.factors()[arc];
      fit.tables.rows[factors.row].entries[factors.entry].count += count;
      if (factors.emission_row != kNone)
        fit.tables.rows[factors.emission_row].entries[factors.emission_entry].count += count;
    }
  }
  work_ += work_of_a_pass_;
  return fit;
}

Fit Estimator::improved(Fit fit, int passes, double aim) {
  // Gains seldom grow, so an aim that is this many of the latest away is out of reach.
  constexpr double kGainsToCome = 10;
  while (passes > 0 && fit.tables.free_rows() > 0) {
    const double before = fit.log_likelihood;
    Fit plain = counted(maximised(fit.tables));
    if (plain.log_likelihood - before < kConverged / kGainsToCome) return plain;
    Fit bold = counted(extrapolated(fit.tables, plain.tables, maximised(plain.tables)));
    passes -= 2;
    if (bold.log_likelihood < plain.log_likelihood) {
      bold = counted(maximised(std::move(plain.tables)));
      --passes;
    }
    fit = std::move(bold);
    const double gain = fit.log_likelihood - before;
    if (gain < kConverged || fit.log_likelihood + kGainsToCome * gain < aim) break;
  }
  return fit;
}

}  // namespace tracegap::refining
