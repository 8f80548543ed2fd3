// What only contexts that come again can show, since each token elsewhere is drawn once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "host/methods/tokens/judged.hpp"

namespace tracegap::tokens {

/// Bets that a token which has followed a history will follow it again, however unlikely the
/// reference thinks it. Each gambler has a Dirichlet prior around the reference's law.
class RecurrenceBets {
 public:
  void bet(const DrawnToken& token, const JudgedToken& judged);

  [[nodiscard]] double log_wealth() const { return log_wealth_; }
  /// By how much the token with this index moved that.
  [[nodiscard]] double evidence(std::size_t index) const { return evidence_[index]; }

 private:
  static constexpr std::array kConcentrations{20.0, 200.0, 2000.0};

  /// By history. A history with its next token is a history too, but is counted apart.
  std::array<absl::flat_hash_map<u64, u32>, 2> counts_;
  std::array<double, kConcentrations.size()> log_wealths_{};
  double log_wealth_ = 0;
  std::vector<float> evidence_;
};

/// An upper bound on the KL a token, from the chi-square of the laws that came often. It takes
/// those to stand for the others, and is infinite if there are none.
double recurring_kl_bound(std::span<const DrawnToken> tokens, const Sampling& reference,
                          double tolerance, double alpha);

}  // namespace tracegap::tokens
