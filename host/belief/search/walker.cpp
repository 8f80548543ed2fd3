#include "host/belief/search/walker.hpp"

#include <algorithm>

namespace tracegap::belief {
namespace {

using kernels::beliefs::Alone;
using kernels::beliefs::node_at;
using kernels::beliefs::Visit;

/// A piece's beliefs should still be in the cache when its children come.
constexpr std::size_t kPieceTasks = 32;
constexpr u64 kPieceBytes = 32 << 10;
/// A thread takes this many cells at once.
constexpr u32 kCellsAtOnce = 512;
/// In nanoseconds.
constexpr u64 kWorkBetweenReports = 100'000;
constexpr u64 kWorkBetweenPolls = 500'000;

}  // namespace

void TaskLevel::take_over(TaskLevel& other) {
  for (Task task : other.tasks) {
    task.beliefs += beliefs.size();
    tasks.push_back(task);
  }
  beliefs.insert(beliefs.end(), other.beliefs.begin(), other.beliefs.end());
  other.clear();
}

void TaskLevel::back_up(const PassState& state, u32 depth) {
  for (const Task& task : tasks) {
    if (task.has_branched != 0)
      Visit(state.cells, state.pairs[task.pair], task, depth).back_up(Alone{});
  }
  clear();
}

void TaskLevel::clear() {
  tasks.clear();
  beliefs.clear();
  taken = 0;
}

Walker::Walker(PassState& state, u32 most_steps, u64 level_bytes)
    : state_(state), level_bytes_(std::min(level_bytes, kPieceBytes)), levels_(most_steps + 1) {}

void Walker::work_off(const Task& task, const TaskLevel& level, u32 depth) {
  if (has_spent(task.pair)) return;
  TaskLevel& own = levels_[depth];
  visit(own.tasks.emplace_back(task), level, depth);
  own.taken = 1;
  kernels::beliefs::work_off(*this, depth + 1, [&] {
    if (work_ >= kWorkBetweenReports) report(task.pair);
    return may_go_on() && !has_spent(task.pair);
  });
  back_up(depth);
  report(task.pair);
}

TaskLevel& Walker::visit_alone(Task& task, const TaskLevel& level, u32 depth) {
  if (!has_spent(task.pair)) visit(task, level, depth);
  report(task.pair);
  return levels_[depth + 1];
}

void Walker::plant(u32 pair, std::span<const IndexedStep> trace) {
  levels_[0].tasks.push_back(kernels::beliefs::root_task(pair, 0));
  u32 depth = 0;
  for (; !levels_[depth].tasks.empty(); ++depth) {
    visit(levels_[depth].tasks.front(), levels_[depth], depth,
          depth < trace.size() ? &trace[depth] : nullptr);
  }
  while (depth > 0) back_up(--depth);
  report(pair);
}

void Walker::report(u32 pair) {
  std::atomic_ref(state_.pairs[pair].histories) += std::exchange(histories_, 0);
  state_.work += work_;
  work_since_poll_ += std::exchange(work_, 0);
}

bool Walker::has_spent(u32 pair) const {
  Pair& counted = state_.pairs[pair];
  return histories_ + std::atomic_ref(counted.histories).load() >= counted.most_histories;
}

bool Walker::may_go_on() {
  if (work_since_poll_ >= kWorkBetweenPolls) {
    work_since_poll_ = 0;
    if (!(*state_.keep_going)()) state_.is_stopped = true;
  }
  return !state_.is_stopped;
}

u32 Walker::descend(u32 from) {
  u32 depth = from;
  for (; !is_exhausted(depth); ++depth) {
    TaskLevel& level = levels_[depth];
    while (!level.is_exhausted() && levels_[depth + 1].has_room(kPieceTasks, level_bytes_) &&
           (level.taken == 0 || work_ < kWorkBetweenReports))
      visit(level.tasks[level.taken++], level, depth);
  }
  return depth;
}

u32 Walker::allocate(u32 cells) {
  if (cells_left_ < cells) {
    const u32 wanted = std::max(cells, kCellsAtOnce);
    const u64 first = state_.used.fetch_add(wanted);
    if (first + wanted > state_.room) {
      state_.is_stopped = true;
      return 0;
    }
    next_cell_ = static_cast<u32>(first);
    cells_left_ = wanted;
  }
  cells_left_ -= cells;
  return std::exchange(next_cell_, next_cell_ + cells);
}

void Walker::queue(Task task) {
  if (!beliefs_in_next_) {
    beliefs_in_next_ = next_->beliefs.size();
    for (const Belief& belief : beliefs_)
      next_->beliefs.insert(next_->beliefs.end(), belief.begin(), belief.end());
  }
  task.beliefs = *beliefs_in_next_;
  for (std::size_t side = 0; side < 2; ++side)
    task.sizes[side] = static_cast<u32>(beliefs_[side].size());
  next_->tasks.push_back(task);
}

void Walker::update(const Task& task, const TaskLevel& level, u32 depth) {
  const Predictors& systems = *state_.systems[task.pair];
  for (std::size_t side = 0; side < 2; ++side) {
    if (depth == 0) {
      beliefs_[side].assign(systems[side].start().begin(), systems[side].start().end());
      continue;
    }
    const BeliefView before(level.beliefs.data() + task.beliefs + side * task.sizes[0],
                            task.sizes[side]);
    systems[side].advance_unsorted(before, task.action, task.observation, beliefs_[side]);
  }
}

void Walker::visit(Task& task, const TaskLevel& level, u32 depth, const IndexedStep* wanted) {
  const Pair& pair = state_.pairs[task.pair];
  const Predictors& systems = *state_.systems[task.pair];
  const Visit visit(state_.cells, pair, task, depth);
  const u32 actions = visit.choices();
  const bool is_leaf = visit.node().edges == 0;
  if (efforts_.size() < actions) {
    efforts_.resize(actions);
    scored_.resize(actions);
  }
  if (is_leaf) {
    update(task, level, depth);
    work_ += forecaster_.foresee(systems, beliefs_, 0, actions);
    for (u32 action = 0; action < actions; ++action)
      scored_[action] = visit.score(Alone{}, forecaster_[action]);
    ++histories_;
  }
  const bool is_due =
      visit.appraise(Alone{}, is_leaf ? scored_.data() : visit.edges(), efforts_.data());
  if (!is_due && wanted == nullptr) return;
  if (is_leaf && !visit.keep(Alone{}, scored_.data(), *this)) return;
  if (!is_leaf) update(task, level, depth);
  task.has_branched = 1;
  next_ = &levels_[depth + 1];
  beliefs_in_next_.reset();
  if (children_.size() < pair.observations) children_.resize(pair.observations);
  const IndexedStep forced = wanted != nullptr ? *wanted : IndexedStep{actions, 0};
  for (u32 action = 0; action < actions; ++action) {
    if (efforts_[action] == 0 && action != forced.action) continue;
    if (!is_leaf) work_ += forecaster_.foresee(systems, beliefs_, action, 1);
    branch(visit, action, forecaster_[is_leaf ? action : 0],
           action == forced.action ? forced.observation : kernels::beliefs::kNoObservation);
  }
}

void Walker::branch(const Visit& visit, u32 action, const kernels::beliefs::Forecast& forecast,
                    u32 wanted) {
  const auto note_children = [&, first = visit.edges()[action].child](bool are_present) {
    for (u32 child = first; child != 0; child = node_at(state_.cells, child).sibling)
      children_[node_at(state_.cells, child).observation] = are_present ? child : 0;
  };
  note_children(true);
  visit.branch(Alone{}, action, efforts_[action], forecast, *this, wanted);
  note_children(false);
}

}  // namespace tracegap::belief
