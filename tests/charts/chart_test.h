#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/change_test.h"
#include "support/environment.h"
#include "support/git_repo.h"
#include "support/python_server.h"

namespace crdsync::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A cluster test with the real Helm, and a chart repository on loopback.
class ChartTest : public ChangeTest {
 protected:
  using Files = std::map<std::string, std::string>;

  /// With Helm and kustomize in PATH, a home of its own, and trust in the control plane's CA.
  [[nodiscard]] Command withTools(Command command) const {
    command.environment["PATH"] =
        fmt::format("{}:{}:{}", tool("helm").parent_path().string(), tool("kustomize").parent_path().string(),
                    environmentVariable("PATH"));
    command.environment["HOME"] = home.string();
    command.environment["SSL_CERT_FILE"] = plane.file("ca.crt").string();
    for (const char* name : {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG"})
      command.environment[name] = std::nullopt;
    return command;
  }
  /// Prints JSON, unless the arguments say otherwise.
  [[nodiscard]] Result charted(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin() + 1, {"-o", "json"});
    return runProgram(withTools(program(std::move(arguments))));
  }
  void helm(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), tool("helm"));
    mustRun(withTools({.arguments = std::move(arguments),
                       .environment = {{"KUBECONFIG", plane.file("kubeconfig").string()}}}));
  }

  static void writeFiles(const std::filesystem::path& folder, const Files& files) {
    for (const auto& [name, content] : files) writeFile(folder / name, content);
  }
  static std::string about(const std::string& name, const std::string& version) {
    return fmt::format("apiVersion: v2\nname: {}\nversion: {}\n", name, version);
  }
  /// As in many operators' charts, the CRDs are templates that are off by default, beside something else.
  [[nodiscard]] Files operatorWith(const std::vector<Json>& crds) const {
    Files files = {{"values.yaml", "crds: {enabled: false}\n"},
                   {"templates/settings.yaml", configMap("settings").dump(1)}};
    for (const Json& crd : crds)
      files["templates/" + stringAt(crd, "metadata", "name") + ".yaml"] =
          "{{- if .Values.crds.enabled }}\n" + crd.dump(1) + "\n{{- end }}\n";
    return files;
  }
  /// Packages the chart "shop" into the repository, and returns the archive.
  std::filesystem::path publish(const std::string& version, Files files) {
    const TemporaryFolder folder;
    files["Chart.yaml"] = about("shop", version);
    writeFiles(folder.path(), files);
    helm({"package", folder.path(), "--destination", www});
    helm({"repo", "index", www});
    return www / ("shop-" + version + ".tgz");
  }
  static std::string urlOf(const PythonServer& server) {
    return fmt::format("http://127.0.0.1:{}", server.port());
  }
  [[nodiscard]] Result onChart(const std::string& command, const std::string& version,
                               std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {command, "--chart", urlOf(repository) + "/shop", "--chart-version", version,
                                 "--set", "crds.enabled=true"});
    return charted(std::move(flags));
  }

  [[nodiscard]] Json wider() const { return withProperty("shape", {{"type", "string"}}); }
  [[nodiscard]] Json narrower() const { return widgetCrd(sizeOnly()); }
  bool hasShape(const Json& crd) { return at(live(crd), "spec").dump().find("shape") != std::string::npos; }

  std::filesystem::path home = scratch.path() / "home";
  std::filesystem::path www = scratch.path() / "www";
  PythonServer repository{"files.py", {www}};
};

}  // namespace crdsync::test
