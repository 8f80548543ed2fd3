// Reads the statements of Cassandra's format as rules.
#include <algorithm>
#include <array>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/cassandra.hpp"
#include "host/io/models/cassandra_lexer.hpp"
#include "host/io/models/registry.hpp"
#include "host/io/models/rule_table.hpp"
#include "host/io/text/json_document.hpp"

namespace tracegap::formats {
namespace {

constexpr std::array<std::string_view, 12> kKeywords = {
    "t",      "o",      "r",       "oo",           "start", "discount",
    "values", "states", "actions", "observations", "costs", "init_state"};

bool is_keyword(const CassandraToken& token) {
  return std::ranges::any_of(kKeywords, [&](std::string_view word) { return token.is(word); });
}

/// The states, actions or observations. After `states: 1 2 3`, pomdp-py means the first state by
/// "1" and R's pomdp the second. Only the file as a whole tells which, so this keeps what its uses
/// show.
struct DeclaredSymbols {
  struct Readings {
    std::optional<u32> named;
    std::optional<u32> indexed;

    [[nodiscard]] bool conflict() const { return named && indexed && named != indexed; }
    [[nodiscard]] u32 pick(bool by_index) const {
      return by_index ? indexed.value_or(named.value_or(0)) : named.value_or(indexed.value_or(0));
    }
  };

  [[nodiscard]] u32 size() const { return static_cast<u32>(symbols.size()); }

  void require(const Location& where) const {
    where.check(
        size() != 0,
        "no '{0}s:' line comes before this one. Add one, with the number of {0}s or their names.",
        singular);
  }

  [[nodiscard]] Readings readings_of(const CassandraToken& token) const {
    Readings readings;
    if (!symbols.numbered()) readings.named = index.find(token.text);
    if (const auto number = token.integer(); number && *number < size())
      readings.indexed = static_cast<u32>(*number);
    if (readings.named || readings.indexed) return readings;
    token.check(!token.is_end(), "the file ends in the middle of a statement. Is it cut off?");
    token.fail("{} is not a declared {}. Use {}.", token.quoted(), singular,
               describe_choices(symbols));
  }

  /// For the header of a T, O or R statement.
  u32 find(const CassandraToken& token) {
    if (token.text == "*") return kWildcard;
    const Readings readings = readings_of(token);
    if (readings.conflict()) either = token;
    if (!readings.indexed) line_of_name = token.line;
    if (!readings.named && !symbols.numbered()) line_of_index = token.line;
    return readings.pick(index_first);
  }

  /// R's pomdp lists the start by name even where its tables go by index.
  [[nodiscard]] std::vector<bool> find_listed(const std::vector<CassandraToken>& tokens) const {
    const bool by_name =
        std::ranges::any_of(tokens, [&](auto& each) { return !readings_of(each).indexed; });
    const bool by_index =
        std::ranges::any_of(tokens, [&](auto& each) { return !readings_of(each).named; });
    std::vector<bool> listed(size());
    for (const CassandraToken& token : tokens) {
      const Readings readings = readings_of(token);
      token.check(!readings.conflict() || by_name != by_index || !(by_name || index_first),
                  "'{:.40}' is the name of one state and the index of another. Give the start as a "
                  "probability for each state.",
                  token.text);
      listed[readings.pick(by_index)] = true;
    }
    return listed;
  }

  std::string_view singular;
  std::size_t limit;
  Symbols& symbols;
  bool index_first;
  NameIndex index{};
  /// Where a token could only be a name, or only an index, or else 0.
  u64 line_of_name = 0;
  u64 line_of_index = 0;
  CassandraToken either{};  ///< The name of one symbol and the index of another.
};

class CassandraParser {
 public:
  /// For the states, actions and observations: whether a number that could be either is an index.
  using ByIndex = std::array<bool, 3>;

  CassandraParser(std::string_view text, const std::string& name, ByIndex by_index)
      : lexer_(text, name), by_index_(by_index) {
    model_.name = name;
  }

  /// Sets `by_index` to how the file should have been read.
  ModelRules parse(ByIndex& by_index) && {
    skip_title();
    while (!lexer_.peek().is_end()) statement();
    rules_.last_line = static_cast<u32>(lexer_.peek().line);
    states_.require(lexer_.peek());
    actions_.require(lexer_.peek());
    by_index = {goes_by_index(states_), goes_by_index(actions_), goes_by_index(observations_)};
    return std::move(rules_);
  }

 private:
  /// One field of a T, O or R header, and the part of the key that it sets. The last picks the
  /// column.
  struct HeaderField {
    DeclaredSymbols* symbols;
    u32 RowKey::* part;
  };

  bool goes_by_index(const DeclaredSymbols& own) {
    if (own.either.is_end()) return false;
    const std::string doubt = fmt::format("{} is the name of one {} and the index of another",
                                          own.either.quoted(), own.singular);
    own.either.check(own.line_of_name == 0 || own.line_of_index == 0,
                     "{}, and the file uses both names (line {}) and indices (line {}). Begin each "
                     "name with a letter.",
                     doubt, own.line_of_name, own.line_of_index);
    if (own.line_of_name != 0) return false;
    const auto any_has = [&](u64 DeclaredSymbols::* line) {
      return states_.*line + actions_.*line + observations_.*line > 0;
    };
    const bool by_index = own.line_of_index != 0 || (any_has(&DeclaredSymbols::line_of_index) &&
                                                     !any_has(&DeclaredSymbols::line_of_name));
    model_.notes.push_back(
        own.either.note("{}. Such numbers are taken for {}.", doubt,
                        by_index ? "indices from 0, which the file uses elsewhere" : "names"));
    return by_index;
  }

  [[nodiscard]] bool at_start_list() const {
    return lexer_.is_colon(2) && lexer_.peek().is("start") &&
           (lexer_.peek(1).is("include") || lexer_.peek(1).is("exclude"));
  }

  /// The `atom` lines of some files label observations for a model checker.
  [[nodiscard]] bool at_atom() const {
    return lexer_.is_colon(2) && lexer_.peek().is("atom") && lexer_.peek(1).integer();
  }

  /// Keywords are known by the colon after them, so they remain free for use as names.
  [[nodiscard]] bool at_list_end() const {
    return lexer_.peek().is_end() || lexer_.is_colon(0) || lexer_.is_colon(1) || at_start_list() ||
           at_atom();
  }

  [[nodiscard]] bool at_statement() const {
    return (lexer_.is_colon(1) && is_keyword(lexer_.peek())) || at_start_list() || at_atom();
  }

  void skip_title() {
    constexpr int kMostTitleLines = 10;
    const Location first = lexer_.peek();
    for (int skipped = 0; !at_statement(); ++skipped, lexer_.skip_line()) {
      first.check(!lexer_.peek().is_end() && skipped < kMostTitleLines,
                  "this does not look like a model. Cassandra's format begins with a line such as "
                  "'states: 2', JSON with '{{', POMDPX with '<', dot with 'digraph' and DRN with "
                  "'@type'. Remove any text before that. To run a simulator, give exec:COMMAND.");
      model_.notes.push_back(
          lexer_.peek().note("this line is not a statement, and was taken for a title."));
    }
  }

  void statement() {
    statement_ = lexer_.peek();
    if (!at_statement()) {
      statement_.check(!lexer_.take_number(),
                       "{} is one number more than the statement before it takes. Check that "
                       "statement against the declared sizes.",
                       statement_.quoted());
      statement_.fail("expected a statement such as 'T:', 'O:' or 'R:', but found {}. {}",
                      statement_.quoted(),
                      lexer_.peek(1).is_end() ? "Is the file cut off?"
                                              : "Correct it, or put '#' before a comment.");
    }
    if (at_atom()) {
      if (!std::exchange(atom_seen_, true))
        model_.notes.push_back(
            statement_.note("'atom' lines label observations, and are left out."));
      return lexer_.skip_line();
    }
    lexer_.take();
    if (!lexer_.take_colon()) {
      const bool include = lexer_.take().is("include");
      lexer_.take();
      return start_list(include);
    }
    if (statement_.text.size() <= 2) return table_statement();
    if (statement_.is("states")) return declare(states_);
    if (statement_.is("actions")) return declare(actions_);
    if (statement_.is("observations")) return declare(observations_);
    if (statement_.is("start")) return start();
    if (statement_.is("init_state")) {
      // Where it is given, PyPOMDP starts there, and 'start:' is only its agent's belief.
      states_.require(statement_);
      start_evenly(states_.find_listed({lexer_.take()}), true);
      model_.notes.push_back(
          statement_.note("'init_state:' gives the start, so any 'start:' is left out."));
      start_is_final_ = true;
    } else if (statement_.is("discount")) {
      const double discount = model_.discount.emplace(lexer_.take_number().value_or(-1));
      statement_.check(discount >= 0 && discount <= 1, "'discount:' needs a number from 0 to 1.");
    } else if (statement_.is("values")) {
      const CassandraToken kind = lexer_.take();
      rules_.costs = kind.is("cost") || kind.is("costs");
      statement_.check(rules_.costs || kind.is("reward") || kind.is("rewards"),
                       "'values:' needs 'reward' or 'cost', not {}.", kind.quoted());
    } else {
      while (lexer_.take_number()) {
      }
      model_.notes.push_back(statement_.note("'costs:' is a planner's budget, and was ignored."));
    }
  }

  /// A list of names would swallow these, and the model would quietly become another.
  void refuse_stray_name(const CassandraToken& name, bool begins_later_line) const {
    for (const std::string_view mark : {"//", "/*", "%", "--", "<!--"})
      name.check(!name.text.starts_with(mark),
                 "'{:.40}' looks like a comment. Begin comments with '#'.", name.text);
    const bool line_goes_on = !lexer_.peek().is_end() && lexer_.peek().line == name.line;
    // Single letters are common names, and a table that lacks its colon fails for its lost rows.
    if (begins_later_line && line_goes_on && name.text.size() > 2 && is_keyword(name))
      name.fail(
          "'{}' begins a line, but has no colon. Add one, or if it is a name, move it to the line "
          "above.",
          name.text);
  }

  void declare(DeclaredSymbols& own) {
    statement_.check(own.size() == 0 && !tables_begun_,
                     "the {}s must be declared once, before any T, O or R line. Remove this line, "
                     "or move it up.",
                     own.singular);
    const CassandraToken first = lexer_.peek();
    std::vector<std::string> names;
    for (u64 last_line = first.line; !at_list_end() && names.size() <= own.limit;) {
      const CassandraToken name = lexer_.take();
      refuse_stray_name(name, std::exchange(last_line, name.line) != name.line);
      name.check(name.text != "*" && own.index.add(names.emplace_back(name.text)),
                 "'{:.40}' cannot name another {}. Give each its own name.", name.text,
                 own.singular);
    }
    const bool counted = names.size() == 1 && first.is_numeral();
    const u64 size = counted ? first.integer().value_or(0) : names.size();
    statement_.check(size > 0, "'{}s:' needs a whole number of at least 1, or a list of names.",
                     own.singular);
    statement_.check_limit(size, own.limit, fmt::format("{}s", own.singular));
    if (counted) own.index = {};
    own.symbols = counted ? Symbols(size) : Symbols(std::move(names));
    statement_.check_limit(u64{states_.size()} * actions_.size(), limits::kTableEntries,
                           "states times actions");
  }

  [[nodiscard]] u32 line() const { return static_cast<u32>(statement_.line); }

  void begin_start() {
    states_.require(statement_);
    statement_.check(!std::exchange(start_seen_, true),
                     "this is a second start statement. Keep only one.");
  }

  void start() {
    const CassandraToken first = lexer_.peek();
    const bool alone = !lexer_.peek(1).number();
    const bool is_index = alone && first.integer() && (states_.size() > 1 || first.integer() == 0);
    const bool is_name = alone && states_.size() > 1 && states_.index.find_exactly(first.text);
    const bool is_number = first.is_numeral() && !is_name;
    const bool is_uniform = first.is("uniform") && !states_.index.find_exactly(first.text);
    if (is_index || !(is_number || is_uniform)) return start_list(true);
    begin_start();
    if (is_uniform) return static_cast<void>(lexer_.take());
    read_row(states_.size(), 0, 1);
    statement_.check(!row_.empty(), "the start probabilities are all 0. Make them sum to 1.");
    if (!start_is_final_) rules_.start = {0, row_, line(), digits_};
  }

  void start_list(bool include) {
    begin_start();
    std::vector<CassandraToken> tokens;
    while (!at_list_end()) tokens.push_back(lexer_.take());
    start_evenly(states_.find_listed(tokens), include);
  }

  void start_evenly(const std::vector<bool>& listed, bool include) {
    std::vector<Weighted> start;
    for (u32 state = 0; state < states_.size(); ++state) {
      if (listed[state] == include) start.push_back({state, 1});
    }
    statement_.check(!start.empty(), "this leaves no state to start in. Allow at least one.");
    normalise(start);
    if (!start_is_final_) rules_.start = {0, std::move(start), line(), kUnrounded};
  }

  void table_statement() {
    states_.require(statement_);
    actions_.require(statement_);
    tables_begun_ = true;
    const HeaderField action{&actions_, &RowKey::action};
    const HeaderField state{&states_, &RowKey::state};
    const HeaderField next{&states_, &RowKey::next};
    const HeaderField observation{&observations_, nullptr};
    if (statement_.is("t")) return write(rules_.transitions, std::array{action, state, next});
    // An MDP shows its next state, so that field serves as the observation's column.
    if (statement_.is("r") && observations_.size() == 0)
      return write(rules_.rewards, std::array{action, state, next});
    observations_.require(statement_);
    if (statement_.is("o")) return write(rules_.emissions, std::array{action, next, observation});
    write(statement_.is("r") ? rules_.rewards : rules_.emissions,
          std::array{action, state, next, observation});
  }

  void write(RuleTable& table, std::span<const HeaderField> fields) {
    RowKey key;
    do {
      const u32 index = fields[0].symbols->find(lexer_.take());
      if (fields.size() == 1) {
        lexer_.take_colon();
        digits_ = {};
        const double number = value(0, 1);
        return table.add(key, {TableRule::kCells, digits_, line(), number, index});
      }
      key.*fields[0].part = index;
      fields = fields.subspan(1);
    } while (lexer_.take_colon());

    const u32 columns = fields.back().symbols->size();
    if (const auto rule = take_keyword(columns)) return table.add(key, *rule);
    statement_.check(fields.size() <= 2,
                     "'{}:' needs a start state after the action. Add ': *' for all.",
                     statement_.text);
    const u32 rows = fields.size() == 2 ? states_.size() : 1;
    for (u32 row = 0; row < rows; ++row) {
      if (fields.size() == 2) key.*fields[0].part = row;
      const auto row_line = static_cast<u32>(lexer_.peek().line);
      read_row(columns, row, rows);
      table.add(key, {TableRule::kRow, digits_, row_line}, row_);
    }
  }

  std::optional<TableRule> take_keyword(u32 columns) {
    const CassandraToken& word = lexer_.peek();
    const bool is_transition = statement_.is("t");
    TableRule rule{.line = line()};
    if (statement_.is("r")) return std::nullopt;
    if (word.is("uniform")) {
      rule.value = 1.0 / columns;
    } else if (word.is("reset") && is_transition) {
      rule.kind = TableRule::kReset;
    } else if (word.is("identity")) {
      word.check(columns == states_.size(),
                 "'identity' needs as many observations as states. Write the rows out.");
      rule.kind = is_transition ? TableRule::kStateIdentity : TableRule::kNextIdentity;
    } else {
      return std::nullopt;
    }
    lexer_.take();
    return rule;
  }

  /// Reads one of the statement's rows, and leaves its nonzero entries in `row_`.
  void read_row(u32 columns, u64 row, u64 rows) {
    row_.clear();
    digits_ = {};
    for (u32 column = 0; column < columns; ++column) {
      const double number = value(row * columns + column, rows * columns);
      if (number != 0) row_.push_back({column, number});
    }
  }

  /// Reads one of the statement's `total` numbers.
  double value(u64 before, u64 total) {
    const CassandraToken token = lexer_.peek();
    const auto number = lexer_.take_number();
    if (!number) {
      const bool ended = token.is_end() || at_statement();
      (ended ? statement_ : token)
          .fail("'{}:' needs {} number{} here, but after {} comes {}. {}", statement_.text, total,
                total == 1 ? "" : "s", before, token.quoted(),
                token.is_end() ? "Is the file cut off?"
                : ended        ? "Add what is missing."
                               : "Write a plain decimal number there.");
    }
    if (statement_.text == "R" || statement_.text == "r") return *number;
    digits_.add(digits_of(token.text));
    return token.as_probability(*number);
  }

  CassandraLexer lexer_;
  ByIndex by_index_;
  ModelRules rules_;
  ModelData& model_ = rules_.model;
  DeclaredSymbols states_{"state", limits::kStates, model_.states, by_index_[0]};
  DeclaredSymbols actions_{"action", limits::kActions, model_.actions, by_index_[1]};
  DeclaredSymbols observations_{"observation", limits::kObservations, model_.observations,
                                by_index_[2]};
  CassandraToken statement_;  ///< The keyword of the one that is being read.
  std::vector<Weighted> row_;
  Digits digits_;  ///< Of the row or cell that is being read.
  bool atom_seen_ = false;
  bool tables_begun_ = false;
  bool start_seen_ = false;
  bool start_is_final_ = false;
};

void restore_names(Symbols& symbols, const JsonValue& changes) {
  std::vector<std::string> names = names_of(symbols);
  NameIndex taken(names);
  for (const auto& [written, real] : changes.members()) {
    const auto index = taken.find_exactly(written);
    if (!index || *index >= names.size()) continue;
    real.check(!real.name().empty(), "a name is empty. Give it one.");
    real.check(taken.add(real.name()), "two symbols would be named '{}'. Rename one.", real.name());
    names[*index] = real.name();
  }
  if (names != names_of(symbols)) symbols = Symbols(std::move(names));
}

ModelData read_cassandra(const FileBytes& file, const std::string& name,
                         const ReadOptions& /*options*/) {
  const std::string_view text = file.bytes;
  CassandraParser::ByIndex by_index{};
  ModelRules rules = CassandraParser(text, name, {}).parse(by_index);
  if (by_index != CassandraParser::ByIndex{})
    rules = CassandraParser(text, name, by_index).parse(by_index);
  ModelData model = build_model(std::move(rules));
  // Only the file's last line can stand for no rewards: one that follows it states some.
  if (trimmed(text).ends_with(kLineForNoRewards)) model.states_rewards = false;
  if (const std::size_t begin = text.find(kNamesComment); begin != std::string_view::npos) {
    // The blank lines give an error the comment's line number.
    std::string_view rest = text.substr(begin + 1);
    const JsonDocument names(std::string(line_at(text, begin) - 1, '\n').append(take_line(rest)),
                             name);
    if (names.format() != "tracegap-names") return model;
    restore_names(model.actions, names.root()["actions"]);
    restore_names(model.observations, names.root()["observations"]);
  }
  return model;
}

}  // namespace

ModelFormat cassandra_format() {
  return {"cassandra", ".pomdp", [](std::string_view) { return true; }, read_cassandra,
          write_cassandra};
}

}  // namespace tracegap::formats
