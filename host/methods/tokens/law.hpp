// The law of one token, boiled down from a vocabulary to some hundreds of cells.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/completions.hpp"

namespace tracegap::tokens {

/// The likeliest tokens, and those that a penalty touches, have a cell each. The rest share cells
/// by their logits. Nothing about the cells depends on which token was drawn.
struct TokenLaw {
  static constexpr u32 kMany = ~u32{0};
  struct Use {
    u32 cell;
    /// In the completion so far. At 0, only the prompt has it.
    u32 times;
  };

  /// Of the token at this position. Throws `Error` if the logits are unfit for it.
  TokenLaw(std::span<const float> row, const Completion& completion, std::size_t position,
           double temperature);
  TokenLaw() = default;

  [[nodiscard]] u32 size() const { return static_cast<u32>(tokens.size()); }
  [[nodiscard]] u64 bytes() const { return 16 * tokens.size() + sizeof(TokenLaw); }

  /// By cell, from the greatest logit down. A shared cell has the mean of its tokens' logits.
  Eigen::ArrayXf logits;
  Eigen::ArrayXf counts;
  std::vector<u32> tokens;
  std::vector<Use> uses;
  /// The cells of tokens that the record would not have shown.
  std::vector<u32> unrecorded;
  /// The token's cell, which is `size()` if it has next to no chance under any settings.
  u32 drawn = 0;
  float drawn_logit = 0;
  /// The span of a shared cell; and the step between logits, if they are in half precision.
  float width = 0;
  float resolution = 0;
};

/// A law under some settings. Cuts are cheap, so it is shaped anew only if other settings change.
class SampledLaw {
 public:
  struct Cut {
    /// The weights that it keeps: of all tokens, of those `among` the chosen, and of the drawn
    /// cell.
    double all;
    double among;
    double drawn;
    /// Those of the drawn cell and of all cells, before the cut.
    double drawn_uncut;
    double all_uncut;
    /// After the penalties, the least logit that it keeps and the greatest that it drops.
    float last_kept;
    float first_dropped;
  };

  /// Both must last while it is used. `among` has a 1 for each chosen cell, or is null for all.
  void reset(const TokenLaw& law, const Eigen::ArrayXf* among = nullptr);
  Cut cut(const Sampling& sampling);

  /// By cell, under the latest settings but for their cuts. The greatest logit has a weight of 1.
  [[nodiscard]] const Eigen::ArrayXf& logits() const { return logits_; }
  [[nodiscard]] const Eigen::ArrayXf& weights() const { return weights_; }
  [[nodiscard]] float drawn_logit() const {
    const bool is_own = law_->drawn < law_->size() && law_->tokens[law_->drawn] != TokenLaw::kMany;
    return is_own ? logits_[law_->drawn] : law_->drawn_logit;
  }
  [[nodiscard]] float greatest() const { return greatest_; }

 private:
  struct Sums {
    float count;
    double ranking;
    double weight;
    double among;
  };

  void shape(const Sampling& sampling);
  void add_up();

  const TokenLaw* law_ = nullptr;
  const Eigen::ArrayXf* among_ = nullptr;
  std::optional<Sampling> shaped_;
  Eigen::ArrayXf logits_;
  Eigen::ArrayXf weights_;
  /// Those that the cuts go by, which differ if the temperature comes last.
  Eigen::ArrayXf ranking_;
  float greatest_ = 0;
  /// Once a cut needs them: the cells from the greatest logit down, and the sums before each.
  std::vector<u32> order_;
  std::vector<Sums> sums_;
  u32 drawn_place_ = 0;
};

/// Greedy decoding as a cut, at a temperature of 1.
Sampling with_temperature(Sampling sampling);

}  // namespace tracegap::tokens
