// Moving a share s of a row to one outcome multiplies an episode's likelihood by about 1 + s u at
// each step. There u is the outcome's pull, which is the likelihood's derivative by its entry, less
// the chance that the row was used. Sums of u give a score test for every outcome at once.
#include "host/tools/refine/leads.hpp"

#include <functional>
#include <map>
#include <utility>

namespace tracegap::refining {
namespace {

/// Steps with less than this to say about a row are passed over.
constexpr double kFaint = 1e-3;
/// The score test is weak where a few steps have huge pulls, so those are also judged by logs.
constexpr double kSurprise = 30;
constexpr double kLeastLeadGain = 1;
constexpr double kLargestShare = 0.9;
constexpr std::size_t kLeadsInARow = 3;

struct Pulls {
  double sum = 0;
  /// With the row's own `squares`, the sum of u squared.
  double squares = 0;
  float surprises = 0;
  float surprise_logs = 0;

  void add(double pull, double used) {
    sum += pull;
    squares += pull * (pull - 2 * used);
    if (pull < kSurprise) return;
    ++surprises;
    surprise_logs += static_cast<float>(std::log(pull));
  }
};

struct RowPulls {
  double used = 0;
  double squares = 0;
  /// By the outcome's symbol, then its next state.
  std::map<u32, std::vector<Pulls>> outcomes;

  void add_use(double chance) {
    used += chance;
    squares += chance * chance;
  }

  /// The share to move, and the gain.
  [[nodiscard]] std::pair<double, double> judged(const Pulls& pulls) const {
    const double slope = std::max(pulls.sum - used, 0.0);
    const double curvature = std::max(pulls.squares + squares, 0.0) + 1;
    const double share = std::min(slope / curvature, 1.0);
    const double gain = share * (slope - share * curvature / 2);
    if (pulls.surprises == 0) return {share, gain};
    const double rate = pulls.surprises / (pulls.surprises + used);
    const double by_logs = pulls.surprise_logs + pulls.surprises * std::log(rate) - rate * used;
    return by_logs > gain ? std::pair{rate, by_logs} : std::pair{share, gain};
  }
};

class Survey {
 public:
  Survey(const Tables& tables, u64 max_bytes)
      : tables_(tables),
        room_(max_bytes / sizeof(Pulls)),
        rows_(tables.rows.size()),
        showing_(std::size_t{tables.actions + 1} * tables.symbols),
        arrivals_(tables.states()) {
    for (u32 action = 0; action <= tables.reset(); ++action) {
      for (u32 next = 0; !tables.is_joint(action) && next < tables.states(); ++next) {
        for (const Entry& entry : tables.rows[tables.emission_row(next, action)].entries)
          showing({action, entry.symbol}).push_back({next, entry.probability});
      }
    }
  }

  void read(const Smoother::Moment& moment) {
    const auto [action, symbol] = moment.step;
    const u32 states = tables_.states();
    const bool is_joint = tables_.is_joint(action);
    const double most_future = *std::max_element(moment.future, moment.future + states);
    for (u32 state = 0; state < states; ++state) {
      const double belief = moment.before[state];
      if (belief * most_future < kFaint) continue;
      const u32 index = tables_.transition_row(state, action);
      const double used = belief * moment.onward[state];
      rows_[index].add_use(used);
      const std::span<Pulls> pulls = pulls_of(index, is_joint ? symbol : kNone, states);
      if (is_joint) {
        for (u32 next = 0; next < pulls.size(); ++next)
          pulls[next].add(belief * moment.future[next], used);
        continue;
      }
      for (const Entry& entry : tables_.rows[index].entries)
        arrivals_[entry.next] += belief * entry.probability;
      if (pulls.empty()) continue;
      for (const auto& [next, chance] : showing(moment.step))
        pulls[next].add(belief * chance * moment.future[next], used);
    }
    if (!is_joint) read_emissions(moment);
  }

  [[nodiscard]] std::vector<Lead> leads() const {
    std::vector<Lead> all;
    for (u32 index = 0; index < rows_.size(); ++index) {
      std::vector<Lead> own;
      for (const auto& [symbol, by_next] : rows_[index].outcomes) {
        for (u32 next = 0; next < by_next.size(); ++next) {
          const auto [share, gain] = rows_[index].judged(by_next[next]);
          const Entry outcome{tables_.holds_emissions(index) ? kNone : next, symbol,
                              std::min(share, kLargestShare)};
          if (gain >= kLeastLeadGain) own.push_back({index, outcome, gain});
        }
      }
      std::ranges::stable_sort(own, std::greater(), &Lead::gain);
      own.resize(std::min(own.size(), kLeadsInARow));
      all.insert(all.end(), own.begin(), own.end());
    }
    std::ranges::stable_sort(all, std::greater(), &Lead::gain);
    return all;
  }

 private:
  std::vector<Weighted>& showing(IndexedStep step) {
    return showing_[std::size_t{step.action} * tables_.symbols + step.observation];
  }

  /// Empty once the memory is spent.
  std::span<Pulls> pulls_of(u32 row, u32 symbol, u32 size) {
    std::map<u32, std::vector<Pulls>>& outcomes = rows_[row].outcomes;
    if (const auto known = outcomes.find(symbol); known != outcomes.end()) return known->second;
    constexpr u64 kOverhead = 4;
    if (room_ < size + kOverhead) return {};
    room_ -= size + kOverhead;
    return outcomes.try_emplace(symbol, size).first->second;
  }

  void read_emissions(const Smoother::Moment& moment) {
    const auto [action, symbol] = moment.step;
    for (u32 next = 0; next < tables_.states(); ++next) {
      const double pull = std::exchange(arrivals_[next], 0) * moment.future[next];
      if (pull < kFaint) continue;
      const u32 index = tables_.emission_row(next, action);
      const double used = pull * tables_.rows[index].probability_of({kNone, symbol, 0});
      rows_[index].add_use(used);
      for (Pulls& pulls : pulls_of(index, symbol, 1)) pulls.add(pull, used);
    }
  }

  const Tables& tables_;
  u64 room_;
  std::vector<RowPulls> rows_;
  /// By action and symbol: the states that show it on arrival, and how often.
  std::vector<std::vector<Weighted>> showing_;
  std::vector<double> arrivals_;
};

}  // namespace

std::vector<Lead> find_leads(const Tables& tables, Estimator& estimator, u64 max_bytes) {
  Survey survey(tables, max_bytes);
  estimator.smooth(
      Operators(tables), estimator.size(),
      [&](const Smoother::Moment& moment) { survey.read(moment); }, [] {});
  return survey.leads();
}

void follow(const Lead& lead, Tables& tables) {
  Row& row = tables.rows[lead.row];
  row.is_free = true;
  for (Entry& entry : row.entries) entry.probability *= 1 - lead.outcome.probability;
  row.add(lead.outcome);
}

}  // namespace tracegap::refining
