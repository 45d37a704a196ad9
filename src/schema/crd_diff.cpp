#include "schema/crd_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "schema/crd_change.h"
#include "schema/schema_diff.h"
#include "schema/spec_rules.h"

namespace crdsync::schema {
namespace {

class CrdComparison {
 public:
  CrdComparison(const Json& before, const Json& after) : before_(before), after_(after) {}

  CrdDiff run() && {
    for (Verdict& verdict : compareSpecSettings(member(before_, "spec"), member(after_, "spec"))) {
      add("", std::move(verdict));
    }
    for (const Version& old : versionsOf(before_)) {
      if (const auto now = findVersion(after_, old.name())) {
        compareVersion(old, *now);
      } else if (convertsByWebhook(after_) && mayHaveStored(before_, old)) {
        add(old.name(),
            {"version-removed", Risk::Unevaluated, "version removed; a webhook converts its objects"});
      } else {
        add(old.name(), {"version-removed", Risk::ToClients, "version removed"});
      }
    }
    for (const Version& now : versionsOf(after_)) {
      if (!findVersion(before_, now.name())) add(now.name(), {"version-added", Risk::None, "version added"});
    }
    const auto oldStorage = storageVersionOf(before_);
    const auto newStorage = storageVersionOf(after_);
    compareStorage(oldStorage, newStorage);
    // A webhook may rename any field, so then the schemas of two versions say nothing about each other.
    if (oldStorage && newStorage && !convertsByWebhook(after_))
      compareAcrossVersions(*oldStorage, *newStorage);
    return std::move(diff_);
  }

 private:
  void add(const std::string& version, Verdict verdict) {
    diff_.changes.push_back({version, {std::move(verdict)}});
  }

  void compareVersion(const Version& old, const Version& now) {
    for (Verdict& verdict : compareVersionSettings(old.json(), now.json()))
      add(now.name(), std::move(verdict));
    // Reading prunes an object by the version it is stored in, served or not.
    const bool holdsObjects = !at(before_, "status", "storedVersions").empty() && mayHaveStored(before_, old);
    if (holdsObjects || old.isStorage() || (old.isServed() && (now.isServed() || now.isStorage()))) {
      addPassage(old, now);
    } else if (old.schema() != now.schema()) {
      add(now.name(),
          {"unused-schema-changed", Risk::None, "schema changed in a version that is not in use"});
    }
  }

  void compareStorage(const std::optional<Version>& old, const std::optional<Version>& now) {
    const std::string from = old ? old->name() : "none";
    const std::string to = now ? now->name() : "none";
    if (from == to) return;
    const bool byWebhook = convertsByWebhook(after_);
    add("", {"storage-version-changed", byWebhook ? Risk::Unevaluated : Risk::None,
             fmt::format("storage version changed from {} to {}{}", from, to,
                         byWebhook ? "; a webhook converts the objects" : "")});
  }

  void compareAcrossVersions(const Version& oldStorage, const Version& newStorage) {
    for (const Version& now : versionsOf(after_)) {
      if (now.name() == oldStorage.name()) continue;
      const auto old = findVersion(before_, now.name());
      const bool wasServedUnconverted = old && old->isServed() && !convertsByWebhook(before_);
      if (now.isStorage() || (now.isServed() && !wasServedUnconverted)) addPassage(oldStorage, now);
    }
    for (const Version& old : versionsOf(before_)) {
      if (!old.isStorage() && !findVersion(after_, old.name()) && mayHaveStored(before_, old)) {
        addPassage(old, newStorage);
      }
    }
  }

  void addPassage(const Version& from, const Version& to) {
    Passage passage{from, to};
    for (Change& change : diffSchemas(from, to)) {
      if (from.name() != to.name()) {
        if (change.verdict.risk == Risk::None) continue;
        change.verdict.message += fmt::format(" (compared with {})", from.name());
      }
      const std::size_t index = record(to, placedIn(to, std::move(change)));
      const Risk risk = diff_.changes[index].risk();
      if (risk == Risk::ToObjects || risk == Risk::ToStatus) passage.risks.push_back(index);
    }
    if (!passage.risks.empty()) diff_.passages.push_back(std::move(passage));
  }

  /// Several passages into one version may meet the same risk, which is then one finding.
  std::size_t record(const Version& version, Change change) {
    const std::size_t next = diff_.changes.size();
    if (change.verdict.risk != Risk::None) {
      const std::string_view rule = change.verdict.rule;
      const std::string subject = change.cause.empty() ? change.verdict.message : std::string(change.cause);
      const auto [known, isNew] = recorded_.try_emplace({version.name(), change.path, rule, subject}, next);
      if (!isNew) return known->second;
    }
    diff_.changes.push_back({version.name(), std::move(change)});
    return next;
  }

  const Json& before_;
  const Json& after_;
  CrdDiff diff_;
  std::map<std::tuple<std::string, std::string, std::string_view, std::string>, std::size_t> recorded_;
};

}  // namespace

Finding VersionChange::finding() const {
  const char* remark = risk() == Risk::Unevaluated ? "; advisory: not evaluated"
                       : risk() == Risk::ToStatus  ? "; advisory: under the status subresource"
                                                   : "";
  return {.rule = std::string(change.verdict.rule),
          .severity = risk() == Risk::None ? Severity::Note : Severity::Breaking,
          .version = version,
          .path = change.path,
          .message = change.verdict.message + remark};
}

CrdDiff diffCrds(const Json& before, const Json& after) { return CrdComparison(before, after).run(); }

Change placedIn(const Version& version, Change change) {
  if (change.verdict.risk == Risk::ToObjects && version.hasStatusSubresource() &&
      isWithin(change.path, ".status")) {
    change.verdict.risk = Risk::ToStatus;
  }
  return change;
}

void sortFindings(std::vector<Finding>& findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.version, finding.path, finding.rule, finding.message);
  });
}

std::vector<Finding> compareCrds(const Json& before, const Json& after) {
  const Json normalBefore = normalizeCrd(before);
  const Json normalAfter = normalizeCrd(after);
  const CrdDiff diff = diffCrds(normalBefore, normalAfter);
  std::vector<Finding> findings(diff.changes.size());
  std::ranges::transform(diff.changes, findings.begin(), &VersionChange::finding);
  sortFindings(findings);
  return findings;
}

}  // namespace crdsync::schema
