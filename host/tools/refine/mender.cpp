#include "host/tools/refine/mender.hpp"

#include <utility>

#include "host/core/heuristic.hpp"
#include "host/core/limits.hpp"
#include "host/tools/refine/merges.hpp"
#include "host/tools/refine/splits.hpp"

namespace tracegap::refining {
namespace {

Heuristic pruning{"refine", "pruning"};
/// The largest estimate of a gain may blame a neighbour of the wrong row.
Heuristic rival_repairs{"refine", "rival-repairs"};
Heuristic joint_repairs{"refine", "joint-repairs"};
Heuristic splitting{"refine", "splits"};
/// Copies of one state slow EM down, and each calls for repairs of its own.
Heuristic merging{"refine", "merges"};
/// Otherwise every round tries to split every state.
Heuristic screening{"refine", "screening-splits"};
/// An early guess, from few episodes, may have led to a worse optimum than they now point to.
Heuristic restarts{"refine", "restarts"};

constexpr int kPassesForATrial = 10;
constexpr int kPassesToSettle = 30;
constexpr int kPassesToPart = 100;
/// A climb may work for about a second, or else for this many passes.
constexpr double kWork = 3e8;
constexpr double kLeastPasses = 60;

/// By EM's bound, the log-likelihood falls by no more than this if the row becomes the other.
double most_lost(const FittedRow& row, const FittedRow& other) {
  double loss = 0;
  for (const Entry& entry : row.entries)
    loss += entry.count * std::log(entry.probability / (other.probability_of(entry) + kLeak));
  return loss;
}

}  // namespace

const FittedRow* Mender::given_row(const Tables& tables, u32 index) const {
  return given_.rows.empty() ? nullptr : &given_.rows[tables.origin_of(index)];
}

// As in Schwarz's criterion.
double Mender::length_of_a_number() const {
  return std::log(static_cast<double>(passes_.episodes()) + 2) / 2;
}

double Mender::length_of(const FittedRow& row, const Tables& tables, u32 index) const {
  if (!row.is_free) return 0;
  double length = length_of_a_number() * static_cast<double>(row.entries.size() - 1);
  const FittedRow* given = given_row(tables, index);
  for (const Entry& entry : row.entries) {
    if (given == nullptr || given->probability_of(entry) == 0)
      length += std::log(tables.width_of(index));
  }
  return length;
}

double Mender::length_of(const Tables& tables) const {
  // So a right model is changed with a chance of about alpha.
  const double of_any_change = -std::log(options_.alpha);
  double length = 0;
  double chosen = 0;
  for (u32 index = 0; index < tables.rows.size(); ++index) {
    length += length_of(tables.rows[index], tables, index);
    // Saying which rows changed.
    if (tables.rows[index].is_free && !given_.rows.empty())
      length += 1 + std::log(static_cast<double>(tables.rows.size()) / ++chosen);
  }
  for (u32 state = 0; state < tables.states(); ++state) {
    if (tables.origins[state] != state) length += of_any_change + std::log(state);
  }
  return length + (chosen > 0 ? of_any_change : 0);
}

double Mender::score(const Fitted& fit) const {
  return fit.log_likelihood - length_of(fit.tables);
}

/// Drops the entries that are within so many standard errors of 0, and restores the rows that are
/// not worth their length, if that raises the score.
Fitted Mender::pruned(Fitted fit, double errors) {
  constexpr double kIdleCount = 0.05;
  Tables tables = fit.tables;
  const double of_a_row = 1 + std::log(static_cast<double>(tables.rows.size()) /
                                       static_cast<double>(tables.free_rows() + 1));
  for (u32 index = 0; index < tables.rows.size() && pruning; ++index) {
    FittedRow& row = tables.rows[index];
    if (!row.is_free) continue;
    const double most = std::ranges::max(row.entries, {}, &Entry::probability).probability;
    const double least = kIdleCount + errors * std::sqrt(row.visits());
    std::erase_if(row.entries, [&](const Entry& entry) {
      return entry.count < least && entry.probability < most;
    });
    row.normalise();
    const FittedRow* given = given_row(tables, index);
    if (given != nullptr && most_lost(row, *given) < of_a_row + length_of(row, tables, index))
      row = *given;
  }
  if (length_of(tables) == length_of(fit.tables)) return fit;
  Fitted shorter = passes_.counted(std::move(tables));
  return score(shorter) > score(fit) ? shorter : fit;
}

bool Mender::try_out(Tables tables, int passes) {
  // A smaller rise is rounding, or EM that had not quite converged.
  constexpr double kLeastRise = 0.5;
  // Pruning may yet shorten the tables.
  const double aim =
      score(best_) + std::min(length_of(tables), length_of(best_.tables) + length_of_a_number());
  Fitted fit = pruned(passes_.fitted(std::move(tables), passes, aim), 0);
  if (score(fit) < score(best_) + kLeastRise) return false;
  best_ = std::move(fit);
  return true;
}

void Mender::merge() {
  // A given model keeps its states.
  if (!merging || !given_.rows.empty()) return;
  // States that hold a draw of chance for later look unlike until EM has been run on their pool, so
  // ever bolder merges are tried.
  for (double boldness = 1; boldness < static_cast<double>(passes_.episodes()); boldness *= 4) {
    Tables merged = with_merges(tables(), [&](const FittedRow& row, u32 index) {
      return boldness * length_of(row, tables(), index);
    });
    if (merged.states() < tables().states() && !try_out(std::move(merged), kPassesToSettle)) return;
  }
}

bool Mender::repair() {
  const Tables before = tables();
  repairs_ = find_repairs(before, passes_, options_.max_memory / 4);
  // Half the length of a changed row, since the estimate of a gain is often low.
  const double enough = (std::log(before.rows.size()) + length_of_a_number()) / 2 + 1;
  std::vector<Repair> strong = repairs_;
  std::erase_if(strong, [&](const Repair& each) { return each.gain < enough; });
  bool found = false;
  for (std::size_t i = 0; i < std::min<std::size_t>(strong.size(), rival_repairs ? 4 : 1); ++i)
    found = try_out(with_repairs(before, {strong[i]}), kPassesForATrial) || found;
  if (strong.size() < 2 || !joint_repairs) return found;
  // All at once, for a model that is wrong in many places. EM then picks among them.
  for (Repair& each : strong) each.outcome.probability /= 2;
  return try_out(with_repairs(before, strong), kPassesToSettle) || found;
}

bool Mender::split(bool is_thorough) {
  if (!splitting || tables().states() >= options_.max_states.value_or(limits::kMendedStates))
    return false;
  for (const auto& [state, gain] : split_gains(tables(), passes_, options_.max_memory / 4)) {
    if (screening && !is_thorough && gain < 3 * length_of_a_number() + 4) break;
    if (try_out(with_split(tables(), state, random_), kPassesToPart)) return true;
    if (passes_.work() > most_work_) break;
  }
  return false;
}

bool Mender::climb(bool is_thorough) {
  const double begun = passes_.work();
  if (tables().rows.empty())
    best_.tables = random_tables(tables(), options_.states.value_or(0), random_);
  for (bool has_grown = false;; has_grown = true) {
    best_ = pruned(pruned(passes_.fitted(tables(), kPassesToSettle), 0), 1);
    if (!has_grown) merge();
    most_work_ = begun + std::max(kWork, kLeastPasses * passes_.work_of_latest_pass()) *
                             (is_thorough ? 5 : 1);
    if (has_grown && passes_.work() > most_work_) return true;
    if (!repair() && !split(is_thorough)) return has_grown;
    repairs_.clear();
  }
}

bool Mender::mend(u32 symbols, bool is_thorough) {
  best_.tables.symbols = symbols;
  const bool is_first = tables().rows.empty();
  const bool has_grown = climb(is_thorough) || is_first;
  if (!restarts || !is_thorough || length_of(tables()) == 0) return has_grown;
  Mender fresh(given_, options_, passes_);
  fresh.best_.tables.symbols = symbols;
  // A start from nothing is dense, so it is thinned out on as few episodes as the work allows.
  const double states = options_.states.value_or(0);
  const std::size_t all = passes_.episodes();
  const double work_of_an_episode = kPassesToSettle * states * states * options_.horizon;
  for (double few = std::max(kWork / (work_of_an_episode + 1), 128.0);
       2 * few < static_cast<double>(all); few *= 4) {
    passes_.read_only(static_cast<std::size_t>(few));
    fresh.climb(false);
  }
  passes_.read_only();
  fresh.climb(passes_.work() < kWork);
  if (score(fresh.best_) < score(best_) + 1) return has_grown;
  best_ = std::move(fresh.best_);
  repairs_ = std::move(fresh.repairs_);
  return true;
}

}  // namespace tracegap::refining
