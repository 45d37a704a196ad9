#include "schema/diff/crd_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "schema/diff/schema_diff.h"
#include "schema/diff/spec_rules.h"

namespace crdsync::schema {
namespace {

class CrdComparison {
 public:
  CrdComparison(const Crd& before, const Crd& after) : before_(before), after_(after) {}

  CrdDiff run() && {
    for (Difference& difference :
         compareSpecSettings(member(before_.json(), "spec"), member(after_.json(), "spec"))) {
      add("", std::move(difference));
    }
    for (const Version& old : before_.versions) {
      if (const Version* now = after_.find(old.name)) {
        compareVersion(old, *now);
      } else if (after_.convertsByWebhook && before_.mayHaveStored(old)) {
        add(old.name,
            {Rule::VersionRemoved, Risk::Unevaluated, "version removed; a webhook converts its objects"});
      } else {
        add(old.name, {Rule::VersionRemoved, Risk::ToClients, "version removed"});
      }
    }
    for (const Version& now : after_.versions) {
      if (!before_.find(now.name)) add(now.name, {Rule::VersionAdded, Risk::None, "version added"});
    }
    const Version* oldStorage = before_.storage();
    const Version* newStorage = after_.storage();
    compareStorage(oldStorage, newStorage);
    // A webhook may rename any field, so then the schemas of two versions say nothing about each other.
    if (oldStorage && newStorage && !after_.convertsByWebhook)
      compareAcrossVersions(*oldStorage, *newStorage);
    return std::move(diff_);
  }

 private:
  void add(const std::string& version, Difference difference) {
    diff_.changes.push_back({version, {std::move(difference)}});
  }

  void compareVersion(const Version& old, const Version& now) {
    for (Difference& difference : compareVersionSettings(old.json(), now.json()))
      add(now.name, std::move(difference));
    // Reading prunes an object by the version it is stored in, served or not.
    const bool holdsObjects = !before_.storedVersions.empty() && before_.mayHaveStored(old);
    if (holdsObjects || old.storage || (old.served && (now.served || now.storage))) {
      addPassage(old, now);
    } else if (old.schema() != now.schema()) {
      add(now.name,
          {Rule::UnusedSchemaChanged, Risk::None, "schema changed in a version that is not in use"});
    }
  }

  void compareStorage(const Version* old, const Version* now) {
    const std::string from = old ? old->name : "none";
    const std::string to = now ? now->name : "none";
    if (from == to) return;
    const bool byWebhook = after_.convertsByWebhook;
    add("", {Rule::StorageVersionChanged, byWebhook ? Risk::Unevaluated : Risk::None,
             fmt::format("storage version changed from {} to {}{}", from, to,
                         byWebhook ? "; a webhook converts the objects" : "")});
  }

  void compareAcrossVersions(const Version& oldStorage, const Version& newStorage) {
    for (const Version& now : after_.versions) {
      if (now.name == oldStorage.name) continue;
      const Version* old = before_.find(now.name);
      const bool wasServedUnconverted = old && old->served && !before_.convertsByWebhook;
      if (now.storage || (now.served && !wasServedUnconverted)) addPassage(oldStorage, now);
    }
    for (const Version& old : before_.versions) {
      if (!old.storage && !after_.find(old.name) && before_.mayHaveStored(old)) {
        addPassage(old, newStorage);
      }
    }
  }

  void addPassage(const Version& from, const Version& to) {
    Passage passage{from, to};
    for (Change& change : diffSchemas(from, to)) {
      if (from.name != to.name) {
        if (change.difference.risk == Risk::None) continue;
        change.difference.message += fmt::format(" (compared with {})", from.name);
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
    if (change.difference.risk != Risk::None) {
      const Rule rule = change.difference.rule;
      const std::string subject =
          change.cause.empty() ? change.difference.message : std::string(change.cause);
      const auto [known, isNew] = recorded_.try_emplace({version.name, change.path, rule, subject}, next);
      if (!isNew) return known->second;
    }
    diff_.changes.push_back({version.name, std::move(change)});
    return next;
  }

  const Crd& before_;
  const Crd& after_;
  CrdDiff diff_;
  std::map<std::tuple<std::string, std::optional<FieldPath>, Rule, std::string>, std::size_t> recorded_;
};

}  // namespace

Finding VersionChange::finding() const {
  const char* remark = risk() == Risk::Unevaluated ? "; advisory: not evaluated"
                       : risk() == Risk::ToStatus  ? "; advisory: under the status subresource"
                                                   : "";
  return {.rule = std::string(nameOf(change.difference.rule)),
          .severity = risk() == Risk::None ? Severity::Note : Severity::Breaking,
          .version = version,
          .path = change.path ? change.path->text() : "",
          .message = change.difference.message + remark};
}

CrdDiff diffCrds(const Crd& before, const Crd& after) { return CrdComparison(before, after).run(); }

Change placedIn(const Version& version, Change change) {
  if (change.difference.risk == Risk::ToObjects && version.hasStatusSubresource &&
      change.path->isWithin({"status"})) {
    change.difference.risk = Risk::ToStatus;
  }
  return change;
}

void sortFindings(std::vector<Finding>& findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.version, finding.path, finding.rule, finding.message);
  });
}

std::vector<Finding> compareCrds(const Crd& before, const Crd& after) {
  const CrdDiff diff = diffCrds(before, after);
  std::vector<Finding> findings(diff.changes.size());
  std::ranges::transform(diff.changes, findings.begin(), &VersionChange::finding);
  sortFindings(findings);
  return findings;
}

}  // namespace crdsync::schema
