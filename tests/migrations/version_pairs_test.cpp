#include "version_pairs.h"

#include <thread>

namespace crdsync::test {
namespace {

TEST_F(VersionPairs, AreAllTriedWithANewWebhookAndANewStorageVersion) {
  start(crdOf("1* 2", "/same"));
  for (const char* pair : {"v1-to-v2", "v2-to-v1", "v1-to-v3", "v3-to-v1", "v2-to-v3", "v3-to-v2"})
    expectHeldUntouched(crdOf("2 3*", std::string("/drop-from-") + pair));
  expectApplied(crdOf("2 3*", "/same-elsewhere"));
}

TEST_F(VersionPairs, AreTriedFromANewStorageVersionToOneThatIsServedAlready) {
  start(crdOf("1* 2", "/drop-from-v3-to-v2"));
  expectHeldUntouched(crdOf("1 2 3*", "/drop-from-v3-to-v2"));
  expectHeldUntouched(crdOf("2 3*", "/drop-from-v3-to-v2"));
}

TEST_F(VersionPairs, AreTriedIntoANewStorageVersionFromOneThatIsServedAlready) {
  start(crdOf("1* 2 3", "/drop-from-v2-to-v3"));
  expectHeldUntouched(crdOf("1 2 3*", "/drop-from-v2-to-v3"));
}

TEST_F(VersionPairs, AreTriedWithANewStorageVersionThatIsNotServed) {
  start(crdOf("1* 2", "/same"));
  expectHeldUntouched(crdOf("2*- 3", "/drop-from-v2-to-v3"));
  expectHeldUntouched(crdOf("2*- 3", "/drop-from-v1-to-v2"));
  expectApplied(crdOf("2*- 3", "/same-elsewhere"));
}

TEST_F(VersionPairs, AreTriedIntoAStorageVersionThatStaysButIsNoLongerServed) {
  start(crdOf("1 2* 3", "/same"));
  install({crdOf("1* 2 3", "/same")});
  expectHeldUntouched(crdOf("1*- 3", "/drop-from-v2-to-v1"));
  expectApplied(crdOf("1*- 3", "/same-elsewhere"));
}

TEST_F(VersionPairs, HideNoFaultThatASecondWriteUndoes) {
  start(crdOf("1* 2", "/same"));
  for (const char* pair : {"v1-to-v2", "v2-to-v1", "v1-to-v3", "v3-to-v1", "v2-to-v3", "v3-to-v2"})
    expectHeldUntouched(crdOf("1 2 3*", std::string("/flip-from-") + pair), ".spec.size");
}

TEST_F(VersionPairs, AreTriedBetweenTwoStoredVersionsThatAreServedAgain) {
  startAfter({"1* 2 3", "1 2* 3", "1- 2- 3*"}, "/drop-from-v1-to-v2");
  EXPECT_THAT(holding(applying({crdOf("1 2 3*", "/drop-from-v1-to-v2")})),
              testing::Contains("lost-in-conversion .spec.color"));
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v3"));
}

TEST_F(VersionPairs, TakeNoWriteWhileTheStorageVersionIsServedForACheck) {
  startAfter({"1* 2 3", "1- 2*- 3"}, "/drop-from-v1-to-v2");
  Json asV2 = blue;
  asV2["apiVersion"] = group + "/v2";
  ASSERT_TRUE(eventually([&] { return errorOf([&] { admin.get(pathOf(asV2), {}); }) != "no error"; }));
  const Json before = stored();
  const std::jthread client([&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      errorOf([&] { patch(asV2, json("{'metadata': {'labels': {'a': 'b'}}}")); });
  });
  for (const Json& crd :
       {crdOf("3*", "/drop-from-v1-to-v2"), crdOf("2* 3", "/drop-from-v1-to-v2"), crdOf("3*", "/same")})
    EXPECT_THAT(holding(applying({crd})), testing::Contains("lost-in-conversion .spec.color"));
  // Neither of these changes rewrites an object.
  for (Json& version : properties) version["size"]["maximum"] = 5;
  expectApplied(crdOf("1- 2*- 3", "/drop-from-v1-to-v2"));
  expectApplied(crdOf("1- 2*- 3", "/same"));
  EXPECT_EQ(stored(), before);
}

TEST_F(VersionPairs, AreTriedWithTheLiveWebhookIfItStaysBecauseTheNewOneIsDown) {
  start(crdOf("1* 2", "/drop-from-v3-to-v1"));
  expectHeldUntouched(crdOf("1 2 3*", "/refusing"));
  expectApplied(crdOf("1 2 3*", "/same"));
}

TEST_F(VersionPairs, AreTriedWithTheLiveWebhookIfItStaysBecauseTheServerCannotCallTheNewOne) {
  const Json lossy = crdOf("1* 2", "/drop-from-v3-to-v1");
  start(lossy);
  const Json next = crdOf("1 2 3*", "/same/deaf");
  EXPECT_THAT(holding(applying({next})), testing::Contains("lost-in-conversion .spec.color"));
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v1", "v2"));
  EXPECT_EQ(live(lossy)["spec"]["conversion"], lossy["spec"]["conversion"]);

  const Json faithful = crdOf("1* 2", "/same");
  expectApplied(faithful);
  EXPECT_EQ(applying({next}).object(crdName)["state"], "Pending");
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v1", "v2", "v3"));
  EXPECT_EQ(live(faithful)["spec"]["conversion"], faithful["spec"]["conversion"]);
  EXPECT_EQ(storageVersion(), "v1");
}

TEST_F(VersionPairs, AreTriedWithTheLiveWebhookBeforeARevealedVersionIsServedOnTrust) {
  startAfter({"1* 2 3", "1- 2*- 3"}, "/drop-from-v1-to-v2");
  EXPECT_THAT(holding(applying({crdOf("1- 2* 3", "/refusing")})),
              testing::Contains("lost-in-conversion .spec.color"));
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v3"));
}

TEST_F(VersionPairs, LetTheSourceFixAnObjectThroughARevealedVersionAsTheWebhookGoes) {
  install({crdOf("1* 2", "/same"), blue});
  patch(widgetCrd(), {{"spec", crdOf("1- 2*", "/same")["spec"]}});
  for (Json& version : properties) version["size"]["maximum"] = 0;
  blue["spec"]["size"] = 0;
  Json next = crdOf("1 2*", "/same");
  next["spec"]["conversion"] = {{"strategy", "None"}};
  EXPECT_THAT(applying({next, blue}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(VersionPairs, AreAllShownAtOnceIfTheStorageVersionIsNotServed) {
  startAfter({"1* 2 3", "1 2* 3", "1 2- 3*-"}, "/same");
  expectApplied(crdOf("2*", "/same-elsewhere"));
}

TEST_F(VersionPairs, HoldNoNewStorageVersionForALossThatHappensToday) {
  properties["v1"]["options"] = properties["v3"]["options"] =
      json("{'type': 'object', 'properties': {'fast': {'type': 'boolean'}}}");
  properties["v2"] = sizeOnly();
  blue["spec"]["options"]["fast"] = true;
  start(crdOf("1* 2 3", "/same"));
  properties["v3"]["options"]["default"] = Json::object();
  expectApplied(crdOf("1 2 3*", "/same"));
}

TEST_F(VersionPairs, LoseNoValueThatTheDefaultOfEachStorageVersionBringsBack) {
  properties["v1"]["color"]["default"] = properties["v3"]["color"]["default"] = "navy";
  properties["v2"] = sizeOnly();
  start(crdOf("1* 2", "/same"));
  expectApplied(crdOf("1 2 3*", "/same-elsewhere"));
}

TEST_F(VersionPairs, AreRewrittenThoughARuleThatTheCommitRemovesRefusesThat) {
  Json before = crdOf("1* 3", "/same");
  before["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        ["x-kubernetes-validations"] = json("[{'rule': 'self.size > oldSelf.size'}]");
  blue["apiVersion"] = group + "/v3";
  start(before);
  expectApplied(crdOf("1 2*", "/same-elsewhere"));
}

}  // namespace
}  // namespace crdsync::test
