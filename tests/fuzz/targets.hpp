// The parsers, as functions of bytes. The fuzzer and the test of its past findings share them.
#pragma once

#include <string>
#include <string_view>

namespace tracegap::test {

/// `target` is a format's name, "policy" or "manifest". A refusal is a pass: only a crash, or an
/// exception that is not the library's, gets out.
void feed(std::string_view target, std::string_view text);

}  // namespace tracegap::test
