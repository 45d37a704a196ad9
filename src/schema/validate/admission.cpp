#include "schema/validate/admission.h"

#include <fmt/format.h>

#include <set>

#include "core/text.h"
#include "schema/validate/validate.h"

namespace crdsync::schema {

Admission::Admission(const Version& version, Patterns& patterns)
    : root_(version.schema(), patterns, version.server), unknown_(version.unknownFields) {
  root_.isResource = true;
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

std::vector<std::string> problemsUnder(const Crd& crd, const Json& object) {
  const std::string name = versionOfObject(object);
  if (!crd.serves(name)) return {fmt::format(".apiVersion: version {} is not served", abbreviate(name, 63))};
  const Version& version = *crd.find(name);
  Patterns patterns;
  const Admission admission(version, patterns);
  const Node& root = admission.root();
  const Admission::Result result = admission.admit(object);

  std::set<std::string> problems;
  const auto report = [&](const FieldPath& path, const Harm& harm) {
    if (!version.hasStatusSubresource || !path.isWithin({"status"}))
      problems.insert(path.text() + ": " + harm.message);
  };
  for (const Harm& failure : result.failures) {
    if (failure.cause != kUndecided) report(pathOf(failure, root, root), failure);
  }
  for (const Harm& loss : result.losses) {
    if (loss.cause != kPruned) continue;  // A null is dropped without complaint.
    // The key is spelled out, since it is most likely a mistyped field name.
    report(pathOf(loss, root, root).parent() / abbreviate(loss.location.lastKey(), 63), loss);
  }
  return {problems.begin(), problems.end()};
}

Json storedUnder(const Crd& crd, Json object) {
  const Version* version = crd.find(versionOfObject(object));
  if (version == nullptr) return object;
  Patterns patterns;
  return Admission(*version, patterns).admit(std::move(object)).object;
}

}  // namespace crdsync::schema
