#include "sync/detour_repairs.h"

#include <algorithm>

#include "core/keys.h"
#include "safety/detours.h"
#include "set/desired.h"
#include "ssa/local_merge.h"
#include "ssa/ownership.h"

namespace crdsync::sync {

void DetourRepairs::moveOwnEntries(const Target& target, Json& live) {
  const std::string apiVersion = target.manifest->apiVersion();
  const auto isStale = [&](const Json& entry) {
    return ssa::followsTheManifest(entry) && stringAt(entry, "apiVersion") != apiVersion;
  };
  Json entries = at(live, "metadata", "managedFields");
  if (!target.resource.custom || std::ranges::none_of(elementsOf(entries), isStale)) return;
  std::string path = target.path();
  if (const std::shared_ptr<Kind> kind = kindOf(target)) {
    if (!kind->translation || !kind->crd.serves(target.manifest->version)) return;
    entries = kind->translation->translate(live, isStale, target.manifest->version);
    if (const std::string storage = kind->crd.storageVersion(); kind->crd.serves(storage))
      path = kube::Resource::of(kind->crd, storage).path(target.id);
  }
  const Json patch = {{"metadata",
                       {{"resourceVersion", at(live, "metadata", "resourceVersion")},
                        {"managedFields", ssa::renameApiVersion(entries, isStale, apiVersion)}}}};
  const Json reply = writer_.mergePatch(path, patch, keys::kStatusManager, context_.stop);
  for (const char* key : {"resourceVersion", "managedFields"})
    live["metadata"][key] = at(reply, "metadata", key);
}

void DetourRepairs::removeRegainedValues(const Target& target, const Json& before, StepResult& result) {
  const Json givenUp = safety::regainableFields(target, before, context_.policy);
  if (givenUp.empty()) return;
  const std::shared_ptr<Kind> kind = kindOf(target);
  if (!kind || !kind->translation) return;
  // The apply has given up its claims, so a later pass would no longer know these values.
  constexpr int kAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    const Json applied = context_.reader.fetch(target.path(), context_.stop);
    // The server drops all managedFields if its webhook fails during a write. No value then has an owner.
    if (at(applied, "metadata", "uid") != at(before, "metadata", "uid") ||
        std::ranges::none_of(elementsOf(at(applied, "metadata", "managedFields")), ssa::isOurEntry))
      return;
    const Json wanted = kind->translation->withoutRegainedValues(applied, before, givenUp);
    if (wanted == applied) return;
    try {
      const Json reply = writer_.overwrite(target.path(), wanted, keys::kStatusManager, context_.stop);
      result.live = LiveState::of(at(reply, "metadata"));
      result.changedPaths = ssa::changedPaths(contentOf(before, target.id), contentOf(reply, target.id));
      return result.outcome.replaceWith({.action = Action::Configured});
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 || attempt == kAttempts) throw error.withoutValues();
    }
  }
}

std::shared_ptr<DetourRepairs::Kind> DetourRepairs::kindOf(const Target& target) {
  const std::string name = target.resource.plural + "." + target.id.group;
  const std::string path = kube::Resource::crds().path("", name);
  try {
    // The pass may have changed the CRD since the last object.
    const Json outline = context_.reader.fetch(path, context_.stop, kube::View::Metadata);
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Kind>& kind = kinds_[name];
    if (kind && kind->generation == at(outline, "metadata", "generation")) return kind;
    const Json crd = context_.reader.fetch(path, context_.stop);
    kind =
        std::make_shared<Kind>(Kind{at(crd, "metadata", "generation"), schema::Crd::outline(crd), nullptr});
    if (kind->crd.convertsByWebhook)
      kind->translation = std::make_unique<upgrade::OwnerTranslation>(context_, crd);
    return kind;
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission()) throw;
    return nullptr;
  }
}

}  // namespace crdsync::sync
