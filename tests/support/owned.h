#pragma once

#include <string>

#include "core/json.h"

namespace crdsync::test {

inline Json claimIn(const std::string& ns, const std::string& name) {
  return {
      {"apiVersion", "v1"},
      {"kind", "PersistentVolumeClaim"},
      {"metadata", {{"name", name}, {"namespace", ns}}},
      {"spec", R"({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})"_json}};
}

/// The manifest with one more owner, which is a live object.
inline Json ownedBy(Json manifest, const Json& owner) {
  manifest["metadata"]["ownerReferences"].push_back({{"apiVersion", at(owner, "apiVersion")},
                                                     {"kind", at(owner, "kind")},
                                                     {"name", at(owner, "metadata", "name")},
                                                     {"uid", at(owner, "metadata", "uid")}});
  return manifest;
}

}  // namespace crdsync::test
