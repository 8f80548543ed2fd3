// Storm's explicit format.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/machine.hpp"
#include "host/io/models/registry.hpp"

namespace tracegap::formats {
namespace {

/// Takes the first word off the text. One in quotes or in parentheses may hold blanks.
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

/// Storm adds these by itself, and one for each expression in the properties it was given.
bool is_automatic(std::string_view label) {
  constexpr std::array<std::string_view, 7> kWords{
      "init", "deadlock", "out_of_bounds", "overlap_guards", "unexplored", "true", "false"};
  return label.starts_with('(') || label.starts_with('!') ||
         std::ranges::any_of(kWords, [&](auto word) { return same_but_for_case(label, word); });
}

/// Decides what each state shows.
class DrnLabels {
 public:
  DrnLabels(const ReadOptions& options, bool is_pomdp)
      : shows_all_(options.observe_labels && options.labels.empty()),
        chosen_(options.labels),
        shows_(is_pomdp                         ? Numbering::Shows::kClass
               : shows_all_ || !chosen_.empty() ? Numbering::Shows::kLabels
                                                : Numbering::Shows::kState) {}

  [[nodiscard]] bool shows_state() const { return shows_ == Numbering::Shows::kState; }

  /// `number` is the state's own, or in a POMDP its observation's.
  void add_state(u64 number, const std::set<std::string_view>& labels) {
    Numbering::Observation own;
    for (const std::string_view label : labels) {
      seen_.insert(label);
      if (is_shown(label)) {
        own.shown_labels.append(own.shown_labels.empty() ? "" : "&").append(label);
      } else if (!is_automatic(label)) {
        own.hidden_labels.emplace_back(label);
      }
    }
    std::string name = shows_ == Numbering::Shows::kLabels ? "" : std::to_string(number);
    name.append(name.empty() || own.shown_labels.empty() ? "" : "&").append(own.shown_labels);
    if (name.empty()) name = "(no label)";
    const auto entry = observations_.try_emplace({name.size(), name}, own).first;
    std::erase_if(entry->second.hidden_labels,
                  [&](const std::string& label) { return !labels.contains(label); });
    shown_by_state_.push_back(&entry->first.second);
  }

  /// Gives the file its observations and outputs, and notes the labels that are not shown.
  Numbering finish(MachineFile& file) && {
    Numbering numbering;
    numbering.shows = shows_;
    for (auto& [key, labels] : observations_) {
      file.observations.intern(key.second);
      numbering.observations.push_back(std::move(labels));
    }
    for (const std::string* name : shown_by_state_)
      file.outputs.push_back(file.observations.intern(*name));
    numbering.observation_of = file.outputs;

    std::array<std::vector<std::string>, 2> left_out;
    for (const std::string_view label : seen_) {
      if (!is_shown(label) && !same_but_for_case(label, "init"))
        left_out[is_automatic(label) ? 1 : 0].emplace_back(label);
    }
    for (const std::string& label : chosen_) {
      if (!seen_.contains(label)) numbering.missing_labels.push_back(label);
    }
    const auto note = [&](std::string_view before, const auto& labels, std::string_view after) {
      if (!labels.empty()) file.note("{}: {}.{}", before, list_names(labels), after);
    };
    note("these labels are not shown", left_out[0],
         chosen_.empty() ? " `observe_labels` or `labels` shows them." : "");
    note("these labels are Storm's own, and are not shown", left_out[1],
         " `labels` may name them.");
    note("`labels` names some that no state has", numbering.missing_labels, "");
    return numbering;
  }

 private:
  [[nodiscard]] bool is_shown(std::string_view label) const {
    return shows_all_ ? !is_automatic(label) : std::ranges::count(chosen_, label) != 0;
  }

  bool shows_all_;
  std::vector<std::string> chosen_;
  Numbering::Shows shows_;
  /// By length and name, so in the order of their numbers, which is what `match=index` goes by.
  std::map<std::pair<std::size_t, std::string>, Numbering::Observation> observations_;
  std::vector<const std::string*> shown_by_state_;
  std::set<std::string_view> seen_;
};

class DrnReader {
 public:
  DrnReader(std::string_view text, const std::string& name) : rest_(text) { here_.file = name; }

  ModelData read(const ReadOptions& options) && {
    read_header();
    DrnLabels labels(options, type_ == "pomdp");
    while (next_line()) {
      std::string_view rest = line_;
      const std::string_view keyword = take_drn_word(rest);
      if (same_but_for_case(keyword, "state")) {
        read_state(rest, labels);
      } else if (same_but_for_case(keyword, "action")) {
        read_action(rest);
      } else {
        read_transition();
      }
    }
    close_choice();
    check_count("@nr_states", declared_states_, states_);
    check_count("@nr_choices", declared_choices_.value_or(choices_), choices_);
    here_.check(!file_.start.empty(),
                "no state has the label 'init'. Give it to the state that the model starts in.");
    if (file_.start.size() > 1)
      file_.note("several states are initial, so each is taken to be as likely.");
    normalise(file_.start);
    if (has_repeated_names_)
      file_.note("some choices of one state have no name of their own, and go by their position.");
    file_.states = Symbols(states_);
    Numbering numbering = std::move(labels).finish(file_);
    numbering.action_stems = std::move(stems_);
    ModelData model = build_machine(std::move(file_));
    model.numbering = std::move(numbering);
    put_rewards_in(model);
    choose_reward_model(model, options.reward_model);
    for (Symbols* symbols : {&model.actions, &model.observations}) {
      if (names_of(*symbols) == names_of(Symbols(symbols->size())))
        *symbols = Symbols(symbols->size());
    }
    return model;
  }

 private:
  /// Skips blank lines and comments.
  bool next_line() {
    if (std::exchange(held_, false)) return true;
    while (!rest_.empty()) {
      whole_line_ = take_line(rest_);
      line_ = trimmed(whole_line_);
      ++here_.line;
      if (!line_.empty() && !line_.starts_with("//")) return true;
    }
    return false;
  }

  /// What follows a header word, on its line or the next. It may be empty.
  std::string_view header_value(std::string_view same_line) {
    if (!same_line.empty() || !next_line()) return same_line;
    held_ = line_.starts_with('@');
    return held_ ? "" : line_;
  }

  [[nodiscard]] u32 whole_number(std::string_view word, u64 most, std::string_view what) const {
    const u64 count = here_.read_count(word);
    here_.check(count <= most,
                "{} is {:.40}, and can be at most {}. Correct it, or use a smaller model.", what,
                word, most);
    return static_cast<u32>(count);
  }

  void read_header() {
    while (next_line() && !same_but_for_case(line_, "@model")) {
      const std::size_t end = std::min(line_.find_first_of(": \t"), line_.size());
      const std::string key = lowercase(line_.substr(0, end));
      const std::string_view value =
          trimmed(line_.substr(std::min(line_.find_first_not_of(": \t", end), line_.size())));
      if (key == "@type") {
        type_ = lowercase(header_value(value));
        here_.check(type_ == "pomdp" || type_ == "mdp" || type_ == "dtmc",
                    "a model of type '{:.40}' is not read. Give a POMDP, an MDP or a DTMC.", value);
      } else if (key == "@value_type") {
        refuse_intervals(lowercase(header_value(value)).find("interval") != std::string::npos);
      } else if (key == "@parameters") {
        here_.check(header_value(value).empty(),
                    "this model is parametric. Export it with values for its parameters.");
      } else if (key == "@reward_models") {
        // Storm writes a blank after each name, and one name may be empty.
        std::string_view names = header_value(value);
        if (!names.empty() && value.empty()) names = whole_line_;
        reward_names_.clear();
        for (const std::string_view name : split(names)) reward_names_.emplace_back(name);
        unnamed_place_ =
            names.starts_with(' ') ? 0 : std::ssize(split(names.substr(0, names.find("  "))));
      } else if (key == "@nr_states") {
        declared_states_ =
            whole_number(header_value(value), limits::kStates, "the number of states");
      } else if (key == "@nr_choices") {
        declared_choices_ =
            whole_number(header_value(value), limits::kTableEntries, "the number of choices");
      } else if (key.starts_with('$')) {
        static_cast<void>(number(placeholders_[line_.substr(0, end)] = value));
      } else if (key != "@placeholders" && (key.starts_with('@') || !type_.empty())) {
        here_.fail("'{:.40}' is not a header line of DRN. Remove it, or put '@model' before it.",
                   line_);
      }
    }
    here_.check(!type_.empty() && declared_states_ > 0,
                "the header needs '@type' and '@nr_states' before '@model'. Add them.");
  }

  void refuse_intervals(bool has_some) const {
    here_.check(!has_some,
                "its probabilities are intervals, so this is a family of models, not one. Pick a "
                "value from each.");
  }

  [[nodiscard]] std::string_view spelt_out(std::string_view word) const {
    const auto known = placeholders_.find(word);
    return known != placeholders_.end() ? known->second : word;
  }

  [[nodiscard]] double number(std::string_view word) const {
    refuse_intervals(word.starts_with('['));
    return here_.read_number(spelt_out(word), true);
  }

  /// Takes a part in brackets off the text, if it begins with one.
  std::optional<std::string_view> take_bracketed(std::string_view& text, char open,
                                                 char close) const {
    if (!text.starts_with(open)) return std::nullopt;
    const std::size_t end = text.find(close);
    here_.check(end != std::string_view::npos, "this '{}' has no '{}'. Add it.", open, close);
    const std::string_view inside = trimmed(text.substr(1, end - 1));
    text = trimmed(text.substr(end + 1));
    return inside;
  }

  /// Adds the rewards that the text begins with, if any. The first list settles their count.
  void take_rewards(std::string_view& text, std::vector<double>& sums) {
    const std::string_view list = take_bracketed(text, '[', ']').value_or("");
    if (list.empty()) return;
    const std::vector<std::string_view> words = split(list, ",");
    std::vector<std::string>& names = reward_names_;
    refuse_intervals(list.starts_with('['));
    // Storm puts a blank after each comma, so this would be no unnamed reward model.
    if (words.size() > names.size() && words.size() > 1 &&
        list.find(", ") == std::string_view::npos)
      here_.fail("{}", not_a_number(list));
    if (!std::exchange(has_rewards_, true)) {
      if (words.size() == names.size() + 1)
        names.insert(names.begin() + unnamed_place_, "(unnamed)");
      for (const bool undeclared = names.empty(); undeclared && names.size() < words.size();)
        names.push_back(fmt::format("#{}", names.size() + 1));
    }
    if (words.size() != names.size()) {
      here_.fail("there are {} rewards here, but {} reward models ({}). Give one for each.",
                 words.size(), names.size(), list_names(names));
    }
    sums.resize(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) sums[i] += number(trimmed(words[i]));
  }

  /// The edges carried the number of a list of rewards. A choice pays the same whatever comes of
  /// it, so each row has just the one entry.
  void put_rewards_in(ModelData& model) {
    std::vector<const std::vector<double>*> lists(reward_lists_.size());
    for (const auto& [list, number] : reward_lists_) lists[number] = &list;
    const Rows<Weighted> numbers = std::exchange(model.rewards, {});
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      std::vector<double> list = *lists[static_cast<u32>(numbers[row][0].weight)];
      list.resize(std::max<std::size_t>(reward_names_.size(), 1));
      model.rewards.add_row(std::array{Weighted{kAnyObservation, list[0]}});
      if (reward_names_.size() > 1) model.reward_models.values.push_back(list);
    }
    model.states_rewards = !reward_names_.empty();
    model.reward_models.names = std::move(reward_names_);
  }

  void read_state(std::string_view rest, DrnLabels& shown) {
    close_choice();
    const u32 state = states_++;
    here_.check(
        whole_number(take_drn_word(rest), declared_states_ - 1, "this state's number") == state,
        "state {} must come next. Number the states from 0, without gaps.", state);
    auto observation = take_bracketed(rest, '{', '}');
    state_rewards_.clear();
    take_rewards(rest, state_rewards_);
    if (!observation) observation = take_bracketed(rest, '{', '}');
    std::set<std::string_view> labels;
    while (!rest.empty()) labels.insert(take_drn_word(rest));
    if (std::ranges::any_of(labels, [](auto label) { return same_but_for_case(label, "init"); }))
      file_.start.push_back({state, 1});
    if (type_ == "pomdp" && !observation)
      here_.fail("a POMDP's state needs an observation, as in 'state 0 {{3}}'. Add one.");
    if (type_ != "pomdp" && observation)
      here_.fail(
          "only a POMDP's states have observations. Remove this one, or make the type POMDP.");
    if (shown.shows_state())
      here_.check_limit(states_ + 1, limits::kObservations, "observations, one for each state",
                        "Use `observe_labels`");
    shown.add_state(observation ? whole_number(*observation, ~u32{0}, "the observation") : state,
                    labels);
    offered_.clear();
  }

  void read_action(std::string_view rest) {
    close_choice();
    here_.check(states_ > 0, "this action comes before any state. Put a 'state' line first.");
    here_.check(type_ != "dtmc" || offered_.empty(),
                "a DTMC's state has just one action. Make the type MDP.");
    // Storm does not quote a name that has blanks.
    const std::size_t rewards_at = rest.starts_with('[') ? 0
                                   : rest.ends_with(']')
                                       ? std::min(rest.rfind(" ["), rest.rfind("\t["))
                                       : rest.size();
    std::string_view written = trimmed(rest.substr(0, rewards_at));
    rest = trimmed(rest.substr(std::min(rewards_at, rest.size())));
    std::string stem(written.starts_with('"') ? take_drn_word(written) : written);
    if (stem == "__NOLABEL__") stem.clear();
    if (type_ == "dtmc") stem = kOnlyAction;
    const u32 earlier = offered_[stem]++;
    has_repeated_names_ = has_repeated_names_ || earlier > 0;
    const u32 action = file_.actions.intern(stem.empty()  ? std::to_string(earlier)
                                            : earlier > 0 ? fmt::format("{}#{}", stem, earlier + 1)
                                                          : stem);
    // Without choice labels, Storm writes each choice's position.
    if (action == stems_.size()) stems_.push_back(to_count(stem) ? "" : stem);
    std::vector<double> rewards = state_rewards_;
    take_rewards(rest, rewards);
    const u32 list = reward_lists_.try_emplace(rewards, reward_lists_.size()).first->second;
    choice_ = {states_ - 1, action, 0, 0, static_cast<u32>(here_.line), 0, 1.0 * list};
    ++choices_;
  }

  void read_transition() {
    const std::size_t colon = line_.find(':');
    if (!choice_ || colon == std::string_view::npos)
      here_.fail(
          "'{:.40}' does not belong here. Write 'state', 'action', or under an action 'target : "
          "probability'.",
          line_);
    MachineEdge& edge = file_.edges.emplace_back(*choice_);
    edge.line = static_cast<u32>(here_.line);
    edge.next = whole_number(trimmed(line_.substr(0, colon)), declared_states_ - 1, "the target");
    const std::string_view chance = trimmed(line_.substr(colon + 1));
    edge.probability = here_.as_probability(number(chance));
    edge.digits = digits_of(spelt_out(chance));
  }

  void close_choice() {
    if (choice_ && (file_.edges.empty() || file_.edges.back().line < choice_->line))
      here_.at(choice_->line)
          .fail("this action has no transition. Add some, or check whether the file is cut off.");
    choice_.reset();
  }

  void check_count(std::string_view key, u64 declared, u64 found) const {
    here_.check(declared == found,
                "{} says {}, but there are {}. Correct it, or check whether the file is cut off.",
                key, declared, found);
  }

  MachineFile file_;
  Location& here_ = file_.end;
  std::string_view rest_;
  std::string_view line_;
  std::string_view whole_line_;
  bool held_ = false;
  std::string type_;
  u64 declared_states_ = 0;
  std::optional<u64> declared_choices_;
  std::map<std::string_view, std::string_view> placeholders_;
  u32 states_ = 0;
  std::vector<std::string> reward_names_;
  std::ptrdiff_t unnamed_place_ = 0;
  bool has_rewards_ = false;
  std::map<std::vector<double>, u32> reward_lists_{{{}, 0}};
  std::vector<double> state_rewards_;
  std::map<std::string, u32> offered_;
  std::vector<std::string> stems_;  ///< By action.
  bool has_repeated_names_ = false;
  u64 choices_ = 0;
  std::optional<MachineEdge> choice_;
};

}  // namespace

void choose_reward_model(ModelData& model, const std::string& chosen) {
  const auto& [names, values] = model.reward_models;
  const Location file{model.name};
  const std::optional<u32> kept = chosen.empty() ? 0 : NameIndex(names).find(chosen);
  if (!kept)
    file.fail("`reward_model` names '{}', which it does not have. It has: {}.", chosen,
              list_names(names));
  if (values.empty()) return;
  if (chosen.empty()) {
    return model.notes.push_back(
        file.note("it has several reward models ({}). Between two DRN files they match by name; "
                  "alone it pays '{}'. `reward_model` chooses one.",
                  list_names(names), names[0]));
  }
  model.notes.push_back(file.note("of its reward models ({}), all but '{}' are left out.",
                                  list_names(names), names[*kept]));
  model.rewards = {};
  for (const std::vector<double>& paid : values)
    model.rewards.add_row(std::array{Weighted{kAnyObservation, paid[*kept]}});
  model.reward_models = {{names[*kept]}, {}};
}

ModelFormat drn_format() {
  return {"drn", ".drn",
          [](auto text) {
            return find_opening(text, [](auto line) { return line.starts_with('@'); }).has_value();
          },
          [](auto& file, auto& name, auto& options) {
            return DrnReader(file.bytes, name).read(options);
          }};
}

}  // namespace tracegap::formats
