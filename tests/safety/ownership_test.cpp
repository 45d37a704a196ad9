#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

using Ownership = ClusterTest;

TEST_F(Ownership, TakesOverInPlaceFromKubectlAndHelm) {
  const std::vector<std::vector<std::string>> installers = {
      {"apply"},
      {"apply", "--server-side"},
      {"create", "--field-manager=helm"},
      {"apply", "--server-side", "--field-manager=helm"}};
  for (std::size_t index = 0; index < installers.size(); ++index) {
    SCOPED_TRACE(testing::PrintToString(installers[index]));
    const std::string name = "installed-" + std::to_string(index);
    kubectl(installers[index], configMap(name, {{"kept", "1"}, {"later", "2"}, {"stale", "3"}}));
    const Json before = patch(configMap(name), {{"data", {{"controller", "4"}}}}, "some-controller");

    install({configMap(name, {{"kept", "1"}, {"later", "2"}})});
    EXPECT_EQ(live(before)["data"], Json({{"kept", "1"}, {"later", "2"}, {"controller", "4"}}));
    install({configMap(name, {{"kept", "1"}})});
    EXPECT_EQ(live(before)["data"], Json({{"kept", "1"}, {"controller", "4"}}));
    EXPECT_EQ(live(before)["metadata"]["uid"], before["metadata"]["uid"]);
    EXPECT_EQ(annotation(before, "kubectl.kubernetes.io/last-applied-configuration"), "");
  }
}

TEST_F(Ownership, TakesOverACrdAndRemovesWhatLeftItsManifest) {
  Json crd = widgetCrd();
  crd["spec"]["names"]["shortNames"] = Json::array({ns});
  kubectl({"create"}, crd);
  install({crd});
  install({widgetCrd()});
  EXPECT_FALSE(live(crd)["spec"]["names"].contains("shortNames"));
}

TEST_F(Ownership, KeepsWhatKubectlCreateStoredBeyondTheManifest) {
  kubectl({"create"}, configMap("a", {{"by-hand", "1"}, {"listed", "2"}}));
  install({configMap("a", {{"listed", "2"}})});
  install({configMap("a", Json::object())});
  EXPECT_EQ(live(configMap("a"))["data"], Json({{"by-hand", "1"}}));
}

TEST_F(Ownership, TakesOverAnObjectThatHasNoManagedFields) {
  create(configMap("a", {{"by-hand", "1"}, {"listed", "2"}}));
  patch(configMap("a"), {{"metadata", {{"managedFields", Json::array({Json::object()})}}}});
  install({configMap("a", {{"listed", "2"}})});
  install({configMap("a", Json::object())});
  EXPECT_EQ(live(configMap("a"))["data"], Json({{"by-hand", "1"}}));
}

TEST_F(Ownership, KeepsThePasswordsThatAChartGenerated) {
  Json secret = configMap("login", {{"user", "eA=="}, {"generated", "eQ=="}});
  secret["kind"] = "Secret";
  const Json data = secret["data"];
  kubectl({"create", "--field-manager=helm"}, secret);
  secret["data"].erase("generated");
  install({secret});
  EXPECT_EQ(live(secret)["data"], data);
}

TEST_F(Ownership, DoesNotTakeALooserValueOfAnotherSetsObjectForAgreement) {
  Json policy =
      R"({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "spec": {"podSelector": {"matchLabels": {"a": "b"}}}})"_json;
  policy["metadata"] = {{"name", "policy"}};
  install({policy}, {"--name", "first"});
  policy["spec"]["podSelector"] = Json::object();
  setSource({policy});
  EXPECT_THAT(apply({"--name", "second"}), exitsWith(3));
}

TEST_F(Ownership, LeavesWhatKubectlAddsAfterTheTakeover) {
  install({configMap("a")});
  kubectl({"apply", "--server-side"}, configMap("a", {{"added", "1"}}));
  install({configMap("a", {{"key", "new"}})});
  EXPECT_EQ(live(configMap("a"))["data"]["added"], "1");
}

TEST_F(Ownership, NeverLetsTwoSetsFightOverAnObject) {
  install({widgetCrd(), configMap("a")}, {"--name", "first"});
  const Json before = live(configMap("a"));
  const Result agreeing = apply({"--name", "second"});
  EXPECT_THAT(agreeing, exitsWith(0));
  EXPECT_EQ(agreeing.action(crdName), "unchanged");

  setSource({configMap("a", {{"key", "other"}})});
  EXPECT_THAT(diff({"--name", "second"}), exitsWith(3));
  const Result disagreeing = apply({"--name", "second"});
  EXPECT_THAT(disagreeing, exitsWith(3));
  EXPECT_THAT(disagreeing.message("a"), testing::AllOf(HasSubstr(ns + "/first"), HasSubstr("--adopt")));
  EXPECT_EQ(live(before), before);
  EXPECT_EQ(crdsync({"status", "--name", "second", "-o", "json"}).object("a")["state"], "Held");

  EXPECT_EQ(apply({"--name", "second", "--adopt"}).action("a"), "configured");
  setSource({configMap("a")});
  EXPECT_THAT(apply({"--name", "first"}), exitsWith(3));
}

TEST_F(Ownership, ChangesNothingOfAPausedObjectUntilItIsResumed) {
  install({configMap("a"), configMap("b")});
  const Json paused =
      patch(configMap("a"), {{"metadata", {{"annotations", {{"crdsync.io/paused", "true"}}}}}});
  setSource({configMap("b")});
  EXPECT_EQ(apply({"--name", "default", "--prune"}).action("a"), "skipped");
  setSource({configMap("a", {{"key", "new"}}), configMap("b")});
  EXPECT_EQ(apply().action("a"), "skipped");
  EXPECT_EQ(live(paused), paused);
  patch(paused, {{"metadata", {{"annotations", {{"crdsync.io/paused", nullptr}}}}}});
  EXPECT_EQ(apply().action("a"), "configured");
}

}  // namespace
}  // namespace crdsync::test
