#pragma once

#include <string>
#include <vector>

#include "schema/coerce.h"

namespace crdsync::schema {

/// One entry of spec.versions. It refers into the CRD, which must outlive it.
class Version {
 public:
  Version(const Json& crd, const Json& entry) : crd_(&crd), entry_(&entry) {}

  [[nodiscard]] const Json& json() const { return *entry_; }
  [[nodiscard]] const std::string& name() const { return stringAt(*entry_, "name"); }
  [[nodiscard]] bool isServed() const { return isTrueAt(*entry_, "served"); }
  [[nodiscard]] bool isStorage() const { return isTrueAt(*entry_, "storage"); }
  [[nodiscard]] bool hasStatusSubresource() const {
    return at(*entry_, "subresources", "status").is_object();
  }
  /// A version without a schema admits every object.
  [[nodiscard]] const Json& schema() const;
  [[nodiscard]] Unknown unknownFields() const;

 private:
  const Json* crd_;
  const Json* entry_;
};

/// Of versions with the same name, only the first.
std::vector<Version> versionsOf(const Json& crd);
std::optional<Version> findVersion(const Json& crd, std::string_view name);
std::optional<Version> storageVersionOf(const Json& crd);
bool convertsByWebhook(const Json& crd);
/// Whether etcd may hold objects in `version`. Without a status, any version may have been stored.
bool mayHaveStored(const Json& crd, const Version& version);
/// The part of the object's apiVersion after the group.
std::string versionOfObject(const Json& object);

/// What the server makes of objects in one version.
class Admission {
 public:
  Admission(const Version& version, Patterns& patterns);

  struct Result {
    Json object;  ///< Pruned and defaulted.
    std::vector<Harm> losses;
    std::vector<Harm> failures;
  };
  [[nodiscard]] Result admit(Json object) const;
  [[nodiscard]] const Node& root() const { return root_; }

 private:
  Node root_;
  Unknown unknown_;
};

}  // namespace crdsync::schema
