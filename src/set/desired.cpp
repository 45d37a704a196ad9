#include "set/desired.h"

#include <set>

#include "core/encoding.h"
#include "core/keys.h"
#include "core/text.h"
#include "schema/edit/unknown_fields.h"
#include "schema/normalize.h"
#include "ssa/ca_bundles.h"
#include "ssa/installers.h"
#include "ssa/local_merge.h"
#include "ssa/ownership.h"
#include "ssa/placeholders.h"
#include "ssa/stored_values.h"

namespace crdsync {
namespace {

constexpr std::size_t kDigestDigits = 32;
constexpr std::size_t kSaltBytes = 16;

Json takeRemovals(Json& object, const Json& live) {
  Json patch;
  for (const char* map : {"labels", "annotations"}) {
    const Json written = at(object, "metadata", map);
    for (const auto& [key, value] : written.items()) {
      if (!key.ends_with('-')) continue;
      const std::string removed = key.substr(0, key.size() - 1);
      eraseAt(object, "metadata", map, key);
      eraseAt(object, "metadata", map, removed);
      // Our own keys would come back with the same apply, for ever.
      const bool ours = contains(keys::kOwnLabels, removed) || contains(keys::kOwnAnnotations, removed);
      if (!ours && at(live, "metadata", map).contains(removed)) patch["metadata"][map][removed] = nullptr;
    }
  }
  return patch;
}

/// Our own mark against deletion leaves with the manifest that set it. One that was there before us stays,
/// and a second annotation remembers that.
void keepInheritedMark(Json& body, const Json& live) {
  constexpr const char* kInherited = "crdsync.io/prune-inherited";
  const Json& annotations = at(live, "metadata", "annotations");
  const bool isInherited =
      SetId::labelledOn(at(live, "metadata")).empty() || annotations.contains(kInherited);
  if (!isInherited || stringAt(annotations, keys::kPrune) != "never" ||
      at(body, "metadata", "annotations").contains(keys::kPrune))
    return;
  body["metadata"]["annotations"][keys::kPrune] = "never";
  body["metadata"]["annotations"][kInherited] = "true";
}

/// Whether `body` is the manifest that was last applied. It matters only to one that has a placeholder.
bool hasDigestOf(const Json& live, const Json& body, const ObjectId& id) {
  const std::string& digest = stringAt(live, "metadata", "annotations", keys::kDigest);
  return !digest.empty() && !id.isCrd() && ssa::hasPlaceholder(body) &&
         digest == digestOf({.id = id, .digest = sha256Hex(toJsonText(body))}, digest);
}

Desired placedOver(const Json& live, Json body, const ObjectId& id, const ssa::Wiring& wiring,
                   bool isAsApplied) {
  if (id.ns.empty()) {
    eraseAt(body, "metadata", "namespace");
  } else {
    body["metadata"]["namespace"] = id.ns;
  }
  ssa::yieldCaBundles(id, body, live);
  std::vector<FieldPath> yielded = ssa::yieldPlaceholders(id, body, live, isAsApplied);
  if (id.isCrd() && isTrueAt(live, "spec", "preserveUnknownFields") && schema::needsPruning(body))
    body["spec"].emplace("preserveUnknownFields", false);
  if (id.isCrd() && stringAt(body, "spec", "conversion", "strategy") == "Webhook")
    ssa::wireConversion(body, wiring, live);
  Json removals = takeRemovals(body, live);
  return {std::move(body), std::move(removals), std::move(yielded)};
}

}  // namespace

Desired desiredOver(const Json& live, Json body, const ObjectId& id, const ssa::Wiring& wiring) {
  const bool isAsApplied = hasDigestOf(live, body, id);
  ssa::keepDeletionMarks(body, live);
  keepInheritedMark(body, live);
  if (id.isCrd() && SetId::labelledOn(at(live, "metadata")).empty()) ssa::addDeletionMarks(body, live);
  return placedOver(live, std::move(body), id, wiring, isAsApplied);
}

Desired writtenOver(const Json& live, Json body, const ObjectId& id, const ssa::Wiring& wiring) {
  const bool isAsApplied = hasDigestOf(live, body, id);
  return placedOver(live, std::move(body), id, wiring, isAsApplied);
}

void stamp(Json& object, const Target& target, const SetId& set, const std::string& digest,
           const std::string& commit, State state) {
  Json& metadata = object["metadata"];
  metadata["labels"][keys::kSet] = set.name;
  metadata["labels"][keys::kSetNamespace] = set.ns;
  Json& annotations = metadata["annotations"];
  annotations[keys::kDigest] = digest;
  annotations[keys::kSource] = target.manifest->file;
  annotations[keys::kState] = toString(state);
  if (state == State::Pending) annotations[keys::kMessage] = "waiting for discovery to serve it";
  if (!commit.empty()) annotations[keys::kRevision] = commit;
}

std::string digestOf(const Manifest& manifest, const std::string& current) {
  if (!manifest.id.isCore("Secret")) return "1:" + manifest.digest.substr(0, kDigestDigits);
  const std::vector<std::string> parts = split(current, ':');
  const std::string salt =
      parts.size() == 3 && parts[2].size() == 2 * kSaltBytes ? parts[2] : randomHex(kSaltBytes);
  return "1:" + hmacSha256Hex(salt, manifest.digest).substr(0, kDigestDigits) + ":" + salt;
}

bool isIfAbsent(const Target& target, const Policy& policy) {
  return target.manifest->ifAbsent || policy.options.ifAbsent;
}

schema::Release::Age ageAmongSharers(const Target& target, const LiveState& live, const Policy& policy) {
  return policy.options.shared || target.manifest->shared
             ? target.manifest->release.comparedWith(live.release)
             : schema::Release::Age::Unknown;
}

bool wouldUpdate(const Target& target, const LiveState& live, const Policy& policy) {
  const schema::Release::Age age = ageAmongSharers(target, live, policy);
  return !live.paused && !isIfAbsent(target, policy) && age != schema::Release::Age::Older &&
         (age == schema::Release::Age::Newer || (policy.options.adopt && target.mayAdopt) ||
          !live.ownedByAnother(policy.set));
}

std::string retiringDigestOf(const Manifest& manifest) { return digestOf(manifest, "") + ":retiring"; }
std::string waitingDigestOf(const Manifest& manifest) { return digestOf(manifest, "") + ":waiting"; }
std::string interimDigestOf(const Manifest& manifest) { return digestOf(manifest, "") + kInterimSuffix; }

std::string digestOfChange(const Manifest& crd) {
  return sha256Hex(toJsonText({crd.accepted, crd.ifAbsent, crd.shared, at(crd.body(), "spec")}));
}

Json withoutOwnValues(const Json& object, const Policy& policy) {
  const Json& metadata = at(object, "metadata");
  if (!LiveState::of(metadata).appliedBy(policy.set)) return object;
  const ssa::Ownership ownership = ssa::Ownership::of(at(metadata, "managedFields"));
  // An emptied spec is still a spec, to a webhook.
  const Json skeleton = object.contains("spec") ? Json{{"spec", Json::object()}} : Json::object();
  Json rest = ssa::predictApply(object, skeleton, ownership.owners(), ssa::Kind::Custom);
  rest["metadata"] = metadata;
  return rest;
}

Json contentOf(Json object, const ObjectId& id) {
  dropBookkeeping(object);
  return id.isCrd() ? schema::normalizeCrd(std::move(object)) : object;
}

Json contentAfterApply(const Target& target, const Json& live, const Policy& policy) {
  Desired desired = desiredOver(live, target.manifest->body(), target.id, policy.wiring);
  if (live.is_null()) return std::move(desired.object);
  const LiveState state = LiveState::of(at(live, "metadata"));
  const auto takeover =
      ssa::takeOver(live, desired.object, !state.appliedBy(policy.set), target.manifest->withNulls);
  ssa::Ownership ownership =
      ssa::Ownership::of(takeover ? takeover->managedFields : at(live, "metadata", "managedFields"));
  // Both sets apply as one manager. What only the owner's manifest has is no disagreement.
  if (state.ownedByAnother(policy.set) && !wouldUpdate(target, state, policy))
    ssa::uniteFields(ownership.others, ownership.ours);

  // The apply has our own labels and annotations, so it never prunes those maps with what nobody owns in
  // them.
  for (const char* map : {"labels", "annotations"}) {
    if (Json& values = desired.object["metadata"][map]; values.is_null()) values = Json::object();
  }
  Json before = live;
  Json versions;
  if (target.id.isCrd() && at(desired.object, "spec").is_object()) {
    // They are replaced as a whole, and are most of the object.
    versions = std::move(desired.object["spec"]["versions"]);
    eraseAt(before, "spec", "versions");
  }
  eraseAt(before, "metadata", "managedFields");
  Json after = ssa::predictApply(std::move(before), desired.object, ownership.owners(), kindOf(target));
  after["metadata"]["name"] = target.id.name;
  if (!target.id.ns.empty()) after["metadata"]["namespace"] = target.id.ns;
  if (!desired.removals.is_null()) after.merge_patch(desired.removals);
  if (!versions.is_null()) {
    after["spec"]["versions"] = std::move(versions);
    if (!target.manifest->crd->convertsByWebhook &&
        stringAt(after, "spec", "conversion", "strategy") != "Webhook") {
      eraseAt(after, "spec", "conversion", "webhook");
    }
  }
  return contentOf(std::move(after), target.id);
}

Outcome outcomeWithoutEffect(const Target& target, const Json& stored, const Policy& policy) {
  constexpr std::size_t kNamedPaths = 3;
  const Json content = contentOf(stored, target.id);
  const Json wanted = contentAfterApply(target, stored, policy);
  if (ssa::storesAll(content, wanted, kindOf(target))) return {};
  return Outcome::skipped("applying it has no effect, since the server drops or rewrites " +
                          listSome(textsOf(ssa::changedPaths(content, wanted)), kNamedPaths));
}

Stage stageOf(const ObjectId& id) {
  static const std::set<std::string> prerequisites = {"/ConfigMap",
                                                      "/LimitRange",
                                                      "/PersistentVolume",
                                                      "/ResourceQuota",
                                                      "/Secret",
                                                      "/ServiceAccount",
                                                      "/Service",
                                                      "networking.k8s.io/IngressClass",
                                                      "networking.k8s.io/NetworkPolicy",
                                                      "node.k8s.io/RuntimeClass",
                                                      "rbac.authorization.k8s.io/ClusterRole",
                                                      "rbac.authorization.k8s.io/Role",
                                                      "scheduling.k8s.io/PriorityClass",
                                                      "storage.k8s.io/StorageClass"};
  if (id.isCrd() || id.isCore("Namespace")) return Stage::Definitions;
  if (prerequisites.contains(id.group + "/" + id.kind)) return Stage::Prerequisites;
  // These make the server call something that the other objects have yet to start.
  const bool intercepts = id.group == "admissionregistration.k8s.io" || id.group == "apiregistration.k8s.io";
  return intercepts ? Stage::Interceptors : Stage::Ordinary;
}

}  // namespace crdsync
