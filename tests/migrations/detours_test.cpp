#include "version_pairs.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

/// The color is stored in v2, and does not survive v1. A server-side apply passes the object through each
/// version that its managedFields name.
class Detours : public VersionPairs {
 protected:
  Json colored(int size, const Json& color = "navy") {
    return widget("blue", {{"size", size}, {"color", color}}, "v2");
  }
  void startWithAManagerInV1(const Json& color = "navy") {
    install({crd, colored(1, color)});
    // A real write through v1 would take the color at once.
    Json entries = live(colored(1))["metadata"]["managedFields"];
    entries.push_back(
        json("{'manager': 'old', 'operation': 'Update', 'fieldsType': 'FieldsV1', 'fieldsV1': {'f:spec': "
             "{'.': {}}}}"));
    entries.back()["apiVersion"] = blue["apiVersion"];
    patch(colored(1), {{"metadata", {{"managedFields", entries}}}});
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

TEST_F(Detours, HoldAWriteThatCouldNotPutALostValueBack) {
  install({crd, colored(1)});
  patch(blue, json("{'metadata': {'labels': {'team': 'shop'}}}"));
  ASSERT_EQ(stored()["spec"], json("{'size': 1}"));
  EXPECT_THAT(applying({crd, colored(2)}).message("blue"), HasSubstr("passes the object through v1"));
}

TEST_F(Detours, HoldAWriteThatWouldRemoveAZeroOrPutADefaultInPlaceOfAValue) {
  const Json cases = json(
      "[[{'type': 'boolean'}, false], [{'type': 'object'}, {}],"
      " [{'type': 'array', 'items': {'type': 'string'}, 'default': ['a']}, ['b', 'c']],"
      " [{'type': 'object', 'properties': {'days': {'type': 'integer'}}, 'default': {'days': 7}}, {'days': "
      "365}]]");
  for (const Json& one : cases) {
    properties["v2"]["color"] = one[0];
    crd = crdOf("1 2*", "/drop-from-v2-to-v1");
    startWithAManagerInV1(one[1]);
    EXPECT_THAT(applying({crd, colored(2, one[1])}), exitsWith(3)) << one;
    EXPECT_EQ(stored()["spec"], colored(1, one[1])["spec"]);
    remove(blue);
  }
}

TEST_F(Detours, AreNotTakenThroughTheVersionOfAToolThatIsTakenOver) {
  install({crd});
  applyAs("kubectl", widget("blue", {{"size", 1}}));
  applyAs("someone", widget("blue", {{"color", "navy"}}, "v2"));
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
