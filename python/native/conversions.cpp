#include <fmt/format.h>

#include <algorithm>

#include "python/native/bindings.hpp"

namespace tracegap::python {
namespace {

OptionValue option_value(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (std::uint64_t count = 0; nb::try_cast(value, count, false)) return count;
  if (double real = 0; nb::try_cast(value, real)) return real;
  return native_text(value);
}

}  // namespace

std::string native_text(nb::handle text) {
  const auto bytes = nb::cast<nb::bytes>(nb::str(text).attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

nb::str python_text(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

nb::typed<nb::list, nb::str> python_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(python_text(text));
  return list;
}

nb::typed<nb::list, nb::str> symbol_names(const Symbols& symbols) {
  nb::list list;
  for (std::size_t i = 0; i < symbols.size(); ++i) list.append(python_text(symbols.name(i)));
  return list;
}

nb::object python_value(const report::Json& value) {
  if (value.is_object()) {
    nb::dict members;
    for (const auto& [key, member] : value.get_ref<const report::Json::object_t&>()) {
      // The rows of a large result then share their keys.
      PyObject* name = python_text(key).release().ptr();
      PyUnicode_InternInPlace(&name);
      members[nb::steal(name)] = python_value(member);
    }
    return members;
  }
  if (value.is_array()) {
    nb::list items;
    for (const report::Json& item : value) items.append(python_value(item));
    return items;
  }
  if (value.is_string()) return python_text(value.get_ref<const std::string&>());
  if (value.is_boolean()) return nb::bool_(value.get<bool>());
  if (value.is_number_unsigned()) return nb::int_(value.get<std::uint64_t>());
  if (value.is_number_integer()) return nb::int_(value.get<std::int64_t>());
  return value.is_null() ? nb::none() : nb::object(nb::float_(value.get<double>()));
}

void set_keywords(const std::string& function, const nb::dict& keywords, commands::Syntax& syntax) {
  for (const auto [keyword, value] : keywords) {
    const std::string name = native_text(keyword);
    const bool is_list = nb::isinstance<nb::list>(value);
    std::vector<OptionValue> items;
    if (is_list) std::transform(value.begin(), value.end(), back_inserter(items), option_value);
    if (is_list ? syntax.set(name, items) : syntax.set(name, option_value(value))) continue;
    throw nb::type_error(
        fmt::format("{} got an unexpected keyword argument '{}'", function, name).c_str());
  }
}

}  // namespace tracegap::python
