#pragma once

#include <cstddef>
#include <cstdint>

namespace crdsync::cel {

// The first two are those of the API server's parser.
constexpr std::size_t kMaxRuleCharacters = 100'000;
constexpr std::size_t kMaxRuleNesting = 250;

/// Ten times the server's cost limit for one rule, because much that is free there is a step here.
constexpr std::uint64_t kMaxSteps = 10'000'000;
constexpr std::size_t kBytesPerStep = 16;
constexpr std::size_t kMaxBuiltBytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t kMaxValueNesting = 500;
constexpr std::int64_t kMaxQuantityDigits = 1000;

}  // namespace crdsync::cel
