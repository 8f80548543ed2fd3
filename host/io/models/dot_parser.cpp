#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/dot.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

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
  DotParser(std::string_view text, const std::string& name) : text_(text), name_(name) {
    at_ = find_opening(text, opens_graph).value_or(0);
    graph_.first_line = line_ = line_at(text, at_);
    advance();
  }

  DotGraph parse() && {
    accept_word("strict");
    if (!accept_word("digraph")) fail("an automaton is a directed graph. Begin it with 'digraph'.");
    if (token_.kind != Kind::kMark) advance();
    expect('{');
    statements({}, 0);
    if (token_.kind != Kind::kEnd && !is(';'))
      fail("there is more after the graph's last '}'. Keep one graph in a file.");
    graph_.last_line = token_.line;
    return std::move(graph_);
  }

 private:
  enum class Kind { kEnd, kMark, kArrow, kWord, kQuoted, kHtml };

  struct Piece {
    Kind kind = Kind::kEnd;
    std::string text;
    u32 line = 0;
  };

  struct Attributes {
    std::optional<Piece> label;
    std::optional<std::string> shape;
    std::optional<bool> has_two_rims;
    std::string kind;
  };

  struct Defaults {
    Attributes node;
    Attributes edge;
  };

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(name_, token_.line, message);
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (token_.kind == Kind::kEnd)
      fail(fmt::format("the file ends where {} should come. Is it cut off?", wanted));
    fail(
        fmt::format("{} should come here, not '{}'. A label with other signs than letters and "
                    "digits needs quotes.",
                    wanted, token_.text.substr(0, 40)));
  }

  [[nodiscard]] bool ahead(std::string_view text) const {
    return text_.substr(at_).starts_with(text);
  }

  char take() {
    if (at_ == text_.size()) fail("a string or comment that begins here never ends. Close it.");
    const char c = text_[at_++];
    if (c == '\n' || (c == '\r' && !ahead("\n"))) ++line_;
    return c;
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (ahead("//") || ahead("#")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (ahead("/*")) {
        for (at_ += 2; !ahead("*/");) take();
        at_ += 2;
      } else if (static_cast<unsigned char>(text_[at_]) <= ' ') {
        take();
      } else {
        return;
      }
    }
  }

  void scan_quoted() {
    for (char c = take(); c != '"'; c = take()) {
      if (c == '\\' && (ahead("\n") || ahead("\r"))) {
        if (take() == '\r' && ahead("\n")) take();
        continue;
      }
      token_.text += c;
      if (c == '\\') token_.text += take();
    }
    skip_blanks();
  }

  /// AALpy leaves the quotes off a label such as <Tab>/<Bell>, though that is no valid dot.
  void scan_unquoted_pair() {
    const std::string_view rest = text_.substr(at_, text_.find_first_of("\r\n", at_) - at_);
    const std::size_t end = rest.find(">]");
    if (end == std::string_view::npos) return;
    token_ = {Kind::kQuoted, fmt::format("<{}>{}", token_.text, rest.substr(0, end + 1)), line_};
    at_ += end + 1;
  }

  void advance() {
    constexpr std::string_view kMarks = "{}[]=;,:";
    skip_blanks();
    token_ = {Kind::kEnd, {}, at_ == text_.size() ? token_.line : line_};
    if (at_ == text_.size()) return;
    if (ahead("->") || ahead("--")) {
      token_ = {Kind::kArrow, {take(), take()}, line_};
    } else if (kMarks.find(text_[at_]) != std::string_view::npos) {
      token_ = {Kind::kMark, {take()}, line_};
    } else if (ahead("\"")) {
      token_.kind = Kind::kQuoted;
      while (ahead("\"")) {
        take();
        scan_quoted();
        if (!ahead("+")) break;
        take();
        skip_blanks();
      }
    } else if (ahead("<")) {
      token_.kind = Kind::kHtml;
      take();
      for (std::size_t depth = 1; depth > 1 || !ahead(">");) {
        token_.text += take();
        depth = depth + (token_.text.back() == '<' ? 1 : 0) - (token_.text.back() == '>' ? 1 : 0);
      }
      take();
      if (ahead("/") && !ahead("//") && !ahead("/*")) scan_unquoted_pair();
    } else {
      token_.kind = Kind::kWord;
      do token_.text += take();
      while (at_ < text_.size() && static_cast<unsigned char>(text_[at_]) > ' ' && !ahead("->") &&
             !ahead("//") && !ahead("\"") && kMarks.find(text_[at_]) == std::string_view::npos);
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
    Piece piece = token_;
    advance();
    return piece;
  }

  void assignment(const Piece& key, Attributes& attributes) {
    expect('=');
    Piece value = identifier();
    constexpr std::array<std::string_view, 10> kUnread{
        "timers",    "resets",    "modality", "probability", "prob",
        "headlabel", "taillabel", "xlabel",   "output",      "dir"};
    const std::string name = lowercase(key.text);
    const bool is_default = value.text.empty() || (name == "dir" && value.text == "forward");
    if (!is_default && std::ranges::count(kUnread, name) != 0) graph_.unread.insert(name);
    if (same_but_for_case(key.text, "shape"))
      attributes.shape = lowercase(value.text.substr(0, 40));
    if (same_but_for_case(key.text, "peripheries")) attributes.has_two_rims = value.text == "2";
    if (same_but_for_case(key.text, "kind")) attributes.kind = lowercase(value.text);
    if (same_but_for_case(key.text, "label")) attributes.label = std::move(value);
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
  std::string counted(std::string label) {
    constexpr std::size_t kItemBytes = 64;
    bytes_ += label.size() + kItemBytes;
    if (bytes_ > 32 * text_.size() + (1 << 24))
      fail(
          "groups and defaults make this graph far larger than its file. List its edges one by "
          "one.");
    return label;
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
    node.accepting = node.has_double_shape || node.has_two_rims;
  }

  u32 node(const Piece& id, const Defaults& defaults) {
    const auto [entry, fresh] = known_.try_emplace(id.text, graph_.nodes.size());
    if (fresh)
      apply(defaults.node, graph_.nodes.emplace_back(DotGraph::Node{id.text, id.text, id.line}));
    while (accept(':')) identifier();
    return entry->second;
  }

  std::optional<std::vector<u32>> subgraph(const Defaults& defaults, std::size_t depth) {
    const bool named = accept_word("subgraph");
    if (!named && !is('{')) return std::nullopt;
    if (depth == limits::kNesting)
      fail(fmt::format("subgraphs are nested more than {} deep. Flatten them.", depth));
    if (!is('{')) identifier();
    expect('{');
    counted(defaults.node.label.value_or(Piece{}).text);
    counted(defaults.edge.label.value_or(Piece{}).text);
    return statements(defaults, depth + 1);
  }

  void edges(std::vector<u32> first, const Defaults& defaults, std::size_t depth,
             std::vector<u32>& named) {
    const u32 line = token_.line;
    std::vector<std::vector<u32>> ends{std::move(first)};
    while (token_.kind == Kind::kArrow) {
      if (token_.text == "--") fail("this edge has no direction. Write '->'.");
      advance();
      auto group = subgraph(defaults, depth);
      ends.push_back(group ? std::move(*group) : std::vector{node(identifier(), defaults)});
      named.insert(named.end(), ends.back().begin(), ends.back().end());
    }
    Attributes attributes;
    attribute_lists(attributes);
    const Piece none;
    const Piece& label = attributes.label      ? *attributes.label
                         : defaults.edge.label ? *defaults.edge.label
                                               : none;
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
      Attributes attributes;
      if (accept(';') || accept(',')) continue;
      if (token_.kind == Kind::kEnd) unexpected("'}'");
      if (accept_word("node")) {
        attribute_lists(defaults.node);
      } else if (accept_word("edge")) {
        attribute_lists(defaults.edge);
      } else if (accept_word("graph")) {
        attribute_lists(attributes);
      } else if (auto group = subgraph(defaults, depth)) {
        named.insert(named.end(), group->begin(), group->end());
        edges(std::move(*group), defaults, depth, named);
      } else if (const Piece id = identifier(); is('=')) {
        assignment(id, attributes);
      } else {
        named.push_back(node(id, defaults));
        if (token_.kind == Kind::kArrow) {
          edges({named.back()}, defaults, depth, named);
          continue;
        }
        attribute_lists(attributes);
        apply(attributes, graph_.nodes[named.back()]);
        continue;
      }
      if (!attributes.kind.empty()) graph_.kind = attributes.kind;
    }
    std::ranges::sort(named);
    named.erase(std::ranges::unique(named).begin(), named.end());
    return named;
  }

  std::string_view text_;
  const std::string& name_;
  std::size_t at_ = 0;
  u32 line_ = 1;
  Piece token_;
  DotGraph graph_;
  std::unordered_map<std::string, u32> known_;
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
