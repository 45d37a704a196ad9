#include <fmt/format.h>

#include "backup/restorer.h"
#include "core/keys.h"
#include "core/text.h"
#include "manifest/manifest.h"
#include "ssa/local_merge.h"

namespace crdsync::backup {
namespace {

/// What a client would send to create it. No set manages it, and its deletion is not confirmed.
Json asNew(Json object) {
  for (const char* key : {keys::kConfirmDeletion, keys::kGardenerConfirmation})
    eraseAt(object, "metadata", "annotations", key);
  eraseAt(object, "metadata", "ownerReferences");
  const Json lastApplied = at(object, "metadata", "annotations", keys::kLastApplied);
  dropBookkeeping(object);
  if (!lastApplied.is_null()) object["metadata"]["annotations"][keys::kLastApplied] = lastApplied;
  return object;
}

Json contentToCompare(Json object) {
  object.erase("metadata");
  return object;
}

/// The garbage collector deletes an object whose owners' UIDs are all gone, so each must name a live one.
Json liveOwners(const Context& context, const Json& saved, Restored& result) {
  Json owners;
  for (Json owner : elementsOf(at(saved, "metadata", "ownerReferences"))) {
    const auto kind = context.discovery.find(GroupVersion::parse(stringAt(owner, "apiVersion")),
                                             stringAt(owner, "kind"), context.stop);
    const auto live = kind ? context.reader.get(kind->path(stringAt(saved, "metadata", "namespace"),
                                                           stringAt(owner, "name")),
                                                context.stop, kube::View::Metadata)
                           : std::nullopt;
    if (live && !at(*live, "metadata").contains("deletionTimestamp")) {
      owner["uid"] = at(*live, "metadata", "uid");
      owners.push_back(std::move(owner));
    } else {
      result.conflicts.push_back(
          fmt::format("its owner {} {} is gone, so that owner reference is not restored",
                      stringAt(owner, "kind"), stringAt(owner, "name")));
    }
  }
  return owners;
}

/// A create hands every field to its sender. The old managers get them back, so that their applies work.
Json finishingPatch(const Json& saved, const Json& current) {
  Json metadata = {{"resourceVersion", at(current, "metadata", "resourceVersion")},
                   {"annotations", {{keys::kRestoring, nullptr}}}};
  const Json& managers = at(saved, "metadata", "managedFields");
  if (at(current, "metadata", "generation") == 1 && !managers.empty()) metadata["managedFields"] = managers;
  return metadata;
}

void restoreStatus(const Destination& destination, const Json& saved, Json& current, Restored& result) {
  if (!saved.contains("status") || at(saved, "status") == at(current, "status")) return;
  Json blank = asNew(saved);
  destination.schemaOf(saved).coerce(blank);
  if (at(current, "status") != at(blank, "status") && !destination.overwrite) {
    result.conflicts.emplace_back(".status was edited since the backup");
    return;
  }
  current["status"] = at(saved, "status");
  current = destination.writer->replace(strictly(destination.pathOf(saved) + "/status"), current,
                                        destination.context.stop);
}

}  // namespace

void recreateCrd(const Context& context, kube::Writer& writer, const Json& saved) {
  Json crd = asNew(saved);
  // The notes say which accepts are spent.
  if (const Json& notes = at(saved, "metadata", "annotations", keys::kUpgrade); !notes.is_null())
    crd["metadata"]["annotations"][keys::kUpgrade] = notes;
  writer.create(strictly(kube::Resource::crds().path()), crd, context.stop);
  if (const Json& managers = at(saved, "metadata", "managedFields"); !managers.empty()) {
    writer.mergePatch(kube::Resource::crds().path("", stringAt(saved, "metadata", "name")),
                      {{"metadata", {{"managedFields", managers}}}}, keys::kRestoreManager, context.stop);
  }
}

Restored recreateObject(const Destination& destination, const Entry& entry, bool withOwners) {
  const Context& context = destination.context;
  const Json saved = destination.inItsVersion(entry.object);
  const std::string path = destination.pathOf(saved);
  const std::string& savedUid = stringAt(saved, "metadata", "uid");
  Json current = context.reader.get(path, context.stop).value_or(nullptr);
  if (!current.is_null() && stringAt(current, "metadata", "annotations", keys::kRestoring) != savedUid) {
    if (destination.overwrite) return restoreValuesOf(destination, entry);
    Restored result;
    for (const FieldPath& place : ssa::changedPaths(contentToCompare(saved), contentToCompare(current))) {
      const std::string conflict = destination.describe(saved, place) + " was edited since the backup";
      if (!contains(result.conflicts, conflict)) result.conflicts.push_back(conflict);
    }
    return result;
  }
  Restored result{Restored::What::Written};
  if (destination.writer == nullptr) return result;

  if (current.is_null()) {
    Json body = asNew(saved);
    // It takes several writes. This tells a later run that the object is ours to finish.
    body["metadata"]["annotations"][keys::kRestoring] = savedUid;
    if (saved.contains("status") && !destination.hasStatusApart(saved)) body["status"] = at(saved, "status");
    const kube::Resource resource = kube::Resource::of(destination.crd, schema::versionOfObject(saved));
    current = destination.writer->create(strictly(resource.path(stringAt(saved, "metadata", "namespace"))),
                                         body, context.stop);
  }
  if (destination.hasStatusApart(saved)) restoreStatus(destination, saved, current, result);
  if (!withOwners && !at(saved, "metadata", "ownerReferences").empty()) return result;

  Json metadata = finishingPatch(saved, current);
  if (Json owners = liveOwners(context, saved, result);
      !owners.is_null() && at(current, "metadata", "ownerReferences").empty())
    metadata["ownerReferences"] = std::move(owners);
  destination.writer->mergePatch(path, {{"metadata", std::move(metadata)}}, keys::kRestoreManager,
                                 context.stop);
  return result;
}

}  // namespace crdsync::backup
