// The test of histories on logs. A cost is the episodes of each log that it takes to find a fault.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "bench/ablation/families.hpp"
#include "tracegap/log.hpp"

namespace tracegap::ablation {
namespace {

using Random = std::mt19937_64;
using Law = std::vector<double>;
/// An action, an observation and a reward.
using Row = std::array<double, 3>;
using Player = std::function<std::vector<Row>(Random&)>;

constexpr double kAlpha = 0.01;
constexpr double kMostEpisodes = 16'384;

double uniform(Random& random, double low = 0, double high = 1) {
  return std::uniform_real_distribution(low, high)(random);
}

Law normalised(Law law) {
  const double total = std::reduce(law.begin(), law.end());
  for (double& chance : law) chance /= total;
  return law;
}

/// The smaller the concentration, the fewer outcomes hold most of it.
Law random_law(Random& random, std::size_t size, double concentration) {
  Law law(size);
  for (double& chance : law) chance = std::gamma_distribution(concentration)(random) + 1e-4;
  return normalised(law);
}

std::size_t draw(Random& random, const Law& law) {
  double left = uniform(random);
  std::size_t index = 0;
  while (index + 1 < law.size() && left >= law[index]) left -= law[index++];
  return index;
}

struct Problem {
  Player faulty;
  /// Unless there is a model.
  Player reference{};
  std::optional<Model> model{};
  bool has_actions = false;
  bool has_rewards = false;
  bool is_complete = false;
  double fewest_episodes = 32;
};

/// Each log that it gives extends the last.
class GrowingLog {
 public:
  GrowingLog(const Problem& problem, const Player& player, std::uint64_t seed)
      : problem_(problem), player_(player), random_(seed) {}

  Log first(double episodes) {
    for (; played_ < episodes; ++played_) {
      for (const Row& row : player_(random_)) {
        for (std::size_t i = 0; i < row.size(); ++i) cells_[i].push_back(row[i]);
        cells_.back().push_back(played_);
      }
    }
    std::vector<LogColumn> columns{{"episode", cells_.back()}, {"observation", cells_[1]}};
    if (problem_.has_actions) columns.push_back({"action", cells_[0]});
    if (problem_.has_rewards) columns.push_back({"reward", cells_[2]});
    return log_from_columns(columns, "log",
                            {.complete = problem_.is_complete, .layout = Layout::kAfter});
  }

 private:
  const Problem& problem_;
  const Player& player_;
  Random random_;
  int played_ = 0;
  std::array<std::vector<double>, 4> cells_;
};

/// A fault in where the records stop counts as found too. Between two sizes it interpolates.
double episodes_to_find(const Problem& problem, std::uint64_t seed) {
  constexpr double kGrowth = 1.6;
  GrowingLog faulty(problem, problem.faulty, ~seed);
  GrowingLog reference(problem, problem.reference, ~seed / 2);
  CompareOptions options{.alpha = kAlpha, .seed = seed, .method = Method::kConditioned};
  options.threads = 1;
  options.independent = true;
  const double goal = -std::log(kAlpha);
  double before = 0;
  for (int step = 0;; ++step) {
    const double size = problem.fewest_episodes * std::pow(kGrowth, step);
    if (size > kMostEpisodes) return size;
    const Comparison result =
        compare(faulty.first(size),
                problem.model ? AnySystem(*problem.model) : reference.first(size), options);
    const auto stops = result.logs.value_or(LogComparison()).stops;
    const double evidence = -std::log(std::min(result.p_value, stops ? stops->p_value : 1));
    if (evidence >= goal) return size * std::pow(kGrowth, (goal - evidence) / (evidence - before));
    before = evidence;
  }
}

enum class ProcessFault { kSkipped, kLastSkipped, kSwapped, kReweighted };

/// Stages of activities that come in any order. Some are optional, and some stages are redone.
Problem process(Random& random, ProcessFault fault, double faulty_share = 0.05) {
  struct Stage {
    std::vector<std::size_t> activities;
    double redone;
  };
  constexpr double kOpenShare = 0.05;
  std::vector<Stage> stages(3 + random() % 3);
  Law chances;
  for (Stage& stage : stages) {
    stage.redone = uniform(random) < 0.3 ? uniform(random, 0.05, 0.3) : 0;
    for (std::size_t i = 1 + random() % 4; i > 0; --i) {
      const bool is_optional = !stage.activities.empty() && uniform(random) < 0.4;
      stage.activities.push_back(chances.size());
      chances.push_back(is_optional ? uniform(random, 0.05, 0.6) : 1);
    }
  }
  const std::size_t place = random() % (stages.size() - 1);
  const bool is_complete = random() % 2 == 0;
  if (fault == ProcessFault::kReweighted) chances[stages[place + 1].activities[0]] = 0.5;
  const auto player = [=](const Law& done, double swapped) -> Player {
    return [=](Random& dice) {
      std::vector<Stage> order = stages;
      if (uniform(dice) < swapped) std::swap(order[place], order[place + 1]);
      std::vector<Row> rows{{0, 99, 0}};
      for (Stage& stage : order) {
        do {
          std::ranges::shuffle(stage.activities, dice);
          for (const std::size_t activity : stage.activities) {
            if (uniform(dice) < done[activity]) rows.push_back({0, static_cast<double>(activity)});
          }
        } while (uniform(dice) < stage.redone);
      }
      // A few cases were still open when the log was taken.
      if (!is_complete && uniform(dice) < kOpenShare) rows.resize(1 + dice() % rows.size());
      return rows;
    };
  };
  Law changed = chances;
  if (fault == ProcessFault::kSkipped) changed[stages[place].activities[0]] -= faulty_share;
  if (fault == ProcessFault::kLastSkipped) changed[stages.back().activities[0]] -= faulty_share;
  if (fault == ProcessFault::kReweighted) changed[stages[place + 1].activities[0]] += 0.1;
  return {.faulty = player(changed, fault == ProcessFault::kSwapped ? faulty_share : 0),
          .reference = player(chances, 0),
          .is_complete = is_complete};
}

struct Pomdp {
  /// The rows are by action, and then by state.
  Pomdp(Random& random, std::size_t states, std::size_t its_actions, std::size_t observations)
      : actions(its_actions), start(random_law(random, states, 1)) {
    for (std::size_t row = 0; row < actions * states; ++row) {
      moves.push_back(random_law(random, states, 0.2));
      shows.push_back(random_law(random, observations, 0.4));
      pays.push_back(uniform(random, -1, 1));
    }
  }

  /// One row changes much, or all the observations' rows change a little.
  [[nodiscard]] Pomdp changed(Random& random, double size) const {
    Pomdp other = *this;
    const auto blend = [&](Law& law, double share) {
      const Law stray = random_law(random, law.size(), 0.4);
      for (std::size_t i = 0; i < law.size(); ++i) law[i] = std::lerp(law[i], stray[i], share);
    };
    const std::size_t kind = random() % 3;
    if (kind < 2) blend((kind == 0 ? other.moves : other.shows)[random() % moves.size()], size);
    for (std::size_t row = 0; kind == 2 && row < shows.size(); ++row)
      blend(other.shows[row], size / 6);
    return other;
  }

  [[nodiscard]] Model model() const {
    std::string text = fmt::format("states: {}\nactions: {}\nobservations: {}\nstart: {}\n",
                                   start.size(), actions, shows[0].size(), fmt::join(start, " "));
    for (std::size_t row = 0; row < moves.size(); ++row) {
      text +=
          fmt::format("T: {0} : {1}\n{2}\nO: {0} : {1}\n{3}\n", row / start.size(),
                      row % start.size(), fmt::join(moves[row], " "), fmt::join(shows[row], " "));
    }
    return parse_model(text);
  }

  /// With the chance `reacting`, the last observation chooses the action.
  [[nodiscard]] Player player(int length, double reacting) const {
    return [*this, length, reacting](Random& dice) {
      std::vector<Row> rows;
      std::size_t state = draw(dice, start);
      std::size_t shown = 0;
      std::size_t first_row = 0;
      for (int step = 0; step < length; ++step) {
        const std::size_t action = (uniform(dice) < reacting ? shown : dice()) % actions;
        if (step == 0 || sticking == 0 || uniform(dice) >= sticking)
          first_row = action * start.size();
        const double reward = pays[first_row + state] - (uniform(dice) < fined ? 10 : 0) +
                              noise * std::normal_distribution()(dice);
        state = draw(dice, moves[first_row + state]);
        shown = draw(dice, shows[first_row + state]);
        rows.push_back({static_cast<double>(action), static_cast<double>(shown), reward});
      }
      return rows;
    };
  }

  std::size_t actions;
  Law start;
  std::vector<Law> moves;
  std::vector<Law> shows;
  std::vector<double> pays;
  double noise = 0;
  double fined = 0;
  /// The chance that the last action is taken in place of the chosen one.
  double sticking = 0;
};

Pomdp small_pomdp(Random& random) {
  const std::array sizes{3 + random() % 4, 2 + random() % 2, 2 + random() % 5};
  return {random, sizes[0], sizes[1], sizes[2]};
}

Problem two_logs(Random& random) {
  const Pomdp pomdp = small_pomdp(random);
  const double reacting = random() % 2 == 0 ? 0.7 : 0;
  return {.faulty = pomdp.changed(random, 1).player(6, reacting),
          .reference = pomdp.player(6, 0),
          .has_actions = true};
}

Problem against_a_model(Random& random) {
  const Pomdp pomdp = small_pomdp(random);
  return {.faulty = pomdp.changed(random, 0.5).player(6, 0.3),
          .model = pomdp.model(),
          .has_actions = true};
}

/// Long episodes of a system with another row, or of one whose actions now and then stick.
Problem long_episodes(Random& random) {
  const Pomdp pomdp(random, 6, 2, 2);
  Pomdp sticky = pomdp;
  sticky.sticking = 0.05;
  const Pomdp other = random() % 2 == 0 ? pomdp.changed(random, 0.5) : sticky;
  return {.faulty = other.player(40, 0.3), .model = pomdp.model(), .has_actions = true};
}

Pomdp observed(Random& random, std::size_t states, std::size_t actions) {
  Pomdp mdp(random, states, actions, states);
  for (std::size_t row = 0; row < mdp.shows.size(); ++row) {
    std::ranges::fill(mdp.shows[row], 0);
    mdp.shows[row][row % states] = 1;
  }
  return mdp;
}

/// The state is seen, and one state's move has changed.
Problem observed_states(Random& random) {
  const Pomdp mdp = observed(random, 12, 2);
  Pomdp other = mdp;
  other.moves[random() % other.moves.size()] = random_law(random, mdp.start.size(), 0.2);
  return {.faulty = other.player(6, 0), .reference = mdp.player(6, 0), .has_actions = true};
}

/// A system that strays from its model after one sequence of inputs, as a protocol may.
Problem rare_path(Random& random) {
  const Pomdp pomdp(random, 4, 2, 2);
  const Player plain = pomdp.player(6, 0);
  const std::vector<Row> path = plain(random);
  const auto depth = static_cast<std::ptrdiff_t>(2 + random() % 2);
  const Player faulty = [=](Random& dice) {
    std::vector<Row> rows = plain(dice);
    const auto is_alike = [](const Row& a, const Row& b) { return a[0] == b[0] && a[1] == b[1]; };
    if (std::equal(path.begin(), path.begin() + depth, rows.begin(), is_alike))
      rows[static_cast<std::size_t>(depth)][1] = static_cast<double>(dice() % 8 == 0);
    return rows;
  };
  if (random() % 2 == 0) return {.faulty = faulty, .reference = plain, .has_actions = true};
  return {.faulty = faulty, .model = pomdp.model(), .has_actions = true};
}

/// Noisy rewards, of which one action's shift, or which hold a rare fine more often.
Problem changed_rewards(Random& random) {
  Pomdp pomdp = small_pomdp(random);
  pomdp.noise = uniform(random, 0.3, 1);
  pomdp.fined = 0.002;
  Pomdp other = pomdp;
  const std::size_t kind = random() % 3;
  if (kind == 0) other.fined = 0.015;
  if (kind == 1) other.pays[random() % other.pays.size()] += 1;
  for (std::size_t state = 0; kind == 2 && state < other.start.size(); ++state)
    other.pays[state] += 0.3;
  return {other.player(3, 0), pomdp.player(3, 0), {}, true, true};
}

/// Each token's law is Zipf's, over an order that the token before it sets. One side has another
/// temperature, cuts the tail, or avoids repeats.
Problem sampler(Random& random, std::size_t vocabulary, int length) {
  const double power = uniform(random, 1, 1.5);
  const std::size_t stride = 1 + random() % vocabulary;
  const auto player = [=](double temperature, double kept, double avoids) -> Player {
    Law sums(vocabulary);
    for (std::size_t i = 0; i < vocabulary; ++i)
      sums[i] = (i > 0 ? sums[i - 1] : 0) + std::pow(i + 1, -power / temperature);
    return [=](Random& dice) {
      std::vector<Row> rows;
      for (std::size_t last = 0; std::ssize(rows) < length;) {
        const auto rank = std::ranges::lower_bound(sums, uniform(dice) * kept * sums.back());
        const std::size_t token =
            (static_cast<std::size_t>(rank - sums.begin()) + last % 4 * stride) % vocabulary;
        const Row row{0, static_cast<double>(token)};
        if (std::ranges::count(rows, row) > 0 && uniform(dice) < avoids) continue;
        rows.push_back(row);
        last = token;
      }
      return rows;
    };
  };
  const std::size_t kind = random() % (length > 1 ? 3 : 2);
  return {.faulty = player(kind == 0 ? 0.92 : 1, kind == 1 ? 0.93 : 1, kind == 2 ? 0.2 : 0),
          .reference = player(1, 1, 0),
          .is_complete = true};
}

/// What follows one state has changed, whatever the action, as a page of a shop may.
Problem changed_state(Random& random) {
  const Pomdp mdp = observed(random, 6, 2 + random() % 3);
  Pomdp other = mdp;
  const std::size_t target = random() % mdp.start.size();
  for (std::size_t row = random() % mdp.start.size(); row < mdp.moves.size();
       row += mdp.start.size()) {
    other.moves[row][target] += 0.15;
    other.moves[row] = normalised(other.moves[row]);
  }
  return {.faulty = other.player(6, 0), .reference = mdp.player(6, 0), .has_actions = true};
}

/// Waits in whole milliseconds, which have grown or spread out.
Problem waits(Random& random) {
  const auto player = [steps = 1 + random() % 3](double centre, double spread) -> Player {
    return [=](Random& dice) {
      std::vector<Row> rows(steps);
      for (Row& row : rows) row[1] = std::floor(std::lognormal_distribution(centre, spread)(dice));
      return rows;
    };
  };
  const double centre = uniform(random, 3, 7);
  return {.faulty = random() % 2 == 0 ? player(centre + 0.15, 0.5) : player(centre, 0.65),
          .reference = player(centre, 0.5)};
}

/// Nearly every case skips an activity, or swaps two stages.
Problem gross(Random& random) {
  Problem problem =
      process(random, random() % 2 == 0 ? ProcessFault::kSkipped : ProcessFault::kSwapped, 0.95);
  problem.fewest_episodes = 4;
  return problem;
}

/// Tasks in any order, and an approval before one of them, which a few cases lack.
Problem unordered(Random& random) {
  const auto player = [tasks = 5 + random() % 4](double skipped) -> Player {
    return [=](Random& dice) {
      std::vector<Row> rows;
      while (rows.size() < tasks) rows.push_back({0, static_cast<double>(rows.size())});
      std::ranges::shuffle(rows, dice);
      const auto latest = std::ranges::find(rows, Row{}) - rows.begin();
      if (uniform(dice) >= skipped)
        rows.insert(rows.begin() + std::uniform_int_distribution<long>(0, latest)(dice), {0, 99});
      return rows;
    };
  };
  return {.faulty = player(0.05), .reference = player(0)};
}

/// Logs that are not known to be complete get other tests.
Problem told(bool is_complete, Problem problem) {
  problem.is_complete = is_complete;
  return problem;
}

Family family(std::string name, Problem (*make)(Random&)) {
  return {"logs", std::move(name), [make](std::uint64_t seed) {
            Random random(seed);
            return episodes_to_find(make(random), seed);
          }};
}

const Enrolled kLogs{
    family("skipped", [](Random& random) { return process(random, ProcessFault::kSkipped); }),
    family("skipped-last",
           [](Random& random) { return process(random, ProcessFault::kLastSkipped); }),
    family("reordered",
           [](Random& random) {
             return process(random,
                            random() % 2 == 0 ? ProcessFault::kSwapped : ProcessFault::kReweighted);
           }),
    family("skipped-open",
           [](Random& random) { return told(false, process(random, ProcessFault::kSkipped)); }),
    family("unordered", unordered),
    family("gross", [](Random& random) { return told(true, gross(random)); }),
    family("gross-open", [](Random& random) { return told(false, gross(random)); }),
    family("two-logs", two_logs),
    family("model", against_a_model),
    family("long", long_episodes),
    family("mdp", observed_states),
    family("changed-state", changed_state),
    family("waits", waits),
    family("rare-path", rare_path),
    family("rare-symbols", [](Random& random) { return sampler(random, 20'000, 1); }),
    family("tokens", [](Random& random) { return sampler(random, 50, 4); }),
    family("rewards", changed_rewards),
};

}  // namespace
}  // namespace tracegap::ablation
