#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "host/systems/model/rewards.hpp"

namespace tracegap {

/// With so many digits, rewards are alike as two models' are: if their `RewardTexts` are.
inline constexpr unsigned kDigitsOfModels = 12;

/// Numbers the symbols of tables: the observations, or their pairs with a reward as those turn up.
/// A system may add observations to the given ones.
class OutcomeTable {
 public:
  struct Symbol {
    u32 observation;
    double reward;
  };

  /// Rewards are observed if there are `reward_digits`, and are alike if they agree in those.
  OutcomeTable(Symbols observations, std::optional<unsigned> reward_digits);

  [[nodiscard]] bool has_rewards() const { return reward_digits_.has_value(); }
  [[nodiscard]] u32 symbols() const { return static_cast<u32>(symbols_.size()); }
  [[nodiscard]] const Symbol& operator[](u32 symbol) const { return symbols_[symbol]; }
  [[nodiscard]] Symbols observations() const;
  /// Of the symbols, with their rewards.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] const std::vector<std::string>& added() const { return added_; }

  /// A source knows each observation by a key of its own.
  void add_key(u64 key, std::size_t observation) { by_key_.emplace(key, observation); }
  u32 symbol_for(u64 key, double reward, const std::function<std::string()>& name_if_new);
  /// Numbers it if it is new. Throws `Error` if there are too many.
  u32 symbol_for(u32 observation, double reward);

 private:
  Symbols given_;
  std::vector<std::string> added_;
  std::optional<unsigned> reward_digits_;
  std::unordered_map<u64, u32> by_key_;
  std::vector<Symbol> symbols_;
  std::map<std::pair<u32, std::string>, u32> numbers_;
  RewardTexts texts_;
};

}  // namespace tracegap
