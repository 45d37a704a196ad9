#include "upgrade/migration.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "core/backoff.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "safety/judgement.h"
#include "set/serving.h"
#include "ssa/ownership.h"
#include "upgrade/round_trip.h"

namespace crdsync::upgrade {
namespace {

constexpr int kAttemptsPerObject = 8;

Json readCrd(const Context& context, const std::string& name) {
  auto crd = context.reader.get(kube::Resource::crds().path("", name), context.stop);
  if (!crd) throw RemoteError("there is no CRD " + name, Retry::Later);
  return std::move(*crd);
}

std::vector<std::string> oldStoredVersions(const Json& live) {
  std::vector<std::string> versions = stringsOf(at(live, "status", "storedVersions"));
  std::erase(versions, schema::Crd::outline(live).storageVersion());
  return versions;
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

enum class Rewrite { EveryObject, StaleManagedFields };

class Rewriter {
 public:
  Rewriter(const Context& context, kube::Writer& writer, const schema::Crd& crd,
           const std::vector<std::string>& oldVersions, Rewrite scope)
      : context_(context),
        writer_(writer),
        crd_(crd),
        resource_(kube::Resource::of(crd, crd.readableVersion())),
        scope_(scope) {
    for (const std::string& version : oldVersions) oldApiVersions_.push_back(crd.group + "/" + version);
  }

  /// Returns how many objects it rewrote. Throws unless it got through all of them.
  std::size_t run() {
    log::Progress progress(fmt::format("migrating {}.{}", crd_.plural, crd_.group));
    const auto onPage = [&](const Json& items) {
      parallelFor(items.size(), kRequestsInFlight, [&](std::size_t index) {
        rewrite(at(items[index], "metadata"));
        progress.advance();
      });
    };
    context_.reader.list(resource_.path(), {.view = kube::View::Metadata}, onPage, context_.stop);
    return rewritten_;
  }

 private:
  void rewrite(Json metadata) {
    const ObjectId id{.ns = stringAt(metadata, "namespace"), .name = stringAt(metadata, "name")};
    Backoff backoff(Duration(20), std::chrono::seconds(5));
    for (int attempt = 1;; ++attempt) {
      try {
        if (attempt > 1)
          metadata =
              at(context_.reader.fetch(resource_.path(id), context_.stop, kube::View::Metadata), "metadata");
        patch(id, metadata);
        return;
      } catch (const kube::ApiError& error) {
        if (error.objectNotFound() && !error.mentions("namespaces \"")) return;
        if (error.retry() != Retry::Soon || error.conversionFailed() || attempt == kAttemptsPerObject) {
          throw RemoteError(fmt::format("can't rewrite {}: {}", id.qualifiedName(), error.what()),
                            error.retry(), error.retryAfter());
        }
        context_.clock.sleepFor(backoff.next(error.retryAfter()), context_.stop);
      }
    }
  }

  // An empty patch stores the object in the storage version. But an entry of managedFields that names a
  // version which is gone makes every later server-side apply fail, so those are rewritten too.
  void patch(const ObjectId& id, const Json& metadata) {
    const Json& entries = at(metadata, "managedFields");
    const bool stale = std::any_of(entries.begin(), entries.end(), [&](const Json& entry) {
      return contains(oldApiVersions_, stringAt(entry, "apiVersion"));
    });
    if (!stale && scope_ == Rewrite::StaleManagedFields) return;
    Json change = Json::object();
    if (stale) {
      change["metadata"] = {
          {"resourceVersion", at(metadata, "resourceVersion")},
          {"managedFields",
           ssa::renameApiVersions(entries, oldApiVersions_, crd_.group + "/" + crd_.storageVersion())}};
    }
    writer_.mergePatch(resource_.path(id), change, keys::kMigrationManager, context_.stop);
    ++rewritten_;
  }

  const Context& context_;
  kube::Writer& writer_;
  const schema::Crd& crd_;
  kube::Resource resource_;
  Rewrite scope_;
  std::vector<std::string> oldApiVersions_;
  std::atomic<std::size_t> rewritten_ = 0;
};

/// The CRD without the old versions that hold objects, to judge what a rewrite would lose.
Json withoutVersions(Json crd, const std::vector<std::string>& versions) {
  auto& list = crd["spec"]["versions"].get_ref<Json::array_t&>();
  std::erase_if(list, [&](const Json& version) { return contains(versions, stringAt(version, "name")); });
  return crd;
}

}  // namespace

Json readUnchangedCrd(const Context& context, const Target& target, const LiveState& seen) {
  auto live = context.reader.get(target.path(), context.stop);
  if (!live || LiveState::of(at(*live, "metadata")).fingerprint != seen.fingerprint)
    throw RemoteError("someone else changed the CRD meanwhile", Retry::Soon);
  return std::move(*live);
}

/// The list is trimmed only after a complete pass over the objects, and only if the CRD is still the same.
std::string rewriteAndTrim(const Context& context, kube::Writer& writer, const Json& live,
                           const std::vector<std::string>& oldVersions) {
  const schema::Crd crd = schema::Crd::outline(live);
  const Json trimmed = Json::array({crd.storageVersion()});
  const std::size_t count = Rewriter(context, writer, crd, oldVersions, Rewrite::EveryObject).run();
  const Json now = rereadCrd(context, live);
  const Json patch = {{"metadata", {{"resourceVersion", at(now, "metadata", "resourceVersion")}}},
                      {"status", {{"storedVersions", trimmed}}}};
  writer.mergePatch(kube::Resource::crds().path("", stringAt(live, "metadata", "name")) + "/status", patch,
                    keys::kMigrationManager, context.stop);
  return fmt::format("migrated {} to {}", countOf(count, "object"), crd.storageVersion());
}

std::optional<Outcome> holdForConversion(const Context& context, const Json& live,
                                         const std::vector<std::string>& annotated) {
  const schema::Crd crd = schema::Crd::outline(live);
  const std::string& name = stringAt(live, "metadata", "name");
  awaitStorageSwitch(context, crd);
  std::vector<Finding> findings;
  for (const std::string& version :
       crd.convertsByWebhook ? oldStoredVersions(live) : std::vector<std::string>()) {
    if (!crd.serves(version)) {
      log::warn("{}: what the webhook makes of {} can't be tried, since that is not served", name, version);
      continue;
    }
    safety::Excuses none;
    const RoundTrip trip = tryRoundTrip(context, crd, version, crd, none);
    if (trip.failure) throw RemoteError(*trip.failure);
    findings.insert(findings.end(), trip.lost.begin(), trip.lost.end());
  }
  safety::markAccepted(findings, name, context.policy.options.accept, annotated);
  const std::string why = safety::holdMessage(findings, name);
  if (why.empty()) return std::nullopt;
  Outcome held = Outcome::held("no object is migrated: " + why);
  held.findings = std::move(findings);
  return held;
}

std::size_t renameManagers(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                           const std::vector<std::string>& oldVersions) {
  return Rewriter(context, writer, crd, oldVersions, Rewrite::StaleManagedFields).run();
}

Migration planMigration(const Context& context, const std::string& crdName) {
  Migration migration{crdName, readCrd(context, crdName)};
  const Json& live = migration.live;
  const schema::Crd crd = schema::Crd::outline(live);
  const std::vector<std::string> storedOld = oldStoredVersions(live);
  if (LiveState::of(at(live, "metadata")).paused) {
    migration.outcome = Outcome::skipped(fmt::format("paused by its {} annotation", keys::kPaused));
    return migration;
  }
  if (storedOld.empty()) {
    if (crd.versions.size() > 1 && !crd.readableVersion().empty())
      migration.scope = Migration::Scope::ManagedFields;
    migration.outcome.message = "all objects are stored as " + crd.storageVersion();
    return migration;
  }
  safety::Excuses none;
  safety::Judgement judgement = safety::judgeChange(context, live, withoutVersions(live, storedOld), none);
  if (judgement.refusal) throw kube::ApiError(*judgement.refusal);
  std::vector<Finding>& findings = migration.outcome.findings = std::move(judgement.findings);
  std::erase_if(findings, [](const Finding& finding) { return !finding.holds(); });
  safety::markAccepted(findings, crdName, context.policy.options.accept);
  if (const std::string why = safety::holdMessage(findings, crdName); !why.empty()) {
    migration.outcome.replaceWith(Outcome::held(why));
  } else if (auto held = holdForConversion(context, live, {})) {
    migration.outcome = std::move(*held);
  } else {
    migration.scope = Migration::Scope::Objects;
  }
  return migration;
}

Outcome migrate(const Context& context, kube::Writer& writer, const Migration& migration) {
  Outcome outcome = migration.outcome;
  const schema::Crd crd = schema::Crd::outline(migration.live);
  std::vector<std::string> oldVersions;
  for (const schema::Version& version : crd.versions) {
    if (!version.storage) oldVersions.push_back(version.name);
  }
  if (migration.scope == Migration::Scope::Objects) {
    outcome.replaceWith({.action = Action::Configured,
                         .message = rewriteAndTrim(context, writer, migration.live, oldVersions)});
  } else if (migration.scope == Migration::Scope::ManagedFields) {
    if (const std::size_t count = renameManagers(context, writer, crd, oldVersions); count > 0)
      outcome = {.action = Action::Configured,
                 .message = "rewrote the managedFields of " + countOf(count, "object")};
  }
  return outcome;
}

}  // namespace crdsync::upgrade
