#pragma once

#include <string>
#include <vector>

#include "manifest/manifest.h"

namespace crdsync::manifest {

/// The Kubernetes objects in one file, with lists unpacked. Throws Error as "displayPath:line: cause".
std::vector<ManifestPtr> readManifests(std::string bytes, const std::string& path,
                                       const std::string& displayPath);

/// Which objects a file has, as far as it can be read.
std::vector<ObjectId> readIdentities(std::string bytes, const std::string& displayPath);

}  // namespace crdsync::manifest
