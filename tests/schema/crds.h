#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "crdsync/finding.h"
#include "safety/impact_check.h"
#include "schema/diff/crd_diff.h"
#include "schema/validate/admission.h"

namespace crdsync::test {

/// For the tests that ask no server.
constexpr schema::ServerVersion kServer{34};

// The schema functions, for CRDs as tests write them.
inline std::vector<Finding> compareCrds(const Json& before, const Json& after) {
  return schema::compareCrds(schema::Crd::parse(before, kServer), schema::Crd::parse(after, kServer));
}
inline std::vector<std::string> problemsUnder(const Json& crd, const Json& object) {
  return schema::problemsUnder(schema::Crd::parse(crd, kServer), object);
}
struct ImpactCheck : safety::ImpactCheck {
  ImpactCheck(const Json& live, const Json& proposed, schema::ServerVersion server = kServer)
      : safety::ImpactCheck(schema::Crd::parse(live, server), schema::Crd::parse(proposed, server)) {}

  /// `rewritten` is what the same commit makes of the object.
  void examine(const std::string& version, const Json& object, const Json* rewritten = nullptr) {
    safety::Subject subject{object};
    if (rewritten != nullptr) subject.afterCommit = [&] { return std::optional(*rewritten); };
    safety::ImpactCheck::examine(version, subject);
  }
};

/// JSON in which single quotes stand for double ones.
Json json(std::string text);

/// A served version, not the storage version, whose .spec has this schema.
Json versionOf(const std::string& name, const Json& specSchema);
/// A CRD of widgets that stores the first version.
Json crdOf(std::vector<Json> versions);
/// The same with the one version v1, whose .spec has these properties.
Json crdWithFields(const Json& properties);
/// The CRD as a cluster would return it.
Json stored(Json crd, const std::vector<std::string>& storedVersions = {"v1"});
Json objectWith(const Json& properties);

Json widget(const std::string& name, const Json& spec, const std::string& version = "v1");

/// Each finding as "breaking RULE PATH" or "note RULE PATH".
std::vector<std::string> summaries(const std::vector<Finding>& findings);
/// Each finding that holds the CRD as "VERSION RULE PATH: OBJECTS".
std::vector<std::string> holding(const std::vector<Finding>& findings);
/// Runs an ImpactCheck, with the same objects in each version that it asks for.
std::vector<Finding> impactOn(const std::vector<Json>& objects, const Json& live, const Json& proposed,
                              schema::ServerVersion server = kServer);

}  // namespace crdsync::test
