#pragma once

#include <algorithm>
#include <memory>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "host/core/location.hpp"

namespace tracegap::formats {

/// A node of an XML document, with its line. Names match in any letter case.
class XmlNode : public Location {
 public:
  /// The root element of the text.
  XmlNode(std::string_view text, std::string_view name) : Location{name} {
    for (std::string_view rest = text; !rest.empty();)
      document_->line_starts.push_back(take_line(rest).data() - text.data());
    // Files say ISO-8859-1 whatever they hold, and names must stay the bytes that other formats
    // have.
    const pugi::xml_parse_result parsed = document_->tree.load_buffer(
        text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
    if (parsed.status != pugi::status_ok) {
      at(line_at(text, parsed.offset))
          .fail(
              "this is not valid XML ({}). Correct it there, or check whether the file is cut off.",
              parsed.description());
    }
    move_to(document_->tree.document_element());
  }

  /// Empty for a node of text.
  [[nodiscard]] std::string_view name() const { return node_.name(); }
  [[nodiscard]] bool is(std::string_view wanted) const { return same_but_for_case(name(), wanted); }

  [[nodiscard]] std::vector<XmlNode> children() const {
    std::vector<XmlNode> nodes;
    for (const pugi::xml_node& each : node_) nodes.emplace_back(*this).move_to(each);
    return nodes;
  }

  [[nodiscard]] XmlNode child(std::string_view wanted) const {
    for (const XmlNode& each : children()) {
      if (each.is(wanted)) return each;
    }
    fail("<{}> has no <{}>. Add one.", name(), wanted);
  }

  /// Empty if it is missing and need not be there.
  [[nodiscard]] std::string_view attribute(std::string_view key, bool is_needed = true) const {
    const std::string_view value =
        trimmed(node_.find_attribute([&](auto each) { return same_but_for_case(each.name(), key); })
                    .value());
    check(!value.empty() || !is_needed, "<{}> has no '{}'. Add it.", name(), key);
    return value;
  }

  /// All the text right inside it, even where comments break it up, without blanks round it.
  [[nodiscard]] std::string text() const {
    std::string all;
    for (const pugi::xml_node& piece : node_) all.append(piece.value()).push_back(' ');
    return std::string(trimmed(all));
  }

 private:
  struct Document {
    pugi::xml_document tree;
    std::vector<std::ptrdiff_t> line_starts;
  };

  void move_to(pugi::xml_node node) {
    node_ = node;
    line = std::ranges::upper_bound(document_->line_starts, node.offset_debug()) -
           document_->line_starts.begin();
  }

  std::shared_ptr<Document> document_ = std::make_shared<Document>();
  pugi::xml_node node_;
};

}  // namespace tracegap::formats
