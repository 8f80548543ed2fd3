#include "host/formats/drn.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/base/limits.hpp"
#include "host/formats/machine.hpp"
#include "host/formats/text.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

/// Takes the first word off the text. A quoted one may hold blanks.
std::string_view take_word(std::string_view& text) {
  const bool quoted = text.starts_with('"');
  const std::size_t end =
      std::min(quoted ? text.find('"', 1) : text.find_first_of(" \t"), text.size());
  const std::string_view word = quoted ? text.substr(1, end - 1) : text.substr(0, end);
  text = trimmed(text.substr(std::min(end + 1, text.size())));
  return word;
}

class DrnReader {
 public:
  DrnReader(std::string_view text, const std::string& name, const ReadOptions& options)
      : rest_(text), observe_labels_(options.observe_labels) {
    file_.name = name;
  }

  ModelData read() && {
    read_header();
    while (next_line()) {
      std::string_view rest = line_;
      const std::string_view keyword = take_word(rest);
      if (same_but_for_case(keyword, "state")) {
        read_state(rest);
      } else if (same_but_for_case(keyword, "action")) {
        read_action(rest);
      } else {
        read_transition();
      }
    }
    close_choice();
    check_count("@nr_states", declared_states_, shown_.size());
    check_count("@nr_choices", declared_choices_.value_or(choices_), choices_);
    if (file_.start.empty())
      fail("no state has the label 'init'. Give it to the state that the model starts in.");
    if (file_.start.size() > 1)
      note("several states are initial, so each is taken to be as likely");
    normalise(file_.start);
    file_.states = Symbols(shown_.size());
    // In the order of their numbers, which is what --match index goes by.
    for (const std::string& name :
         std::set<std::string, ShorterFirst>(shown_.begin(), shown_.end()))
      file_.observations.index(name);
    for (const std::string& name : shown_) file_.outputs.push_back(file_.observations.index(name));
    ModelData model = build_machine(std::move(file_));
    for (Symbols* symbols : {&model.actions, &model.observations}) {
      if (names_of(*symbols) == names_of(Symbols(symbols->size())))
        *symbols = Symbols(symbols->size());
    }
    return model;
  }

 private:
  struct ShorterFirst {
    bool operator()(const std::string& a, const std::string& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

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
      line_ = trimmed(take_line(rest_));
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
        if (split(header_value(value)).size() > 1) note("only its first reward model is used");
      } else if (key == "@nr_states") {
        declared_states_ =
            whole_number(header_value(value), limits::kStates, "the number of states");
      } else if (key == "@nr_choices") {
        declared_choices_ =
            whole_number(header_value(value), limits::kTableEntries, "the number of choices");
      } else if (key.starts_with('$')) {
        placeholders_[std::string(line_.substr(0, end))] = number(value);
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

  [[nodiscard]] double number(std::string_view word) const {
    if (word.starts_with('[')) refuse_intervals();
    if (const auto known = placeholders_.find(word); known != placeholders_.end())
      return known->second;
    if (const auto value = to_fraction(word)) return *value;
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

  double take_reward(std::string_view& text) const {
    const std::string_view list = take_bracketed(text, '[', ']').value_or("");
    return list.empty() ? 0 : number(trimmed(list.substr(0, list.find(','))));
  }

  void read_state(std::string_view rest) {
    close_choice();
    const auto state = static_cast<u32>(shown_.size());
    if (whole_number(take_word(rest), declared_states_ - 1, "this state's number") != state) {
      fail(fmt::format("state {} must come next. Number the states from 0, without gaps.", state));
    }
    auto observation = take_bracketed(rest, '{', '}');
    state_reward_ = take_reward(rest);
    if (!observation) observation = take_bracketed(rest, '{', '}');
    std::set<std::string_view> labels;
    while (!rest.empty()) labels.insert(take_word(rest));
    if (std::erase_if(labels,
                      [](std::string_view label) { return same_but_for_case(label, "init"); }) > 0)
      file_.start.push_back({state, 1});
    if (type_ == "pomdp") {
      if (!observation) fail("a POMDP's state needs an observation, as in 'state 0 {3}'. Add one.");
      shown_.push_back(std::to_string(whole_number(*observation, ~u32{0}, "the observation")));
    } else if (observe_labels_) {
      shown_.push_back(labels.empty() ? "(no label)" : fmt::format("{}", fmt::join(labels, "&")));
    } else if (state + 1 < limits::kObservations) {
      shown_.push_back(std::to_string(state));
    } else {
      fail(fmt::format(
          "showing the state takes more than the limit of {} observations. Use `observe_labels`.",
          limits::kObservations));
    }
    offered_.clear();
    position_ = 0;
  }

  void read_action(std::string_view rest) {
    close_choice();
    if (shown_.empty()) fail("this action comes before any state. Put a 'state' line first.");
    if (type_ == "dtmc" && position_ > 0)
      fail("a DTMC's state has just one action. Make the type MDP.");
    std::string name(rest.starts_with('[') ? "" : take_word(rest));
    if (name.empty() || name == "__NOLABEL__") name = std::to_string(position_);
    if (type_ == "dtmc") name = kOnlyAction;
    if (const u32 earlier = offered_[name]++; earlier > 0) name += fmt::format("#{}", earlier + 1);
    choice_ = {
        static_cast<u32>(shown_.size() - 1), file_.actions.index(name), 0, 0, file_.last_line, 0,
        state_reward_ + take_reward(rest)};
    edges_before_choice_ = file_.edges.size();
    ++position_;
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
    edge.probability = number(trimmed(line_.substr(colon + 1)));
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
  bool held_ = false;
  bool observe_labels_;
  MachineFile file_;
  std::string type_;
  u64 declared_states_ = 0;
  std::optional<u64> declared_choices_;
  std::map<std::string, double, std::less<>> placeholders_;
  std::vector<std::string> shown_;  ///< By state.
  double state_reward_ = 0;
  std::map<std::string, u32> offered_;
  u32 position_ = 0;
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
