#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "core/object.h"
#include "schema/server_version.h"

namespace crdsync::schema {

/// What becomes of the keys that an object's schema does not know.
enum class Unknown {
  Pruned,
  KeptHere,        ///< Declared fields prune again. List items inherit this.
  KeptEverywhere,  ///< In metadata, and in a CRD with spec.preserveUnknownFields.
};

/// One entry of spec.versions.
struct Version {
  std::string name;
  bool served = false;
  bool storage = false;
  bool hasStatusSubresource = false;
  Unknown unknownFields = Unknown::Pruned;
  ServerVersion server;
  std::shared_ptr<const Json> entry;  ///< Null in an outline.

  [[nodiscard]] const Json& json() const;
  /// A version without a schema admits every object.
  [[nodiscard]] const Json& schema() const;
};

/// A CustomResourceDefinition. Copies share one document.
struct Crd {
  std::string name;
  std::string group;
  std::string kind;
  std::string plural;
  std::vector<std::string> shortNames;
  bool namespaced = false;
  bool convertsByWebhook = false;
  bool established = false;                 ///< The server has served it, so that it may have objects.
  std::vector<Version> versions;            ///< Of those with the same name, only the first.
  std::vector<std::string> storedVersions;  ///< Empty unless it was read from a cluster.
  std::shared_ptr<const Json> document;     ///< Normalized. Null in an outline.

  static Crd parse(Json crd, ServerVersion server = {});
  /// All but the document, which takes megabytes. Asking an outline for JSON throws std::logic_error.
  static Crd outline(const Json& crd);

  [[nodiscard]] const Json& json() const;
  /// These return null if there is none.
  [[nodiscard]] const Version* find(std::string_view version) const;
  [[nodiscard]] const Version* storage() const;

  [[nodiscard]] std::string storageVersion() const { return storage() != nullptr ? storage()->name : ""; }
  [[nodiscard]] bool serves(std::string_view version) const {
    return find(version) != nullptr && find(version)->served;
  }
  [[nodiscard]] std::vector<std::string> servedVersions() const;
  /// The served version that needs the least conversion, or "" if none is served.
  [[nodiscard]] std::string readableVersion() const;
  /// Whether etcd may hold objects in `version`. Without a status, any version may have been stored.
  [[nodiscard]] bool mayHaveStored(const Version& version) const;
  /// Its versions that `other` lacks.
  [[nodiscard]] std::vector<std::string> versionsMissingFrom(const Crd& other) const;

  [[nodiscard]] bool defines(const ObjectId& id) const { return id.group == group && id.kind == kind; }
  /// Of one of its objects, as the server returns it.
  [[nodiscard]] ObjectId idOf(const Json& object) const;
  [[nodiscard]] std::string apiVersion(const std::string& version) const { return group + "/" + version; }
};

/// Where a CRD's webhook is, without its CA bundle. Null if it has none.
Json webhookAddressOf(const Json& crd);

/// The part of the object's apiVersion after the group.
std::string versionOfObject(const Json& object);

}  // namespace crdsync::schema
