#pragma once

#include <string>
#include <vector>

#include "support/change_test.h"
#include "support/environment.h"

namespace crdsync::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A cluster test about manifests that `kubectl apply` takes.
class ParityTest : public ChangeTest {
 protected:
  [[nodiscard]] Json object(const std::string& apiVersion, const std::string& kind, const std::string& name,
                            const std::string& rest = "{}") const {
    Json whole = {
        {"apiVersion", apiVersion}, {"kind", kind}, {"metadata", {{"name", name}, {"namespace", ns}}}};
    whole.update(json(rest), true);
    return whole;
  }
  [[nodiscard]] Json deployment(const std::string& spec = "{}", const std::string& container = "{}") const {
    Json whole = object("apps/v1", "Deployment", "web",
                        R"({'spec': {'selector': {'matchLabels': {'app': 'web'}}, 'template':
        {'metadata': {'labels': {'app': 'web'}}, 'spec': {'containers': [{'name': 'main', 'image': 'example.com/web:1'}]}}}})");
    whole["spec"].update(json(spec));
    containerOf(whole).update(json(container));
    return whole;
  }
  [[nodiscard]] Json job(const std::string& image) const {
    Json whole = object(
        "batch/v1", "Job", "once",
        "{'spec': {'template': {'spec': {'restartPolicy': 'Never', 'containers': [{'name': 'main'}]}}}}");
    containerOf(whole)["image"] = image;
    return whole;
  }
  static Json& containerOf(Json& workload) { return workload["spec"]["template"]["spec"]["containers"][0]; }
  Json liveContainer() {
    Json workload = live(deployment());
    return containerOf(workload);
  }
  [[nodiscard]] Command controller(const std::string& name) const {
    return {.arguments = {tool("kube-controller-manager"), "--kubeconfig", plane.file("kubeconfig"),
                          "--secure-port=0", "--leader-elect=false", "--controllers=" + name,
                          "--service-account-private-key-file", plane.file("server.key")}};
  }
  /// The change must be shown as safe, be applied, and leave nothing to do.
  void expectToConverge(const std::vector<Json>& objects) {
    setSource(objects);
    const Result shown = diff();
    EXPECT_EQ(shown.json()["verdict"], "safe") << shown.out;
    EXPECT_THAT(apply(), exitsWith(0));
    expectSettled();
  }
  void expectSettled() {
    takeWrites();
    EXPECT_THAT(diff(), exitsWith(0));
    EXPECT_THAT(apply(), exitsWith(0));
    EXPECT_THAT(takeWrites(), IsEmpty());
  }
};

}  // namespace crdsync::test
