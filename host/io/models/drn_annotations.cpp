#include "host/io/models/drn_annotations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

/// Storm adds these by itself, and one for each expression in the properties it was given.
bool is_automatic(std::string_view label) {
  constexpr std::array<std::string_view, 7> kWords{
      "init", "deadlock", "out_of_bounds", "overlap_guards", "unexplored", "true", "false"};
  return label.starts_with('(') || label.starts_with('!') ||
         std::ranges::any_of(kWords, [&](auto word) { return same_but_for_case(label, word); });
}

}  // namespace

std::string_view take_drn_word(std::string_view& text) {
  const bool quoted = text.starts_with('"');
  std::size_t end = std::min(quoted ? text.find('"', 1) : text.find_first_of(" \t"), text.size());
  if (!quoted && text.substr(0, end).find('(') != std::string_view::npos) {
    std::ptrdiff_t depth = 0;
    for (end = 0; end < text.size() && (depth > 0 || (text[end] != ' ' && text[end] != '\t'));
         ++end)
      depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
  }
  const std::string_view word = quoted ? text.substr(1, end - 1) : text.substr(0, end);
  text = trimmed(text.substr(std::min(end + 1, text.size())));
  return word;
}

DrnLabels::DrnLabels(const ReadOptions& options, bool is_pomdp)
    : shows_all_(options.observe_labels && options.labels.empty()),
      chosen_(options.labels),
      shows_(is_pomdp                         ? Numbering::Shows::kClass
             : shows_all_ || !chosen_.empty() ? Numbering::Shows::kLabels
                                              : Numbering::Shows::kState) {}

bool DrnLabels::is_shown(std::string_view label) const {
  return shows_all_ ? !is_automatic(label) : std::ranges::count(chosen_, label) != 0;
}

void DrnLabels::add_state(u64 number, const std::set<std::string_view>& labels) {
  Numbering::Observation own;
  for (const std::string_view label : labels) {
    if (!seen_.contains(label)) seen_.emplace(label);
    if (is_shown(label)) {
      own.shown_labels.append(own.shown_labels.empty() ? "" : "&").append(label);
    } else if (!is_automatic(label)) {
      own.hidden_labels.emplace_back(label);
    }
  }
  std::string name = shows_ == Numbering::Shows::kLabels ? "" : std::to_string(number);
  name.append(name.empty() || own.shown_labels.empty() ? "" : "&").append(own.shown_labels);
  const auto [entry, fresh] = kinds_.try_emplace(name.empty() ? "(no label)" : name,
                                                 Kind{static_cast<u32>(kinds_.size()), own});
  std::erase_if(entry->second.labels.hidden_labels,
                [&](const std::string& label) { return !labels.contains(label); });
  kind_of_.push_back(entry->second.index);
}

Numbering DrnLabels::finish(MachineFile& file) && {
  Numbering numbering;
  numbering.shows = shows_;
  std::vector<u32> observation(kinds_.size());
  for (auto& [name, kind] : kinds_) {
    observation[kind.index] = file.observations.index(name);
    numbering.observations.push_back(std::move(kind.labels));
  }
  for (const u32 kind : kind_of_) file.outputs.push_back(observation[kind]);
  numbering.observation_of = file.outputs;

  std::array<std::vector<std::string>, 2> left_out;
  for (const std::string& label : seen_) {
    if (!is_shown(label) && !same_but_for_case(label, "init"))
      left_out[is_automatic(label) ? 1 : 0].push_back(label);
  }
  for (const std::string& label : chosen_) {
    if (!seen_.contains(label)) numbering.missing_labels.push_back(label);
  }
  const auto note = [&](std::string_view before, const std::vector<std::string>& labels,
                        std::string_view after) {
    if (!labels.empty())
      file.notes.push_back(
          fmt::format("{}: {}: {}.{}", file.name, before, list_names(labels), after));
  };
  note("these labels are not shown", left_out[0],
       chosen_.empty() ? " `observe_labels` or `labels` shows them." : "");
  note("these labels are Storm's own, and are not shown", left_out[1], " `labels` may name them.");
  note("`labels` names some that no state has", numbering.missing_labels, "");
  return numbering;
}

void DrnRewards::declare(std::string_view line) {
  names_.clear();
  for (const std::string_view name : split(line)) names_.emplace_back(name);
  unnamed_place_ = line.starts_with(' ') ? 0 : split(line.substr(0, line.find("  "))).size();
}

std::optional<std::string> DrnRewards::fault_in_count(std::size_t count) {
  if (!std::exchange(settled_, true)) {
    if (count == names_.size() + 1)
      names_.insert(names_.begin() + static_cast<std::ptrdiff_t>(unnamed_place_), "(unnamed)");
    for (const bool undeclared = names_.empty(); undeclared && names_.size() < count;)
      names_.push_back(fmt::format("#{}", names_.size() + 1));
  }
  if (count == names_.size()) return std::nullopt;
  return fmt::format("there are {} rewards here, but {} reward models ({}). Give one for each.",
                     count, names_.size(), list_names(names_));
}

u32 DrnRewards::number_of(const std::vector<double>& rewards) {
  return numbers_.try_emplace(rewards, numbers_.size()).first->second;
}

void DrnRewards::finish(ModelData& model, const std::string& chosen) && {
  std::vector<std::vector<double>> lists(numbers_.size());
  for (const auto& [list, number] : numbers_) {
    lists[number] = list;
    lists[number].resize(std::max<std::size_t>(names_.size(), 1));
  }
  // A choice pays the same whatever comes of it, so each row has just the one entry.
  Rows<Weighted> rewards;
  for (std::size_t row = 0; row < model.rewards.size(); ++row) {
    const std::vector<double>& list = lists[static_cast<u32>(model.rewards[row][0].weight)];
    rewards.add_row(std::array{Weighted{kAnyObservation, list[0]}});
    if (names_.size() > 1) model.reward_models.values.push_back(list);
  }
  model.rewards = std::move(rewards);
  if (!names_.empty()) model.states_rewards = true;
  model.reward_models.names = std::move(names_);
  choose_reward_model(model, chosen);
}

void choose_reward_model(ModelData& model, const std::string& chosen) {
  const auto& [names, values] = model.reward_models;
  const std::optional<u32> kept = chosen.empty() ? 0 : NameIndex(names).find(chosen);
  if (!kept) {
    throw InputError(model.name, 0,
                     fmt::format("`reward_model` names '{}', which it does not have. It has: {}.",
                                 chosen, list_names(names)));
  }
  if (values.empty()) return;
  if (chosen.empty()) {
    model.notes.push_back(
        fmt::format("{}: it has several reward models ({}). Between two DRN files they match "
                    "by name; alone it pays '{}'. `reward_model` chooses one.",
                    model.name, list_names(names), names[0]));
    return;
  }
  model.notes.push_back(fmt::format("{}: of its reward models ({}), all but '{}' are left out.",
                                    model.name, list_names(names), names[*kept]));
  model.rewards = {};
  for (const std::vector<double>& paid : values)
    model.rewards.add_row(std::array{Weighted{kAnyObservation, paid[*kept]}});
  model.reward_models = {{names[*kept]}, {}};
}

}  // namespace tracegap::formats
