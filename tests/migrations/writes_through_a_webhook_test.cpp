#include "version_pairs.h"

namespace crdsync::test {
namespace {

/// The source's own object has a color that someone else has set.
class WritesThroughAWebhook : public VersionPairs {
 protected:
  void startWithAForeignColor(const Json& crd, int size = 1) {
    install({crd, widget("blue", {{"size", size}})});
    patch(blue, {{"spec", {{"color", "navy"}}}});
  }
  void narrowTheSize() {
    for (Json& version : properties) version["size"]["maximum"] = 0;
  }
  void expectHeld(const Json& crd, const Json& object) {
    const Json before = stored()["spec"];
    EXPECT_THAT(applying({crd, object}), exitsWith(3));
    EXPECT_EQ(stored()["spec"], before);
  }
  void expectFixed(const Json& crd, const Json& object) {
    EXPECT_THAT(applying({crd, object}), exitsWith(0));
    EXPECT_EQ(stored()["spec"], json("{'color': 'navy', 'size': 0}"));
  }

  Json fixedAsV1 = widget("blue", {{"size", 0}});
  Json fixedAsV2 = widget("blue", {{"size", 0}}, "v2");
};

TEST_F(WritesThroughAWebhook, FixNoObjectThroughALossyWebhookThatIsAboutToGo) {
  startWithAForeignColor(crdOf("1* 2", "/drop-from-v2-to-v1"));
  narrowTheSize();
  Json next = crdOf("1* 2", "/same");
  next["spec"]["conversion"] = {{"strategy", "None"}};
  expectHeld(next, fixedAsV2);
  expectFixed(next, fixedAsV1);
}

TEST_F(WritesThroughAWebhook, FixNoObjectWhileTheWebhookIsBrieflyDown) {
  startWithAForeignColor(crdOf("1* 2", "/drop-from-v2-to-v1"));
  for (int calls = 0; calls < 8; ++calls) {
    patch(widgetCrd(),
          {{"spec", crdOf("1* 2", "/drop-from-v2-to-v1/outage-" + std::to_string(calls))["spec"]}});
    Json next = crdOf("1* 2", "/same");
    next["spec"]["conversion"] = {{"strategy", "None"}};
    for (Json& version : next["spec"]["versions"])
      version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"]["maximum"] = 0;
    EXPECT_NE(applying({next, fixedAsV2}).object("blue")["state"], "Ready") << calls;
    ASSERT_EQ(stored()["spec"], json("{'color': 'navy', 'size': 1}")) << calls;
  }
}

TEST_F(WritesThroughAWebhook, FixNoObjectOnALossyWayIntoTheOldStorageVersion) {
  const std::string lossy = "/drop-from-v2-to-v1";
  startWithAForeignColor(crdOf("1* 2 3", lossy));
  narrowTheSize();
  expectHeld(crdOf("1 2 3*", lossy), fixedAsV2);
  expectHeld(crdOf("2 3*", lossy), fixedAsV2);
  expectFixed(crdOf("1 2 3*", "/same"), fixedAsV2);
}

TEST_F(WritesThroughAWebhook, CureNoLossThatTheyWouldCauseThemselves) {
  startWithAForeignColor(widgetCrd());
  const Json next = crdOf("1 2*", "/drop-sized-from-v1-to-v2");
  expectHeld(next, fixedAsV2);
  expectFixed(next, fixedAsV1);
}

TEST_F(WritesThroughAWebhook, AreTriedWithTheValuesThatTheyReplace) {
  const Json crd = crdOf("1* 2", "/drop-sized-from-v1-to-v2");
  startWithAForeignColor(crd);
  expectHeld(crd, fixedAsV2);
  expectFixed(crd, fixedAsV1);
}

TEST_F(WritesThroughAWebhook, AreTriedWithTheValuesThatTheyBring) {
  const Json crd = crdOf("1* 2", "/drop-sized-from-v2-to-v1");
  startWithAForeignColor(crd, 0);
  expectHeld(crd, widget("blue", {{"size", 1}}, "v2"));
  install({crdOf("1* 2", "/same")});
  expectHeld(crd, widget("blue", {{"size", 1}}, "v2"));
}

TEST_F(WritesThroughAWebhook, EraseNoValueThatTheManifestKeepsUnlessThatIsAccepted) {
  const Json crd = crdOf("1* 2", "/drop-from-v2-to-v1");
  install({crd, blue});
  const Json next = widget("blue", {{"color", "navy"}, {"size", 2}}, "v2");
  expectHeld(crd, next);
  const Result accepted = applying({crd, next}, {"--accept", crdName + ":.spec.color"});
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_THAT(accepted.everything(), testing::Not(testing::HasSubstr("matches no finding")));
  EXPECT_EQ(stored()["spec"], json("{'size': 2}"));
  EXPECT_THAT(crdsync({"backups"}).out, testing::HasSubstr(crdName));
}

TEST_F(WritesThroughAWebhook, EraseNoValueOfTheManifestThatItsVersionNeverShows) {
  const Json crd = crdOf("1* 2", "/drop");
  install({crd, blue});
  expectHeld(crd, widget("blue", {{"color", "navy"}, {"size", 2}}, "v2"));
}

TEST_F(WritesThroughAWebhook, AreTriedWithTheirAnnotations) {
  const Json crd = crdOf("1* 2", "/colorless");
  startWithAForeignColor(crd);
  expectHeld(crd, annotated(fixedAsV2, "colorless", "true"));
}

TEST_F(WritesThroughAWebhook, MayAddToAListThatItSorts) {
  for (Json& version : properties) version["tags"] = json("{'type': 'array', 'items': {'type': 'string'}}");
  const Json crd = crdOf("1* 2", "/sort-tags");
  install({crd, widget("blue", json("{'tags': ['a', 'c']}"), "v2")});
  EXPECT_THAT(applying({crd, widget("blue", json("{'tags': ['a', 'c', 'b']}"), "v2")}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], json("{'tags': ['a', 'b', 'c']}"));
}

TEST_F(WritesThroughAWebhook, MayChangeAValueThatItShowsUnderTwoNames) {
  properties["v2"]["replicas"] = {{"type", "integer"}};
  const Json crd = crdOf("1* 2", "/mirror");
  start(crd);
  install({crd, widget("blue", {{"replicas", 1}}, "v2")});
  expectFixed(crd, widget("blue", {{"replicas", 0}}, "v2"));
}

TEST_F(WritesThroughAWebhook, MayBringAZeroThatItOmits) {
  const Json crd = crdOf("1* 2", "/omit-empty");
  startWithAForeignColor(crd);
  EXPECT_THAT(applying({crd, fixedAsV2}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], json("{'color': 'navy'}"));
}

TEST_F(WritesThroughAWebhook, MayChangeAValueThatItStoresAsAbsent) {
  properties["v1"]["disabled"] = properties["v2"]["enabled"] = {{"type", "boolean"}};
  const Json crd = crdOf("1* 2", "/invert");
  install({crd});
  create(widget("blue", {{"size", 1}, {"disabled", true}}));
  install({crd, widget("blue", {{"enabled", false}}, "v2")});
  EXPECT_THAT(applying({crd, widget("blue", {{"enabled", true}}, "v2")}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], json("{'size': 1}"));
}

TEST_F(WritesThroughAWebhook, KeepEveryOwnerWhenTheManifestMovesToAVersionWithOtherNames) {
  properties["v1"]["old"] = properties["v2"]["new"] =
      json("{'type': 'object', 'additionalProperties': {'type': 'string'}}");
  const Json crd = crdOf("1* 2", "/rename-group");
  install({crd, annotated(widget("blue", json("{'old': {'a': '1', 'b': '2'}}")), "note", "goes")});
  patch(blue, json("{'spec': {'old': {'z': 'theirs'}}}"));
  install({crd, widget("blue", json("{'new': {'a': '1'}}"), "v2")});
  EXPECT_EQ(stored()["spec"], json("{'old': {'a': '1', 'z': 'theirs'}}"));
  EXPECT_FALSE(stored()["metadata"]["annotations"].contains("note"));
  install({crd, fixedAsV2});
  EXPECT_EQ(stored()["spec"], json("{'size': 0, 'old': {'z': 'theirs'}}"));
}

TEST_F(WritesThroughAWebhook, ReplaceNoForeignValueAsASideEffect) {
  properties["v2"]["alias"] = {{"type", "string"}};
  const Json crd = crdOf("1* 2", "/alias");
  startWithAForeignColor(crd);
  expectHeld(crd, widget("blue", {{"size", 1}, {"alias", "red"}}, "v2"));
}

TEST_F(WritesThroughAWebhook, LeaveNoObjectThatAVersionCannotShow) {
  const Json crd = crdOf("1* 2", "/convert");
  install({crd, blue});
  patch(blue, json("{'metadata': {'annotations': {'stash': '{}'}}}"));
  expectHeld(crd, widget("blue", {{"color", "plaid"}}));
}

TEST_F(WritesThroughAWebhook, MayChangeValuesThatItMergesIntoOne) {
  properties["v2"] = json("{'both': {'type': 'string'}}");
  const Json crd = crdOf("1 2*", "/merge");
  install({crd, widget("blue", {{"size", 1}})});
  install({crd, blue});
  install({crd, fixedAsV1});
  EXPECT_EQ(live(blue)["spec"], fixedAsV1["spec"]);
}

TEST_F(WritesThroughAWebhook, MaySwapValuesInAListThatItStoresAsAMap) {
  properties["v1"]["pairs"] = json(
      "{'type': 'array', 'items': {'type': 'object', 'properties': {'name': {'type': 'string'}, 'value': "
      "{'type': 'string'}}}}");
  properties["v2"]["pairs"] = json("{'type': 'object', 'additionalProperties': {'type': 'string'}}");
  const Json crd = crdOf("1 2*", "/list-to-map");
  install({crd,
           widget("blue", json("{'pairs': [{'name': 'a', 'value': 'on'}, {'name': 'b', 'value': 'off'}]}"))});
  install({crd,
           widget("blue", json("{'pairs': [{'name': 'a', 'value': 'off'}, {'name': 'c', 'value': 'on'}]}"))});
  EXPECT_EQ(stored()["spec"], json("{'pairs': {'a': 'off', 'c': 'on'}}"));
}

TEST_F(WritesThroughAWebhook, MayRespellADuration) {
  const Json crd = crdOf("1* 2", "/durations");
  install({crd, widget("blue", {{"size", 1}})});
  patch(blue, {{"spec", {{"color", "5m"}}}});
  install({crd, fixedAsV2});
  EXPECT_EQ(stored()["spec"], json("{'color': '5m0s', 'size': 0}"));
}

TEST_F(WritesThroughAWebhook, MayGiveUpAValueOfTheirOwn) {
  const Json crd = crdOf("1* 2", "/drop-from-v1-to-v2");
  install({crd, blue});
  EXPECT_THAT(applying({crd, fixedAsV2}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], fixedAsV2["spec"]);
}

}  // namespace
}  // namespace crdsync::test
