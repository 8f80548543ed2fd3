#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::formats {

/// An XML document whose errors name a line.
class XmlFile {
 public:
  /// Throws `InputError`.
  XmlFile(std::string_view text, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

  [[nodiscard]] u32 line_of(const pugi::xml_node& node) const;
  [[noreturn]] void fail(const pugi::xml_node& where, const std::string& message) const;

  /// These fail if it is missing. Names match in any letter case.
  [[nodiscard]] pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) const;
  [[nodiscard]] std::string_view attribute(const pugi::xml_node& node, std::string_view name) const;
  [[nodiscard]] double number(const pugi::xml_node& where, std::string_view word) const;
  [[nodiscard]] u64 count(const pugi::xml_node& where, std::string_view word) const;

 private:
  std::string name_;
  pugi::xml_document document_;
  std::vector<std::size_t> line_starts_;
};

bool is_named(const pugi::xml_node& node, std::string_view name);
/// Empty if it is missing.
std::string_view attribute_of(const pugi::xml_node& node, std::string_view name);
/// All the text right inside an element, even where comments break it up.
std::string text_of(const pugi::xml_node& node);

}  // namespace tracegap::formats
