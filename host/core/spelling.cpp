#include "host/core/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/text.hpp"

namespace tracegap {

std::string spelled(std::string_view mention, Spelling spelling) {
  if (spelling == Spelling::kField) return fmt::format("`{}`", mention);
  std::string name(mention.substr(0, mention.find('=')));
  const std::string_view value = mention.substr(std::min(name.size() + 1, mention.size()));
  if (spelling == Spelling::kKeyword) {
    const char* quote = value.empty() || to_number(value) ? "" : "\"";
    return fmt::format("{0}={1}{2}{1}", name, quote, value);
  }
  std::ranges::replace(name, '_', '-');
  return fmt::format("{}{}{}", name == "output" ? "-o" : "--" + name, value.empty() ? "" : " ",
                     value);
}

std::string respelled(std::string_view message, const Options& known,
                      const std::function<std::string(std::string_view mention)>& spell) {
  std::string text;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view mention = message.substr(open + 1, close - open - 1);
    const bool is_option =
        std::ranges::count(known, mention.substr(0, mention.find('=')), &Option::name) != 0;
    text.append(message.substr(0, open)).append(is_option ? spell(mention) : "`");
    message.remove_prefix((is_option ? close : open) + 1);
  }
  return text.append(message);
}

std::string respelled(std::string_view message, const Options& known, Spelling spelling) {
  return respelled(message, known,
                   [&](std::string_view mention) { return spelled(mention, spelling); });
}

}  // namespace tracegap
