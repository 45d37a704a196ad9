#pragma once

#include <string>

#include "core/manifest.h"
#include "crdsync/report.h"
#include "plan/policy.h"

namespace crdsync::plan {

/// A manifest, with the namespace that its kind's scope gives it.
struct Target {
  ManifestPtr manifest;
  ObjectId id;
  bool mayAdopt = true;  ///< False once an agent has lost it to another set, or two would fight over it.
};

struct Desired {
  Json object;
  /// A merge patch for the keys that end in "-" and that the live object still has, or null.
  Json removals;
};

/// What to apply over `live`, which may be null, without crdsync's own labels and annotations.
/// `body` is the manifest's body or outline.
Desired desiredOver(const Json& live, Json body, const ObjectId& id, const Wiring& wiring);

/// Adds the set's labels, and the annotations that go with an apply.
void stamp(Json& object, const Target& target, const SetId& set, const std::string& digest,
           const std::string& commit, State state);

/// The value of crdsync.io/digest. That of a Secret is salted: with the salt of `current`, if that has one.
std::string digestOf(const Manifest& manifest, const std::string& current);

/// The digest of a CRD that still has the versions which `manifest` drops.
std::string retiringDigestOf(const Manifest& manifest);

/// The digest of a CRD whose new storage version is on trial, or has failed that.
std::string trialDigestOf(const Manifest& manifest);

/// Whether the API server itself serves this group, so that no CRD can add a kind to it.
bool isBuiltInGroup(const std::string& group);

/// When to apply an object: lower ranks first. Deleting goes the other way.
enum class Stage { Definitions, Prerequisites, Ordinary, Interceptors };
Stage stageOf(const ObjectId& id);

}  // namespace crdsync::plan
