#include "crds.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace crdsync::test {

Json json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text);
}

Json objectWith(const Json& properties) { return {{"type", "object"}, {"properties", properties}}; }

Json versionOf(const std::string& name, const Json& specSchema) {
  return {{"name", name},
          {"served", true},
          {"storage", false},
          {"schema", {{"openAPIV3Schema", objectWith({{"spec", specSchema}})}}}};
}

Json crdOf(std::vector<Json> versions) {
  versions.front()["storage"] = true;
  Json crd = json(R"({'apiVersion': 'apiextensions.k8s.io/v1', 'kind': 'CustomResourceDefinition',
      'metadata': {'name': 'widgets.example.com'},
      'spec': {'group': 'example.com', 'scope': 'Namespaced', 'names': {'kind': 'Widget', 'plural': 'widgets'}}})");
  crd["spec"]["versions"] = versions;
  return crd;
}

Json crdWithFields(const Json& properties) { return crdOf({versionOf("v1", objectWith(properties))}); }

Json stored(Json crd, const std::vector<std::string>& storedVersions) {
  crd["status"]["storedVersions"] = storedVersions;
  return crd;
}

Json widget(const std::string& name, const Json& spec, const std::string& version) {
  return {{"apiVersion", "example.com/" + version},
          {"kind", "Widget"},
          {"metadata", {{"name", name}, {"namespace", "default"}}},
          {"spec", spec}};
}

std::vector<std::string> summaries(const std::vector<Finding>& findings) {
  std::vector<std::string> lines(findings.size());
  std::ranges::transform(findings, lines.begin(), [](const Finding& finding) {
    return trim(fmt::format("{} {} {}", finding.severity == Severity::Breaking ? "breaking" : "note",
                            finding.rule, finding.path));
  });
  return lines;
}

std::vector<std::string> holding(const std::vector<Finding>& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    if (!finding.holds()) continue;
    lines.push_back(fmt::format("{} {} {}: {}", finding.version, finding.rule, finding.path,
                                finding.affected ? join(finding.affected->objects, " ") : "unlistable"));
  }
  return lines;
}

std::vector<Finding> impactOn(const std::vector<Json>& objects, const Json& live, const Json& proposed,
                              schema::ServerVersion server) {
  ImpactCheck check(live, proposed, server);
  for (const std::string& version : check.versionsToList()) {
    for (const Json& object : objects) check.examine(version, object);
  }
  return check.findings();
}

}  // namespace crdsync::test
