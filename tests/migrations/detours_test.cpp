#include "version_pairs.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

/// The color is stored in v2, and does not survive v1. A server-side apply passes the object through each
/// version that its managedFields name.
class Detours : public VersionPairs {
 protected:
  Json colored(int size, const std::string& color = "navy") {
    return widget("blue", {{"size", size}, {"color", color}}, "v2");
  }
  void startWithAManagerInV1() {
    install({crd, widget("blue", {{"size", 1}}, "v2")});
    patch(blue, json("{'metadata': {'labels': {'team': 'shop'}}}"));
    install({crd, colored(1)});
  }

  Json crd = crdOf("1 2*", "/drop-from-v2-to-v1");
};

TEST_F(Detours, AreAvoidedWhenTheManifestMovesToTheStorageVersion) {
  install({crd, widget("blue", {{"size", 1}})});
  applyAs("someone", widget("blue", {{"color", "navy"}}, "v2"));
  EXPECT_THAT(applying({crd, widget("blue", {{"size", 2}})}), exitsWith(3));
  install({crd, widget("blue", {{"size", 2}}, "v2")});
  EXPECT_EQ(stored()["spec"], colored(2)["spec"]);
}

TEST_F(Detours, DropNoValueThatTheMovingManifestBrings) {
  install({crd, widget("blue", {{"size", 1}})});
  for (const int size : {2, 3}) {
    install({crd, colored(size)});
    EXPECT_EQ(stored()["spec"], colored(size)["spec"]);
  }
}

TEST_F(Detours, HoldAWriteThatWouldLoseAValueOfTheManifest) {
  startWithAManagerInV1();
  for (const Json& next : {colored(2), colored(1, "red")}) {
    const Result result = applying({crd, next});
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(result.message("blue"), HasSubstr("passes the object through v1"));
    EXPECT_EQ(stored()["spec"], colored(1)["spec"]);
  }
  ASSERT_THAT(crdsync({"migrate", crdName}), exitsWith(0));
  install({crd, colored(2)});
  EXPECT_EQ(stored()["spec"], colored(2)["spec"]);
}

TEST_F(Detours, HoldNoWriteThatGivesTheValueUp) {
  startWithAManagerInV1();
  install({crd, widget("blue", {{"size", 2}}, "v2")});
  EXPECT_EQ(stored()["spec"], json("{'size': 2}"));
}

TEST_F(Detours, HoldAWriteIfTheCrdCannotBeRead) {
  startWithAManagerInV1();
  Json rules = json("[{'apiGroups': ['', 'coordination.k8s.io'], 'resources': ['*'], 'verbs': ['*']}]");
  rules[0]["apiGroups"].push_back(group);
  const Result result = applying({colored(2)}, {"--kubeconfig", kubeconfigAllowing(rules)});
  EXPECT_THAT(result.message("blue"), HasSubstr("permission to get the CRD"));
  EXPECT_EQ(stored()["spec"], colored(1)["spec"]);
}

}  // namespace
}  // namespace crdsync::test
