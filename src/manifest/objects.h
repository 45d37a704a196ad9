#pragma once

#include <functional>
#include <string>
#include <vector>

#include "manifest/manifest.h"

namespace crdsync::manifest {

/// Is given an id with only the group and the kind. Null wants every object.
using KindFilter = std::function<bool(const ObjectId&)>;

/// The Kubernetes objects in one file, with lists unpacked. Throws Error as "displayPath:line: cause".
std::vector<ManifestPtr> readManifests(std::string bytes, const std::string& path,
                                       const std::string& displayPath, const KindFilter& isWanted = nullptr);

/// Which objects a file has, as far as it can be read.
std::vector<ObjectId> readIdentities(std::string bytes, const std::string& displayPath);

/// The refusal of a source past limits::kManifestBytes.
std::string tooManyBytes();

}  // namespace crdsync::manifest
