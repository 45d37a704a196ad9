#include "audit/definition_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "core/clock.h"
#include "core/encoding.h"
#include "core/text.h"
#include "kube/certificates.h"
#include "schema/crd.h"
#include "ssa/field_set.h"

namespace crdsync::audit {
namespace {

// cert-manager renews with 30 days left.
constexpr std::chrono::hours kSoon(14 * 24);

std::optional<Finding> staleStoredVersions(const schema::Crd& crd) {
  std::vector<std::string> stale = crd.storedVersions;
  std::erase(stale, crd.storageVersion());
  if (stale.empty()) return std::nullopt;
  return auditFinding(Rule::StaleStoredVersion, "", "",
                      fmt::format("objects may still be stored as {}, though the storage version is {}",
                                  join(stale, ", "), crd.storageVersion()),
                      "crdsync migrate " + crd.name);
}

std::optional<Finding> expiringBundle(const Json& crd, std::chrono::system_clock::time_point now) {
  const std::string& bundle = stringAt(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle");
  if (stringAt(crd, "spec", "conversion", "strategy") != "Webhook" || bundle.empty()) return std::nullopt;
  const auto expiry = kube::lastExpiryIn(fromBase64(bundle).value_or(""));
  if (expiry && *expiry > now + kSoon) return std::nullopt;
  Finding finding = brokenConversion(
      crd, expiry ? fmt::format("has a CA bundle that {} at {}", *expiry < now ? "expired" : "expires",
                                formatTimestamp(*expiry))
                  : "has a CA bundle with no certificate in it");
  finding.fix = fmt::format(
      R"sh(kubectl patch crd {} --type merge -p '{{"spec":{{"conversion":{{"webhook":{{"clientConfig":{{"caBundle":"'"$(base64 -w0 NEW-CA.crt)"'"}}}}}}}}}}')sh",
      stringAt(crd, "metadata", "name"));
  return finding;
}

/// `helm uninstall` looks for its mark in the manifest of the release, so one that anyone else has added is
/// no help.
std::optional<Finding> deletionWithRelease(const Json& crd) {
  constexpr const char* kPolicy = "helm.sh/resource-policy";
  const Json& annotations = at(crd, "metadata", "annotations");
  const std::string& release = stringAt(annotations, "meta.helm.sh/release-name");
  if (release.empty()) return std::nullopt;
  const bool isMarked = stringAt(annotations, kPolicy) == "keep";
  const auto isHelm = [](const std::string& manager) { return manager.starts_with("helm"); };
  const std::set<std::string> markers = ssa::managersAt(crd, {"metadata", "annotations", kPolicy});
  if (isMarked && (markers.empty() || std::ranges::any_of(markers, isHelm))) return std::nullopt;
  return auditFinding(Rule::DeletedWithRelease, "", "",
                      fmt::format("uninstalling the Helm release {}/{} would delete this CRD with its "
                                  "objects, since the chart does not annotate the CRD with {}: keep",
                                  stringAt(annotations, "meta.helm.sh/release-namespace"), release, kPolicy),
                      "kubectl apply -k deploy/examples/guard");
}

}  // namespace

Finding auditFinding(Rule rule, std::string version, std::string path, std::string message, std::string fix) {
  return {.rule = std::string(nameOf(rule)),
          .severity = Severity::Breaking,
          .version = std::move(version),
          .path = std::move(path),
          .message = std::move(message),
          .impact = Impact::Advisory,
          .fix = std::move(fix)};
}

Finding brokenConversion(const Json& crd, const std::string& why) {
  const Json& client = at(crd, "spec", "conversion", "webhook", "clientConfig");
  const std::string& service = stringAt(client, "service", "name");
  const std::string& ns = stringAt(client, "service", "namespace");
  return auditFinding(
      Rule::ConversionBroken, "", "",
      fmt::format("its conversion webhook at {} {}",
                  service.empty() ? withoutCredentials(stringAt(client, "url")) : ns + "/" + service, why),
      service.empty()
          ? "kubectl edit crd " + stringAt(crd, "metadata", "name")
          : fmt::format("kubectl describe service {} -n {}", shellQuote(service), shellQuote(ns)));
}

std::vector<Finding> findingsOnDefinition(const Json& crd, const Circumstances& circumstances) {
  std::vector<Finding> findings;
  for (const std::optional<Finding>& finding :
       {staleStoredVersions(schema::Crd::outline(crd)), expiringBundle(crd, circumstances.now),
        circumstances.isGuarded ? std::nullopt : deletionWithRelease(crd)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace crdsync::audit
