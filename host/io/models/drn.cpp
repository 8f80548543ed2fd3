#include "host/io/models/drn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/drn_annotations.hpp"
#include "host/io/models/machine.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

class DrnReader {
 public:
  DrnReader(std::string_view text, const std::string& name, const ReadOptions& options)
      : rest_(text), options_(options) {
    file_.name = name;
  }

  ModelData read() && {
    read_header();
    DrnLabels labels(options_, type_ == "pomdp");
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
    if (file_.start.empty())
      fail("no state has the label 'init'. Give it to the state that the model starts in.");
    if (file_.start.size() > 1)
      note("several states are initial, so each is taken to be as likely");
    normalise(file_.start);
    if (has_nameless_rivals_)
      note("some choices of one state have no name of their own, and go by their position");
    file_.states = Symbols(states_);
    Numbering numbering = std::move(labels).finish(file_);
    numbering.action_stems = std::move(stems_);
    ModelData model = build_machine(std::move(file_));
    model.numbering = std::move(numbering);
    std::move(rewards_).finish(model, options_.reward_model);
    for (Symbols* symbols : {&model.actions, &model.observations}) {
      if (names_of(*symbols) == names_of(Symbols(symbols->size())))
        *symbols = Symbols(symbols->size());
    }
    return model;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(file_.name, file_.last_line, message);
  }
  void note(std::string_view text) {
    file_.notes.push_back(fmt::format("{}: {}.", file_.name, text));
  }

  /// Skips blank lines and comments.
  bool next_line() {
    if (std::exchange(held_, false)) return true;
    while (!rest_.empty()) {
      whole_line_ = take_line(rest_);
      line_ = trimmed(whole_line_);
      ++file_.last_line;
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

  [[nodiscard]] u64 whole_number(std::string_view word, u64 most, std::string_view what) const {
    const auto count = to_count(word);
    if (!count) fail(fmt::format("{} must be a whole number, not '{}'.", what, word.substr(0, 40)));
    if (*count > most)
      fail(fmt::format("{} is {}, and can be at most {}. Correct it, or use a smaller model.", what,
                       word.substr(0, 40), most));
    return *count;
  }

  void read_header() {
    while (next_line() && !same_but_for_case(line_, "@model")) {
      const std::size_t end = std::min(line_.find_first_of(": \t"), line_.size());
      const std::string key = lowercase(line_.substr(0, end));
      const std::string_view value =
          trimmed(line_.substr(std::min(line_.find_first_not_of(": \t", end), line_.size())));
      if (key == "@type") {
        type_ = lowercase(header_value(value));
        if (type_ != "pomdp" && type_ != "mdp" && type_ != "dtmc") {
          fail(fmt::format("a model of type '{}' is not read. Give a POMDP, an MDP or a DTMC.",
                           value.substr(0, 40)));
        }
      } else if (key == "@value_type") {
        if (lowercase(header_value(value)).find("interval") != std::string::npos)
          refuse_intervals();
      } else if (key == "@parameters") {
        if (!header_value(value).empty())
          fail("this model is parametric. Export it with values for its parameters.");
      } else if (key == "@reward_models") {
        const std::string_view names = header_value(value);
        rewards_.declare(names.empty() || !value.empty() ? names : whole_line_);
      } else if (key == "@nr_states") {
        declared_states_ =
            whole_number(header_value(value), limits::kStates, "the number of states");
      } else if (key == "@nr_choices") {
        declared_choices_ =
            whole_number(header_value(value), limits::kTableEntries, "the number of choices");
      } else if (key.starts_with('$')) {
        placeholders_[std::string(line_.substr(0, end))] = value;
        static_cast<void>(number(value));
      } else if (key != "@placeholders" && (key.starts_with('@') || !type_.empty())) {
        fail(fmt::format("'{}' is not a header line of DRN. Remove it, or put '@model' before it.",
                         line_.substr(0, 40)));
      }
    }
    if (type_.empty() || declared_states_ == 0)
      fail("the header needs '@type' and '@nr_states' before '@model'. Add them.");
  }

  [[noreturn]] void refuse_intervals() const {
    fail(
        "its probabilities are intervals, so this is a family of models, not one. Pick a value "
        "from each.");
  }

  [[nodiscard]] std::string_view spelt_out(std::string_view word) const {
    const auto known = placeholders_.find(word);
    return known != placeholders_.end() ? known->second : word;
  }

  [[nodiscard]] double number(std::string_view word) const {
    if (word.starts_with('[')) refuse_intervals();
    if (const auto value = to_fraction(spelt_out(word))) return *value;
    fail(not_a_number(word));
  }

  /// Takes a part in brackets off the text, if it begins with one.
  std::optional<std::string_view> take_bracketed(std::string_view& text, char open,
                                                 char close) const {
    if (!text.starts_with(open)) return std::nullopt;
    const std::size_t end = text.find(close);
    if (end == std::string_view::npos)
      fail(fmt::format("this '{}' has no '{}'. Add it.", open, close));
    const std::string_view inside = trimmed(text.substr(1, end - 1));
    text = trimmed(text.substr(end + 1));
    return inside;
  }

  /// Adds the rewards that the text begins with, if any.
  void take_rewards(std::string_view& text, std::vector<double>& sums) {
    const std::string_view list = take_bracketed(text, '[', ']').value_or("");
    if (list.empty()) return;
    const std::vector<std::string_view> words = split(list, ",");
    if (list.starts_with('[')) refuse_intervals();
    // Storm puts a blank after each comma, so this would be no unnamed reward model.
    if (words.size() > rewards_.declared() && words.size() > 1 &&
        list.find(", ") == std::string_view::npos)
      fail(not_a_number(list));
    if (const auto fault = rewards_.fault_in_count(words.size())) fail(*fault);
    sums.resize(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) sums[i] += number(trimmed(words[i]));
  }

  void read_state(std::string_view rest, DrnLabels& shown) {
    close_choice();
    const u32 state = states_++;
    if (whole_number(take_drn_word(rest), declared_states_ - 1, "this state's number") != state) {
      fail(fmt::format("state {} must come next. Number the states from 0, without gaps.", state));
    }
    auto observation = take_bracketed(rest, '{', '}');
    state_rewards_.clear();
    take_rewards(rest, state_rewards_);
    if (!observation) observation = take_bracketed(rest, '{', '}');
    std::set<std::string_view> labels;
    while (!rest.empty()) labels.insert(take_drn_word(rest));
    if (std::ranges::any_of(labels, [](auto label) { return same_but_for_case(label, "init"); }))
      file_.start.push_back({state, 1});
    if (type_ == "pomdp" && !observation)
      fail("a POMDP's state needs an observation, as in 'state 0 {3}'. Add one.");
    if (type_ != "pomdp" && observation)
      fail("only a POMDP's states have observations. Remove this one, or make the type POMDP.");
    if (shown.shows_state() && states_ >= limits::kObservations) {
      fail(fmt::format(
          "showing the state takes more than the limit of {} observations. Use `observe_labels`.",
          limits::kObservations));
    }
    shown.add_state(observation ? whole_number(*observation, ~u32{0}, "the observation") : state,
                    labels);
    offered_.clear();
  }

  void read_action(std::string_view rest) {
    close_choice();
    if (states_ == 0) fail("this action comes before any state. Put a 'state' line first.");
    if (type_ == "dtmc" && !offered_.empty())
      fail("a DTMC's state has just one action. Make the type MDP.");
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
    has_nameless_rivals_ = has_nameless_rivals_ || earlier > 0;
    const u32 action = file_.actions.index(stem.empty()  ? std::to_string(earlier)
                                           : earlier > 0 ? fmt::format("{}#{}", stem, earlier + 1)
                                                         : stem);
    // Without choice labels, Storm writes each choice's position.
    if (action == stems_.size()) stems_.push_back(to_count(stem) ? "" : stem);
    choice_rewards_ = state_rewards_;
    take_rewards(rest, choice_rewards_);
    choice_ = {
        states_ - 1, action, 0, 0, file_.last_line, 0, 1.0 * rewards_.number_of(choice_rewards_)};
    edges_before_choice_ = file_.edges.size();
    ++choices_;
  }

  void read_transition() {
    const std::size_t colon = line_.find(':');
    if (!choice_ || colon == std::string_view::npos) {
      fail(
          fmt::format("'{}' does not belong here. Write 'state', 'action', or under an action "
                      "'target : probability'.",
                      line_.substr(0, 40)));
    }
    MachineEdge& edge = file_.edges.emplace_back(*choice_);
    edge.line = file_.last_line;
    edge.next = static_cast<u32>(
        whole_number(trimmed(line_.substr(0, colon)), declared_states_ - 1, "the target"));
    const std::string_view chance = trimmed(line_.substr(colon + 1));
    edge.probability = number(chance);
    edge.digits = digits_of(spelt_out(chance));
    if (!is_probability(edge.probability))
      fail(fmt::format("{} is not a probability. Write one from 0 to 1.", edge.probability));
  }

  void close_choice() {
    if (choice_ && file_.edges.size() == edges_before_choice_) {
      throw InputError(
          file_.name, choice_->line,
          "this action has no transition. Add some, or check whether the file is cut off.");
    }
    choice_.reset();
  }

  void check_count(std::string_view key, u64 declared, u64 found) const {
    if (declared != found)
      fail(fmt::format(
          "{} says {}, but there are {}. Correct it, or check whether the file is cut off.", key,
          declared, found));
  }

  std::string_view rest_;
  std::string_view line_;
  std::string_view whole_line_;
  bool held_ = false;
  const ReadOptions& options_;
  MachineFile file_;
  std::string type_;
  u64 declared_states_ = 0;
  std::optional<u64> declared_choices_;
  std::map<std::string, std::string_view, std::less<>> placeholders_;
  u32 states_ = 0;
  DrnRewards rewards_;
  std::vector<double> state_rewards_;
  std::vector<double> choice_rewards_;
  std::map<std::string, u32> offered_;
  std::vector<std::string> stems_;  ///< By action.
  bool has_nameless_rivals_ = false;
  u64 choices_ = 0;
  std::optional<MachineEdge> choice_;
  std::size_t edges_before_choice_ = 0;
};

}  // namespace

bool looks_like_drn(std::string_view text) {
  return find_opening(text, [](std::string_view line) { return line.starts_with('@'); })
      .has_value();
}

ModelData read_drn(std::string_view text, const std::string& name, const ReadOptions& options) {
  return DrnReader(text, name, options).read();
}

}  // namespace tracegap::formats
