// The system in which a tester may run an action several times from copies of one hidden state. It
// sees every copy's observation, and goes on from the last copy.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/model/align.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

/// That system would pass a limit of size.
class TooManyMoments : public Error {
 public:
  using Error::Error;
};

/// What is kept by action, for the actions with their copies.
template <class Item>
std::vector<Item> each_repeated(const std::vector<Item>& items, u32 times) {
  std::vector<Item> repeated;
  for (const Item& item : items) repeated.insert(repeated.end(), times, item);
  return repeated;
}

/// For each action in turn: "listen", "listen*2", and so on. Throws `TooManyMoments`.
std::vector<std::string> actions_with_copies(std::span<const std::string> actions, u32 moments);

/// What a copy's observation puts in front of the next copy's: "left & ".
std::string before_next_copy(std::string_view observation);

/// Explains those names.
std::string moments_note(const std::vector<std::string>& actions_with_copies);

/// Throws `Error` for a PSR.
void require_hidden_state(const Model& model);

/// Both systems must be tables. Throws `TooManyMoments`.
void add_moments(AlignedPair& pair, u32 moments, u64 max_memory);

}  // namespace tracegap
