#pragma once

#include <map>
#include <string>
#include <string_view>

namespace crdsync::test {

/// Feeds any bytes to one part of crdsync. A refusal by crdsync::Error is fine; any other exception is a
/// fault.
using FuzzTarget = void (*)(std::string_view input);

/// A rule, then optionally a line "---" and the JSON of `self`.
void fuzzCel(std::string_view input);

/// By the name of their folder under tests/fuzz/seeds.
const std::map<std::string, FuzzTarget>& fuzzTargets();

}  // namespace crdsync::test
