#include "manifest/manifest.h"

#include "core/encoding.h"
#include "core/errors.h"
#include "core/keys.h"
#include "core/text.h"

#include <filesystem>

namespace crdsync {

void throwDefinedTwice(const ObjectId& id, const Manifest& first, const Manifest& second) {
  const auto isOverlay = [](const Manifest& one) {
    return lowercase(std::filesystem::path(one.file).stem().string()) == "kustomization";
  };
  throw Error(second.location + ": " + id.text() + " is already defined at " + first.location +
              (isOverlay(first) && isOverlay(second)
                   ? ". These overlays clash: make one of them the source, or --exclude the other's folder"
                   : ""));
}

ManifestPtr withoutNulls(const Manifest& manifest, const Json& body, bool isBuiltIn) {
  auto changed = std::make_shared<Manifest>(manifest);
  // A bare `data:`, or a custom object's bare `spec:`, would erase values that exist nowhere else.
  if (isBuiltIn && at(body, "spec").is_object())
    changed->withNulls = toJsonText({{"spec", at(manifest.body(), "spec")}});
  changed->text = toJsonText(body);
  changed->digest = sha256Hex(changed->text);
  return changed;
}

void dropRepeats(std::vector<ManifestPtr>& manifests) {
  std::map<ObjectId, ManifestPtr> seen;
  std::erase_if(manifests, [&](const ManifestPtr& manifest) {
    const auto [first, isNew] = seen.emplace(manifest->id, manifest);
    if (first->second->digest != manifest->digest) throwDefinedTwice(manifest->id, *first->second, *manifest);
    return !isNew;
  });
}

void dropBookkeeping(Json& object) {
  eraseAt(object, "status");
  for (const char* key : {"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
                          "generation", "managedFields", "resourceVersion", "selfLink", "uid"}) {
    eraseAt(object, "metadata", key);
  }
  for (const char* key : keys::kOwnLabels) eraseAt(object, "metadata", "labels", key);
  for (const char* key : keys::kOwnAnnotations) eraseAt(object, "metadata", "annotations", key);
  eraseAt(object, "metadata", "annotations", keys::kLastApplied);
  for (const char* map : {"labels", "annotations"}) {
    if (at(object, "metadata", map).empty()) eraseAt(object, "metadata", map);
  }
}

}  // namespace crdsync
