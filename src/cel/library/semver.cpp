#include <array>
#include <variant>

#include "cel/library/functions.h"
#include "cel/library/ordering.h"
#include "cel/runtime/comparison.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

struct Release final : Opaque {
  [[nodiscard]] int compare(const Release& other) const {
    if (numbers != other.numbers) return threeWay(numbers, other.numbers);
    if (preRelease.empty() != other.preRelease.empty()) return preRelease.empty() ? 1 : -1;
    return threeWay(preRelease, other.preRelease);
  }
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return compare(static_cast<const Release&>(other)) == 0;
  }

  std::array<std::uint64_t, 3> numbers{};
  /// A variant orders numbers before words, as versions do.
  std::vector<std::variant<std::uint64_t, std::string>> preRelease;
};

std::optional<Release> parseRelease(std::string_view text) {
  Release release;
  std::string labels;
  if (!fits<R"((0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*))"
            R"((?:-([[:alnum:]-]+(?:\.[[:alnum:]-]+)*))?(?:\+[[:alnum:]-]+(?:\.[[:alnum:]-]+)*)?)">(
          text, &release.numbers[0], &release.numbers[1], &release.numbers[2], &labels)) {
    return std::nullopt;
  }
  if (labels.empty()) return release;
  for (const std::string& label : split(labels, '.')) {
    if (!fits<R"(\d+)">(label)) {
      release.preRelease.emplace_back(label);
    } else if (const auto number = parseInteger<std::uint64_t>(label); number && !fits<"0.+">(label)) {
      release.preRelease.emplace_back(*number);
    } else {
      return std::nullopt;
    }
  }
  return release;
}

/// Drops a "v" and leading zeros, and fills in a missing minor or patch number.
std::string normalizedRelease(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  std::vector<std::string> parts = split(text, '.');
  for (std::size_t index = 0; index < std::min<std::size_t>(parts.size(), 3); ++index) {
    std::string& part = parts[index];
    if (part.size() <= 1) continue;
    part.erase(0, part.find_first_not_of('0'));
    if (!fits<R"(\d.*)">(part)) part.insert(0, "0");
  }
  if (!parts.empty() && parts.size() < 3) parts.resize(3, "0");
  return join(parts, ".");
}

std::optional<Release> releaseIn(Arguments in) {
  const bool normalizes = in.size() == 2 && in[1].asBool();
  return normalizes ? parseRelease(normalizedRelease(in[0].text())) : parseRelease(in[0].text());
}

Value textToSemver(Arguments in, Context& context) {
  std::optional<Release> release = releaseIn(in);
  if (!release) return Value::error("a string is not a semantic version");
  const std::size_t bytes = in[0].text().size() + release->preRelease.size() * sizeof(std::string);
  return Value::opaque(Kind::Semver, context.keep(std::move(*release), bytes), bytes);
}

Value isSemver(Arguments in, Context& /*context*/) { return Value::boolean(releaseIn(in).has_value()); }

template <std::size_t Position>
Value releaseNumber(Arguments in, Context& /*context*/) {
  return Value::integer(static_cast<std::int64_t>(in[0].as<Release>().numbers[Position]));
}

}  // namespace

Library semverLibrary() {
  using enum Kind;
  using enum Style;
  Library library{
      {Function, "semver", {String}, textToSemver},  {Function, "semver", {String, Bool}, textToSemver},
      {Function, "isSemver", {String}, isSemver},    {Function, "isSemver", {String, Bool}, isSemver},
      {Method, "major", {Semver}, releaseNumber<0>}, {Method, "minor", {Semver}, releaseNumber<1>},
      {Method, "patch", {Semver}, releaseNumber<2>},
  };
  addOrdering<Release>(library, Semver);
  return library;
}

}  // namespace crdsync::cel
