// The pieces of a page. Each takes plain text and escapes it, unless a parameter says `html`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracegap::report {

std::string escaped(std::string_view text);
std::string html_page(std::string_view title, std::string_view body_html);
std::string html_section(std::string_view heading, std::string_view caption, std::string_view html,
                         bool wide = false);
std::string html_notes(const std::vector<std::string>& notes);

}  // namespace tracegap::report
