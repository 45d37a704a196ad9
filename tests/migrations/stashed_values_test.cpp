#include "version_pairs.h"

namespace crdsync::test {
namespace {

/// Someone has put a note on a part of the source's object. v1 calls it a note and v3 a remark. v2 has no
/// field for it, so the webhook keeps it in an annotation.
class StashedValues : public VersionPairs {
 protected:
  void describeParts(bool keyed) {
    for (Json& version : properties) {
      version["parts"] = json(
          "{'type': 'array', 'items': {'type': 'object', 'required': ['name'],"
          " 'properties': {'name': {'type': 'string'}}}}");
      if (keyed)
        version["parts"].update(
            json("{'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name']}"));
    }
    fieldsOfAPart("v1")["note"] = fieldsOfAPart("v3")["remark"] = {{"type", "string"}};
  }
  Json& fieldsOfAPart(const std::string& version) {
    return properties[version]["parts"]["items"]["properties"];
  }

  [[nodiscard]] Json withParts(const std::string& names, const std::string& version = "v2") const {
    Json parts = Json::array();
    for (const char name : names) parts.push_back({{"name", std::string(1, name)}});
    return widget("blue", {{"parts", parts}}, version);
  }
  /// The parts a and b each get the note "theirs".
  void startWithNotes(const Json& definition) {
    crd = definition;
    install({crd, withParts("ab")});
    Json noted = withParts("ab", "v3");
    for (Json& part : noted["spec"]["parts"]) part["remark"] = "theirs";
    applyAs("someone", noted);
    ASSERT_EQ(notedParts(), "ab");
  }
  std::string notedParts() {
    std::string names;
    const Json object = live(withParts("", "v3"));
    for (const Json& part : at(object, "spec", "parts"))
      names += part.contains("remark") ? stringAt(part, "name") : "";
    return names;
  }
  void expectHeld(const std::string& names) {
    const Result result = applying({crd, withParts(names)});
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(result.everything(), testing::HasSubstr("would lose this value"));
    EXPECT_EQ(notedParts(), "ab");
  }

  Json crd;
};

TEST_F(StashedValues, SurviveThoughTheirOwnerUsedAnotherName) {
  describeParts(true);
  startWithNotes(crdOf("1* 2 3", "/brittle-notes"));
  expectHeld("abc");
}

TEST_F(StashedValues, SurviveThoughOnlyAThirdVersionShowsThem) {
  describeParts(true);
  fieldsOfAPart("v1").erase("note");
  startWithNotes(crdOf("1* 2 3", "/brittle-notes-of-v3"));
  expectHeld("abc");
}

TEST_F(StashedValues, SurviveAWriteInTheStorageVersionThatHoldsTheStash) {
  describeParts(true);
  startWithNotes(crdOf("1 2* 3", "/brittle-notes"));
  expectHeld("abc");
}

TEST_F(StashedValues, SurviveInAListWithoutKeysThatGrowsOrShrinks) {
  describeParts(false);
  startWithNotes(crdOf("1* 2 3", "/brittle-notes"));
  expectHeld("abc");
  expectHeld("a");
  expectHeld("b");
}

TEST_F(StashedValues, HoldNoEditThatTheStashSurvivesAndGoWithTheirItem) {
  describeParts(false);
  startWithNotes(crdOf("1* 2 3", "/notes"));
  install({crd, withParts("cba")});
  EXPECT_EQ(notedParts(), "ba");
  install({crd, withParts("ca")});
  EXPECT_EQ(notedParts(), "a");
}

TEST_F(StashedValues, StayWithTheirItemsInAListWithoutKeys) {
  describeParts(false);
  startWithNotes(crdOf("1* 2 3", "/notes-by-position"));
  expectHeld("cab");
  install({crd, withParts("abc")});
  EXPECT_EQ(notedParts(), "ab");
}

TEST_F(StashedValues, SurviveAManifestThatWasExportedWithAnOlderStash) {
  describeParts(true);
  startWithNotes(crdOf("1* 2 3", "/notes"));
  Json exported = withParts("ab");
  exported["metadata"]["annotations"]["notes"] = R"({"a": "theirs"})";
  EXPECT_THAT(applying({crd, exported}), exitsWith(3));
  EXPECT_EQ(notedParts(), "ab");
}

TEST_F(StashedValues, MayBeStashedAnewByAWriteThroughAnotherVersion) {
  describeParts(true);
  startWithNotes(crdOf("1 2* 3", "/notes-by-position"));
  patch(withParts(""), {{"spec", {{"size", 1}}}});
  install({crd, withParts("abc", "v1")});
  EXPECT_EQ(notedParts(), "ab");
}

TEST_F(StashedValues, DoNotComeBackOnADetourOnceTheManifestGivesThemUp) {
  describeParts(true);
  crd = crdOf("1* 2 3", "/notes");
  Json noted = withParts("ab", "v1");
  noted["spec"]["parts"][0]["note"] = "ours";
  install({crd, noted});
  applyAs("someone", widget("blue", json("{'parts': [{'name': 'b', 'remark': 'theirs'}]}"), "v3"));
  applyAs("controller", widget("blue", {{"size", 1}}, "v2"));
  ASSERT_EQ(notedParts(), "ab");
  setSource({crd, withParts("ab", "v1")});
  EXPECT_EQ(diff().action("blue"), "configured");
  EXPECT_EQ(apply().action("blue"), "configured");
  EXPECT_EQ(notedParts(), "b");
}

TEST_F(StashedValues, GoWithoutTheNullsOfOtherItems) {
  describeParts(true);
  for (const char* version : {"v1", "v2", "v3"})
    fieldsOfAPart(version)["limit"] = json("{'type': 'integer', 'nullable': true}");
  crd = crdOf("1* 2 3", "/notes");
  Json noted = withParts("a", "v1");
  noted["spec"]["parts"][0]["note"] = "ours";
  install({crd, noted});
  applyAs("someone", widget("blue", json("{'parts': [{'name': 'b', 'limit': null}]}"), "v2"));
  install({crd, withParts("a", "v1")});
  EXPECT_EQ(stored()["spec"]["parts"], json("[{'name': 'a'}, {'name': 'b', 'limit': null}]"));
}

TEST_F(StashedValues, AreBackedUpIfTheirLossIsAccepted) {
  describeParts(true);
  fieldsOfAPart("v1").erase("note");
  startWithNotes(crdOf("1* 2 3", "/brittle-notes-of-v3"));
  const Result result = applying({crd, withParts("abc")}, {"--accept", crdName + ":.spec.parts[*].remark"});
  ASSERT_THAT(result, exitsWith(0));
  EXPECT_EQ(notedParts(), "");
  EXPECT_THAT(crdsync({"restore", stringAt(result.object("blue"), "backup")}), exitsWith(0));
  EXPECT_EQ(notedParts(), "ab");
}

TEST_F(StashedValues, MakeAWriteInTheStorageVersionWaitForTheWebhook) {
  describeParts(true);
  startWithNotes(crdOf("1 2* 3", "/notes"));
  crd = crdOf("1 2* 3", "/notes/mute");
  patch(crd, {{"spec", crd["spec"]}});
  EXPECT_EQ(applying({crd, withParts("abc")}).object("blue")["state"], "Pending");
  EXPECT_EQ(stored()["spec"], withParts("ab")["spec"]);

  const Result accepted = applying({crd, withParts("abc")}, {"--accept", crdName + ":conversion-untried"});
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_NE(stringAt(accepted.object("blue"), "backup"), "");
  EXPECT_EQ(stored()["spec"], withParts("abc")["spec"]);
}

TEST_F(StashedValues, SurviveWheneverANewWebhookIsBrieflyDown) {
  describeParts(true);
  startWithNotes(crdOf("1* 2 3", "/notes"));
  for (const int calls : {0, 1, 2, 4, 8}) {
    const Result result =
        applying({crdOf("1* 2 3", "/brittle-notes/outage-" + std::to_string(calls)), withParts("abc")});
    EXPECT_NE(result.object("blue")["state"], "Ready") << calls;
    ASSERT_EQ(notedParts(), "ab") << calls;
  }
}

TEST_F(StashedValues, AreNotSuspectedInAPlainAnnotation) {
  describeParts(true);
  crd = crdOf("1 2* 3", "/notes/mute");
  install({crd, withParts("ab")});
  patch(withParts(""), json("{'metadata': {'annotations': {'team': 'shop'}}}"));
  install({crd, withParts("abc")});
  EXPECT_EQ(stored()["spec"], withParts("abc")["spec"]);
}

}  // namespace
}  // namespace crdsync::test
