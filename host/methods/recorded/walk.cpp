#include "host/methods/recorded/walk.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <map>
#include <queue>
#include <unordered_map>

#include "host/core/heuristic.hpp"
#include "host/methods/recorded/likelihood.hpp"
#include "host/stats/power.hpp"

namespace tracegap::recorded {
namespace {

/// Against a model, the episodes of a history with fewer are read one by one.
constexpr std::size_t kLeastShared = 64;
/// The divergence counts an edge that each log took this often, and in this share of its episodes.
constexpr double kLeastSupport = 8;
constexpr double kLeastSupportShare = 2e-5;
/// Histories are taken commonest first, by so many grades. Within a grade the walk is depth first,
/// which keeps the episodes of a rare history in cache.
constexpr double kGrades = 1024;
constexpr std::uint8_t kUnlisted = 255;
/// About what spreading the wealth over families, groups and stakes takes from its log.
constexpr double kCostOfSpreading = 7;

/// In a process, what comes next depends on what has been done, in whatever order.
bool is_a_process(const Sides& sides) {
  return sides.forecaster == nullptr && !sides.encoding.has_actions &&
         sides.encoding.observations.names().size() <= kSymbolsInASet;
}

Heuristic exact_traits{"logs", "exact-traits"};
Heuristic exact_histories{"logs", "exact-histories"};

/// Only whole cases can be dealt to the sides anew, since each side may stop by its own rule.
bool tests_traits(const Sides& sides) {
  return exact_traits && sides.encoding.ends_by_a_step && !sides.encoding.reads_rewards;
}

/// Of alpha, the part for an exact test. No bet can win on a dozen episodes, and on many the bets
/// see all that tests of single histories do.
double exact_share(const Sides& sides) {
  if (!sides.is_recorded(0) || !sides.is_recorded(1) || !(tests_traits(sides) || exact_histories))
    return 0;
  if (sides.size(0) + sides.size(1) <= 12) return 1;
  if (std::min(sides.size(0), sides.size(1)) <= 50) return 0.5;
  return tests_traits(sides) ? 0.25 : 0;
}

class Walk {
 public:
  Walk(const Sides& sides, const RecordedSettings& settings, const stats::Ledger& alpha,
       const std::function<bool()>& goes_on)
      : sides_(sides), settings_(settings), alpha_(alpha), goes_on_(goes_on) {
    if (exact_alpha_.level() > 0 && !tests_traits(sides)) exact_.emplace(exact_alpha_.level());
    if (model_side_)
      likelihood_.emplace(*sides.forecaster, systems_, max_bytes_ / 8, [&] { return may_go_on(); });
    members_.reserve(std::size_t{sides.size(0)} + sides.size(1));
    std::unordered_map<u64, std::uint8_t> codes;
    for (u32 side = 0; side < 2; ++side) {
      for (u32 episode = 0; episode < sides.size(side); ++episode) {
        const u32 end = std::min(sides.episodes[side]->length(episode), sides.levels);
        Member& member = members_.emplace_back(Member{2 * episode + side, end});
        for (u32 level = 0; level < member.head.size(); ++level) {
          const Move move = sides.move(side, episode, level);
          const u64 key = move.seen ^ hashed(0, move.action);
          auto code = codes.find(key);
          if (code == codes.end() && listed_.size() < kUnlisted) {
            code = codes.emplace(key, listed_.size()).first;
            listed_.push_back(move);
          }
          member.head[level] = code != codes.end() ? code->second : kUnlisted;
        }
      }
    }
  }

  WalkResult run() && {
    add_node(members_, 0, {}, 0);
    while (!pending_.empty() && may_go_on()) {
      const Node node = pending_.top();
      pending_.pop();
      visit(node);
    }
    if (likelihood_) likelihood_->settle();
    result_.systems = systems_.conclude();
    result_.actions = actions_.conclude();
    result_.stops = stops_.conclude();
    result_.systems.p_value = alpha_.take_rest().adjusted(result_.systems.p_value);
    add_exact_test();
    result_.could_have_found = gross_evidence_ >= alpha_.log_goal() + kCostOfSpreading;
    double ends = 0;
    for (u32 side = 0; side < 2; ++side) {
      if (side != model_side_) result_.steps[side] = sides_.episodes[side]->steps(sides_.levels);
      if (!sides_.is_recorded(side)) continue;
      const auto steps = static_cast<double>(result_.steps[side]);
      const double share =
          steps > 0 ? static_cast<double>(result_.steps_compared[side]) / steps : 1;
      result_.share_compared = std::max(result_.share_compared, share);
      ends = std::max(ends, ends_compared_[side] / std::max(sides_.size(side), 1U));
    }
    result_.least_share = std::min(result_.share_compared, ends);
    return std::move(result_);
  }

 private:
  /// An episode, with the move that it makes at its history.
  struct Member {
    u32 id;
    /// The level at which it stops being read.
    u32 end;
    /// The places of its first moves in a list, since its rows are not in cache at first.
    std::array<std::uint8_t, 8> head{};
    Token seen = 0;
    u32 action = 0;

    [[nodiscard]] u32 side() const { return id % 2; }
    [[nodiscard]] u32 episode() const { return id / 2; }
  };

  /// A history that is yet to be visited.
  struct Node {
    std::span<Member> members;
    u32 level;
    /// Its node in the support.
    u32 supported;
    HistoryContext context;
    /// The count of histories when its parent was visited.
    u64 parent;
    /// Its grade, and then its place among all nodes.
    std::pair<u32, u64> priority;

    bool operator<(const Node& other) const { return priority < other.priority; }
  };

  /// The members that took one action, or that then showed one observation.
  struct Part {
    u64 outcome = 0;
    std::span<Member> members{};
    std::array<SideCounts, 2> by_half{};
    /// The least of its episodes' lots.
    u64 lot = ~u64{0};

    [[nodiscard]] SideCounts counts() const {
      return {by_half[0][0] + by_half[1][0], by_half[0][1] + by_half[1][1]};
    }
  };

  void add_exact_test() {
    BetResult& systems = result_.systems;
    const auto does_better = [&](double own) {
      const double before = systems.p_value;
      systems.p_value = std::min(before, exact_alpha_.adjusted(own));
      return systems.p_value < before;
    };
    if (exact_ && does_better(exact_->p_value)) systems.winners = {exact_->best};
    if (encoding_.has_actions || !sides_.is_recorded(0) || !sides_.is_recorded(1)) return;
    result_.cases = {sides_.episodes, encoding_.observations, sides_.levels};
    if (!tests_traits(sides_)) return;
    const TraitTest test = test_traits(result_.cases, exact_alpha_.level());
    if (!does_better(test.p_value)) return;
    result_.traits = test;
    // A bet that has not gained would make a witness of noise.
    std::erase_if(systems.winners, [](const auto& winner) { return winner.log_wealth < 0; });
  }

  bool may_go_on() {
    result_.is_cut_short = result_.is_cut_short || !goes_on_();
    return !result_.is_cut_short;
  }
  [[nodiscard]] const Episodes& episodes_of(const Member& member) const {
    return *sides_.episodes[member.side()];
  }
  [[nodiscard]] u64 lot_of(const Member& member) const {
    return episodes_of(member).lot(member.episode());
  }
  [[nodiscard]] double share_of(std::span<const Member> members) const {
    return static_cast<double>(members.size()) / static_cast<double>(members_.size());
  }
  static Continuation history_of(const Member& member, u32 level) {
    return {member.side(), member.episode(), level};
  }
  [[nodiscard]] bool is_read_singly(std::span<const Member> members) const {
    return model_side_ && members.size() < kLeastShared;
  }

  void add_node(std::span<Member> members, u32 level, HistoryContext context, u32 supported) {
    if (members.empty() || level >= sides_.levels) return;
    // The bets on episodes that are read singly are placed late, so no others may come between.
    const u32 grade =
        is_read_singly(members) ? 0 : 1 + static_cast<u32>(kGrades * share_of(members));
    pending_.push({members, level, supported, context, result_.histories, {grade, added_++}});
  }

  /// Symbols are numbered as they turn up, so an order by number would tell the side. The parts
  /// come by lot instead, which tends to put the largest first.
  template <auto kKey>
  [[nodiscard]] std::vector<Part> split(std::span<Member> members) const {
    const auto is_less = [](const Member& a, const Member& b) { return a.*kKey < b.*kKey; };
    boost::sort::pdqsort_branchless(members.begin(), members.end(), is_less);
    std::vector<Part> parts;
    for (Member& member : members) {
      if (parts.empty() || parts.back().outcome != member.*kKey)
        parts.push_back({member.*kKey, {&member, 0}});
      Part& part = parts.back();
      const u64 lot = lot_of(member);
      part.members = {part.members.data(), part.members.size() + 1};
      part.lot = std::min(part.lot, lot);
      ++part.by_half[lot % 2][member.side()];
    }
    std::ranges::sort(parts, {}, &Part::lot);
    return parts;
  }

  void count_compared(const Member& member, u32 from, u32 to) {
    if (to <= from) return;
    result_.depth = std::max(result_.depth, to - resets_);
    if (member.seen != TokenEncoding::kEnd)
      result_.steps_compared[member.side()] += to - std::max(from, resets_);
    if (to == member.end) ++ends_compared_[member.side()];
  }

  void visit(const Node& node) {
    const Continuation history = history_of(node.members[0], node.level);
    const bool follows_parent = node.level > 0 && node.parent == result_.histories;
    ++result_.histories;
    if (model_side_) {
      sides_.forecaster->replay(episodes_of(node.members[0]), history,
                                follows_parent ? node.level - 1 : 0, belief_);
    }
    if (likelihood_ && is_read_singly(node.members)) return read_singly(node, *likelihood_);

    for (Member& member : node.members) {
      const std::uint8_t code =
          node.level < member.head.size() ? member.head[node.level] : kUnlisted;
      const Move move = code != kUnlisted
                            ? listed_[code]
                            : sides_.move(member.side(), member.episode(), node.level);
      member.seen = move.seen;
      member.action = move.action;
    }
    choices_.clear();
    std::array stopping{OutcomeCounts{0, {}}, OutcomeCounts{kStop, {}}};
    for (const Part& edge : split<&Member::action>(node.members)) {
      const auto action = static_cast<u32>(edge.outcome);
      const SideCounts draws = edge.counts();
      for (u32 side = 0; side < 2; ++side)
        stopping[action == kStop ? 1 : 0].shown[side] += draws[side];
      if (action == kStop) continue;
      choices_.push_back({action, draws});
      if (model_side_ ? sides_.forecaster->offers(action) : draws[0] > 0 && draws[1] > 0)
        take_edge(node, action, edge.members, draws);
    }
    if (!sides_.is_recorded(0) || !sides_.is_recorded(1)) return;
    actions_.bet(node.context, 0, choices_, history, share_of(node.members));
    if (stopping[1].shown != SideCounts{})
      stops_.bet(node.context, 0, stopping, history, share_of(node.members));
  }

  void read_singly(const Node& node, LikelihoodBets& likelihood) {
    // Looking at all their rows first fetches those from memory together.
    const std::span<Member> going = std::ranges::partition(node.members, [&](const Member& member) {
      return sides_.move(member.side(), member.episode(), node.level).action == kStop;
    });
    // The file may be sorted, and the clock may stop this partway.
    std::ranges::sort(going, {}, [&](const Member& member) { return lot_of(member); });
    for (const Member& member : going) {
      if (result_.is_cut_short) return;
      const u32 reached = likelihood.read(episodes_of(member), history_of(member, node.level),
                                          member.end, belief_, node.context);
      count_compared(member, node.level, reached);
      gross_evidence_ += stats::gross_evidence(reached - node.level);
    }
  }

  /// Adds the outcomes that only the model has, and its chances. They come in the model's order.
  void add_forecast(u32 side, u32 level, u32 action, std::vector<Part>& parts) const {
    std::map<Token, Part> all;
    for (const Part& part : parts) all[part.outcome] = part;
    for (const auto& [token, shown] : sides_.forecaster->predict(belief_, level, action)) {
      Part& part = all.try_emplace(token, Part{token}).first->second;
      part.by_half[0][side] = part.by_half[1][side] = shown[1];
    }
    parts.clear();
    for (const auto& [token, part] : all) parts.push_back(part);
  }

  [[nodiscard]] bool has_support(const Node& node, SideCounts draws) const {
    const auto is_enough = [&](u32 side) {
      return side == model_side_ ||
             draws[side] >= std::max(kLeastSupport, kLeastSupportShare * sides_.size(side));
    };
    return node.supported != Support::kNoNode && is_enough(0) && is_enough(1) &&
           result_.support.bytes() < max_bytes_ / 8;
  }

  void take_edge(const Node& node, u32 action, std::span<Member> members, SideCounts draws) {
    for (const Member& member : members) count_compared(member, node.level, node.level + 1);
    gross_evidence_ += model_side_ ? stats::gross_evidence(draws[1 - *model_side_])
                                   : stats::gross_evidence(draws[0], draws[1]);
    std::vector<Part> parts = split<&Member::seen>(members);
    if (model_side_) add_forecast(*model_side_, node.level, action, parts);
    Continuation at = history_of(members[0], node.level);
    const bool is_supported = has_support(node, draws);
    outcomes_.clear();
    branches_.clear();
    for (const Part& part : parts) {
      const auto size = static_cast<double>(part.members.size());
      const SideCounts shown =
          model_side_ ? SideCounts{size, part.by_half[0][*model_side_]} : part.counts();
      at.outcome = part.outcome;
      if (model_side_ && shown[1] == 0) systems_.refute(at);
      outcomes_.push_back({part.outcome, shown});
      Support::Branch& branch = branches_.emplace_back(Support::Branch{part.outcome, part.by_half});
      if (shown[0] == 0 || shown[1] == 0 || (part.outcome & TokenEncoding::kTerminated) != 0)
        continue;
      if (is_supported && node.level + 1 < settings_.horizon + resets_ && size >= kLeastSupport)
        branch.child = result_.support.add_node();
      add_node(part.members, node.level + 1, node.context.after({action, part.outcome}),
               branch.child);
    }
    systems_.bet(node.context, action, outcomes_, at, share_of(members));
    if (exact_) exact_->test(outcomes_, draws, at);
    if (is_supported) result_.support.add_edge(node.supported, node.level, action, branches_);
  }

  const Sides& sides_;
  const TokenEncoding& encoding_ = sides_.encoding;
  const RecordedSettings& settings_;
  stats::Ledger alpha_;
  const stats::Ledger exact_alpha_ = alpha_.take(exact_share(sides_));
  const std::function<bool()>& goes_on_;
  const std::optional<u32> model_side_ = sides_.model_side();
  const u32 resets_ = encoding_.reset_step ? 1 : 0;
  const u64 max_bytes_ = settings_.max_memory / 4;
  WalkResult result_{{model_side_, settings_.gamma, encoding_.reset_step}};
  SideCounts ends_compared_{};
  double gross_evidence_ = 0;
  HistoryBets systems_{
      model_side_ ? kLikelihoodLaw : kTwoSampleLaw,
      max_bytes_ / 2,
      {is_a_process(sides_), encoding_.has_actions, encoding_.reads_rewards, encoding_.sizes}};
  HistoryBets actions_{kTwoSampleLaw, max_bytes_ / 8};
  HistoryBets stops_{kTwoSampleLaw, max_bytes_ / 8, {is_a_process(sides_)}};
  std::optional<LikelihoodBets> likelihood_;
  std::optional<HistoryTests> exact_;
  /// Each node's are side by side.
  std::vector<Member> members_;
  std::vector<Move> listed_;
  std::priority_queue<Node> pending_;
  u64 added_ = 0;
  /// At the history that is being visited.
  Belief belief_;
  std::vector<OutcomeCounts> choices_;
  std::vector<OutcomeCounts> outcomes_;
  std::vector<Support::Branch> branches_;
};

}  // namespace

WalkResult walk(const Sides& sides, const RecordedSettings& settings, const stats::Ledger& alpha,
                const std::function<bool()>& goes_on) {
  return Walk(sides, settings, alpha, goes_on).run();
}

}  // namespace tracegap::recorded
