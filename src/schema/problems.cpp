#include <fmt/format.h>

#include <set>

#include "core/text.h"
#include "schema/crd.h"
#include "schema/crd_change.h"

namespace crdsync::schema {

std::vector<std::string> problemsUnder(const Json& crd, const Json& object) {
  const std::string name = versionOfObject(object);
  const std::optional<Version> version = findVersion(crd, name);
  if (!version || !version->isServed()) {
    return {fmt::format(".apiVersion: version {} is not served", abbreviate(name, 63))};
  }
  Patterns patterns;
  const Admission admission(*version, patterns);
  const Node& root = admission.root();
  const Admission::Result result = admission.admit(object);

  std::set<std::string> problems;
  const auto report = [&](const std::string& path, const Harm& harm) {
    if (!version->hasStatusSubresource() || !isWithin(path, ".status"))
      problems.insert(path + ": " + harm.message);
  };
  for (const Harm& failure : result.failures) report(pathOf(failure, root, root), failure);
  for (Harm loss : result.losses) {
    if (loss.cause != kPruned) continue;  // A null is dropped without complaint.
    // The key is spelled out, since it is most likely a mistyped field name.
    const std::string key = std::get<std::string>(loss.location.back());
    loss.location.pop_back();
    report(childPath(pathOf(loss, root, root), abbreviate(key, 63)), loss);
  }
  return {problems.begin(), problems.end()};
}

Json storedUnder(const Json& crd, Json object) {
  const std::optional<Version> version = findVersion(crd, versionOfObject(object));
  if (!version) return object;
  Patterns patterns;
  return Admission(*version, patterns).admit(std::move(object)).object;
}

}  // namespace crdsync::schema
