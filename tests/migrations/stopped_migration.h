#pragma once

#include "support/api_proxy.h"
#include "support/change_test.h"

namespace crdsync::test {

/// crdsync is killed while it retires v1, and clients go on writing through v1 with nobody watching.
class StoppedMigration : public ChangeTest {
 protected:
  static constexpr const char* kRewrite = "fieldManager=crdsync-migration$";
  /// It comes while a version is revealed.
  static constexpr const char* kRehearsal = "/widgets/plain.*dryRun";
  static constexpr const char* kOnlyChecked = "crdsync serves this version only to check its objects";

  /// An apply that never gets past the request that matches `stalled`.
  Command stallingApply(const Json& crd, std::vector<std::string> flags = {},
                        const char* stalled = kRewrite) {
    setSource({crd});
    proxy.setFaults(Json::array({{{"match", stalled}, {"fault", "stall"}}}));
    flags.insert(flags.begin(), {"apply", "-f", source, "--kubeconfig", throughProxy});
    return program(flags);
  }
  void stopAt(const Json& crd, const std::vector<std::string>& flags = {},
              const std::string& note = "retiring", const char* stalled = kRewrite) {
    {
      const Process killed(stallingApply(crd, flags, stalled));
      ASSERT_TRUE(
          eventually([&] { return annotation(crd, "crdsync.io/upgrade").find(note) != std::string::npos; }));
    }
    kubectl({"delete", "lease", "-n", ns, "crdsync-default"});
  }
  void start(const Json& crd) {
    install({crd});
    create(plain);
  }
  /// Waits until the server stores as v2, and so uses the schemas that were left.
  void awaitSwitch() {
    int attempt = 0;
    ASSERT_TRUE(eventually([&] {
      errorOf([&] { patch(plain, {{"metadata", {{"labels", {{"try", std::to_string(++attempt)}}}}}}); });
      return stored()["apiVersion"] == group + "/v2";
    }));
  }
  void awaitUnserved() {
    ASSERT_TRUE(
        eventually([&] { return errorOf([&] { admin.get(pathOf(plain), {}); }).ends_with("HTTP 404"); }));
  }
  [[nodiscard]] Json plainAsV2() const {
    Json object = plain;
    object["apiVersion"] = group + "/v2";
    return object;
  }
  std::string refusalOf(const Json& spec) {
    return errorOf([&] { patch(plain, {{"spec", spec}}); });
  }
  /// Unlike a patch, this can send a null.
  std::string refusalOfNew(const char* spec) {
    return errorOf([&] { create(widget("new", json(spec))); });
  }
  [[nodiscard]] Json onlyV2(const Json& properties = sizeOnly()) const {
    return crdWith({versionOf("v2", true, properties)});
  }
  static Json preservingSpec(Json crd) {
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
       ["x-kubernetes-preserve-unknown-fields"] = true;
    return crd;
  }
  void expectToResumeWithoutChangingTheCrd() {
    const Json generation = live(widgetCrd())["metadata"]["generation"];
    proxy.setFaults(Json::array({{{"match", kRewrite}, {"fault", "500"}}}));
    EXPECT_THAT(apply({"--kubeconfig", throughProxy, "--timeout", "5s"}), exitsWith(2));
    EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);
  }
  void expectToFinish(const Json& crd, const std::vector<std::string>& flags = {}) {
    EXPECT_THAT(applying({crd}, flags), exitsWith(0));
    EXPECT_EQ(live(crd)["spec"]["versions"], crd["spec"]["versions"]);
  }

  Json plain = widget("plain", {{"size", 7}});
  ApiProxy proxy{plane};
  std::string throughProxy = kubeconfigWith(nullptr, {{"server", proxy.url()}});
};

}  // namespace crdsync::test
