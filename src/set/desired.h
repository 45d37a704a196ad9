#pragma once

#include <string>

#include "crdsync/report.h"
#include "manifest/manifest.h"
#include "set/live_state.h"
#include "set/target.h"
#include "ssa/field_set.h"

namespace crdsync {

struct Desired {
  Json object;
  /// A merge patch for the keys that end in "-" and that the live object still has, or null.
  Json removals;
  std::vector<FieldPath> yielded;  ///< The placeholders that are left to a controller.
};

/// What to apply over `live`, which may be null, without crdsync's own labels and annotations.
/// `body` is the manifest's body or outline.
Desired desiredOver(const Json& live, Json body, const ObjectId& id, const ssa::Wiring& wiring);

/// The same without the marks against deletion that it takes over from `live`.
Desired writtenOver(const Json& live, Json body, const ObjectId& id, const ssa::Wiring& wiring);

/// Adds the set's labels, and the annotations that go with an apply.
void stamp(Json& object, const Target& target, const SetId& set, const std::string& digest,
           const std::string& commit, State state);

/// The value of crdsync.io/digest. That of a Secret is salted: with the salt of `current`, if that has one.
std::string digestOf(const Manifest& manifest, const std::string& current);

/// The digest of a CRD that is on its way to `manifest`, and already serves what a controller needs to start.
std::string retiringDigestOf(const Manifest& manifest);
std::string waitingDigestOf(const Manifest& manifest);
/// The digest of a CRD in any other form on that way.
std::string interimDigestOf(const Manifest& manifest);
constexpr const char* kInterimSuffix = ":interim";

/// The same for two manifests of a CRD that ask for the same change: with one spec, and one set of
/// instructions to crdsync. Their other labels and annotations can follow once a migration has ended.
std::string digestOfChange(const Manifest& crd);

/// `object` without the values that only our own applies have set.
Json withoutOwnValues(const Json& object, const Policy& policy);

/// An object without what the server and crdsync add, so that two of them can be compared.
Json contentOf(Json object, const ObjectId& id);

/// The content of `live` once `target` is applied over it.
Json contentAfterApply(const Target& target, const Json& live, const Policy& policy);

/// The outcome for an object that an apply of `target` leaves as `stored`: unchanged, or skipped if the
/// server or admission drops or rewrites some of it.
Outcome outcomeWithoutEffect(const Target& target, const Json& stored, const Policy& policy);

/// How the manifest's release compares with the live one, if it is that of a CRD which others ship too.
schema::Release::Age ageAmongSharers(const Target& target, const LiveState& live, const Policy& policy);
/// Whether applying `target` would reach an object with this metadata.
bool wouldUpdate(const Target& target, const LiveState& live, const Policy& policy);

bool isIfAbsent(const Target& target, const Policy& policy);

inline ssa::Kind kindOf(const Target& target) {
  return target.resource.custom ? ssa::Kind::Custom : ssa::Kind::BuiltIn;
}

/// When to apply an object: lower ranks first. Deleting goes the other way.
enum class Stage { Definitions, Prerequisites, Ordinary, Interceptors };
Stage stageOf(const ObjectId& id);

}  // namespace crdsync
