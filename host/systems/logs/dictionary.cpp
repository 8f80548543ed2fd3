#include "host/systems/logs/dictionary.hpp"

#include <utility>

namespace tracegap::logs {

struct Dictionary::Query {
  const Dictionary& dictionary;
  std::string_view text;
  u32 hash = static_cast<u32>(absl::Hash<absl::string_view>()({text.data(), text.size()}));
};

inline bool Dictionary::HashAndEquality::operator()(const Entry& entry, const Query& query) const {
  return entry.hash == query.hash && query.dictionary[entry.index] == query.text;
}

std::vector<std::string> Dictionary::names() const {
  std::vector<std::string> all(size());
  for (u32 i = 0; i < size(); ++i) all[i] = (*this)[i];
  return all;
}

u32 Dictionary::append(std::string_view text) {
  ends_.push_back(letters_.append(text).size());
  return size() - 1;
}

void Dictionary::make_index() {
  for (u32 i = 0; i < size(); ++i) index_.insert({Query{*this, (*this)[i]}.hash, i});
}

std::optional<u32> Dictionary::find(std::string_view text) {
  if (index_.empty()) make_index();
  const auto found = index_.find(Query{*this, text});
  return found != index_.end() ? std::optional(found->index) : std::nullopt;
}

u32 Dictionary::intern(std::string_view text) {
  if (index_.empty()) {
    // Most logs number their episodes upwards, and texts that only ever rise need no index.
    const auto rank = [](std::string_view each) { return std::pair(each.size(), each); };
    if (size() == 0 || rank(text) > rank((*this)[size() - 1])) return append(text);
    make_index();
  }
  const Query query{*this, text};
  return index_.lazy_emplace(query, [&](const auto& add) { add(Entry{query.hash, append(text)}); })
      ->index;
}

}  // namespace tracegap::logs
