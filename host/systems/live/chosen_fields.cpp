#include "host/systems/live/chosen_fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/plain_text.hpp"
#include "host/core/text.hpp"
#include "host/systems/live/field_reader.hpp"

namespace tracegap::live {
namespace {

/// A larger grid or vector with holes stays one array, and shows 0 in them.
constexpr std::size_t kLargestSplitGrid = 128;
constexpr std::size_t kLongestSplitVector = 1024;

/// Such as observation['arm'][0:3, 1], whose subscripts are arm, 0:3 and 1.
struct FieldName {
  std::string text{};
  std::vector<std::string> subscripts{""};

  [[nodiscard]] bool is_reward() const { return text == "reward"; }
};

/// A command line splits a list at every comma and blank, so the pieces are put together first.
std::vector<FieldName> field_names(const std::vector<std::string>& pieces) {
  std::vector<FieldName> names(1);
  char quote = 0;
  bool in_brackets = false;
  for (const char c : fmt::format("{}", fmt::join(pieces, " "))) {
    const bool separates = quote == 0 && (c == ' ' || c == ',');
    if (separates && !in_brackets) {
      names.emplace_back();
      continue;
    }
    FieldName& name = names.back();
    name.text += c;
    if (quote != 0 ? c == quote : c == '\'' || c == '"') {
      quote = quote != 0 ? '\0' : c;
    } else if (separates || (quote == 0 && (c == '[' || c == ']'))) {
      in_brackets = c != ']';
      name.subscripts.emplace_back();
    } else {
      name.subscripts.back() += c;
    }
  }
  std::erase_if(names, [](const FieldName& name) { return name.text.empty(); });
  for (FieldName& name : names) {
    if (name.subscripts[0] == "observation") name.subscripts[0].clear();
    std::erase(name.subscripts, "");
  }
  return names;
}

/// Whether a subscript is this index, or a range that holds it.
bool holds_index(std::string_view subscript, std::optional<u64> index) {
  const std::size_t colon = subscript.find(':');
  if (colon == std::string_view::npos || !index) return index && to_count(subscript) == index;
  const auto low = colon == 0 ? 0 : to_count(subscript.substr(0, colon));
  const auto high = colon + 1 == subscript.size() ? ~u64{0} : to_count(subscript.substr(colon + 1));
  return low && high && *low <= *index && *index < *high;
}

/// Sets the flags of the field's cells that go by the name. Returns whether there are any.
bool mark_cells(const FieldName& name, const Field& field, bool flag, std::vector<bool>& flags) {
  const std::vector<std::string> path = field_names({"observation" + field.path})[0].subscripts;
  const std::vector<std::string>& asked = name.subscripts;
  if (name.is_reward() || asked.size() > path.size() + field.shape.size()) return false;
  for (std::size_t i = 0; i < std::min(path.size(), asked.size()); ++i) {
    if (asked[i] != path[i] && !holds_index(asked[i], to_count(path[i]))) return false;
  }
  bool is_met = false;
  for (std::size_t cell = 0; cell < flags.size(); ++cell) {
    const std::vector<std::size_t> indices = indices_of(field.shape, cell);
    bool is_named = true;
    for (std::size_t i = path.size(); i < asked.size(); ++i)
      is_named = is_named && holds_index(asked[i], indices[i - path.size()]);
    if (is_named) flags[cell] = flag;
    is_met = is_met || is_named;
  }
  return is_met;
}

/// What is left of an observation.
struct FieldChoice {
  static constexpr std::size_t kHole = ~std::size_t{0};

  std::vector<Field> fields;
  /// For each of their numbers, its place in the whole observation.
  std::vector<std::size_t> places;
  std::size_t kept = 0;
  std::size_t offered = 0;

  /// Only the far end of each axis is cut off, so that every cell keeps its indices.
  void add(const Field& field, const std::vector<bool>& is_kept) {
    const std::size_t first = std::exchange(offered, offered + is_kept.size());
    const auto count = static_cast<std::size_t>(std::ranges::count(is_kept, true));
    if (count == 0) return;
    kept += count;
    Field cut{field.path, std::vector<std::size_t>(field.shape.size()), field.is_whole};
    for (std::size_t cell = 0; cell < is_kept.size(); ++cell) {
      if (!is_kept[cell]) continue;
      std::ranges::transform(
          cut.shape, indices_of(field.shape, cell), cut.shape.begin(),
          [](std::size_t size, std::size_t at) { return std::max(size, at + 1); });
    }
    const std::size_t size = numbers_in({cut});
    const bool splits =
        count < size && size <= (cut.shape.size() > 1 ? kLargestSplitGrid : kLongestSplitVector);
    if (!splits) fields.push_back(cut);
    for (std::size_t cell = 0; cell < is_kept.size(); ++cell) {
      if (splits && is_kept[cell])
        fields.push_back({field.path + subscript(field.shape, cell), {}, field.is_whole});
      if (is_kept[cell] ||
          (!splits && std::ranges::equal(indices_of(field.shape, cell), cut.shape, std::less())))
        places.push_back(is_kept[cell] ? first + cell : kHole);
    }
  }
};

/// It gives no reference, since a part of an observation cannot restore a state.
class PartlyShown final : public Simulator {
 public:
  PartlyShown(std::shared_ptr<Simulator> whole, FieldChoice choice)
      : whole_(std::move(whole)), choice_(std::move(choice)) {}

  [[nodiscard]] Description describe() const override {
    Description description = whole_->describe();
    description.fields = choice_.fields;
    return description;
  }
  void seed(std::uint64_t seed) override { whole_->seed(seed); }
  void wait_while(const std::function<bool()>& goes_on) override { whole_->wait_while(goes_on); }
  [[nodiscard]] double compile_seconds() const override { return whole_->compile_seconds(); }
  std::shared_ptr<Simulator> another_instance() override {
    std::shared_ptr<Simulator> another = whole_->another_instance();
    return another ? std::make_shared<PartlyShown>(std::move(another), choice_) : nullptr;
  }

  void reset(std::span<Sighting> shown) override {
    whole_->reset(shown);
    read(shown, [&](std::size_t) { return shows_reset_; });
  }
  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    whole_->step(actions, shown);
    read(shown, [&](std::size_t i) { return actions[i] != kIdle; });
  }
  void step_copies(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    whole_->step_copies(actions, shown);
    read(shown, [&](std::size_t i) { return actions[i] != kIdle; });
  }
  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    whole_->step_continuous(actions, shown);
    read(shown,
         [&](std::size_t i) { return !std::isnan(actions[actions.size() / shown.size() * i]); });
  }

  std::span<const std::uint8_t> offered_actions(std::size_t episode) override {
    return whole_->offered_actions(episode);
  }
  std::span<const double> observed_numbers(std::size_t episode) override {
    return std::span(numbers_).subspan(episode * choice_.places.size(), choice_.places.size());
  }
  std::string observation_name(std::uint64_t observation) override {
    const auto numbers =
        observed_numbers(std::ranges::find(hashes_, observation) - hashes_.begin());
    const std::string text = fmt::format("{}", fmt::join(numbers, ", "));
    return numbers.size() == 1 ? text : '(' + text + ')';
  }

 private:
  void read(std::span<Sighting> shown, const std::function<bool(std::size_t)>& is_shown) {
    numbers_.resize(shown.size() * choice_.places.size());
    hashes_.assign(shown.size(), 0);
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (!is_shown(i)) continue;
      const std::span<const double> all = whole_->observed_numbers(i);
      if (all.size() != choice_.offered) {
        throw Error(fmt::format("{} showed {} numbers, and its fields have {}.", describe().name,
                                all.size(), choice_.offered));
      }
      u64 hash = 1;
      for (std::size_t at = i * choice_.places.size(); const std::size_t place : choice_.places) {
        numbers_[at] = place == FieldChoice::kHole ? 0 : all[place] + 0.0;
        hash = hashed(hash, std::bit_cast<u64>(numbers_[at++]));
      }
      shown[i].observation = hashes_[i] = hash;
    }
  }

  std::shared_ptr<Simulator> whole_;
  FieldChoice choice_;
  bool shows_reset_ = whole_->describe().observed_at_reset;
  std::vector<double> numbers_;
  std::vector<u64> hashes_;
};

std::string parts_on_offer(const Simulator::Description& system) {
  if (system.fields.empty()) return system.name + " shows only symbols, which have no parts";
  std::vector<std::string> parts;
  parts.reserve(system.fields.size());
  for (const Field& field : system.fields) {
    parts.push_back(field.shape.empty() ? "observation" + field.path
                                        : fmt::format("observation{}[0:{}]", field.path,
                                                      fmt::join(field.shape, ", 0:")));
  }
  return fmt::format("{} has reward, {}", system.name, list_names(parts));
}

}  // namespace

bool keeps_reward(const Matching& matching) {
  const auto names_it = [](const std::vector<std::string>& option) {
    return std::ranges::any_of(field_names(option), &FieldName::is_reward);
  };
  return (matching.fields.empty() || names_it(matching.fields)) &&
         !names_it(matching.ignore_fields);
}

void choose_fields(std::array<std::shared_ptr<Simulator>, 2>& simulators, const Matching& matching,
                   std::vector<std::string>& notes) {
  if (matching.fields.empty() && matching.ignore_fields.empty()) return;
  const std::array both{simulators[0]->describe(), simulators[1]->describe()};
  // By side and field.
  std::array<std::vector<std::vector<bool>>, 2> is_kept;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Field& field : both[side].fields)
      is_kept[side].emplace_back(numbers_in({field}), matching.fields.empty());
  }
  const bool has_parts = !both[0].fields.empty() && !both[1].fields.empty();
  bool names_observation = matching.fields.empty();
  for (const bool keeps : {true, false}) {
    for (const FieldName& name : field_names(keeps ? matching.fields : matching.ignore_fields)) {
      const bool is_all = name.subscripts.empty() && keeps;
      names_observation = names_observation || is_all;
      if (name.is_reward() || (is_all && !has_parts)) continue;
      std::array<bool, 2> is_met{};
      for (std::size_t side = 0; side < 2 && has_parts; ++side) {
        for (std::size_t i = 0; i < both[side].fields.size(); ++i)
          is_met[side] |= mark_cells(name, both[side].fields[i], keeps, is_kept[side][i]);
      }
      require(keeps ? is_met[0] && is_met[1] : is_met[0] || is_met[1],
              fmt::format("`{}` names {}, which {}. {}. {}.", keeps ? "fields" : "ignore_fields",
                          name.text, keeps ? "both sides must have" : "neither side has",
                          parts_on_offer(both[0]), parts_on_offer(both[1])));
    }
  }
  if (!keeps_reward(matching) && !matching.ignore_rewards && !matching.fields.empty())
    notes.emplace_back("Rewards were left out. To compare them, name reward in `fields`.");
  if (!has_parts && names_observation) return;

  std::array<FieldChoice, 2> choices;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t i = 0; i < both[side].fields.size(); ++i)
      choices[side].add(both[side].fields[i], is_kept[side][i]);
  }
  require(has_parts, "`fields` can leave an observation out only where both sides show arrays.");
  require(choices[0].kept == choices[1].kept,
          fmt::format("the choice of fields leaves {} numbers of {} and {} of {}. Leave both the "
                      "same. {}. {}.",
                      choices[0].kept, both[0].name, choices[1].kept, both[1].name,
                      parts_on_offer(both[0]), parts_on_offer(both[1])));
  if (choices[0].kept == std::max(choices[0].offered, choices[1].offered)) return;
  notes.push_back(fmt::format(
      "Only {} numbers of an observation were compared, of {} in the first system and {} in the "
      "second.",
      grouped(choices[0].kept), grouped(choices[0].offered), grouped(choices[1].offered)));
  for (std::size_t side = 0; side < 2; ++side) {
    // One that loses nothing keeps its reference. But whole numbers must be named as the other's.
    if (choices[side].kept < choices[side].offered ||
        std::ranges::all_of(both[side].fields, &Field::is_whole))
      simulators[side] = std::make_shared<PartlyShown>(simulators[side], choices[side]);
  }
}

}  // namespace tracegap::live
