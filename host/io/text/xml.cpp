#include "host/io/text/xml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/core/plain_text.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {

XmlFile::XmlFile(std::string_view text, std::string name) : name_(std::move(name)) {
  for (const std::string_view line : lines_of(text))
    line_starts_.push_back(line.data() - text.data());
  // Files say ISO-8859-1 whatever they hold, and names must stay the bytes that other formats have.
  const pugi::xml_parse_result parsed =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (parsed.status == pugi::status_ok) return;
  throw InputError(name_, line_at(text, static_cast<std::size_t>(parsed.offset)),
                   fmt::format("this is not valid XML ({}). Correct it there, or check whether the "
                               "file is cut off.",
                               parsed.description()));
}

u32 XmlFile::line_of(const pugi::xml_node& node) const {
  return static_cast<u32>(
      std::ranges::upper_bound(line_starts_, static_cast<std::size_t>(node.offset_debug())) -
      line_starts_.begin());
}

void XmlFile::fail(const pugi::xml_node& where, const std::string& message) const {
  throw InputError(name_, line_of(where), message);
}

pugi::xml_node XmlFile::child(const pugi::xml_node& parent, std::string_view name) const {
  for (const pugi::xml_node& child : parent) {
    if (is_named(child, name)) return child;
  }
  fail(parent, fmt::format("<{}> has no <{}>. Add one.", parent.name(), name));
}

std::string_view XmlFile::attribute(const pugi::xml_node& node, std::string_view name) const {
  const std::string_view value = attribute_of(node, name);
  if (value.empty()) fail(node, fmt::format("<{}> has no '{}'. Add it.", node.name(), name));
  return value;
}

double XmlFile::number(const pugi::xml_node& where, std::string_view word) const {
  if (const auto value = to_number(word)) return *value;
  fail(where, not_a_number(word));
}

u64 XmlFile::count(const pugi::xml_node& where, std::string_view word) const {
  if (const auto value = to_count(word)) return *value;
  fail(where, fmt::format("'{}' is not a whole number. Write one there.", word.substr(0, 40)));
}

bool is_named(const pugi::xml_node& node, std::string_view name) {
  return same_but_for_case(node.name(), name);
}

std::string_view attribute_of(const pugi::xml_node& node, std::string_view name) {
  for (const pugi::xml_attribute& attribute : node.attributes()) {
    if (same_but_for_case(attribute.name(), name)) return trimmed(attribute.value());
  }
  return {};
}

std::string text_of(const pugi::xml_node& node) {
  std::string text;
  for (const pugi::xml_node& piece : node) text.append(piece.value()).push_back(' ');
  return text;
}

}  // namespace tracegap::formats
