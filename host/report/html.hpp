// The pieces of a page. Each takes plain text and escapes it, unless a parameter says `html`.
#pragma once

#include "host/report/words.hpp"

namespace tracegap::report {

std::string escaped(std::string_view text);
std::string paragraphs(const std::vector<std::string>& lines);
/// Leaves out empty columns. The last cell of a short row takes the rest of it.
std::string html_table(const TextTable& table);
std::string facts_table(const Facts& facts);
/// In a box of limited height.
std::string scrolling(const std::string& html);
std::string html_section(std::string_view heading, std::string_view caption, std::string_view html,
                         bool wide = false);
std::string html_page(std::string_view title, std::string_view body_html,
                      const std::vector<std::string>& notes);

}  // namespace tracegap::report
