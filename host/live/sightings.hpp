#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/model/align.hpp"
#include "host/model/names.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// Numbers what two systems show as it turns up. Two sightings are one if their names are.
class Sightings {
 public:
  /// The alphabet gains the names. All must outlive this.
  Sightings(Alphabet& alphabet, const std::array<const AnySystem*, 2>& systems,
            const Matching& matching);

  /// Throws `Error` past the limit on observations.
  u32 index(u32 side, Simulator& simulator, const Sighting& sighting, bool at_reset);

  [[nodiscard]] bool ends(u32 index) const { return entries_[index].ends; }
  /// Its name without the reward.
  [[nodiscard]] const std::string& plain_name(u32 index) const { return entries_[index].plain; }
  void add_notes(std::vector<std::string>& notes) const;

 private:
  struct Key {
    u64 observation;
    u64 reward;
    u64 circumstances;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return (key.observation * 0x9e3779b97f4a7c15 ^ key.reward) * 31 + key.circumstances;
    }
  };
  struct Entry {
    std::string plain;
    bool ends;
    std::array<bool, 2> shown_by{};
  };

  std::string shared_name(u32 side, Simulator& simulator, const Sighting& sighting);

  Alphabet& alphabet_;
  const Matching& matching_;
  NameIndex kept_;
  /// The first model that names its observations lends those names to the other side.
  const Model* lender_ = nullptr;
  u32 lending_side_ = 0;
  bool borrower_is_model_ = false;
  NameIndex lent_;
  bool matched_by_index_ = false;
  bool ignored_rewards_ = false;
  std::unordered_map<Key, u32, KeyHash> known_;
  std::unordered_map<std::string, u32> by_name_;
  std::vector<Entry> entries_;
};

}  // namespace tracegap::live
