#include "safety/conversion_gaps.h"

#include <map>
#include <set>

#include "core/object.h"
#include "core/rule.h"
#include "schema/crd.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

constexpr const char* kAnything = "anything";

/// The type of each field that holds a value, by its path.
using Leaves = std::map<std::string, std::string>;

void collectLeaves(const Json& schema, const std::string& path, Leaves& leaves) {
  if (path == ".status" || path == ".metadata" || path == ".apiVersion" || path == ".kind") return;
  if (isTrueAt(schema, "x-kubernetes-preserve-unknown-fields")) {
    leaves[path] = kAnything;
  } else if (at(schema, "properties").is_object()) {
    for (const auto& [name, child] : at(schema, "properties").items())
      collectLeaves(child, path + "." + name, leaves);
  } else if (at(schema, "items").is_object()) {
    collectLeaves(at(schema, "items"), path + "[*]", leaves);
  } else if (at(schema, "additionalProperties").is_object()) {
    collectLeaves(at(schema, "additionalProperties"), path + ".*", leaves);
  } else {
    leaves[path] = stringAt(schema, "type");
  }
}

const Json& versionNamed(const Json& crd, const std::string& name) {
  for (const Json& version : at(crd, "spec", "versions")) {
    if (stringAt(version, "name") == name) return version;
  }
  return at(crd, "");
}

/// The paths of the leaves that `other` lacks, by type.
std::map<std::string, std::vector<std::string>> leavesBeyond(const Json& version, const Json& other) {
  Leaves own;
  Leaves theirs;
  collectLeaves(at(version, "schema", "openAPIV3Schema"), "", own);
  collectLeaves(at(other, "schema", "openAPIV3Schema"), "", theirs);
  std::map<std::string, std::vector<std::string>> beyond;
  for (const auto& [path, type] : own) {
    if (!theirs.contains(path)) beyond[type].push_back(path);
  }
  return beyond;
}

std::vector<std::string> homelessFields(const Json& old, const Json& storage) {
  const auto dropped = leavesBeyond(old, storage);
  auto gained = leavesBeyond(storage, old);
  std::ptrdiff_t room = 0;
  for (const auto& [type, paths] : gained) room += std::ssize(paths);
  for (const auto& [type, paths] : dropped) room -= std::ssize(paths);
  std::vector<std::string> homeless;
  if (room >= 0 || gained.contains(kAnything)) return homeless;
  // Those of a type that has as many new fields are taken for renamed.
  for (const auto& [type, paths] : dropped) {
    if (paths.size() > gained[type].size()) homeless.insert(homeless.end(), paths.begin(), paths.end());
  }
  return homeless;
}

Json crdWithOnly(const Json& live, Json version, const std::string& name) {
  version["name"] = name;
  version["served"] = true;
  version["storage"] = true;
  Json crd = live;
  crd["spec"]["versions"] = Json::array({std::move(version)});
  crd["status"]["storedVersions"] = Json::array({name});
  return crd;
}

void collectLost(const Json& before, const Json& after, const std::string& path,
                 std::set<std::string>& lost) {
  if (after.is_null() || (after.is_array() && after.size() < before.size())) {
    // A webhook written in Go leaves out empty values.
    if (!ssa::isZeroValue(before)) lost.insert(path);
  } else if (before.is_object()) {
    for (const auto& [key, value] : before.items())
      collectLost(value, at(after, key), path + "." + key, lost);
  } else if (before.is_array() && after.is_array()) {
    for (std::size_t index = 0; index < before.size(); ++index) {
      if (!contains(after, before[index])) collectLost(before[index], after[index], path + "[*]", lost);
    }
  }
}

}  // namespace

std::vector<Finding> ConversionGap::losses(std::vector<Finding> findings) const {
  std::erase_if(findings, [&](const Finding& finding) {
    const auto covers = [&](const std::string& path) {
      return path == finding.path || path.starts_with(finding.path + ".") ||
             path.starts_with(finding.path + "[");
    };
    return !hasRule(finding, Rule::FieldRemoved) || !finding.holds() ||
           std::ranges::none_of(homeless, covers);
  });
  for (Finding& finding : findings) {
    finding.message += " since " + finding.version + ", with no new field for the webhook to move it to";
    finding.version = storageVersion;
  }
  return findings;
}

std::vector<ConversionGap> conversionGaps(const Json& live, const Json& proposed) {
  const schema::Crd now = schema::Crd::outline(live);
  const schema::Crd next = schema::Crd::outline(proposed);
  std::vector<ConversionGap> gaps;
  const Json& storage = versionNamed(proposed, next.storageVersion());
  if (!next.convertsByWebhook || storage.is_null()) return gaps;
  for (const std::string& name : stringsOf(at(live, "status", "storedVersions"))) {
    const bool converted = name == now.storageVersion() || next.find(name) == nullptr;
    if (name == next.storageVersion() || !converted || !now.serves(name)) continue;
    const Json& old = versionNamed(live, name);
    std::vector<std::string> homeless = homelessFields(old, storage);
    if (homeless.empty()) continue;
    gaps.push_back({crdWithOnly(live, old, name), crdWithOnly(live, storage, name), next.storageVersion(),
                    std::move(homeless)});
  }
  return gaps;
}

std::vector<std::string> lostPaths(const Json& before, const Json& after) {
  std::set<std::string> lost;
  for (const auto& [key, value] : before.items()) {
    if (key != "metadata" && key != "status") collectLost(value, at(after, key), "." + key, lost);
  }
  return {lost.begin(), lost.end()};
}

}  // namespace crdsync::safety
