#include "audit/auditor.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "audit/object_findings.h"
#include "core/backoff.h"
#include "core/keys.h"
#include "safety/conversion_check.h"
#include "safety/usage_check.h"
#include "schema/diff/crd_diff.h"
#include "set/outcome.h"

namespace crdsync::audit {
namespace {

constexpr const char* kConversionFails = "fails when the API server calls it";
// One CRD that keeps failing must not take up the time of all.
constexpr std::chrono::seconds kPatience(20);

/// A role that may not read this is left to assume that there is no guard.
bool isGuarded(const Context& context) {
  const kube::Resource configurations{{"admissionregistration.k8s.io", "v1"},
                                      "validatingwebhookconfigurations"};
  try {
    const auto found =
        context.reader.get(configurations.path("", "crdsync-guard"), context.stop, kube::View::Metadata);
    return found && stringAt(*found, "metadata", "annotations", keys::kGuardMode) == "deny";
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission()) throw;
    return false;
  }
}

/// The CRD as a later release is likely to have it: without its deprecated versions.
schema::Crd withoutDeprecated(schema::Crd crd) {
  for (schema::Version& version : crd.versions) version.served &= !isTrueAt(version.json(), "deprecated");
  return crd;
}

std::vector<Finding> usersOfDeprecated(const safety::UsageCheck& usage, const schema::Crd& crd) {
  std::vector<Finding> findings;
  usage.addFindings(findings, "");
  std::erase_if(findings, [](const Finding& finding) { return !hasRule(finding, Rule::VersionInUse); });
  for (Finding& finding : findings) {
    finding.message += ", which is deprecated; move the clients that write these objects to another version";
    finding.impact = Impact::Advisory;
    finding.fix = "crdsync migrate " + crd.name;
  }
  return findings;
}

}  // namespace

Auditor::Auditor(const Context& context)
    : context_(context), circumstances_{std::chrono::system_clock::now(), isGuarded(context)} {}

ObjectReport Auditor::audit(Json definition, const std::function<void(std::size_t)>& onObjects) {
  ObjectReport report = reportOn(ObjectId::ofCrd(stringAt(definition, "metadata", "name")), "v1", "", {});
  report.findings = findingsOnDefinition(definition, circumstances_);
  try {
    const schema::Crd crd =
        schema::Crd::parse(std::move(definition), context_.reader.serverVersion(context_.stop));
    if (crd.established) {
      if (crd.readableVersion().empty()) throw RemoteError("the CRD serves no version", Retry::Later);
      const Deadline patience(kPatience, context_.stop);
      retryTransient(context_.clock, patience.token(), [&] { examineObjects(crd, report, onObjects); });
    }
  } catch (const RemoteError& error) {
    report.action = Action::Failed;
    report.state = State::Failed;
    report.message = std::string("its objects were not examined: ") + error.what();
  }
  schema::sortFindings(report.findings);
  return report;
}

void Auditor::examineObjects(const schema::Crd& crd, ObjectReport& report,
                             const std::function<void(std::size_t)>& onObjects) {
  std::optional<ObjectFindings> objects;  // Most CRDs have no objects, and so need no compiled schema.
  const SetId noSet;
  safety::UsageCheck usage(crd, withoutDeprecated(crd), noSet, nullptr);
  std::optional<ObjectId> sample;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items) {
      if (!objects) objects.emplace(crd, std::bind_front(&Auditor::successorOf, this));
      if (!sample) sample = crd.idOf(item);
      const safety::Subject subject{.object = item, .namesKept = context_.policy.options.affected};
      objects->examine(subject);
      if (usage.needsObjects()) usage.examine(subject);
    }
    onObjects(items.size());
  };
  bool converts = true;
  try {
    context_.reader.list(kube::Resource::of(crd, crd.readableVersion()).path(), {}, onPage, context_.stop);
    if (crd.convertsByWebhook && sample)
      converts = safety::serverConverts(context_, crd, *sample, crd.servedVersions());
  } catch (const kube::ApiError& error) {
    if (!error.conversionFailed()) throw;
    converts = false;
    report.unchecked = "its objects can't be listed until the conversion webhook works";
  }
  if (converts && crd.convertsByWebhook && (!sample || crd.servedVersions().size() == 1))
    report.unchecked =
        "its conversion webhook was not tried, since reading the existing objects needs no conversion";
  if (!converts) report.findings.push_back(brokenConversion(crd.json(), kConversionFails));
  if (objects) std::ranges::move(objects->findings(), std::back_inserter(report.findings));
  std::ranges::move(usersOfDeprecated(usage, crd), std::back_inserter(report.findings));
}

std::string Auditor::successorOf(const std::string& apiVersion, const std::string& kind) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = successors_.find({apiVersion, kind}); known != successors_.end())
    return known->second;
  const auto served =
      context_.discovery.findInAnyVersion(GroupVersion::parse(apiVersion), kind, context_.stop);
  return successors_[{apiVersion, kind}] =
             served && served->api.text() != apiVersion ? served->api.text() : "";
}

}  // namespace crdsync::audit
