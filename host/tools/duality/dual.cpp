#include "host/tools/duality/dual.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "host/systems/model/names.hpp"
#include "host/tools/duality/column_index.hpp"

namespace tracegap {
namespace duality {
namespace {

/// Breadth first by the number of actions. A class is visited again if it turns up with fewer
/// observations, since more can then be put before it.
class DualBuilder {
 public:
  DualBuilder(const Subject& subject, std::size_t most_nodes)
      : subject_(subject), most_nodes_(most_nodes), columns_(subject) {
    machine_.columns = names_of(subject.model.states());
    machine_.depth = subject.machine_depth();
  }

  Machine build() && {
    const Column certain(subject_.states(), 1);
    for (const IndexedStep& test : subject_.output_tests()) reach(test, certain, {{}, kNone, 0, 0});
    extend({{}, kNone, 0, 0}, certain);
    for (; !waiting_.empty() && machine_.end != Machine::End::kSize; waiting_.pop_front()) {
      extend(waiting_.front(), columns_[waiting_.front().node]);
    }
    for (u32 node = 0; node < columns_.size(); ++node)
      machine_.nodes[node].predictions = std::move(columns_[node]);
    return std::move(machine_);
  }

 private:
  struct Visit {
    Steps steps;
    u32 node;
    u32 actions;
    u32 observations;
  };

  void extend(const Visit& visit, const Column& column) {
    std::vector<Machine::Edge> edges;
    for (u32 action = 0; action < subject_.actions() && machine_.end != Machine::End::kSize;
         ++action) {
      if (visit.node != kNone) {
        const u32 next = reach({action, kNone}, column, visit);
        if (next != kNone) edges.push_back({subject_.own.actions[action], "", next});
      }
      for (u32 seen = 0;
           visit.observations < subject_.options.tests && seen < subject_.own.observations.size() &&
           machine_.end != Machine::End::kSize;
           ++seen) {
        reach({action, seen}, column, visit);
      }
    }
    if (visit.node != kNone && edges.size() > machine_.nodes[visit.node].edges.size())
      machine_.nodes[visit.node].edges = std::move(edges);
  }

  /// The class of the step followed by the visit's experiment, or `kNone` past a limit.
  u32 reach(const IndexedStep& step, const Column& after, const Visit& from) {
    Column column = subject_.prepend(step, after);
    const std::vector<u32> known = columns_.find(column);
    Visit visit{{step},
                known.empty() ? columns_.size() : known[0],
                from.actions + (step.action != kNone ? 1 : 0),
                from.observations + (step.observation != kNone ? 1 : 0)};
    if (!known.empty() && visit.observations >= fewest_observations_[visit.node]) return visit.node;
    visit.steps.insert(visit.steps.end(), from.steps.begin(), from.steps.end());
    if (known.empty()) {
      const bool is_full =
          columns_.size() > 0 && (columns_.size() >= most_nodes_ || bytes_ > subject_.room);
      if (is_full || visit.actions > machine_.depth) {
        machine_.end = std::max(machine_.end, is_full ? Machine::End::kSize : Machine::End::kDepth);
        return kNone;
      }
      bytes_ += node_bytes(column.size(), subject_.actions()) + kStepBytes * visit.steps.size();
      columns_.add(std::move(column));
      machine_.nodes.push_back({subject_.spell(visit.steps)});
      fewest_observations_.push_back(0);
    }
    fewest_observations_[visit.node] = visit.observations;
    return waiting_.emplace_back(std::move(visit)).node;
  }

  const Subject& subject_;
  std::size_t most_nodes_;
  u64 bytes_ = 0;
  Machine machine_;
  ColumnIndex columns_;
  std::vector<u32> fewest_observations_;
  std::deque<Visit> waiting_;
};

}  // namespace

Machine build_dual(const Subject& subject, std::size_t most_nodes) {
  return DualBuilder(subject, most_nodes).build();
}

}  // namespace duality

Machine dual(const Model& model, const DualityOptions& options) {
  return duality::build_dual(duality::Subject(model, options), options.max_states);
}

}  // namespace tracegap
