#include "host/tools/refine/climb.hpp"

#include <set>
#include <utility>

#include "host/tools/refine/splits.hpp"

namespace tracegap::refining {
namespace {

constexpr int kPassesForATrial = 10;
constexpr int kPassesToSettle = 30;
/// A smaller gain in score is rounding, or EM that had not quite converged.
constexpr double kLeastRise = 0.5;
/// An entry that is expected to have been taken less often explains nothing.
constexpr double kIdleCount = 0.05;

/// Keeps the likeliest entry in any case. Returns whether any went.
bool drop_rare_entries(Row& row, double least_count) {
  const Entry likeliest = std::ranges::max(row.entries, {}, &Entry::probability);
  const std::size_t dropped = std::erase_if(row.entries, [&](const Entry& entry) {
    return entry.count < least_count && !entry.is_for(likeliest);
  });
  row.normalise();
  return dropped > 0;
}

/// By EM's bound, the log-likelihood falls by no more than this if the row becomes the other.
double most_lost(const Row& row, const Row& other) {
  double loss = 0;
  for (const Entry& entry : row.entries)
    loss += entry.count * std::log(entry.probability / (other.probability_of(entry) + kLeak));
  return loss;
}

/// One way to make the tables cheaper.
struct Saving {
  enum class Kind { kRestoreRow, kDropEntry, kMergeState };

  Kind kind;
  u32 index;
  u32 entry;
  /// The steps that would need another explanation, in standard deviations.
  double strain;
};

std::vector<Saving> savings_in(const Tables& tables, const Prices& prices) {
  std::vector<Saving> savings;
  for (u32 index = 0; index < tables.rows.size(); ++index) {
    const Row& row = tables.rows[index];
    if (!row.is_free) continue;
    const double visits = row.visits();
    const Row* given = prices.given_row(tables, index);
    double moved = 0;
    for (u32 i = 0; i < row.entries.size(); ++i) {
      const Entry& entry = row.entries[i];
      if (given != nullptr)
        moved += std::max(entry.count - visits * given->probability_of(entry), 0.0);
      if (entry.probability <= 0.5 && row.entries.size() > 1)
        savings.push_back(
            {Saving::Kind::kDropEntry, index, i, entry.count / std::sqrt(visits + 1)});
    }
    if (given != nullptr)
      savings.push_back({Saving::Kind::kRestoreRow, index, 0, moved / std::sqrt(visits + 1)});
  }
  for (u32 state = 0; state < tables.states(); ++state) {
    if (Prices::is_added(tables, state))
      savings.push_back({Saving::Kind::kMergeState, state, 0, 1});
  }
  std::ranges::stable_sort(savings, {}, &Saving::strain);
  return savings;
}

Tables with_saving(Tables tables, const Saving& saving, const Prices& prices) {
  if (saving.kind == Saving::Kind::kMergeState)
    return merged_with_origin(std::move(tables), saving.index);
  Row& row = tables.rows[saving.index];
  if (saving.kind == Saving::Kind::kRestoreRow) {
    row = *prices.given_row(tables, saving.index);
  } else {
    row.entries.erase(row.entries.begin() + saving.entry);
    row.normalise();
  }
  return tables;
}

}  // namespace

double Climb::passes_left() const {
  return (limits_.work - estimator_.work()) / estimator_.work_of_a_pass();
}

/// Makes the savings that need no trial.
Fit Climb::tidied(Fit fit) {
  const double of_a_row = prices_.of_freeing(fit.tables);
  const double of_a_later_row = std::min(of_a_row, std::log(fit.tables.rows.size()));
  Tables tables = fit.tables;
  bool changed = false;
  for (u32 index = 0; index < tables.rows.size(); ++index) {
    Row& row = tables.rows[index];
    if (!row.is_free) continue;
    const Row* given = prices_.given_row(tables, index);
    const Row before = row;
    changed = drop_rare_entries(row, kIdleCount) || changed;
    if (given == nullptr ||
        most_lost(before, *given) > of_a_later_row + prices_.of_entries(tables, index))
      continue;
    row = *given;
    changed = true;
  }
  if (!changed) return fit;
  Fit tidy = estimator_.counted(std::move(tables));
  return prices_.score(tidy) > prices_.score(fit) ? tidy : fit;
}

bool Climb::try_out(Tables tables, int passes, Fit& best) {
  // Some of its entries may yet turn out idle, and lower its price.
  const double aim = prices_.score(best) + std::min(prices_.of(tables), prices_.of(best.tables));
  Fit fit = tidied(estimator_.improved(estimator_.counted(std::move(tables)), passes, aim));
  if (prices_.score(fit) < prices_.score(best) + kLeastRise) return false;
  best = std::move(fit);
  return true;
}

bool Climb::simplify_once(Fit& fit, std::size_t trials) {
  for (const Saving& saving : savings_in(fit.tables, prices_)) {
    if (trials-- == 0) break;
    if (try_out(with_saving(fit.tables, saving, prices_), kPassesForATrial, fit)) return true;
  }
  return false;
}

void Climb::simplify(Fit& fit) {
  constexpr double kPassesPerTrial = 40;
  constexpr double kMostTrials = 16;
  fit = tidied(std::move(fit));
  // Many small entries at once, as a random start or a split leaves them.
  for (const double least_count : {0.5, 2.0, 8.0}) {
    Tables tables = fit.tables;
    std::size_t thinned = 0;
    for (Row& row : tables.rows)
      thinned += row.is_free && drop_rare_entries(row, least_count) ? 1 : 0;
    if (thinned > 1 && !try_out(std::move(tables), kPassesForATrial, fit)) break;
  }
  const auto trials = [&] {
    return static_cast<std::size_t>(std::clamp(passes_left() / kPassesPerTrial, 1.0, kMostTrials));
  };
  while (simplify_once(fit, trials()) && passes_left() > 0) {
  }
}

bool Climb::follow_leads(Fit& fit) {
  constexpr double kPassesPerLead = 30;
  constexpr double kMostLeads = 12;
  leads_ = find_leads(fit.tables, estimator_, limits_.bytes);
  const double of_a_row = prices_.of_freeing(fit.tables);
  // The estimate of a gain is often low.
  std::vector<Lead> strong;
  std::ranges::copy_if(leads_, std::back_inserter(strong), [&](const Lead& lead) {
    const Row& row = fit.tables.rows[lead.row];
    const bool is_new = row.probability_of(lead.outcome) == 0;
    const double price = (row.is_free ? 0 : of_a_row) + prices_.of_a_number() +
                         (is_new ? std::log(fit.tables.width_of(lead.row)) : 0);
    return (is_new || !row.is_free) && lead.gain > price / 2;
  });

  Fit best = fit;
  bool found = false;
  const auto trials =
      static_cast<std::size_t>(std::clamp(passes_left() / kPassesPerLead, 2.0, kMostLeads));
  for (const Lead& lead : std::span(strong).first(std::min(trials, strong.size()))) {
    Tables tables = fit.tables;
    follow(lead, tables);
    found = try_out(std::move(tables), kPassesForATrial, best) || found;
  }
  if (strong.size() > 1) {
    // All at once, for a model that is wrong in many places. EM then picks among rival leads.
    Tables tables = fit.tables;
    for (Lead lead : strong) {
      lead.outcome.probability /= 2;
      follow(lead, tables);
    }
    found = try_out(std::move(tables), kPassesToSettle, best) || found;
  }
  fit = std::move(best);
  return found;
}

bool Climb::split_a_state(Fit& fit) {
  constexpr double kPromisingInNumbers = 3;
  constexpr std::size_t kSplitsTried = 3;
  if (fit.tables.states() >= limits_.states) return false;
  std::size_t tried = 0;
  for (const Split& split : find_splits(fit.tables, estimator_, limits_.bytes)) {
    const bool is_promising = split.gain > kPromisingInNumbers * prices_.of_a_number() + 4;
    if (!limits_.in_earnest && (!is_promising || tried == kSplitsTried)) break;
    if (tried++ > 0 && passes_left() < 0) break;
    Fit halved =
        estimator_.improved(estimator_.counted(with_split(fit.tables, split)), kPassesToSettle);
    if (halved.log_likelihood < fit.log_likelihood + prices_.of_a_number()) continue;
    simplify(halved);
    if (prices_.score(halved) < prices_.score(fit) + kLeastRise) continue;
    fit = std::move(halved);
    return true;
  }
  return false;
}

Fit Climb::run(Fit fit, const std::function<void(const Tables&)>& on_step) {
  constexpr double kStalledInNumbers = 5;
  for (;;) {
    fit = estimator_.improved(std::move(fit), kPassesToSettle);
    simplify(fit);
    on_step(fit.tables);
    if (has_grown_ && passes_left() < 0) return fit;
    // A state is added only where re-estimating has stalled.
    const double before = prices_.score(fit);
    const bool is_repaired = follow_leads(fit);
    const bool has_stalled =
        prices_.score(fit) - before < kStalledInNumbers * prices_.of_a_number();
    const bool is_split = has_stalled && split_a_state(fit);
    if (!is_repaired && !is_split) return fit;
    has_grown_ = true;
    leads_.clear();
  }
}

}  // namespace tracegap::refining
