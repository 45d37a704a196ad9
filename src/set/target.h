#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kube/resource.h"
#include "manifest/manifest.h"
#include "set/context.h"
#include "set/outcome.h"

namespace crdsync {

/// A manifest, placed in the cluster: with its resource, and the namespace that the kind's scope gives it.
struct Target {
  ManifestPtr manifest;
  ObjectId id;
  kube::Resource resource;                  ///< Where it is served, or is about to be.
  std::shared_ptr<const Outcome> unmapped;  ///< Set if it has no resource, and says why.
  bool mayAdopt = true;    ///< False once an agent has lost it to another set, or two would fight over it.
  bool readWhole = false;  ///< Even for a CRD, its metadata is not taken as proof that it is unchanged.

  [[nodiscard]] std::string path() const { return resource.path(id); }
};

/// Every object of a revision.
struct Targets {
  std::map<ObjectId, Target> objects;
  std::map<std::pair<std::string, std::string>, ObjectId> crdOfKind;
  // These are the revision's.
  std::shared_ptr<const HiddenObjects> hidden;
  bool crdsOnly = false;
  bool atomic = false;  ///< If anything is held, nothing is written.

  [[nodiscard]] std::vector<const Target*> all() const;
  /// The source's own CRD of this object, or null.
  [[nodiscard]] const Target* crdOf(const ObjectId& id) const;
  /// The source's own CRD and Namespace of this object, and the ServiceAccount of a token.
  [[nodiscard]] std::vector<ObjectId> prerequisitesOf(const ObjectId& id) const;
};

/// Finds each manifest's resource, from the revision's own CRDs or from discovery.
/// Throws Error if two manifests turn out to be the same object.
Targets mapToResources(const Context& context, const Revision& revision);

}  // namespace crdsync
