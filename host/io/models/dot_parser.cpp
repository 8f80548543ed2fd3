// Graphviz's own parser, cgraph, would not do. It gives nodes and edges no lines, refuses AALpy's
// unquoted labels, has no limit on the edges that groups expand to, and keeps global state.
#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/dot.hpp"

namespace tracegap::formats {
namespace {

bool opens_graph(std::string_view line) {
  const auto words = split(line.substr(0, 200), " \t{\"");
  const std::size_t first = words.size() > 1 && same_but_for_case(words[0], "strict") ? 1 : 0;
  return !words.empty() && (same_but_for_case(words[first], "digraph") ||
                            (same_but_for_case(words[first], "graph") && line.ends_with('{')));
}

class DotParser {
 public:
  DotParser(std::string_view text, const std::string& name)
      : text_(text),
        at_(find_opening(text, opens_graph).value_or(0)),
        line_(line_at(text, at_)),
        graph_{{name, line_}} {
    advance();
  }

  DotGraph parse() && {
    accept_word("strict");
    if (!accept_word("digraph"))
      here().fail("an automaton is a directed graph. Begin it with 'digraph'.");
    if (token_.kind != Kind::kMark) advance();
    expect('{');
    statements({}, 0);
    if (token_.kind != Kind::kEnd && !is(';'))
      here().fail("there is more after the graph's last '}}'. Keep one graph in a file.");
    graph_.last_line = token_.line;
    return std::move(graph_);
  }

 private:
  enum class Kind { kEnd, kMark, kArrow, kWord, kQuoted, kHtml };

  struct Piece {
    Kind kind = Kind::kEnd;
    std::string_view text;
    u32 line = 0;
  };

  struct Attributes {
    std::optional<Piece> label;
    std::optional<std::string> shape;
    std::optional<bool> has_two_rims;
  };

  struct Defaults {
    Attributes node;
    Attributes edge;
  };

  [[nodiscard]] Location here() const { return graph_.opening.at(token_.line); }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    here().check(token_.kind != Kind::kEnd, "the file ends where {} should come. Is it cut off?",
                 wanted);
    here().fail(
        "{} should come here, not '{:.40}'. A label with other signs than letters and digits needs "
        "quotes.",
        wanted, token_.text);
  }

  [[nodiscard]] bool ahead(std::string_view text) const {
    return text_.substr(at_).starts_with(text);
  }

  /// Takes the text up to `end`, and counts its lines.
  std::string_view take_to(std::size_t end) {
    here().check(end <= text_.size(), "a string or comment that begins here never ends. Close it.");
    const std::string_view taken = text_.substr(at_, end - at_);
    while (at_ < end) {
      const char c = text_[at_++];
      if (c == '\n' || (c == '\r' && !ahead("\n"))) ++line_;
    }
    return taken;
  }

  [[nodiscard]] std::size_t line_end() const {
    return std::min(text_.find_first_of("\r\n", at_), text_.size());
  }
  [[nodiscard]] bool at_blank() const {
    return at_ < text_.size() && static_cast<unsigned char>(text_[at_]) <= ' ';
  }

  void skip_blanks() {
    while (at_blank() || ahead("//") || ahead("#") || ahead("/*"))
      take_to(at_blank()    ? at_ + 1
              : ahead("/*") ? std::min(text_.find("*/", at_ + 2), text_.size()) + 2
                            : line_end());
  }

  /// Strings may be joined by '+', and a backslash may join two lines.
  std::string_view scan_quoted() {
    std::string& text = strings_.emplace_back();
    while (ahead("\"")) {
      for (++at_; !ahead("\"");) {
        const std::string_view part = take_to(at_ + (ahead("\\\r\n") ? 3 : ahead("\\") ? 2 : 1));
        if (part.size() == 1 || (part[1] != '\n' && part[1] != '\r')) text += part;
      }
      ++at_;
      skip_blanks();
      if (!ahead("+")) break;
      ++at_;
      skip_blanks();
    }
    return text;
  }

  void scan_html() {
    const std::size_t begin = at_++;
    for (std::size_t depth = 1; depth > 0;) {
      const char c = take_to(at_ + 1)[0];
      depth = depth + (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0);
    }
    token_ = {Kind::kHtml, text_.substr(begin + 1, at_ - begin - 2), token_.line};
    // AALpy leaves the quotes off a label such as <Tab>/<Bell>, though that is no valid dot.
    if (!ahead("/") || ahead("//") || ahead("/*")) return;
    if (const std::size_t end = text_.substr(0, line_end()).find(">]", at_);
        end != std::string_view::npos)
      token_ = {Kind::kQuoted, text_.substr(begin, (at_ = end + 1) - begin), line_};
  }

  void advance() {
    const auto at_mark = [&] {
      return std::string_view("{}[]=;,:").find(text_[at_]) != std::string_view::npos;
    };
    skip_blanks();
    token_ = {Kind::kEnd, {}, at_ == text_.size() ? token_.line : line_};
    if (at_ == text_.size()) return;
    if (ahead("->") || ahead("--")) {
      token_ = {Kind::kArrow, take_to(at_ + 2), line_};
    } else if (at_mark()) {
      token_ = {Kind::kMark, take_to(at_ + 1), line_};
    } else if (ahead("\"")) {
      token_ = {Kind::kQuoted, scan_quoted(), token_.line};
    } else if (ahead("<")) {
      scan_html();
    } else {
      const std::size_t begin = at_++;
      while (at_ < text_.size() && !at_blank() && !ahead("->") && !ahead("//") && !ahead("\"") &&
             !at_mark())
        ++at_;
      token_ = {Kind::kWord, text_.substr(begin, at_ - begin), line_};
    }
  }

  [[nodiscard]] bool is(char mark) const {
    return token_.kind == Kind::kMark && token_.text[0] == mark;
  }

  bool accept(char mark) {
    if (!is(mark)) return false;
    advance();
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) unexpected(fmt::format("'{}'", mark));
  }

  bool accept_word(std::string_view word) {
    if (token_.kind != Kind::kWord || !same_but_for_case(token_.text, word)) return false;
    advance();
    return true;
  }

  Piece identifier() {
    if (token_.kind < Kind::kWord) unexpected("a name");
    const Piece piece = token_;
    advance();
    return piece;
  }

  void assignment(const Piece& key, Attributes& attributes) {
    expect('=');
    const Piece value = identifier();
    constexpr std::array<std::string_view, 10> kUnread{
        "timers",    "resets",    "modality", "probability", "prob",
        "headlabel", "taillabel", "xlabel",   "output",      "dir"};
    const std::string name = lowercase(key.text);
    const bool is_default = value.text.empty() || (name == "dir" && value.text == "forward");
    graph_.opening.at(key.line).check(is_default || std::ranges::count(kUnread, name) == 0,
                                      "the attribute '{}' may carry behaviour, but is not read. "
                                      "Put what it means in the labels, or remove it.",
                                      name);
    if (name == "shape") attributes.shape = lowercase(value.text.substr(0, 40));
    if (name == "peripheries") attributes.has_two_rims = value.text == "2";
    if (name == "kind" && &attributes == &of_graph_ && !is_default)
      graph_.kind = lowercase(value.text);
    if (name == "label") attributes.label = value;
  }

  void attribute_lists(Attributes& attributes) {
    while (accept('[')) {
      while (!accept(']')) {
        assignment(identifier(), attributes);
        if (!accept(',')) accept(';');
      }
    }
  }

  /// A default label is copied to all that follow, so copies count towards the size of the file.
  std::string counted(std::string_view label) {
    constexpr std::size_t kItemBytes = 64;
    bytes_ += label.size() + kItemBytes;
    here().check(
        bytes_ <= 32 * text_.size() + (1 << 24),
        "groups and defaults make this graph far larger than its file. List its edges one by one.");
    return std::string(label);
  }

  void apply(const Attributes& attributes, DotGraph::Node& node) {
    if (attributes.label && attributes.label->text != "\\N") {
      node.label = counted(attributes.label->text);
      node.is_html = attributes.label->kind == Kind::kHtml;
    }
    if (attributes.shape) {
      node.has_double_shape = attributes.shape->starts_with("double");
      node.is_record = attributes.shape->ends_with("record");
    }
    node.has_two_rims = attributes.has_two_rims.value_or(node.has_two_rims);
  }

  u32 node(const Piece& id, const Defaults& defaults) {
    const auto [entry, fresh] = known_.try_emplace(id.text, graph_.states.size());
    if (fresh)
      apply(defaults.node, graph_.states.emplace_back(DotGraph::Node{
                               std::string(id.text), std::string(id.text), id.line}));
    while (accept(':')) identifier();
    return entry->second;
  }

  std::optional<std::vector<u32>> subgraph(const Defaults& defaults, std::size_t depth) {
    const bool named = accept_word("subgraph");
    if (!named && !is('{')) return std::nullopt;
    here().check_limit(depth + 1, limits::kNesting, "nested subgraphs", "Flatten them");
    if (!is('{')) identifier();
    expect('{');
    return statements(defaults, depth + 1);
  }

  void edges(std::vector<u32> first, const Defaults& defaults, std::size_t depth,
             std::vector<u32>& named) {
    const u32 line = token_.line;
    std::vector<std::vector<u32>> ends{std::move(first)};
    while (token_.kind == Kind::kArrow) {
      if (token_.text == "--") here().fail("this edge has no direction. Write '->'.");
      advance();
      auto group = subgraph(defaults, depth);
      ends.push_back(group ? std::move(*group) : std::vector{node(identifier(), defaults)});
      named.insert(named.end(), ends.back().begin(), ends.back().end());
    }
    Attributes attributes = defaults.edge;
    attribute_lists(attributes);
    const Piece label = attributes.label.value_or(Piece{});
    for (std::size_t i = 1; i < ends.size(); ++i) {
      for (const u32 from : ends[i - 1]) {
        for (const u32 to : ends[i])
          graph_.edges.push_back({from, to, counted(label.text), label.kind == Kind::kHtml, line});
      }
    }
  }

  /// Reads to the closing brace, and returns the nodes that were named.
  std::vector<u32> statements(Defaults defaults, std::size_t depth) {
    std::vector<u32> named;
    while (!accept('}')) {
      if (accept(';') || accept(',')) continue;
      if (token_.kind == Kind::kEnd) unexpected("'}'");
      if (accept_word("node")) {
        attribute_lists(defaults.node);
      } else if (accept_word("edge")) {
        attribute_lists(defaults.edge);
      } else if (accept_word("graph")) {
        attribute_lists(of_graph_);
      } else if (auto group = subgraph(defaults, depth)) {
        named.insert(named.end(), group->begin(), group->end());
        edges(std::move(*group), defaults, depth, named);
      } else if (const Piece id = identifier(); is('=')) {
        assignment(id, of_graph_);
      } else {
        named.push_back(node(id, defaults));
        if (token_.kind == Kind::kArrow) {
          edges({named.back()}, defaults, depth, named);
          continue;
        }
        Attributes attributes;
        attribute_lists(attributes);
        apply(attributes, graph_.states[named.back()]);
      }
    }
    std::ranges::sort(named);
    named.erase(std::ranges::unique(named).begin(), named.end());
    return named;
  }

  std::string_view text_;
  std::size_t at_;
  u32 line_;
  Piece token_;
  DotGraph graph_;
  Attributes of_graph_;
  std::unordered_map<std::string_view, u32> known_;
  std::deque<std::string> strings_;
  std::size_t bytes_ = 0;
};

}  // namespace

bool looks_like_dot(std::string_view text) {
  return find_opening(text, opens_graph).has_value();
}

DotGraph parse_dot(std::string_view text, const std::string& name) {
  return DotParser(text, name).parse();
}

}  // namespace tracegap::formats
