#include "manifest/hidden_objects.h"

#include "core/errors.h"
#include "manifest/objects.h"

namespace crdsync::manifest {

HiddenObjects HiddenObjectFinder::find(const std::vector<SourceFile>& files, const std::stop_token& stop) {
  HiddenObjects hidden;
  std::map<std::string, std::vector<ObjectId>> current;
  for (const SourceFile& file : files) {
    throwIfStopped(stop);
    const auto [ids, isNew] = current.try_emplace(file.fingerprint);
    if (isNew) {
      const auto known = byFingerprint_.find(file.fingerprint);
      ids->second =
          known == byFingerprint_.end() ? readIdentities(file.read(), file.displayPath) : known->second;
    }
    for (const ObjectId& id : ids->second) hidden.emplace(id, file.path);
  }
  byFingerprint_ = std::move(current);
  return hidden;
}

}  // namespace crdsync::manifest
