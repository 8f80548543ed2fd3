#include "host/logs/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "host/base/text.hpp"

namespace tracegap::logs {
namespace {

/// A model's name need not be UTF-8, and then stays as it is.
std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

bool are_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

std::string canonical(std::string_view text) {
  if (same_but_for_case(text, "true")) return "True";
  if (same_but_for_case(text, "false")) return "False";
  const std::size_t point = text.find('.');
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const bool is_whole = point < text.size() - 1 && are_digits(text.substr(sign, point - sign)) &&
                        text.find_first_not_of('0', point + 1) == std::string_view::npos;
  return normalised(is_whole ? text.substr(0, point) : text, 0);
}

std::string without_special_forms(std::string_view text) {
  return normalised(text, UTF8PROC_COMPAT);
}

std::string outline_of(std::string_view text) {
  std::string outline = normalised(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  outline.erase(outline.find_last_not_of(" \t.") + 1);
  return outline.erase(0, outline.find_first_not_of(" \t"));
}

}  // namespace tracegap::logs
