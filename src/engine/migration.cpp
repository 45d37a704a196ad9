#include "engine/migration.h"

#include <fmt/format.h>

#include <atomic>

#include "core/backoff.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "engine/impact.h"
#include "engine/readiness.h"
#include "engine/round_trip.h"
#include "engine/writer.h"
#include "plan/holds.h"
#include "plan/ownership.h"
#include "plan/preview.h"

namespace crdsync::engine {
namespace {

constexpr int kAttemptsPerObject = 8;

Json readCrd(const Context& context, const std::string& name) {
  auto crd = context.client.get(kube::Resource::crds().path("", name), context.stop);
  if (!crd) throw RemoteError("there is no CRD " + name, Retry::Later);
  return std::move(*crd);
}

std::vector<std::string> oldStoredVersions(const Json& live) {
  std::vector<std::string> versions = stringsOf(at(live, "status", "storedVersions"));
  std::erase(versions, CrdInfo::of(live).storageVersion);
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
  Rewriter(const Context& context, const CrdInfo& crd, const std::vector<std::string>& oldVersions,
           Rewrite scope)
      : context_(context),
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
    context_.client.list(resource_.path(), {.view = kube::View::Metadata}, onPage, context_.stop);
    return rewritten_;
  }

 private:
  void rewrite(Json metadata) {
    const ObjectId id{.ns = stringAt(metadata, "namespace"), .name = stringAt(metadata, "name")};
    Backoff backoff(Duration(20), std::chrono::seconds(5));
    for (int attempt = 1;; ++attempt) {
      try {
        if (attempt > 1)
          metadata = at(context_.client.call(
                            {.path = resource_.path(id), .accept = kube::acceptFor(kube::View::Metadata)},
                            context_.stop),
                        "metadata");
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
           plan::renameApiVersions(entries, oldApiVersions_, crd_.group + "/" + crd_.storageVersion)}};
    }
    context_.client.mergePatch(resource_.path(id), change, keys::kMigrationManager, context_.stop);
    ++rewritten_;
  }

  const Context& context_;
  const CrdInfo& crd_;
  kube::Resource resource_;
  Rewrite scope_;
  std::vector<std::string> oldApiVersions_;
  std::atomic<std::size_t> rewritten_ = 0;
};

/// The list is trimmed only after a complete pass over the objects, and only if the CRD is still the same.
std::size_t rewriteAndTrim(const Context& context, const Json& live,
                           const std::vector<std::string>& oldVersions) {
  const CrdInfo crd = CrdInfo::of(live);
  const Json trimmed = Json::array({crd.storageVersion});
  const std::size_t count = Rewriter(context, crd, oldVersions, Rewrite::EveryObject).run();
  const Json now = rereadCrd(context, live);
  const Json patch = {{"metadata", {{"resourceVersion", at(now, "metadata", "resourceVersion")}}},
                      {"status", {{"storedVersions", trimmed}}}};
  context.client.mergePatch(kube::Resource::crds().path("", stringAt(live, "metadata", "name")) + "/status",
                            patch, keys::kMigrationManager, context.stop);
  return count;
}

/// The last check before objects are rewritten. Returns the hold, if there is one.
std::optional<plan::Outcome> holdForConversion(const Context& context, const Json& live,
                                               const std::vector<std::string>& annotated) {
  const CrdInfo crd = CrdInfo::of(live);
  const std::string& name = stringAt(live, "metadata", "name");
  awaitStorageSwitch(context, crd);
  std::vector<Finding> findings;
  for (const std::string& version :
       crd.convertsByWebhook ? oldStoredVersions(live) : std::vector<std::string>()) {
    if (!contains(crd.servedVersions, version)) {
      log::warn("{}: what the webhook makes of {} can't be tried, since that is not served", name, version);
      continue;
    }
    const RoundTrip trip = tryRoundTrip(context, crd, version, {});
    if (trip.failure) throw RemoteError(*trip.failure);
    findings.insert(findings.end(), trip.lost.begin(), trip.lost.end());
  }
  plan::markAccepted(findings, name, context.policy.options.accept, annotated);
  const std::string why = plan::holdMessage(findings, name);
  if (why.empty()) return std::nullopt;
  plan::Outcome held = plan::Outcome::held("no object is migrated: " + why);
  held.findings = std::move(findings);
  return held;
}

/// The CRD without the old versions that hold objects, to judge what a rewrite would lose.
Json withoutVersions(Json crd, const std::vector<std::string>& versions) {
  auto& list = crd["spec"]["versions"].get_ref<Json::array_t&>();
  std::erase_if(list, [&](const Json& version) { return contains(versions, stringAt(version, "name")); });
  return crd;
}

}  // namespace

void retireVersions(const Context& context, Work& work, const std::string& commit) {
  plan::Step& step = work.step;
  Json live = readOwnCrd(context, work);
  if (firstPhase(step, live) == Phase::OldVersionsServed) {
    if (auto held = holdForConversion(context, live, step.target.manifest->accepted)) {
      step.outcome = std::move(*held);
      return;
    }
    const std::size_t count = rewriteAndTrim(context, live, step.retiredVersions);
    step.outcome.message =
        fmt::format("migrated {} to {}", countOf(count, "object"), CrdInfo::of(live).storageVersion);
    applyOver(context, work, readOwnCrd(context, work), commit, Phase::OldVersionsHidden);
    live = readOwnCrd(context, work);
  }
  // Until a moment ago, a client could write through an old version and so name it in managedFields again.
  if (const CrdInfo crd = CrdInfo::of(live); !crd.readableVersion().empty()) {
    awaitStorageSwitch(context, crd);
    Rewriter(context, crd, step.retiredVersions, Rewrite::StaleManagedFields).run();
  }
  applyOver(context, work, readOwnCrd(context, work), commit, Phase::Final);
}

ObjectReport migrate(const Context& context, const std::string& crdName) {
  const Json live = readCrd(context, crdName);
  const CrdInfo crd = CrdInfo::of(live);
  std::vector<std::string> oldVersions = crd.versions;
  std::erase(oldVersions, crd.storageVersion);
  const std::vector<std::string> storedOld = oldStoredVersions(live);

  plan::Outcome outcome;
  if (plan::LiveState::of(at(live, "metadata")).paused) {
    outcome = plan::Outcome::skipped(fmt::format("paused by its {} annotation", keys::kPaused));
  } else if (storedOld.empty()) {
    const bool readable = !oldVersions.empty() && !crd.readableVersion().empty();
    const std::size_t count =
        readable ? Rewriter(context, crd, oldVersions, Rewrite::StaleManagedFields).run() : 0;
    outcome.action = count == 0 ? Action::Unchanged : Action::Configured;
    outcome.message = count == 0 ? "all objects are stored as " + crd.storageVersion
                                 : "rewrote the managedFields of " + countOf(count, "object");
  } else {
    Judgement judgement = judgeChange(context, live, withoutVersions(live, storedOld), {});
    if (judgement.refusal) throw kube::ApiError(*judgement.refusal);
    std::vector<Finding> findings = std::move(judgement.findings);
    std::erase_if(findings, [](const Finding& finding) { return !finding.holds(); });
    plan::markAccepted(findings, crdName, context.policy.options.accept);
    if (const std::string why = plan::holdMessage(findings, crdName); !why.empty()) {
      outcome = plan::Outcome::held(why);
    } else if (auto held = holdForConversion(context, live, {})) {
      findings = held->findings;
      outcome = std::move(*held);
    } else {
      const std::size_t count = rewriteAndTrim(context, live, oldVersions);
      outcome = {.action = Action::Configured,
                 .message = fmt::format("migrated {} to {}", countOf(count, "object"), crd.storageVersion)};
    }
    outcome.findings = std::move(findings);
  }
  return plan::reportOn(ObjectId::ofCrd(crdName), "v1", "", outcome);
}

}  // namespace crdsync::engine
