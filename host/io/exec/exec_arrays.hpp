// The observations of an `exec:` program that declares fields. A fault throws `InputError`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/io/text/json_document.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

struct NumberType {
  std::string_view name;
  std::size_t bytes;
  bool is_whole;
  void (*decode)(std::string_view bytes, std::span<double> numbers);
};

const NumberType& number_type(const formats::JsonValue& name);

/// A number, or "nan", "inf" or "-inf".
double any_number(const formats::JsonValue& value);
/// With those in place of the NaN and Infinity that Python and JavaScript write.
std::string with_quoted_non_finite(std::string line);

/// The latest observation of each episode in a batch.
class ObservedArrays {
 public:
  ObservedArrays(const std::vector<Field>& fields, const std::vector<const NumberType*>& types);

  /// Begins a new step.
  void expect(std::size_t episodes);
  [[nodiscard]] std::size_t buffer_bytes() const;
  /// Each field in turn, for all episodes.
  void read_buffer(std::string_view bytes);
  /// The numbers in order, however they are nested.
  void read_list(std::size_t episode, const formats::JsonValue& item);

  [[nodiscard]] std::span<const double> numbers(std::size_t episode) const;
  /// Checks an episode's whole numbers. If it has no others, returns a number for them all.
  u64 identify(std::size_t episode, const formats::JsonValue& answer);
  /// Of one that was identified at this step, as protocol 1 would name it.
  [[nodiscard]] std::string name_of(u64 observation) const;

 private:
  struct Part {
    std::vector<std::size_t> shape;
    const NumberType* type;
    std::size_t offset;
    std::size_t size;
  };

  std::vector<Part> parts_;
  std::size_t width_ = 0;
  bool is_whole_ = true;
  std::vector<double> numbers_;
  std::unordered_map<u64, std::size_t> episodes_;
};

}  // namespace tracegap::live
