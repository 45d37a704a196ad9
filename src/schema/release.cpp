#include "schema/release.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cel/text/patterns.h"
#include "cel/text/semantic_version.h"
#include "core/keys.h"
#include "core/object.h"
#include "core/rule.h"
#include "core/text.h"

namespace crdsync::schema {
namespace {

constexpr const char* kExperimental = "experimental";

std::string markAt(const Json& metadata, const char* key) {
  const std::string& annotation = stringAt(metadata, "annotations", key);
  return annotation.empty() ? stringAt(metadata, "labels", key) : annotation;
}

// A label can't hold a plus sign, so Helm writes an underscore.
auto versionIn(const std::string& text) {
  return cel::SemanticVersion::parseLoosely(replaceAll(text, "_", "+"));
}

Finding downgrade(std::string message) {
  return {std::string(nameOf(Rule::Downgrade)), Severity::Note, "", "", std::move(message), Impact::Advisory};
}

}  // namespace

Release Release::of(const Json& metadata) {
  Release release;
  release.channel_ = markAt(metadata, "gateway.networking.k8s.io/channel");
  for (const char* key : {"gateway.networking.k8s.io/bundle-version", "operator.prometheus.io/version",
                          "app.kubernetes.io/version"}) {
    if (std::string version = markAt(metadata, key); !version.empty() && versionIn(version))
      // An application that ships someone else's CRD may label it with its own name and version.
      release.marks_.push_back(
          {key +
               (std::string_view(key).starts_with("app.") ? markAt(metadata, "app.kubernetes.io/name") : ""),
           std::move(version)});
  }
  for (const char* key : {keys::kChart, "helm.sh/chart"}) {
    Mark chart;
    if (cel::fits<R"((.+?)-(v?\d+\.\d+.*))">(markAt(metadata, key), &chart.kind, &chart.version) &&
        versionIn(chart.version))
      release.marks_.push_back(std::move(chart));
  }
  return release;
}

const Release::Mark* Release::markSharedWith(const Release& other) const {
  const auto found = std::ranges::find_if(
      marks_, [&](const Mark& mark) { return contains(other.marks_, mark.kind, &Mark::kind); });
  return found == marks_.end() ? nullptr : &*found;
}

Release::Age Release::comparedWith(const Release& other) const {
  const Mark* ours = markSharedWith(other);
  if (ours == nullptr) return Age::Unknown;
  const Mark& theirs = *std::ranges::find(other.marks_, ours->kind, &Mark::kind);
  const auto order = std::pair(versionIn(ours->version), channel_ == kExperimental) <=>
                     std::pair(versionIn(theirs.version), other.channel_ == kExperimental);
  return std::is_lt(order) ? Age::Older : std::is_gt(order) ? Age::Newer : Age::Same;
}

std::string Release::text(const Release& other) const {
  if (marks_.empty()) return "";
  const Mark* shared = markSharedWith(other);
  return (shared != nullptr ? *shared : marks_.front()).version +
         (channel_ == other.channel_ || channel_.empty() ? "" : " (" + channel_ + ")");
}

std::vector<Finding> Release::findingsOver(const Release& live) const {
  std::vector<Finding> findings;
  if (comparedWith(live) == Age::Older)
    findings.push_back(
        downgrade(fmt::format("this is a downgrade from release {} to {}", live.text(*this), text(live))));
  if (live.channel_ == kExperimental && channel_ == "standard")
    findings.push_back(
        downgrade("the CRD moves from the experimental channel to the standard one, which has fewer fields"));
  return findings;
}

}  // namespace crdsync::schema
