#include "host/report/words.hpp"

#include <fmt/format.h>

namespace tracegap::report {

std::string grouped(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string counted(std::uint64_t number, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", grouped(number), number == 1 ? one : many);
}

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

int digits_to_tell_apart(double a, double b) {
  int digits = 4;
  while (digits < 15 && fmt::format("{:.{}g}", a, digits) == fmt::format("{:.{}g}", b, digits)) {
    ++digits;
  }
  return digits;
}

std::string in_one_line(const std::vector<Step>& steps) {
  std::string text;
  for (const auto& [action, observation] : steps) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : " ", action, observation.empty() ? "" : "=",
                        observation);
  }
  return text;
}

}  // namespace tracegap::report
