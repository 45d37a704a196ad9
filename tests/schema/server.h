#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "schema/server_version.h"

namespace crdsync::test {

/// What the API server made of an object.
struct Answer {
  std::optional<Json> object;  ///< Nothing if it was refused as invalid.
  std::string refusal;
};

/// The release of the shared control plane.
schema::ServerVersion liveServer();

/// The CRD of widgets, moved to a group of its own.
Json inGroup(Json crd, const std::string& group);

/// Creates the CRDs on the shared control plane and waits until they take objects without delay.
/// Returns them as stored.
std::vector<Json> install(const std::vector<Json>& crds);
void uninstall(const std::vector<Json>& crds);

/// Creates each widget or CRD in a dry run.
std::vector<Answer> tryCreating(const std::vector<Json>& objects);

}  // namespace crdsync::test
