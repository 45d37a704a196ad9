#include "schema/validate/admission.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.h"
#include "schema/validate/cel_shapes.h"
#include "schema/validate/ratcheting.h"
#include "schema/validate/validate.h"

namespace crdsync::schema {
namespace {

/// What CEL rules hold against applying `object`, which has been coerced, over `live`.
std::vector<Harm> celRefusals(const Crd& crd, const Admission& admission, Json object, Json live) {
  if (!admission.root().leadsToCelRules) return {};
  const bool isComparable =
      !live.is_null() && (!crd.convertsByWebhook || at(live, "apiVersion") == at(object, "apiVersion"));
  if (isComparable) {
    live["apiVersion"] = at(object, "apiVersion");
    admission.coerce(live);
  }
  // The status is not the manifest's to set, but rules see it.
  if (crd.find(versionOfObject(object))->hasStatusSubresource) eraseAt(object, "status");
  if (isComparable && live.contains("status")) object["status"] = live["status"];
  std::vector<Harm> failures = admission.checkCelRules(object, isComparable ? &live : nullptr);
  std::erase_if(failures, [&](const Harm& failure) {
    return failure.cause == kCelForgiven ||
           (!live.is_null() && !isComparable && failure.celRule->mentionsOldSelf());
  });
  return failures;
}

}  // namespace

bool stopsCelRules(const Harm& failure) {
  constexpr auto kCauses = std::to_array<std::string_view>(
      {"type", "nullable", "enum", "required", "maxLength", "maxItems", "maxProperties"});
  return contains(kCauses, failure.cause);
}

Admission::Admission(const Version& version, Patterns& patterns)
    : root_(version.schema(), patterns, version.server),
      unknown_(version.unknownFields),
      server_(version.server) {
  root_.isResource = true;
  prepareCelRules(root_);
  for (const auto& [setting, text] : membersOf(at(version.json(), "subresources", "scale"))) {
    FieldPath path = FieldPath::ofKeys(asString(text));
    if (!path.isRoot()) scaled_.emplace_back(std::move(path), setting != "labelSelectorPath");
  }
}

Admission::Result Admission::admit(Json object) const {
  std::vector<Harm> losses = coerce(object);
  std::vector<Harm> failures = validate(object, root_);
  for (const auto& [path, isCount] : scaled_) {
    const Json* value = valueAt(object, path);
    const Json* parent = valueAt(object, path.parent());
    const bool fits = value == nullptr ? parent == nullptr || parent->is_object() || parent->is_null()
                      : isCount        ? value->is_number_integer() && *value >= 0 && *value <= INT32_MAX
                                       : value->is_string();
    if (!fits)
      failures.push_back(
          {path, kScale, isCount ? "must be a count of replicas" : "must be a label selector, as a string"});
  }
  return {std::move(object), std::move(losses), std::move(failures)};
}

bool Admission::forgives(const Harm& failure, const Json& object, const Json& old) const {
  return server_.ratchets() && isForgiven(failure, object, old, root_);
}

std::size_t Admission::countFailures(const Json& object) const {
  return validate(object, root_).size() + checkCelRules(object, &object).size();
}

Objections objectionsUnder(const Crd& crd, const Json& object, const Json& live, Patterns& patterns) {
  const std::string name = versionOfObject(object);
  if (!crd.serves(name))
    return {{fmt::format(".apiVersion: version {} is not served", abbreviate(name, 63))}};
  const Version& version = *crd.find(name);
  const Admission admission(version, patterns);
  const Node& root = admission.root();
  Admission::Result result = admission.admit(object);
  const auto isIgnored = [&](const Harm& harm) {
    return version.hasStatusSubresource && harm.location.isWithin({"status"});
  };
  std::erase_if(result.losses, isIgnored);
  std::erase_if(result.failures, isIgnored);
  if (std::ranges::none_of(result.failures, stopsCelRules))
    std::ranges::move(celRefusals(crd, admission, std::move(result.object), live),
                      std::back_inserter(result.failures));

  std::set<std::string> problems;
  std::set<std::string> undecided;
  const auto report = [&](const FieldPath& path, const Harm& harm) {
    const bool isUndecided = harm.cause == kUndecided || harm.cause == kCelUndecided;
    (isUndecided ? undecided : problems).insert(path.text() + ": " + harm.message);
  };
  for (const Harm& failure : result.failures) report(pathOf(failure, root, root), failure);
  for (const Harm& loss : result.losses) {
    if (loss.cause != kPruned) continue;  // A null is dropped without complaint.
    // The key is spelled out, since it is most likely a mistyped field name.
    report(pathOf(loss, root, root).parent() / abbreviate(loss.location.lastKey(), 63), loss);
  }
  return {{problems.begin(), problems.end()}, {undecided.begin(), undecided.end()}};
}

std::vector<std::string> problemsUnder(const Crd& crd, const Json& object, const Json& live) {
  Patterns patterns;
  return objectionsUnder(crd, object, live, patterns).problems;
}

Json storedUnder(const Crd& crd, Json object) {
  const Version* version = crd.find(versionOfObject(object));
  if (version == nullptr) return object;
  Patterns patterns;
  return Admission(*version, patterns).admit(std::move(object)).object;
}

}  // namespace crdsync::schema
