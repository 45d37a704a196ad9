#pragma once

#include <string>

#include "manifest/objects.h"
#include "set/step.h"

namespace crdsync::test {

// Objects and policies for the tests that need no server.

inline Policy policyWith(Options options = {}) {
  options.name = "shop";
  return Policy::from(options, "default");
}

inline Target targetOf(const Json& object) {
  const ManifestPtr manifest = manifest::readManifests(object.dump(), "a.json", "a.json").at(0);
  return {manifest, manifest->id, {.custom = manifest->id.group.ends_with("example.com")}};
}

inline Json configMapWith(const Json& data) {
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata", {{"name", "a"}, {"namespace", "default"}}},
          {"data", data}};
}

/// The fieldsV1 that an apply of `value` leaves, if its lists are atomic.
inline Json fieldsOf(const Json& value) {
  Json fields = Json::object();
  for (const auto& [key, child] : membersOf(value)) fields["f:" + key] = fieldsOf(child);
  return fields;
}

inline Json entryOf(const std::string& manager, const std::string& operation, const Json& owned,
                    const std::string& apiVersion = "v1") {
  return {{"manager", manager},
          {"operation", operation},
          {"apiVersion", apiVersion},
          {"fieldsV1", fieldsOf(owned)}};
}

/// The object as the server holds it once the set has applied it.
inline Json appliedBy(const SetId& set, Json object) {
  const Target target = targetOf(object);
  stamp(object, target, set, digestOf(*target.manifest, ""), "", State::Ready);
  object["metadata"]["managedFields"] = Json::array({entryOf("crdsync", "Apply", object)});
  return object;
}

}  // namespace crdsync::test
