#include "ship/deployed.h"

#include "core/text.h"
#include "manifest/documents.h"

namespace crdsync::test {

DeployedTest::DeployedTest() {
  copy(sourceDir() / "deploy", scratch.path() / "deploy", std::filesystem::copy_options::recursive);
  for (const char* folder : {"components/api-groups", "examples/diff"})
    edit(std::string(folder) + "/kustomization.yaml", "[example.com]", "[" + group + "]");
}

void DeployedTest::edit(const std::string& file, const std::string& from, const std::string& to) const {
  const std::filesystem::path path = scratch.path() / "deploy" / file;
  std::string content = readFile(path);
  writeFile(path, content.replace(content.find(from), from.size(), to));
}

void DeployedTest::deploy(const std::filesystem::path& folder) {
  const ProcessResult rendered = run({.arguments = {tool("kustomize"), "build", folder}});
  if (rendered.exitCode != 0 || !rendered.err.empty()) throw Error(rendered.err);
  mustRun(plane.kubectl({"apply", "--server-side", "--warnings-as-errors", "-f", "-"}, rendered.out));
  deployed_.clear();
  manifest::readDocuments(rendered.out, folder, [&](const manifest::Document& document) {
    deployed_[stringAt(document.value, "kind")] = document.value;
  });
}

void DeployedTest::deployOverlay(const std::string& base, const std::vector<std::string>& components,
                                 std::vector<std::string> settings) {
  settings.insert(settings.end(), {"CRDSYNC_REPO=" + repo.path().string(), "CRDSYNC_NAME=shop"});
  Json overlay = {
      {"namespace", ns}, {"namePrefix", ns + "-"}, {"resources", Json::array({"../deploy/" + base})}};
  for (const std::string& component : components) overlay["components"].push_back("../deploy/" + component);
  overlay["configMapGenerator"].push_back({{"name", "crdsync-settings"},
                                           {"behavior", base == "agent" ? "merge" : "create"},
                                           {"literals", settings}});
  writeFile(scratch.path() / "overlay/kustomization.yaml", overlay.dump());
  deploy(scratch.path() / "overlay");
  awaitPermission({"list", "customresourcedefinitions"});
  awaitPermission({"get", "configmaps", "-n", ns});
}

Json DeployedTest::pod() const {
  Json pod = at(deployed("Deployment"), "spec", "template");
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  pod["metadata"]["name"] = "pod-of-" + ns;
  pod["metadata"]["namespace"] = at(deployed("Deployment"), "metadata", "namespace");
  return pod;
}

Json DeployedTest::container() const {
  const Json& spec = at(deployed("Deployment"), "spec", "template", "spec");
  return at(spec, spec.contains("initContainers") ? "initContainers" : "containers").at(0);
}

std::string DeployedTest::account() const {
  return deployed_.contains("Deployment") ? stringAt(pod(), "spec", "serviceAccountName")
                                          : stringAt(deployed("ServiceAccount"), "metadata", "name");
}

Command DeployedTest::asAccount(std::vector<std::string> arguments) {
  Command command = programCommand(std::move(arguments));
  command.environment["KUBECONFIG"] =
      kubeconfigWith({{"token", trim(kubectl({"create", "token", account(), "-n", ns}))}});
  command.environment["CRDSYNC_NAMESPACE"] = ns;
  command.environment["CRDSYNC_TIMEOUT"] = "60s";
  return command;
}

Command DeployedTest::command() {
  const Json spec = container();
  Command command = asAccount(spec["args"].get<std::vector<std::string>>());
  for (const Json& from : at(spec, "envFrom")) {
    const Json settings = live(configMap(stringAt(from, "configMapRef", "name")));
    for (const auto& [name, value] : at(settings, "data").items())
      command.environment[name] = value.get<std::string>();
  }
  for (const Json& variable : at(spec, "env")) {
    std::string value = stringAt(variable, "value");
    if (stringAt(variable, "valueFrom", "fieldRef", "fieldPath") == "metadata.name")
      value = stringAt(pod(), "metadata", "name");
    for (const Json& mount : at(spec, "volumeMounts")) {
      if (value != stringAt(mount, "mountPath")) continue;
      value = scratch.path() / stringAt(mount, "name");
      std::filesystem::create_directory(value);
    }
    command.environment[stringAt(variable, "name")] = value;
  }
  return command;
}

bool DeployedTest::may(std::vector<std::string> question) const {
  question.insert(question.begin(),
                  {"auth", "can-i", "--as", "system:serviceaccount:" + ns + ":" + account()});
  const ProcessResult answer = run(plane.kubectl(std::move(question)));
  if (!answer.out.starts_with("yes") && !answer.out.starts_with("no")) throw Error(answer.err);
  return answer.out.starts_with("yes");
}

void DeployedTest::awaitPermission(const std::vector<std::string>& question) const {
  if (!eventually([&] { return may(question); })) throw Error("the account may not " + join(question, " "));
}

}  // namespace crdsync::test
