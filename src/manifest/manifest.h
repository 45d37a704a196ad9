#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/object.h"
#include "schema/crd.h"
#include "schema/release.h"

namespace crdsync {

/// One object of the source. It is kept as text, which takes a fifth of the memory of a tree.
struct Manifest {
  ObjectId id;  ///< The namespace is as written, so it may be missing or beside the point.
  std::string version;
  std::string file;       ///< SourceFile::path.
  std::string location;   ///< "file:line".
  std::string text;       ///< Canonical JSON.
  std::string withNulls;  ///< Its `spec` as written, if a null in there takes back what kubectl has set.
  std::string digest;     ///< Of `text`. Unsalted, so it must not leave the process for a Secret.
  std::optional<schema::Crd> crd;
  std::string crdOutline;
  bool ifAbsent = false;
  bool neverPrune = false;
  bool shared = false;
  bool removesKeys = false;  ///< It has a label or an annotation whose key ends in a dash.
  bool expires = false;      ///< It is a Job that its TTL removes.
  std::string account;       ///< Of a token Secret: its ServiceAccount.
  schema::Release release;   ///< Of a CRD.
  std::vector<std::string> accepted;

  [[nodiscard]] std::string apiVersion() const { return GroupVersion{id.group, version}.text(); }
  [[nodiscard]] Json body() const { return Json::parse(text); }
  /// The body, for a CRD without the content of its versions: the server tracks those as a single field.
  [[nodiscard]] Json outline() const { return Json::parse(crd ? crdOutline : text); }
};

using ManifestPtr = std::shared_ptr<const Manifest>;

/// The objects in the files that --exclude hides, with the namespace as written, and the file of each.
using HiddenObjects = std::map<ObjectId, std::string>;

/// A Flux HelmRelease or an Argo CD Application, with the CRDs that its chart comes to. That tool applies
/// them.
struct ChartRelease {
  ObjectId id;
  std::string file;
  std::string helmName;       ///< Empty for Argo CD, which makes no Helm release.
  std::string helmNamespace;  ///< Empty if something outside the manifest sets it.
  std::string storageNamespace;
  std::vector<ManifestPtr> crds;
  std::set<ObjectId> templates;  ///< Those of `crds` that Helm deletes once they leave the release.
  std::string whyNotExamined;    ///< Beside `crds`, why those may not be the whole truth.
};

/// All objects of a source at one moment, in file order.
struct Revision {
  std::string commit;  ///< As Snapshot::revision.
  std::vector<ManifestPtr> manifests;
  /// Looked for only when pruning. Never null.
  std::shared_ptr<const HiddenObjects> hidden = std::make_shared<const HiddenObjects>();
  bool hasChart = false;
  bool crdsOnly = false;             ///< Whatever else the source has was left out, and so has not left it.
  std::vector<ManifestPtr> leftOut;  ///< Of those, the ones that were asked for all the same.
  std::vector<ChartRelease> releases;
};

constexpr const char* kEncrypted =
    "it is encrypted with SOPS, and crdsync does not decrypt. Decrypt it first, or --exclude its file";

/// The manifest, which is not that of a CRD, with its `body` cleaned of nulls.
ManifestPtr withoutNulls(const Manifest& manifest, const Json& body, bool isBuiltIn);

/// Keeps the first of identical manifests. Throws Error if two differ that are of the same object.
void dropRepeats(std::vector<ManifestPtr>& manifests);

[[noreturn]] void throwDefinedTwice(const ObjectId& id, const Manifest& first, const Manifest& second);

/// Removes `status`, the metadata that the server sets, and crdsync's and kubectl's bookkeeping.
void dropBookkeeping(Json& object);

}  // namespace crdsync
