#include "upgrade/migration.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/keys.h"
#include "core/text.h"
#include "safety/spending.h"
#include "set/serving.h"
#include "upgrade/safekeeping.h"

namespace crdsync::upgrade {
namespace {

Json readCrd(const Context& context, const std::string& name) {
  auto crd = context.reader.get(kube::Resource::crds().path("", name), context.stop);
  if (!crd) throw RemoteError("there is no CRD " + name, Retry::Later);
  return std::move(*crd);
}

/// The CRD as it is now, which must have the spec that it had when the migration began.
Json rereadCrd(const Context& context, const Json& before) {
  Json now = readCrd(context, stringAt(before, "metadata", "name"));
  for (const char* key : {"uid", "generation"}) {
    if (at(now, "metadata", key) != at(before, "metadata", key)) {
      throw RemoteError("the CRD changed while its objects were migrated", Retry::Soon);
    }
  }
  return now;
}

/// `crd` must outlive the result.
IsStale namesOldVersion(const schema::Crd& crd) {
  return [&crd](const Json& entry) {
    const std::string version = schema::versionOfObject(entry);
    // Such an entry is the only sign that removing the version would break a tool.
    const bool showsUse = crd.serves(version) && safety::keepsApplying(stringAt(entry, "manager"));
    return version != crd.storageVersion() && !showsUse;
  };
}

safety::Terms termsOfRewrite(const Form& live, const safety::StandingAccepts& accepts) {
  UpgradeNotes notes = live.notes;
  notes.revealedVersions.clear();  // They would count as versions that this change begins to serve.
  return {.rewriteVia = schema::Crd::outline(live.crd).readableVersion(),
          .accepts = accepts,
          .notes = std::move(notes)};
}

}  // namespace

void saveBeforeRewrite(const Context& context, const backup::Keeper& keeper, const std::string& backupName,
                       const Form& live, const safety::StandingAccepts& accepts) {
  saveAtRisk(context, {context, keeper, backupName, live.crd, Safekeeping::Before::Rewrite}, live.crd,
             withdrawn(live).crd, termsOfRewrite(live, accepts));
}

safety::Assessment assessRewrite(const Context& context, const Form& live,
                                 const safety::StandingAccepts& accepts) {
  safety::Assessment assessment =
      safety::assess(context, live.crd, withdrawn(live).crd, termsOfRewrite(live, accepts));
  if (!assessment.hold && !assessment.whyUntried.empty()) {
    assessment.hold = Outcome::held(
        "no object is rewritten, since its conversion webhook could not be tried: " + assessment.whyUntried);
    assessment.hold->findings = assessment.findings;
  }
  return assessment;
}

IsStale namesOneOf(std::vector<std::string> versions) {
  return [versions = std::move(versions)](const Json& entry) {
    return contains(versions, schema::versionOfObject(entry));
  };
}

/// The list is trimmed only after a complete pass over the objects, and only if the CRD is still the same.
std::string rewriteAndTrim(const Context& context, kube::Writer& writer, const Json& live,
                           const IsStale& isStale) {
  const schema::Crd crd = schema::Crd::outline(live);
  awaitStorageSwitch(context, crd);
  const std::size_t count = rewriteObjects(context, writer, live, Rewrite::EveryObject, isStale);
  const Json patch = {
      {"metadata", {{"resourceVersion", at(rereadCrd(context, live), "metadata", "resourceVersion")}}},
      {"status", {{"storedVersions", Json::array({crd.storageVersion()})}}}};
  writer.mergePatch(kube::Resource::crds().path("", crd.name) + "/status", patch, keys::kMigrationManager,
                    context.stop);
  return fmt::format("migrated {} to {}", countOf(count, "object"), crd.storageVersion());
}

bool needsMigration(const Context& context, const std::string& crdName) {
  const auto live = context.reader.get(kube::Resource::crds().path("", crdName), context.stop);
  if (!live) return false;
  const schema::Crd crd = schema::Crd::outline(*live);
  if (crd.storedVersions != std::vector{crd.storageVersion()}) return true;
  const auto namesNoVersion = [&](const Json& entry) {
    return crd.find(schema::versionOfObject(entry)) == nullptr;
  };
  // A CRD that has never changed has never lost a version.
  return at(*live, "metadata", "generation") > 1 && crd.established && !crd.readableVersion().empty() &&
         countStale(context, crd, namesNoVersion) > 0;
}

Migration planMigration(const Context& context, const std::string& crdName) {
  Migration migration{crdName, readCrd(context, crdName)};
  const Json& live = migration.live;
  const schema::Crd crd = schema::Crd::outline(live);
  Outcome& outcome = migration.outcome;
  if (LiveState::of(at(live, "metadata")).paused) {
    outcome = Outcome::skipped(fmt::format("paused by its {} annotation", keys::kPaused));
    return migration;
  }
  if (!UpgradeNotes::of(live).trialFrom.empty()) {
    outcome = Outcome::held(
        "an earlier apply was interrupted while it tested the CRD's conversion webhook; apply the CRD's "
        "manifest first");
    return migration;
  }
  const bool hasOldObjects = crd.storedVersions != std::vector{crd.storageVersion()};
  if (!hasOldObjects) outcome.message = "all objects are stored as " + crd.storageVersion();
  if (!hasOldObjects && (crd.readableVersion().empty() || !crd.established)) return migration;
  const std::size_t stale = hasOldObjects ? 0 : countStale(context, crd, namesOldVersion(crd));
  if (!hasOldObjects && stale == 0) return migration;

  migration.accepts = {context.policy, live, safety::acceptsAnnotatedOn(live), ""};
  safety::Assessment assessment =
      assessRewrite(context, baselineOf(live, crd.storageVersion()), migration.accepts);
  migration.letsGo = letsGo(assessment);
  std::optional<Outcome> hold = assessment.hold;
  if (!hold && hasOldObjects) hold = rehearseRewrite(context, crd, Rewrite::EveryObject, namesOneOf({}));
  const auto unserved = std::ranges::find_if(
      crd.storedVersions, [&](const std::string& version) { return !crd.serves(version); });
  if (hold && unserved != crd.storedVersions.end() &&
      contains(hold->findings, Impact::Unlistable, &Finding::impact))
    hold->message = fmt::format(
        "objects may be stored in {0}, which is not served, so migrate can't check them. Serve {0}, or run "
        "`crdsync apply` with a manifest that lacks {0}, which checks and migrates them",
        *unserved);
  if (hold) {
    outcome = std::move(*hold);
    return migration;
  }
  outcome.findings = std::move(assessment.findings);
  migration.scope = hasOldObjects ? Migration::Scope::Objects : Migration::Scope::ManagedFields;
  migration.preview =
      hasOldObjects ? "would rewrite every object as " + crd.storageVersion() + ", and trim storedVersions"
                    : "would rewrite the managedFields of " + countOf(stale, "object");
  return migration;
}

Outcome migrate(const Context& context, const backup::Keeper& keeper, const Migration& migration) {
  Outcome outcome = migration.outcome;
  if (migration.scope == Migration::Scope::Nothing) return outcome;
  const schema::Crd crd = schema::Crd::outline(migration.live);
  kube::Writer& writer = keeper.writer;
  try {
    if (migration.letsGo)
      saveBeforeRewrite(context, keeper, backup::nameFor(migration.live, "migration"),
                        baselineOf(migration.live, crd.storageVersion()), migration.accepts);
  } catch (const backup::Failure& failure) {
    outcome.replaceWith(failure.hold());
    return outcome;
  }
  const IsStale isStale = namesOldVersion(crd);
  if (migration.scope == Migration::Scope::Objects) {
    outcome.replaceWith(
        {.action = Action::Configured, .message = rewriteAndTrim(context, writer, migration.live, isStale)});
  } else if (migration.scope == Migration::Scope::ManagedFields) {
    if (const std::size_t count =
            rewriteObjects(context, writer, migration.live, Rewrite::OnlyStaleManagedFields, isStale);
        count > 0)
      outcome.replaceWith({.action = Action::Configured,
                           .message = "rewrote the managedFields of " + countOf(count, "object")});
  }
  safety::recordSpent(context, writer, crd.name, migration.accepts, safety::acceptedKeys(outcome.findings),
                      {});
  return outcome;
}

}  // namespace crdsync::upgrade
