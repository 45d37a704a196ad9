#include "safety/accepts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/rule.h"
#include "core/text.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kExplainedFindings = 5;
constexpr std::size_t kNamedObjects = 3;

/// Of a CRD that is not in the source, a report shows only the group, in which the CRD's name ends.
std::string crdNameIn(const ObjectReport& object, const Revision& revision) {
  const ObjectId id{GroupVersion::parse(object.apiVersion).group, object.kind, "", object.name};
  if (id.isCrd()) return id.name;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (manifest->crd && manifest->crd->defines(id)) return manifest->id.name;
  }
  return "." + id.group;
}

bool harms(const Finding& finding) { return finding.holds() && finding.impact == Impact::Harmful; }

std::string explainHold(const Finding& finding) {
  std::string subject = finding.path.empty() ? finding.message : finding.path + ": " + finding.message;
  if (finding.impact == Impact::Unlistable || !finding.affected) return subject;
  const Affected& affected = *finding.affected;
  if (affected.objects.empty())
    return fmt::format("{}, which affects {}", subject, countOf(affected.count, "object"));
  return fmt::format("{}, which affects {} ({})", subject, countOf(affected.count, "object"),
                     listSome(affected.objects, kNamedObjects, affected.count));
}

}  // namespace

std::string withoutRenewal(std::string_view accept) {
  const std::size_t mark = accept.find_last_not_of("0123456789");
  const bool isRenewed = mark != std::string_view::npos && accept[mark] == '@' && mark + 1 < accept.size();
  return std::string(isRenewed ? accept.substr(0, mark) : accept);
}

Finding noBackupFinding(const std::string& whyUnlistable) {
  return {std::string(nameOf(Rule::NoBackup)),
          Severity::Breaking,
          "",
          "",
          "the objects can't be backed up; could not list the objects: " + whyUnlistable,
          Impact::Unlistable};
}

void markAccepted(std::vector<Finding>& findings, const std::string& crdName,
                  const std::vector<std::string>& flags, const std::vector<std::string>& annotated) {
  for (Finding& finding : findings) {
    finding.accepted = finding.severity == Severity::Breaking &&
                       (contains(flags, crdName + ":" + finding.acceptKey(), withoutRenewal) ||
                        contains(annotated, finding.acceptKey(), withoutRenewal));
  }
}

std::vector<std::string> keysToAccept(const std::vector<Finding>& findings) {
  std::vector<std::string> keys;
  for (const Finding& finding : findings) {
    if (finding.holds() && !contains(keys, finding.acceptKey())) keys.push_back(finding.acceptKey());
  }
  return keys;
}

std::string explainHolds(const std::vector<Finding>& findings) {
  const std::vector<std::string> keys = keysToAccept(findings);
  std::vector<std::string> reasons;
  for (std::size_t index = 0; index < std::min(keys.size(), kExplainedFindings); ++index) {
    reasons.push_back(explainHold(*std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.holds() && finding.acceptKey() == keys[index];
    })));
  }
  if (keys.size() > reasons.size())
    reasons.push_back(fmt::format("and {} more", keys.size() - reasons.size()));
  return join(reasons, "; ");
}

std::string holdMessage(const std::vector<Finding>& findings, const std::string& crdName, bool webhookFails) {
  std::vector<std::string> accepts = keysToAccept(findings);
  if (accepts.empty()) return "";
  for (std::string& accept : accepts)
    accept = "--accept " + shellQuote(fmt::format("{}:{}", crdName, accept));
  return fmt::format("{}. {}, or let it through with {}", explainHolds(findings),
                     std::ranges::any_of(findings, harms) ? "Fix the objects"
                     : webhookFails ? "Repair the conversion webhook"
                                    : "Let crdsync list the objects, so that it can check them",
                     join(accepts, " "));
}

std::optional<Outcome> holdFor(const std::vector<Finding>& findings, const std::string& crdName,
                               const kube::ApiError* refusal) {
  const std::string why = holdMessage(findings, crdName, refusal != nullptr && refusal->conversionFailed());
  if (why.empty()) return std::nullopt;
  Outcome held = Outcome::held(why);
  held.findings = findings;
  if (std::ranges::any_of(findings, harms)) {
    held.blockedByWebhook = std::ranges::all_of(findings, [&](const Finding& finding) {
      return !harms(finding) || hasRule(finding, Rule::LostInConversion);
    });
  } else if (refusal != nullptr && refusal->conversionFailed()) {
    held.blockedByWebhook = true;
  } else if (refusal != nullptr && refusal->retry() == Retry::Soon) {
    held.retry = Retry::Soon;
    held.retryAfter = refusal->retryAfter();
  }
  return held;
}

std::vector<std::string> cautions(const std::vector<ObjectReport>& objects) {
  std::vector<std::string> warnings;
  for (const ObjectReport& object : objects) {
    if (object.awaitsWebhook)
      warnings.push_back(fmt::format("{} {} is pending: {}", object.kind, object.name, object.message));
    if (object.state != State::Ready) continue;
    for (const Finding& finding : object.findings) {
      const bool concernsOthers =
          std::ranges::any_of(std::array{Rule::VersionInUse, Rule::VersionRemoved, Rule::VersionUnserved,
                                         Rule::SubresourcesChanged, Rule::ConversionUntried, Rule::Downgrade},
                              [&](Rule rule) { return hasRule(finding, rule); });
      const bool unexamined = hasRule(finding, Rule::HiddenValues) && finding.version.empty();
      if (finding.impact == Impact::Advisory && (concernsOthers || unexamined))
        warnings.push_back(fmt::format("{}: {}", trim(object.name + " " + finding.version), finding.message));
    }
  }
  return warnings;
}

std::vector<std::string> unusedAccepts(const std::vector<ObjectReport>& objects, const Revision& revision,
                                       const std::vector<std::string>& flags) {
  std::set<std::string> used;
  std::set<std::string> changing;
  for (const ObjectReport& object : objects) {
    for (const Finding& finding : object.findings) {
      changing.insert(object.name);
      if (!finding.accepted && !finding.holds()) continue;
      used.insert(crdNameIn(object, revision) + ":" + finding.acceptKey());
    }
  }
  const auto isUsed = [&](const std::string& accept) {
    const std::string key = withoutRenewal(accept);
    return used.contains(key) || used.contains(key.substr(std::min(key.find('.'), key.size())));
  };
  std::vector<std::string> warnings;
  for (const std::string& flag : flags) {
    if (!isUsed(flag)) warnings.push_back(fmt::format("--accept {} matches no finding", shellQuote(flag)));
  }
  // An annotation outlives the change that it was for, so it is worth a word only when the CRD changes again.
  for (const ManifestPtr& manifest : revision.manifests) {
    for (const std::string& key : manifest->accepted) {
      if (changing.contains(manifest->id.name) && !isUsed(manifest->id.name + ":" + key)) {
        warnings.push_back(
            fmt::format("{}: crdsync.io/accept {} matches no finding", manifest->location, key));
      }
    }
  }
  return warnings;
}

}  // namespace crdsync::safety
