#pragma once

#include <string>
#include <vector>

#include "core/encoding.h"
#include "support/change_test.h"

namespace crdsync::test {

class BackupTest : public ChangeTest {
 protected:
  [[nodiscard]] std::vector<std::string> accepting(const std::string& key = ".spec.color") const {
    return {"--accept", crdName + ":" + key};
  }
  static std::vector<std::string> plus(std::vector<std::string> flags, const std::vector<std::string>& more) {
    flags.insert(flags.end(), more.begin(), more.end());
    return flags;
  }
  [[nodiscard]] Json withoutColor() const { return widgetCrd(sizeOnly()); }
  void installWithBlue() {
    install({widgetCrd()});
    create(blue);
  }
  /// Accepts the removal of the color, has it erased from blue, and returns the backup.
  std::string loseTheColor(const std::vector<std::string>& flags = {}) {
    const Result result = applying({withoutColor()}, plus(accepting(), flags));
    EXPECT_THAT(result, exitsWith(0));
    EXPECT_FALSE(storedAfterAWrite(blue)["spec"].contains("color"));
    return backupOf(result);
  }

  [[nodiscard]] std::string backupOf(const Result& result) const {
    return stringAt(result.object(crdName), "backup");
  }
  [[nodiscard]] Json backups(const std::vector<std::string>& flags = {}) const {
    const Result result = crdsync(plus({"backups", "-o", "json"}, flags));
    EXPECT_THAT(result, exitsWith(0));
    return result.json()["backups"];
  }
  [[nodiscard]] Result restore(const std::string& name, const std::vector<std::string>& flags = {}) const {
    return crdsync(plus({"restore", name, "-o", "json"}, flags));
  }
  [[nodiscard]] std::string secretsPath() const { return "/api/v1/namespaces/" + ns + "/secrets"; }
  Json secrets() { return admin.fetch(secretsPath(), {})["items"]; }

  /// The rights of the default role and of the component for API groups.
  [[nodiscard]] Json agentRules(bool mayBackUp = true, bool mayList = true) const {
    Json rules =
        Json::array({rule("apiextensions.k8s.io", "customresourcedefinitions",
                          {"get", "list", "watch", "create", "patch"}),
                     rule("", "configmaps", {"get", "create", "update"}), rule("", "events", {"create"}),
                     rule("coordination.k8s.io", "leases", {"get", "create", "update"})});
    if (mayBackUp) rules.push_back(rule("", "secrets", {"create"}));
    if (mayList) rules.push_back(rule(group, "*", {"get", "list", "watch", "create", "patch"}));
    return rules;
  }
  [[nodiscard]] Json converting(const std::vector<Json>& versions, const std::string& url) const {
    Json crd = crdWith(versions);
    crd["spec"]["conversion"] = {
        {"strategy", "Webhook"},
        {"webhook",
         {{"conversionReviewVersions", Json::array({"v1"})},
          {"clientConfig", {{"url", url}, {"caBundle", toBase64(readFile(plane.file("ca.crt")))}}}}}};
    return crd;
  }
};

}  // namespace crdsync::test
