#include "schema/diff/crd_diff.h"

#include <fmt/format.h>
#include <tuple>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "schema/diff/cel_rules.h"
#include "schema/diff/schema_diff.h"
#include "schema/diff/spec_rules.h"
#include "schema/edit/schema_edits.h"
#include "schema/validate/harm.h"
#include "schema/validate/ratcheting.h"

namespace crdsync::schema {
namespace {

const Json& scaleOf(const Version& version) { return at(version.json(), "subresources", "scale"); }

/// The differences between two versions that concern their objects.
std::vector<Change> diffVersions(const Version& from, const Version& to) {
  std::vector<Change> changes = diffSchemas(from, to);
  if (!scaleOf(to).is_null() && scaleOf(to) != scaleOf(from)) {
    const char* edit = scaleOf(from).is_null() ? "scale subresource added" : "scale subresource changed";
    changes.push_back({{Rule::SubresourcesChanged, Risk::ToObjects, edit}, std::nullopt, kScale});
  }
  return changes;
}

class CrdComparison {
 public:
  CrdComparison(const Crd& before, const Crd& after, std::string rewriteVia)
      : before_(before), after_(after), rewriteVia_(std::move(rewriteVia)) {}

  CrdDiff run() && {
    for (Difference& difference :
         compareSpecSettings(member(before_.json(), "spec"), member(after_.json(), "spec")))
      add("", std::move(difference));
    for (const Version& old : before_.versions) {
      if (const Version* now = after_.find(old.name)) {
        compareVersion(old, *now);
      } else {
        add(old.name, {Rule::VersionRemoved, Risk::ToClients, "version removed"});
      }
    }
    for (const Version& now : after_.versions) {
      if (before_.find(now.name) == nullptr) add(now.name, {Rule::VersionAdded, Risk::None, "version added"});
    }
    compareStorage();
    addUnknownSettings();
    // A webhook may rename any field, so then the schemas of two versions say nothing about each other.
    if (!after_.convertsByWebhook) compareAcrossVersions();
    return std::move(diff_);
  }

 private:
  void add(const std::string& version, Difference difference) {
    diff_.changes.push_back({version, {std::move(difference)}});
  }

  /// Without a status, the versions that stay are taken to hold no objects, so that only news is reported.
  [[nodiscard]] bool holdsObjects(const Version& old) const {
    return old.storage || (before_.mayHaveStored(old) &&
                           (!before_.storedVersions.empty() || after_.find(old.name) == nullptr));
  }

  [[nodiscard]] bool mustBeValid(const Version& to) const {
    return to.name == rewriteVia_ && !to.server.ratchets();
  }

  void compareVersion(const Version& old, const Version& now) {
    for (Difference& difference : compareVersionSettings(old.json(), now.json()))
      add(now.name, std::move(difference));
    if (scaleOf(now).is_null() && !scaleOf(old).is_null())
      add(now.name, {Rule::SubresourcesChanged, Risk::ToClients, "scale subresource removed"});
    // Reading prunes an object by the version it is stored in, served or not.
    if (holdsObjects(old) || (old.served && (now.served || now.storage))) {
      addPassage({.from = old, .to = now, .mustBeValid = mustBeValid(now)}, diffVersions(old, now));
    } else if (old.schema() != now.schema()) {
      add(now.name,
          {Rule::UnusedSchemaChanged, Risk::None, "schema changed in a version that is not in use"});
    }
  }

  /// A setting that no rule knows may concern any object.
  void addUnknownSettings() {
    const Version* storage = before_.storage();
    std::vector<std::size_t> risks;
    for (std::size_t index = 0; index < diff_.changes.size(); ++index) {
      if (diff_.changes[index].risk() == Risk::Unevaluated && !diff_.changes[index].change.path)
        risks.push_back(index);
    }
    if (storage != nullptr && !risks.empty())
      diff_.passages.push_back({*storage, *storage, std::move(risks)});
  }

  void compareStorage() {
    const auto nameOf = [](const Crd& crd) {
      return crd.storage() != nullptr ? crd.storageVersion() : "none";
    };
    if (nameOf(before_) == nameOf(after_)) return;
    const bool byWebhook = after_.convertsByWebhook;
    add("", {Rule::StorageVersionChanged, byWebhook ? Risk::ToConversion : Risk::None,
             fmt::format("storage version changed from {} to {}{}", nameOf(before_), nameOf(after_),
                         byWebhook ? "; a webhook converts the objects" : "")});
  }

  /// A write takes an object from the version it is stored in, through a served one, to the storage version.
  void compareAcrossVersions() {
    for (const Version& from : before_.versions) {
      if (!holdsObjects(from)) continue;
      for (const Version& to : after_.versions) {
        if (to.name != from.name && (to.served || to.storage)) compareAcross(from, to);
      }
    }
  }

  /// A new default may come between what objects that are stored in `from` read as, and what a write through
  /// `to` makes of them. The rules of `to` see that, and it ends the ratcheting of whatever lies above it.
  [[nodiscard]] std::vector<Change> effectsOfNewDefaults(const Version& from, const Version& to,
                                                         const Version* today) const {
    const Version* stored = after_.find(from.name);
    if (stored == nullptr || stored->schema() == to.schema()) return {};
    const std::vector<FieldPath> onWrites = gainedDefaults(today != nullptr ? *today : from, to);
    std::vector<Change> effects;
    if (const std::set<std::string> rules = celRulesWithin(to.schema());
        !rules.empty() && (!onWrites.empty() || !gainedDefaults(from, *stored).empty())) {
      const Difference difference{Rule::CelRuleChanged, Risk::ToObjects,
                                  "its CEL rules see a new default in objects stored as " + from.name};
      effects.push_back({difference, FieldPath(), kCelKeyword, rules});
    }
    const Difference unforgiven{Rule::ValidationFailed, Risk::ToObjects, kRatchetingEnds};
    for (const FieldPath& field : onWrites) {
      for (FieldPath above = field.parent(); !above.isRoot(); above = above.parent()) {
        if (judgesAsAWhole(schemaAt(to.schema(), above))) effects.push_back({unforgiven, above, kUnforgiven});
      }
    }
    return effects;
  }

  void compareAcross(const Version& from, const Version& to) {
    const Version* old = before_.convertsByWebhook ? nullptr : before_.find(to.name);
    const bool takenToday = old != nullptr && (old->storage || (old->served && !to.storage));
    const bool someVersionGoes = std::ranges::any_of(
        before_.versions, [&](const Version& one) { return one.served && !after_.serves(one.name); });
    const bool rewritten = !rewriteVia_.empty() || after_.find(from.name) == nullptr;
    const bool unavoidable =
        (rewritten && (to.storage || to.name == rewriteVia_)) ||
        (someVersionGoes && !after_.serves(from.name) && to.name == after_.readableVersion());
    std::vector<Change> effects = effectsOfNewDefaults(from, to, takenToday ? old : nullptr);
    if (takenToday && !unavoidable && old->json() == to.json() && effects.empty()) return;

    std::vector<Change> changes = diffVersions(from, to);
    std::erase_if(changes, [](const Change& change) { return change.difference.risk == Risk::None; });
    if (takenToday && !unavoidable) {
      const std::vector<Change> known = diffVersions(from, *old);
      std::erase_if(changes, [&](const Change& change) {
        return std::ranges::any_of(known, [&](const Change& other) {
          return other.path == change.path && other.difference.message == change.difference.message &&
                 other.celRules == change.celRules;
        });
      });
    }
    for (Change& change : changes) change.difference.message += fmt::format(" (compared with {})", from.name);
    std::ranges::move(effects, std::back_inserter(changes));
    // Offline, nothing can show that objects are at risk, so the storage version's lacks are always named.
    const bool latent = takenToday && (!to.storage || after_.find(from.name) != nullptr);
    addPassage({.from = from,
                .to = to,
                .today = takenToday ? std::optional(*old) : std::nullopt,
                .unavoidable = unavoidable,
                .mustBeValid = mustBeValid(to),
                .storedAs = after_.find(from.name) != nullptr ? *after_.find(from.name) : from},
               std::move(changes), latent);
  }

  void addPassage(Passage passage, std::vector<Change> changes, bool latent = false) {
    if (passage.mustBeValid) {
      const std::string why =
          "the objects must be rewritten, and this API server rewrites an object only if it is valid";
      passage.risks.push_back(
          record(passage.to, {{Rule::ValidationFailed, Risk::ToObjects, why}, FieldPath()}, true));
      passage.celRules = celRulesWithin(passage.to.schema());
    }
    for (Change& change : changes) {
      passage.celRules.insert(change.celRules.begin(), change.celRules.end());
      // Hardly any object is invalid already, so this is worth a word only if one is.
      const bool isQuiet = latent || change.cause == kUnforgiven;
      const std::size_t index = record(passage.to, placedIn(passage.to, std::move(change)), isQuiet);
      const Risk risk = diff_.changes[index].risk();
      if (risk == Risk::ToObjects || risk == Risk::ToStatus || risk == Risk::Unevaluated)
        passage.risks.push_back(index);
    }
    if (!passage.risks.empty()) diff_.passages.push_back(std::move(passage));
  }

  /// Several passages into one version may meet the same risk, which is then one finding.
  std::size_t record(const Version& version, Change change, bool latent) {
    const std::size_t next = diff_.changes.size();
    if (change.difference.risk != Risk::None) {
      const Rule rule = change.difference.rule;
      const std::string subject =
          change.cause.empty() ? change.difference.message : std::string(change.cause);
      const auto [known, isNew] = recorded_.try_emplace({version.name, change.path, rule, subject}, next);
      if (!isNew) {
        diff_.changes[known->second].latent &= latent;
        if (!change.celRules.empty()) diff_.changes[known->second].change.difference.risk = Risk::ToObjects;
        return known->second;
      }
    }
    diff_.changes.push_back({version.name, std::move(change), latent});
    return next;
  }

  const Crd& before_;
  const Crd& after_;
  std::string rewriteVia_;
  CrdDiff diff_;
  std::map<std::tuple<std::string, std::optional<FieldPath>, Rule, std::string>, std::size_t> recorded_;
};

}  // namespace

Finding VersionChange::finding() const {
  const char* remark = risk() == Risk::Unevaluated ? "; its effect can't be evaluated"
                       : risk() == Risk::ToStatus
                           ? "; advisory only, since the field is under the status subresource"
                           : "";
  return {.rule = std::string(nameOf(change.difference.rule)),
          .severity = risk() == Risk::None ? Severity::Note : Severity::Breaking,
          .version = version,
          .path = change.path ? change.path->text() : "",
          .message = change.difference.message + remark};
}

std::vector<FieldPath> gainedDefaults(const Version& before, const Version& after) {
  std::vector<FieldPath> paths;
  if (before.schema() == after.schema()) return paths;
  for (const Change& change : diffSchemas(before, after)) {
    const Rule rule = change.difference.rule;
    if ((rule == Rule::DefaultChanged || rule == Rule::FieldAdded) &&
        schemaAt(after.schema(), *change.path).contains("default"))
      paths.push_back(*change.path);
  }
  return paths;
}

CrdDiff diffCrds(const Crd& before, const Crd& after, const std::string& rewriteVia) {
  return CrdComparison(before, after, rewriteVia).run();
}

Change placedIn(const Version& version, Change change) {
  // These lose or change a value, or keep server-side apply from reading the object. Ratcheting spares the
  // rest. Only the objects can show whether it spares a CEL rule.
  constexpr auto kUnratcheted = std::to_array<std::string_view>(
      {kPruned, kUnforgiven, "type", "nullable", "default", kListType, kMapType, kScale, kCelRefused,
       kCelUndecided, kCelRewrite, "x-kubernetes-embedded-resource"});
  const FieldPath status{"status"};
  if (change.difference.risk != Risk::ToObjects || !version.hasStatusSubresource ||
      !version.server.ratchetsStatus() || !change.path || !change.path->isWithin(status) ||
      contains(kUnratcheted, change.cause) || !change.celRules.empty())
    return change;
  // That the status itself is required is a rule of the root, which every write changes.
  if (*change.path != status || change.cause != "required") change.difference.risk = Risk::ToStatus;
  return change;
}

void sortFindings(std::vector<Finding>& findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.version, finding.path, finding.rule, finding.message);
  });
}

std::vector<Finding> compareCrds(const Crd& before, const Crd& after) {
  std::vector<Finding> findings;
  for (const VersionChange& change : diffCrds(before, after).changes) {
    if (!change.latent) findings.push_back(change.finding());
  }
  sortFindings(findings);
  return findings;
}

}  // namespace crdsync::schema
