#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/cassandra.hpp"
#include "host/io/models/cassandra_alphabet.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {
namespace {

constexpr std::array<std::string_view, 12> kKeywords = {
    "t",      "o",      "r",       "oo",           "start", "discount",
    "values", "states", "actions", "observations", "costs", "init_state"};

/// One field of a T, O or R header, and the part of the key that it sets.
struct Field {
  DeclaredSymbols* alphabet;
  u32 RowKey::* part;
};

/// The layout of a T, O or R statement. The last field picks the column.
struct Layout {
  std::string_view keyword;
  RuleTable& table;
  std::span<const Field> fields;
  bool probabilities;
};

class Parser {
 public:
  Parser(std::string_view text, const std::string& name, std::array<bool, 3> by_index)
      : lexer_(text, name) {
    file_.name = name;
    states_.index_first = by_index[0];
    actions_.index_first = by_index[1];
    observations_.index_first = by_index[2];
  }

  /// Sets `by_index` to how the file should have been read.
  CassandraFile parse(std::array<bool, 3>& by_index) && {
    skip_title();
    while (!lexer_.peek().is_end()) statement();
    file_.last_line = lexer_.peek().line;
    require_sizes(file_.last_line);
    by_index = goes_by_index({&states_, &actions_, &observations_}, file_.name, file_.notes);
    return std::move(file_);
  }

 private:
  [[nodiscard]] bool at_start_list() const {
    return lexer_.peek().is("start") && lexer_.peek(2).is_colon() &&
           (lexer_.peek(1).is("include") || lexer_.peek(1).is("exclude"));
  }

  /// The `atom` lines of some files label observations for a model checker.
  [[nodiscard]] bool at_atom() const {
    return lexer_.peek().is("atom") && lexer_.peek(1).integer() && lexer_.peek(2).is_colon();
  }

  /// Keywords are known by the colon after them, so they remain free for use as names.
  [[nodiscard]] bool at_list_end() const {
    return lexer_.peek().is_end() || lexer_.peek().is_colon() || lexer_.peek(1).is_colon() ||
           at_start_list() || at_atom();
  }

  [[nodiscard]] bool at_statement() const {
    const auto matches = [&](std::string_view keyword) { return lexer_.peek().is(keyword); };
    return (lexer_.peek(1).is_colon() && std::ranges::any_of(kKeywords, matches)) ||
           at_start_list() || at_atom();
  }

  void skip_title() {
    constexpr int kMostTitleLines = 10;
    const u32 first_line = lexer_.peek().line;
    for (int skipped = 0; !at_statement(); ++skipped) {
      if (lexer_.peek().is_end() || skipped == kMostTitleLines) {
        lexer_.fail(
            first_line,
            "this does not look like a model. Cassandra's format begins with a line such as "
            "'states: 2', JSON with '{', POMDPX with '<', dot with 'digraph' and DRN with "
            "'@type'. Remove any text before that.");
      }
      note(lexer_.peek().line, "this line is not a statement, and was taken for a title.");
      lexer_.skip_line();
    }
  }

  void note(u32 line, std::string_view text) {
    file_.notes.push_back(fmt::format("{}:{}: {}", file_.name, line, text));
  }

  void statement() {
    if (!at_statement()) refuse_stray_token();
    if (at_atom()) {
      if (!std::exchange(atom_seen_, true))
        note(lexer_.peek().line, "'atom' lines label observations, and are left out.");
      lexer_.skip_line();
      return;
    }
    const Token keyword = lexer_.take();
    if (!lexer_.take_colon()) {
      const bool include = lexer_.take().is("include");
      lexer_.take();
      start_list(keyword.line, include);
    } else if (keyword.text.size() <= 2) {
      table_statement(keyword);
    } else {
      header_statement(keyword);
    }
  }

  [[noreturn]] void refuse_stray_token() {
    const Token token = lexer_.peek();
    if (lexer_.take_number()) {
      lexer_.fail(token.line,
                  fmt::format("{} is one number more than the statement before it takes. "
                              "Check that statement against the declared sizes.",
                              token.quoted()));
    }
    lexer_.fail(token.line,
                fmt::format("expected a statement such as 'T:', 'O:' or 'R:', but found {}. {}",
                            token.quoted(),
                            lexer_.peek(1).is_end() ? "Is the file cut off?"
                                                    : "Correct it, or put '#' before a comment."));
  }

  void header_statement(const Token& keyword) {
    if (keyword.is("states")) {
      declare(states_, keyword.line);
    } else if (keyword.is("actions")) {
      declare(actions_, keyword.line);
    } else if (keyword.is("observations")) {
      declare(observations_, keyword.line);
    } else if (keyword.is("start")) {
      start(keyword.line);
    } else if (keyword.is("init_state")) {
      // Where it is given, PyPOMDP starts there, and 'start:' is only its agent's belief.
      require(states_, keyword.line);
      set_start({{states_.find_listed({lexer_.take()}, lexer_)[0], 1}}, keyword.line);
      note(keyword.line, "'init_state:' gives the start, so any 'start:' is left out.");
      start_is_final_ = true;
    } else if (keyword.is("discount")) {
      const auto discount = lexer_.take_number();
      if (!discount || *discount < 0 || *discount > 1) {
        lexer_.fail(keyword.line, "'discount:' needs a number from 0 to 1.");
      }
      file_.discount = discount;
    } else if (keyword.is("values")) {
      const Token kind = lexer_.take();
      file_.costs = kind.is("cost") || kind.is("costs");
      if (!file_.costs && !kind.is("reward") && !kind.is("rewards")) {
        lexer_.fail(keyword.line,
                    fmt::format("'values:' needs 'reward' or 'cost', not {}.", kind.quoted()));
      }
    } else {
      while (lexer_.take_number()) {
      }
      note(keyword.line, "'costs:' is a planner's budget, and was ignored.");
    }
  }

  /// A list of names would swallow these, and the model would quietly become another.
  void refuse_stray_name(const Token& name, bool begins_later_line) const {
    for (const std::string_view mark : {"//", "/*", "%", "--", "<!--"}) {
      if (name.text.starts_with(mark)) {
        lexer_.fail(name.line, fmt::format("{} looks like a comment. Begin comments with '#'.",
                                           name.quoted()));
      }
    }
    const auto is_name = [&](std::string_view keyword) { return name.is(keyword); };
    const bool line_goes_on = !lexer_.peek().is_end() && lexer_.peek().line == name.line;
    // Single letters are common names, and a table that lacks its colon fails for its lost rows.
    if (begins_later_line && line_goes_on && name.text.size() > 2 &&
        std::ranges::any_of(kKeywords, is_name)) {
      lexer_.fail(name.line, fmt::format("{} begins a line, but has no colon. Add one, or if it is "
                                         "a name, move it to the line above.",
                                         name.quoted()));
    }
  }

  void declare(DeclaredSymbols& alphabet, u32 line) {
    if (alphabet.size() != 0 || tables_begun_) {
      lexer_.fail(line, fmt::format("the {}s must be declared once, before any T, O or R line. "
                                    "Remove this line, or move it up.",
                                    alphabet.singular));
    }
    const Token first = lexer_.peek();
    std::vector<std::string> names;
    for (u32 last_line = first.line; !at_list_end() && names.size() <= alphabet.limit;) {
      const Token name = lexer_.take();
      refuse_stray_name(name, std::exchange(last_line, name.line) != name.line);
      names.emplace_back(name.text);
      if (name.text == "*" || !alphabet.index.add(names.back())) {
        lexer_.fail(name.line, fmt::format("{} cannot name another {}. Give each its own name.",
                                           name.quoted(), alphabet.singular));
      }
    }
    const bool counted = names.size() == 1 && first.is_numeral();
    const u64 size = counted ? first.integer().value_or(0) : names.size();
    if (size == 0) {
      lexer_.fail(line,
                  fmt::format("'{}s:' needs a whole number of at least 1, or a list of names.",
                              alphabet.singular));
    }
    if (size > alphabet.limit) {
      lexer_.fail(line, fmt::format("there are more {}s than the limit of {}. Use a smaller model.",
                                    alphabet.singular, alphabet.limit));
    }
    if (counted) alphabet.index = {};
    alphabet.symbols = counted ? Symbols(size) : Symbols(std::move(names));
    if (u64{states_.size()} * actions_.size() > limits::kTableEntries) {
      lexer_.fail(line,
                  fmt::format("states times actions passes the limit of {}. Use a smaller model.",
                              limits::kTableEntries));
    }
  }

  void require(const DeclaredSymbols& alphabet, u32 line) const {
    if (alphabet.size() != 0) return;
    lexer_.fail(line, fmt::format("no '{0}s:' line comes before this one. Add one, with the number "
                                  "of {0}s or their names.",
                                  alphabet.singular));
  }

  void require_sizes(u32 line) const {
    require(states_, line);
    require(actions_, line);
  }

  void set_start(std::vector<Weighted> start, u32 line, Digits digits = kUnrounded) {
    if (start_is_final_) return;
    file_.start = std::move(start);
    file_.start_line = line;
    file_.start_digits = digits;
  }

  void begin_start(u32 line) {
    require(states_, line);
    if (std::exchange(start_seen_, true)) {
      lexer_.fail(line, "this is a second start statement. Keep only one.");
    }
  }

  void start(u32 line) {
    const Token first = lexer_.peek();
    const bool alone = !lexer_.peek(1).number();
    const bool is_index = alone && first.integer() && (states_.size() > 1 || first.integer() == 0);
    const bool is_name = alone && states_.size() > 1 && states_.index.find_exactly(first.text);
    const bool is_number = first.is_numeral() && !is_name;
    const bool is_uniform = first.is("uniform") && !states_.index.find_exactly(first.text);
    if (is_index || !(is_number || is_uniform)) {
      start_list(line, true);
      return;
    }
    begin_start(line);
    if (is_uniform) {
      lexer_.take();
      return;
    }
    read_row("start", line, states_.size(), 0, states_.size(), true);
    if (row_.empty()) lexer_.fail(line, "the start probabilities are all 0. Make them sum to 1.");
    set_start(row_, line, digits_);
  }

  void start_list(u32 line, bool include) {
    begin_start(line);
    std::vector<bool> listed(states_.size());
    std::vector<Token> tokens;
    while (!at_list_end()) tokens.push_back(lexer_.take());
    for (const u32 state : states_.find_listed(tokens, lexer_)) listed[state] = true;
    const auto count = static_cast<double>(std::count(listed.begin(), listed.end(), include));
    if (count == 0) lexer_.fail(line, "this leaves no state to start in. Allow at least one.");
    std::vector<Weighted> start;
    for (u32 state = 0; state < states_.size(); ++state) {
      if (listed[state] == include) start.push_back({state, 1 / count});
    }
    set_start(std::move(start), line);
  }

  void table_statement(const Token& keyword) {
    require_sizes(keyword.line);
    tables_begun_ = true;
    const Field action{&actions_, &RowKey::action};
    const Field state{&states_, &RowKey::state};
    const Field next{&states_, &RowKey::next};
    const Field observation{&observations_, nullptr};
    if (keyword.is("t")) {
      write({"T", file_.transitions, std::array{action, state, next}, true}, keyword.line);
    } else if (keyword.is("r") && observations_.size() == 0) {
      mdp_reward(keyword.line);
    } else if (keyword.is("r")) {
      write({"R", file_.rewards, std::array{action, state, next, observation}, false},
            keyword.line);
    } else {
      require(observations_, keyword.line);
      if (keyword.is("o")) {
        write({"O", file_.emissions, std::array{action, next, observation}, true}, keyword.line);
      } else {
        write({"OO", file_.emissions, std::array{action, state, next, observation}, true},
              keyword.line);
      }
    }
  }

  /// An MDP shows its next state, so that field serves as the observation's column.
  void mdp_reward(u32 line) {
    const std::array fields{Field{&actions_, &RowKey::action}, Field{&states_, &RowKey::state},
                            Field{&states_, nullptr}};
    write({"R", file_.rewards, fields, false}, line);
  }

  void write(const Layout& layout, u32 line) {
    RowKey key;
    std::size_t given = 0;
    do {
      const auto& [alphabet, part] = layout.fields[given++];
      const Token token = lexer_.take();
      const u32 index = token.text == "*" ? kWildcard : alphabet->find(token, lexer_);
      if (given == layout.fields.size()) {
        lexer_.take_colon();
        digits_ = {};
        const double number = value(layout.keyword, line, 0, 1, layout.probabilities);
        layout.table.set_cell(key, index, number, line, digits_);
        return;
      }
      key.*part = index;
    } while (lexer_.take_colon());

    const std::size_t open = layout.fields.size() - given;
    if (layout.probabilities && write_keyword(layout, key, line)) return;
    if (open > 2) {
      lexer_.fail(line,
                  fmt::format("'{}:' needs a start state after the action. Add ': *' for all.",
                              layout.keyword));
    }
    const u32 columns = layout.fields.back().alphabet->size();
    const u32 rows = open == 2 ? states_.size() : 1;
    for (u32 row = 0; row < rows; ++row) {
      if (open == 2) key.*layout.fields[given].part = row;
      const u32 row_line = lexer_.peek().line;
      read_row(layout.keyword, line, columns, u64{row} * columns, u64{rows} * columns,
               layout.probabilities);
      layout.table.set_row(key, row_, row_line, digits_);
    }
  }

  bool write_keyword(const Layout& layout, RowKey key, u32 line) {
    const Token& word = lexer_.peek();
    const u32 columns = layout.fields.back().alphabet->size();
    const bool transitions = &layout.table == &file_.transitions;
    if (word.is("uniform")) {
      layout.table.fill(key, 1.0 / columns, line);
    } else if (word.is("reset") && transitions) {
      layout.table.set_reset(key, line);
    } else if (word.is("identity")) {
      if (columns != states_.size()) {
        lexer_.fail(word.line,
                    "'identity' needs as many observations as states. Write the rows out.");
      }
      layout.table.set_identity(key, !transitions, line);
    } else {
      return false;
    }
    lexer_.take();
    return true;
  }

  /// Leaves the nonzero entries in `row_`.
  void read_row(std::string_view keyword, u32 line, u32 columns, u64 before, u64 total,
                bool probabilities) {
    row_.clear();
    digits_ = {};
    for (u32 column = 0; column < columns; ++column) {
      const double number = value(keyword, line, before + column, total, probabilities);
      if (number != 0) row_.push_back({column, number});
    }
  }

  /// Reads one of the `total` numbers of the statement that begins at `line`.
  double value(std::string_view keyword, u32 line, u64 before, u64 total, bool probability) {
    const Token token = lexer_.peek();
    const auto number = lexer_.take_number();
    if (!number) {
      const bool ended = token.is_end() || at_statement();
      const std::string_view remedy = token.is_end() ? "Is the file cut off?"
                                      : ended        ? "Add what is missing."
                                                     : "Write a plain decimal number there.";
      lexer_.fail(ended ? line : token.line,
                  fmt::format("'{}:' needs {} number{} here, but after {} comes {}. {}", keyword,
                              total, total == 1 ? "" : "s", before, token.quoted(), remedy));
    }
    if (probability && !is_probability(*number)) {
      lexer_.fail(token.line,
                  fmt::format("{} is not a probability. Write a number from 0 to 1.", *number));
    }
    if (probability) digits_.add(digits_of(token.text));
    return probability ? std::max(*number, 0.0) : *number;
  }

  Lexer lexer_;
  CassandraFile file_;
  DeclaredSymbols states_{"state", limits::kStates, file_.states};
  DeclaredSymbols actions_{"action", limits::kActions, file_.actions};
  DeclaredSymbols observations_{"observation", limits::kObservations, file_.observations};
  std::vector<Weighted> row_;
  Digits digits_;  ///< Of the row or cell that is being read.
  bool atom_seen_ = false;
  bool tables_begun_ = false;
  bool start_seen_ = false;
  bool start_is_final_ = false;
};

}  // namespace

CassandraFile parse_cassandra(std::string_view text, const std::string& name) {
  std::array<bool, 3> by_index{};
  CassandraFile file = Parser(text, name, {}).parse(by_index);
  if (by_index == std::array<bool, 3>{}) return file;
  return Parser(text, name, by_index).parse(by_index);
}

}  // namespace tracegap::formats
