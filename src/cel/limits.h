#pragma once

#include <cstddef>
#include <cstdint>

namespace crdsync::cel {

// The first two are those of the API server's parser.
constexpr std::size_t kMaxRuleCharacters = 100'000;
constexpr std::size_t kMaxRuleNesting = 250;

/// The server's cost limits for one rule, and for all the rules of one object. Work is charged at the
/// server's rates or above, so that what the server would stop is undecided here.
constexpr std::uint64_t kMaxSteps = 1'000'000;
constexpr std::uint64_t kMaxStepsPerObject = 10'000'000;
constexpr std::size_t kBytesPerStep = 10;
constexpr std::uint64_t kStepsPerList = 10;
constexpr std::uint64_t kStepsPerMap = 30;
constexpr std::uint64_t kStepsPerIteration = 3;
/// For the constants of a rule, such as its regular expressions, which cost nothing when it runs.
constexpr std::uint64_t kMaxStepsToCompile = 10'000'000;

constexpr std::size_t kMaxBuiltBytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t kMaxValueNesting = 500;
constexpr std::int64_t kMaxQuantityDigits = 1000;

}  // namespace crdsync::cel
