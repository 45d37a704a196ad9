#include <string>

#include "core/text.h"
#include "source/releases/release_plan.h"

namespace crdsync::source {

bool isApplication(const ObjectId& id) {
  return id.group == "argoproj.io" && (id.kind == "Application" || id.kind == "ApplicationSet");
}

ReleasePlan planApplication(const Json& application, const Json& source) {
  const Json& helm = at(source, "helm");
  for (const char* field : {"valueFiles", "fileParameters"}) {
    if (!at(helm, field).empty())
      throw Error(std::string("it has ") + field + ", which crdsync does not evaluate");
  }
  const std::string& url = stringAt(source, "repoURL");
  const Json& version = at(source, "targetRevision");
  ReleasePlan plan{
      // Argo CD writes a registry without a scheme.
      {(url.find("://") == std::string::npos ? "oci://" : "") + url, stringAt(source, "chart"),
       version.is_number() ? version.dump() : asString(version)},
      {.release = helm.contains("releaseName") ? stringAt(helm, "releaseName")
                                               : stringAt(application, "metadata", "name"),
       .ns = stringAt(application, "spec", "destination", "namespace")},
      isTrueAt(helm, "skipCrds") ? ReleasePlan::CrdFolders::Skipped : ReleasePlan::CrdFolders::Applied};
  plan.run.values.push_back(at(helm, "valuesObject").is_object() ? toJsonText(at(helm, "valuesObject"))
                                                                 : stringAt(helm, "values"));
  for (const Json& parameter : elementsOf(at(helm, "parameters"))) {
    const std::string& value = stringAt(parameter, "value");
    const bool isList = value.starts_with('{') && value.ends_with('}');
    (isTrueAt(parameter, "forceString") ? plan.run.setString : plan.run.set)
        .push_back(stringAt(parameter, "name") + "=" + (isList ? value : replaceAll(value, ",", "\\,")));
  }
  return plan;
}

}  // namespace crdsync::source
