#pragma once

#include <string>
#include <string_view>

#include "host/core/location.hpp"

namespace tracegap::logs {

/// Watches a column's numbers for a spelling that could be read as another number than was meant.
class Notation {
 public:
  /// Returns false if the text is not digits with marks between them.
  bool see(std::string_view text);
  /// Throws `InputError`. `what` names the column.
  void check(const Location& file, std::string_view what) const;

 private:
  /// What a point, or a comma, has stood for.
  struct Mark {
    /// The first number in which it could mark thousands, and whether in any it could not.
    std::string may_group;
    bool is_decimal = false;
  };

  Mark point_;
  Mark comma_;
  std::string grouped_;
  std::string bracketed_;
  /// No writer of decimals gives both "2" and "1.500".
  bool has_bare_whole_ = false;
  bool has_padded_point_ = false;
};

}  // namespace tracegap::logs
