#pragma once

#include <compare>
#include <cstdint>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace crdsync::cel {

struct SemanticVersion {
  std::array<std::uint64_t, 3> numbers{};
  /// A variant orders numbers before words, as versions do.
  std::vector<std::variant<std::uint64_t, std::string>> preRelease;

  /// Strictly, as the specification has it.
  static std::optional<SemanticVersion> parse(std::string_view text);
  /// Also with a "v", with leading zeros, or without the minor or patch number.
  static std::optional<SemanticVersion> parseLoosely(std::string_view text);

  std::strong_ordering operator<=>(const SemanticVersion& other) const {
    if (numbers != other.numbers) return numbers <=> other.numbers;
    if (preRelease.empty() != other.preRelease.empty())
      return preRelease.empty() <=> other.preRelease.empty();
    return preRelease <=> other.preRelease;
  }
  bool operator==(const SemanticVersion&) const = default;
};

}  // namespace crdsync::cel
