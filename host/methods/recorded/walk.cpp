#include "host/methods/recorded/walk.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "host/methods/recorded/loners.hpp"
#include "host/stats/power.hpp"

namespace tracegap::recorded {
namespace {

constexpr u32 kNone = ~u32{0};
/// Against a model, the episodes of a history with fewer go on one by one.
constexpr u32 kLeastShared = 64;
/// The divergence counts an edge that each log took this often, and in this share of its episodes.
constexpr double kLeastSupport = 8;
constexpr double kLeastSupportShare = 2e-5;
constexpr u64 kWorkBetweenAsking = 4096;
constexpr std::size_t kBlock = 32;

/// In a process, what comes next depends on what has been done, in whatever order.
Gamblers::Kind kind_of(const Sides& sides) {
  if (sides.forecaster != nullptr) return Gamblers::Kind::kModel;
  return !sides.terms.has_actions && sides.terms.observations.names().size() <= kSymbolsInASet
             ? Gamblers::Kind::kTwoLogsWithSets
             : Gamblers::Kind::kTwoLogs;
}

std::vector<float> reward_thresholds_of(const TokenEncoding& terms) {
  return terms.reads_rewards && terms.reward_levels ? terms.reward_levels->thresholds()
                                                    : std::vector<float>();
}

class Walk {
 public:
  Walk(const Sides& sides, const WalkPlan& plan, const std::function<bool()>& goes_on)
      : sides_(sides),
        plan_(plan),
        goes_on_(goes_on),
        model_side_(sides.model_side()),
        result_{{size(0) + size(1), plan.max_bytes / 2, kind_of(sides),
                 reward_thresholds_of(sides.terms)},
                {size(0) + size(1), plan.max_bytes / 8, Gamblers::Kind::kTwoLogs},
                {size(0) + size(1), plan.max_bytes / 8, kind_of(sides)},
                {model_side_, plan.gamma, sides.terms.reset_step}} {}

  Walked run() && {
    nodes_.push_back({{}, 0, static_cast<u32>(size(0) + size(1)), 0});
    if (model_side_) {
      beliefs_.push_back(sides_.forecaster->start());
      loners_.emplace(*sides_.forecaster, result_.systems, sides_.terms, plan_.max_bytes / 8);
    }
    for (u32 side = 0; side < 2; ++side) {
      members_[side].reserve(size(side));
      for (u32 episode = 0; episode < size(side); ++episode) members_[side].push_back({episode, 0});
    }
    for (; level_ < plan_.levels && !nodes_.empty() && goes_on(); ++level_) {
      result_.histories += nodes_.size();
      if (loners_ && model_side_) let_loners_go(*loners_, 1 - *model_side_);
      gather();
      visit_nodes();
      move_on();
    }
    if (loners_) loners_->settle();
    return std::move(result_);
  }

 private:
  struct Member {
    u32 episode;
    /// Its node; and once its level is gathered, its cell.
    u32 place;
  };

  struct Node {
    Recent recent;
    u32 supported;
    u32 episodes;
    /// Absent where there was no room for it.
    u32 belief;
  };

  /// The episodes that make one move from one history.
  struct Cell {
    u32 node;
    Move move;
    /// By half and side.
    std::array<std::array<u32, 2>, 2> counts{};
    u32 side = 0;
    u32 episode = 0;
    u32 child = kNone;
    bool is_compared = false;
    /// The least of its episodes' lots.
    u64 lot = ~u64{0};

    [[nodiscard]] u32 count(u32 of) const { return counts[0][of] + counts[1][of]; }
    [[nodiscard]] u32 total() const { return count(0) + count(1); }
  };

  /// The cells of one action from one history.
  struct Edge {
    std::span<Cell*> cells;
    Column choice;
    u64 lot;
  };

  [[nodiscard]] u64 size(u32 side) const {
    return sides_.episodes[side] != nullptr ? sides_.episodes[side]->size() : 0;
  }

  bool goes_on(u64 work = kWorkBetweenAsking) {
    work_ += work;
    if (work_ >= kWorkBetweenAsking && !result_.is_cut_short) {
      work_ = 0;
      result_.is_cut_short = !goes_on_();
    }
    return !result_.is_cut_short;
  }

  void count_steps(u32 side, u32 level, u64 steps) {
    if (!sides_.terms.is_reset(level)) result_.steps_compared[side] += steps;
    result_.depth = std::max(result_.depth, level + (sides_.terms.reset_step ? 0 : 1));
  }

  void gather() {
    // A level seldom has fewer cells than nodes, and growing the index costs as much as filling it.
    KeyIndex index(nodes_.size());
    cells_.clear();
    for (u32 side = 0; side < 2; ++side) {
      const std::span<Member> members = members_[side];
      for (std::size_t i = 0; i < members.size(); i += kBlock)
        gather_block(side, members.subspan(i, std::min(kBlock, members.size() - i)), index);
    }
  }

  /// In passes, each of which fetches from memory what the next needs.
  void gather_block(u32 side, std::span<Member> members, KeyIndex& index) {
    const Episodes& episodes = *sides_.episodes[side];
    std::array<Move, kBlock> moves{};
    std::array<u64, kBlock> keys{};
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto [episode, node] = members[i];
      moves[i] = level_ < episodes.length(episode) ? episodes.at(episode, level_) : Move{kStop, 0};
      keys[i] = hashed(hashed(0, moves[i].seen), u64{node} << 32 | moves[i].action);
      index.prefetch(keys[i]);
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto [episode, node] = members[i];
      const u32 cell = members[i].place = index.intern(keys[i]);
      if (cell == cells_.size()) cells_.push_back({node, moves[i], {}, side, episode});
      __builtin_prefetch(&cells_[cell].counts);
    }
    for (const auto [episode, cell] : members) {
      const u64 lot = episodes.lot(episode);
      ++cells_[cell].counts[lot % 2][side];
      cells_[cell].lot = std::min(cells_[cell].lot, lot);
    }
  }

  /// In the order of their lots, since the clock may stop it partway through a sorted file.
  void let_loners_go(Loners& loners, u32 side) {
    std::vector<std::pair<u64, Member>> going;
    std::erase_if(members_[side], [&](const Member& member) {
      const bool is_alone = nodes_[member.place].episodes < kLeastShared;
      if (is_alone) going.emplace_back(sides_.episodes[side]->lot(member.episode), member);
      return is_alone;
    });
    std::ranges::sort(going, {}, &std::pair<u64, Member>::first);
    for (const auto& [lot, member] : going)
      go_on_alone(loners, side, member.episode, nodes_[member.place]);
  }

  void visit_nodes() {
    std::vector<u32> ends(nodes_.size() + 1);
    for (const Cell& cell : cells_) ++ends[cell.node + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Cell*> order(cells_.size());
    for (Cell& cell : cells_) order[ends[cell.node]++] = &cell;
    belief_bytes_ = 0;
    for (u32 node = 0, begin = 0; node < nodes_.size(); begin = ends[node++]) {
      const std::span<Cell*> cells(order.data() + begin, ends[node] - begin);
      for (u32 i = begin + kBlock; i < std::min<u64>(ends[node] + kBlock, order.size()); ++i)
        __builtin_prefetch(order[i]);
      if (cells.empty() || !goes_on(cells.size() + 1)) continue;
      // Symbols are numbered as they turn up, so ties that went by number would tell the side.
      std::ranges::sort(cells, {}, [](const Cell* cell) {
        return std::tuple(cell->move.action, ~cell->total(), cell->lot);
      });
      visit(nodes_[node], cells);
    }
  }

  void visit(const Node& node, std::span<Cell*> cells) {
    edges_.clear();
    for (Cell*& cell : cells) {
      if (edges_.empty() || edges_.back().choice.outcome != cell->move.action)
        edges_.push_back({{&cell, 0}, {cell->move.action, {}}, cell->lot});
      Edge& edge = edges_.back();
      edge.cells = {edge.cells.data(), edge.cells.size() + 1};
      edge.lot = std::min(edge.lot, cell->lot);
      for (u32 side = 0; side < 2; ++side) edge.choice.shown[side] += cell->count(side);
    }
    std::ranges::sort(edges_, {}, [](const Edge& edge) {
      const auto& [action, shown] = edge.choice;
      return std::tuple(action == kStop, -shown[0] - shown[1], edge.lot);
    });

    choices_.clear();
    for (const Edge& edge : edges_) {
      const Column& choice = choices_.emplace_back(edge.choice);
      const auto action = static_cast<u32>(choice.outcome);
      const bool is_shared = model_side_ ? sides_.terms.is_offered(action)
                                         : choice.shown[0] > 0 && choice.shown[1] > 0;
      if (action != kStop && is_shared) take_edge(node, edge.cells, choice.shown);
    }
    if (plan_.tests_habits) bet_on_habits(node, place_of(*cells[0]));
  }

  [[nodiscard]] Place place_of(const Cell& cell) const { return {cell.side, cell.episode, level_}; }

  void bet_on_habits(const Node& node, const Place& place) {
    std::array<Column, 2> stopping{Column{0, {}}, Column{kStop, {}}};
    if (choices_.back().outcome == kStop) {
      stopping[1] = choices_.back();
      choices_.pop_back();
    }
    for (const Column& choice : choices_) {
      for (u32 side = 0; side < 2; ++side) stopping[0].shown[side] += choice.shown[side];
    }
    const Contexts contexts = node.recent.contexts(0);
    result_.actions.bet_on_two_logs(contexts, choices_, place);
    if (stopping[1].shown[0] + stopping[1].shown[1] > 0)
      result_.stops.bet_on_two_logs(contexts, stopping, place);
  }

  [[nodiscard]] bool has_support(const Node& node, const std::array<double, 2>& draws) const {
    const auto is_enough = [&](u32 side) {
      return side == model_side_ ||
             draws[side] >=
                 std::max(kLeastSupport, kLeastSupportShare * static_cast<double>(size(side)));
    };
    return node.supported != Support::kNoNode && is_enough(0) && is_enough(1) &&
           result_.support.bytes() < plan_.max_bytes / 8;
  }

  /// Lists the outcomes as columns: a model's in its order, and then those that it forbids.
  void list_outcomes(const Node& node, std::span<Cell*> cells) {
    columns_.clear();
    cell_of_column_.clear();
    if (!model_side_) {
      for (Cell* cell : cells) {
        columns_.push_back({cell->move.seen, {1.0 * cell->count(0), 1.0 * cell->count(1)}});
        cell_of_column_.push_back(cell);
      }
      return;
    }
    restore_belief(node, cells[0]->side, cells[0]->episode);
    KeyIndex listed;
    for (const auto& [token, chance] :
         sides_.forecaster->predict(belief_, level_, cells[0]->move.action)) {
      listed.intern(hashed(0, token));
      columns_.push_back({token, {0, chance}});
    }
    cell_of_column_.resize(columns_.size() + cells.size());
    for (Cell* cell : cells) {
      const u32 column = listed.intern(hashed(0, cell->move.seen));
      if (column == columns_.size()) columns_.push_back({cell->move.seen, {}});
      columns_[column].shown[0] = cell->total();
      cell_of_column_[column] = cell;
    }
  }

  void take_edge(const Node& node, std::span<Cell*> cells, const std::array<double, 2>& draws) {
    const u32 action = cells[0]->move.action;
    const auto end =
        std::ranges::find(cells, TokenEncoding::kEnd, [](Cell* cell) { return cell->move.seen; });
    for (u32 side = 0; side < 2; ++side) {
      const u32 ends = end == cells.end() ? 0 : (*end)->count(side);
      count_steps(side, level_, static_cast<u64>(draws[side]) - ends);
    }
    result_.gross_evidence += model_side_ ? stats::gross_evidence(draws[1 - *model_side_])
                                          : stats::gross_evidence(draws[0], draws[1]);
    list_outcomes(node, cells);
    const Contexts contexts = node.recent.contexts(action);
    model_side_ ? result_.systems.bet_on_a_model(contexts, columns_, place_of(*cells[0]))
                : result_.systems.bet_on_two_logs(contexts, columns_, place_of(*cells[0]));

    const bool is_supported = has_support(node, draws);
    branches_.clear();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto& [seen, shown] = columns_[i];
      Cell* cell = cell_of_column_[i];
      if (cell != nullptr) cell->is_compared = true;
      Support::Branch& branch = branches_.emplace_back(Support::Branch{seen, {}});
      for (u32 half = 0; half < 2 && is_supported; ++half) {
        if (cell != nullptr) std::ranges::copy(cell->counts[half], branch.shown[half].begin());
        if (model_side_) branch.shown[half][*model_side_] = shown[1];
      }
      if (shown[0] == 0 || shown[1] == 0 || (seen & TokenEncoding::kTerminated) != 0) continue;
      if (is_supported && level_ + 1 < plan_.valued_levels && cell->total() >= kLeastSupport)
        branch.child = result_.support.add_node();
      cell->child = static_cast<u32>(children_.size());
      children_.push_back(
          {node.recent.after(cell->move), branch.child, cell->total(), belief_after(cell->move)});
    }
    if (is_supported) result_.support.add_edge(node.supported, level_, action, branches_);
  }

  u32 belief_after(Move move) {
    if (!model_side_ || belief_bytes_ > plan_.max_bytes / 8) return kNone;
    Belief& next = next_beliefs_.emplace_back();
    sides_.forecaster->advance(belief_, level_, move, next);
    belief_bytes_ += 2 * sizeof(Belief) + next.capacity() * sizeof(Weighted);
    return static_cast<u32>(next_beliefs_.size() - 1);
  }

  void restore_belief(const Node& node, u32 side, u32 episode) {
    if (node.belief != kNone) {
      belief_ = beliefs_[node.belief];
      return;
    }
    belief_ = sides_.forecaster->start();
    for (u32 level = 0; level < level_; ++level) {
      const Move move = sides_.episodes[side]->at(episode, level);
      sides_.forecaster->predict(belief_, level, move.action);
      sides_.forecaster->advance(belief_, level, move, next_belief_);
      std::swap(belief_, next_belief_);
    }
  }

  void go_on_alone(Loners& loners, u32 side, u32 episode, const Node& node) {
    const Episodes& episodes = *sides_.episodes[side];
    const u32 end = std::min(episodes.length(episode), plan_.levels);
    if (level_ >= end || !goes_on(1)) return;
    restore_belief(node, side, episode);
    loners.begin(belief_, node.recent);
    for (u32 level = level_; level < end && goes_on(1 + std::exchange(loners.work, 0)); ++level) {
      const Move move = episodes.at(episode, level);
      if (!sides_.terms.is_offered(move.action)) return;
      count_steps(side, level, 1);
      result_.gross_evidence += stats::gross_evidence(1);
      if (!loners.step(move, {side, episode, level})) return;
    }
  }

  void move_on() {
    std::vector<std::pair<u32, bool>> fates;
    fates.reserve(cells_.size());
    for (const Cell& cell : cells_) fates.emplace_back(cell.child, cell.is_compared);
    for (u32 side = 0; side < 2; ++side) {
      for (auto& [episode, place] : members_[side]) {
        const auto [child, is_compared] = fates[place];
        place = child;
        if (is_compared &&
            level_ + 1 == std::min(sides_.episodes[side]->length(episode), plan_.levels))
          ++result_.ends_compared[side];
      }
      std::erase_if(members_[side], [](const Member& member) { return member.place == kNone; });
    }
    nodes_ = std::exchange(children_, {});
    beliefs_ = std::exchange(next_beliefs_, {});
  }

  const Sides& sides_;
  const WalkPlan& plan_;
  const std::function<bool()>& goes_on_;
  std::optional<u32> model_side_;
  Walked result_;
  std::optional<Loners> loners_;
  u32 level_ = 0;
  u64 work_ = 0;
  /// In the order of the logs, which reads their rows nearly in turn.
  std::array<std::vector<Member>, 2> members_;
  std::vector<Node> nodes_;
  std::vector<Node> children_;
  std::vector<Cell> cells_;
  std::vector<Belief> beliefs_;
  std::vector<Belief> next_beliefs_;
  u64 belief_bytes_ = 0;
  Belief belief_;
  Belief next_belief_;
  std::vector<Edge> edges_;
  std::vector<Column> choices_;
  std::vector<Column> columns_;
  std::vector<Cell*> cell_of_column_;
  std::vector<Support::Branch> branches_;
};

}  // namespace

Walked walk(const Sides& sides, const WalkPlan& plan, const std::function<bool()>& goes_on) {
  return Walk(sides, plan, goes_on).run();
}

}  // namespace tracegap::recorded
