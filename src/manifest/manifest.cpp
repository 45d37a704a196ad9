#include "manifest/manifest.h"

#include "core/errors.h"
#include "core/keys.h"

namespace crdsync {

void throwDefinedTwice(const ObjectId& id, const Manifest& first, const Manifest& second) {
  throw Error(second.location + ": " + id.text() + " is already defined at " + first.location);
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
