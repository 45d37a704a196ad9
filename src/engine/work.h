#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kube/resource.h"
#include "plan/step.h"

namespace crdsync::engine {

/// A target, and where it is served or is about to be.
struct Located {
  plan::Target target;
  std::optional<kube::Resource> resource;
  plan::Outcome failure;  ///< Why there is no resource.
};

/// Every object of a revision.
struct Locations {
  std::map<ObjectId, Located> objects;
  std::map<std::pair<std::string, std::string>, ObjectId> crdOfKind;
  std::shared_ptr<const HiddenObjects> hidden;  ///< The revision's.

  /// The source's own CRD and Namespace of this object.
  [[nodiscard]] std::vector<ObjectId> prerequisitesOf(const ObjectId& id) const;
};

/// A step, and how far the executor has come with it.
struct Work {
  plan::Step step;
  kube::Resource resource;
  bool wrote = false;
  bool resumed = false;  ///< Of a CRD: an earlier pass made the write that `wrote` stands for.
  bool annotated = false;
  bool served = false;  ///< Of a CRD: discovery lists it as the source has it.

  [[nodiscard]] const ObjectId& id() const { return step.id(); }
  [[nodiscard]] std::string path() const { return resource.path(step.id()); }
  /// Of a CRD. One that we leave as it is may serve other versions than its manifest.
  [[nodiscard]] const CrdInfo& definition() const {
    return !wrote && step.liveCrd ? *step.liveCrd : *step.target.manifest->crd;
  }
};

struct Deletion {
  plan::Removal removal;
  kube::Resource resource;

  [[nodiscard]] std::string path() const { return resource.path(removal.id); }
};

struct Plan {
  std::vector<Work> work;
  std::vector<Deletion> deletions;
};

}  // namespace crdsync::engine
