#include "cel/library/functions.h"
#include "cel/library/ordering.h"
#include "cel/runtime/comparison.h"
#include "cel/text/semantic_version.h"

namespace crdsync::cel {
namespace {

struct Release final : Opaque, SemanticVersion {
  explicit Release(SemanticVersion version) : SemanticVersion(std::move(version)) {}

  [[nodiscard]] int compare(const Release& other) const { return threeWay<SemanticVersion>(*this, other); }
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return compare(static_cast<const Release&>(other)) == 0;
  }
};

std::optional<Release> releaseIn(Arguments in) {
  const bool normalizes = in.size() == 2 && in[1].asBool();
  const auto version =
      normalizes ? SemanticVersion::parseLoosely(in[0].text()) : SemanticVersion::parse(in[0].text());
  return version ? std::optional(Release(*version)) : std::nullopt;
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
