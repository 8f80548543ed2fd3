#include "tracegap/log.hpp"

#include <utility>

#include "host/base/checks.hpp"
#include "host/logs/log_data.hpp"

namespace tracegap {
namespace logs {
namespace {

/// Carries a log or a sampler through what takes any system.
class Recording final : public Simulator {
 public:
  Recording(std::string name, std::optional<Log> log, DrawEpisodesWhile draw)
      : name_(std::move(name)), log_(std::move(log)), draw_(std::move(draw)) {}

  [[nodiscard]] const std::optional<Log>& log() const { return log_; }
  [[nodiscard]] const DrawEpisodesWhile& draw() const { return draw_; }

  [[nodiscard]] Description describe() const override {
    const bool has_actions = log_ && log_->actions().size() > 0;
    return {name_, has_actions ? log_->actions() : Symbols(1), 1,
            log_ && log_->observed_at_reset()};
  }
  void seed(std::uint64_t /*seed*/) override { refuse(); }
  void reset(std::span<Sighting> /*sightings*/) override { refuse(); }
  void step(std::span<const std::uint32_t> /*actions*/,
            std::span<Sighting> /*sightings*/) override {
    refuse();
  }
  std::string observation_name(std::uint64_t /*observation*/) override { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    throw Error(name_ + (log_ ? " is a log" : " is a sampler") +
                ", which cannot be told what to do. Use 'compare' or 'diff'.");
  }

  std::string name_;
  std::optional<Log> log_;
  DrawEpisodesWhile draw_;
};

const Recording* recording_in(const AnySystem& system) {
  const auto* simulator = std::get_if<std::shared_ptr<Simulator>>(&system);
  return simulator != nullptr ? dynamic_cast<const Recording*>(simulator->get()) : nullptr;
}

}  // namespace

Log part_of(const Log& log, std::span<const u32> episodes) {
  const LogData& whole = log.data();
  LogData part = whole;
  part.starts = {0};
  part.ids = {};
  part.terminated.clear();
  PackedColumn rows;
  for (const u32 episode : episodes) {
    for (u32 row = whole.starts[episode]; row < whole.starts[episode + 1]; ++row) rows.add(row);
    part.starts.push_back(static_cast<u32>(rows.size()));
    part.ids.intern(whole.ids[episode]);
    part.terminated.push_back(whole.terminated[episode]);
  }
  for (Series* series : {&part.actions, &part.observations, &part.rewards}) series->select(rows);
  return Log(std::make_shared<const LogData>(std::move(part)));
}

const DrawEpisodesWhile* sampler_in(const AnySystem& system) {
  const Recording* recording = recording_in(system);
  return recording != nullptr && recording->draw() ? &recording->draw() : nullptr;
}

bool is_recorded(const AnySystem& system) {
  return recording_in(system) != nullptr;
}

}  // namespace logs

double LogData::reward(u64 row) const {
  if (rewards.is_real()) return rewards.numbers[0][row];
  return rewards.is_absent() || rewards.is_blank(row) ? 0 : reward_values[rewards.symbol(row)];
}

const std::string& Log::name() const {
  return data_->name;
}

std::size_t Log::episodes() const {
  return data_->episodes();
}

std::uint64_t Log::steps() const {
  return data_->starts.back() - (observed_at_reset() ? episodes() : 0);
}

const Symbols& Log::actions() const {
  return data_->actions.names;
}

const Symbols& Log::observations() const {
  return data_->observations.names;
}

bool Log::is_continuous() const {
  return data_->actions.is_real() || data_->observations.is_real();
}

bool Log::observed_at_reset() const {
  return data_->observed_at_reset;
}

bool Log::has_rewards() const {
  return !data_->rewards.is_absent();
}

bool Log::has_endings() const {
  return data_->has_endings;
}

const std::vector<std::string>& Log::notes() const {
  return data_->notes;
}

LoggedEpisode Log::episode(std::size_t index) const {
  if (is_continuous()) throw Error(name() + " holds real numbers, and this needs symbols.");
  if (index >= episodes()) throw Error(name() + " has no episode at that index.");
  const LogData& log = *data_;
  LoggedEpisode episode{.id = std::string(log.ids[static_cast<u32>(index)]),
                        .terminated = log.terminated[index]};
  u32 row = log.starts[index];
  if (log.observed_at_reset) episode.reset = log.observations.symbol(row++);
  episode.steps.reserve(log.starts[index + 1] - row);
  for (; row < log.starts[index + 1]; ++row) {
    episode.steps.push_back({log.actions.is_absent() ? 0 : log.actions.symbol(row),
                             log.observations.symbol(row), log.reward(row)});
  }
  return episode;
}

Log::operator AnySystem() const {
  return std::make_shared<logs::Recording>(name(), *this, nullptr);
}

std::optional<Log> log_in(const AnySystem& system) {
  const logs::Recording* recording = logs::recording_in(system);
  return recording != nullptr ? recording->log() : std::nullopt;
}

AnySystem sampler_system(std::string name, DrawEpisodes draw) {
  require(static_cast<bool>(draw), "a sampler needs a function to draw with.");
  return sampler_system(std::move(name),
                        [draw = std::move(draw)](std::size_t count, std::uint64_t seed,
                                                 const std::function<bool()>& /*goes_on*/) {
                          return draw(count, seed);
                        });
}

AnySystem sampler_system(std::string name, DrawEpisodesWhile draw) {
  require(static_cast<bool>(draw), "a sampler needs a function to draw with.");
  return std::make_shared<logs::Recording>(std::move(name), std::nullopt, std::move(draw));
}

}  // namespace tracegap
