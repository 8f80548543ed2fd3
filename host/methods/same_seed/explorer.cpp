#include "host/methods/same_seed/explorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/systems/live/tester.hpp"

namespace tracegap::same_seed {
namespace {

/// By `Kind`, its share of the steps.
constexpr std::array kShares{2.0, 3.0, 0.5, 5.5};
/// The steps of a short episode, and the least that are taken after a return.
constexpr u32 kBurst = 24;
/// A whole episode may take this many times the steps of all before it, in case it never ends.
constexpr double kWholeGrowth = 3;
/// The chance of a new action at a step. A held one gets further in a game or a robot.
constexpr std::array kRedraws{1.0F, 0.3F, 0.05F};
/// Slot 0 stands for none.
constexpr u32 kSlots = 1 << 18;
/// A feature is rare until it has come more often than this.
constexpr u32 kRareCount = 3;
constexpr std::size_t kMostPlaces = 2048;
/// A real number has 2 to the power of this many levels, or up to twice that, in each sign.
constexpr int kLevelBits = 3;

u32 slot_of(u64 hash, u64 word) {
  return static_cast<u32>(hashed(hash, word) % (kSlots - 1)) + 1;
}

}  // namespace

Explorer::Explorer(Twins& twins, ExplorerSettings settings)
    : twins_(twins),
      settings_(std::move(settings)),
      feature_counts_(kSlots),
      visits_(kSlots),
      successors_(kSlots) {}

Explorer::Kind Explorer::next_kind() const {
  if (settings_.agent_only) return kByAgent;
  Kind next = kWhole;
  for (const Kind kind : {kReturn, kShort, kByAgent}) {
    if ((kind == kReturn && places_.empty()) || (kind == kByAgent && !settings_.agent)) continue;
    if (spent_[kind] / kShares[kind] < spent_[next] / kShares[next]) next = kind;
  }
  return next;
}

double Explorer::staleness(const Place& place) const {
  return static_cast<double>(feature_counts_[place.feature]) * (place.returns + 1) *
         (place.steps + kBurst);
}

u32 Explorer::least_known_action(u64 view, std::span<const std::uint8_t> mask) {
  const std::size_t actions = twins_.layout().listed_actions.size();
  std::tuple<bool, u32, u64, u32> best{true, ~u32{0}, 0, 0};
  for (u32 action = 0; action < actions; ++action) {
    const bool is_barred = mask.size() == actions && mask[action] == 0;
    best = std::min(best, {is_barred, visits_[successors_[slot_of(view, action)]], draw(), action});
  }
  return std::get<3>(best);
}

u32 Explorer::feature_of(u32 place, double value) {
  if (std::isfinite(value) && value != std::floor(value)) {
    sizes_.resize(std::max<std::size_t>(sizes_.size(), place + 1));
    sizes_[place] = std::max(sizes_[place], std::abs(value));
    const int scale = kLevelBits - std::ilogb(sizes_[place]);
    value = std::ldexp(std::floor(std::ldexp(value, scale)), -scale);
  }
  return slot_of(hashed(0, place), std::bit_cast<u64>(value));
}

void Explorer::learn(const TwinEpisodes& played, std::size_t from) {
  const auto route = std::make_shared<const Route>(played.route());
  const std::vector<Moment>& moments = played.sides[0].moments;
  for (std::size_t step = from; step + (played.parting ? 1 : 0) < moments.size(); ++step) {
    const live::Observation& shown = moments[step].shown;
    u32 rarest = slot_of(live::hash_of_bytes(shown.symbol), live::hash_of_bytes(shown.mask));
    ++feature_counts_[rarest];
    for (const auto& [place, value] : moments[step].changes) {
      const u32 feature = feature_of(place, value);
      if (++feature_counts_[feature] < feature_counts_[rarest]) rarest = feature;
    }
    if (feature_counts_[rarest] <= kRareCount && shown.ending == Ending::kNone &&
        step < settings_.episode_limit)
      places_.push_back({route, static_cast<u32>(step), rarest});
  }
  if (places_.size() <= kMostPlaces) return;
  std::ranges::stable_sort(places_, {}, [&](const Place& place) { return staleness(place); });
  places_.resize(kMostPlaces / 2);
}

std::optional<TwinEpisodes> Explorer::next() {
  const Kind kind = next_kind();
  // 31 bits, which every simulator takes.
  Route route{draw() >> 33};
  double length = kind == kShort ? kBurst : 2 * kBurst + kWholeGrowth * spent_[kind];
  if (kind == kReturn) {
    Place& place =
        *std::ranges::min_element(places_, {}, [&](const Place& it) { return staleness(it); });
    ++place.returns;
    route = {place.route->seed,
             {place.route->actions.begin(), place.route->actions.begin() + place.steps}};
    length = place.steps + std::max(kBurst, place.steps);
  }
  const Tester tester{static_cast<u32>(std::min<double>(length, settings_.episode_limit)),
                      {{0, static_cast<u32>(draw()), kRedraws[draw() % kRedraws.size()]}}};
  const bool is_listed = twins_.layout().action_ranges.empty();
  const bool seeks_the_unknown = kind != kByAgent && is_listed && draw() % 2 == 0;
  Actor actor;
  u32 last_move = 0;
  auto played = twins_.play(route, [&](live::TimeStep& step, u64 view) {
    if (!actor) actor = kind == kByAgent ? settings_.agent() : actor_for(tester, twins_.layout());
    const u32 here = slot_of(view, ~u64{0});
    ++visits_[here];
    successors_[last_move] = here;
    if (step.step == tester.length || !actor(step, step.action)) return false;
    if (seeks_the_unknown) step.action[0] = least_known_action(view, step.mask);
    if (is_listed) last_move = slot_of(view, static_cast<u64>(step.action[0]));
    // Should the action end the episode, it counts as leading nowhere new.
    successors_[last_move] = here;
    return true;
  });
  if (!played) return std::nullopt;
  spent_[kind] += static_cast<double>(played->length() + 1);
  learn(*played, kind == kReturn ? route.actions.size() + 1 : 0);
  return played;
}

}  // namespace tracegap::same_seed
