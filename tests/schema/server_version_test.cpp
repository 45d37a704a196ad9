#include <gmock/gmock.h>

#include "crds.h"

namespace crdsync::test {
namespace {

std::vector<std::string> heldOn(int minor, const Json& object, const Json& live, const Json& proposed,
                                const std::string& rewriteVia = {}) {
  safety::ImpactCheck check(schema::Crd::parse(stored(live), {minor}), schema::Crd::parse(proposed, {minor}),
                            rewriteVia);
  safety::Subject subject{object};
  for (const std::string& version : check.versionsToList()) check.examine(version, subject);
  return holding(check.findings());
}

TEST(ServerVersions, DecideWhichFormatsAreChecked) {
  for (const auto& [format, value, since] :
       {std::tuple("k8s-short-name", Json("a.b"), 35), std::tuple("k8s-long-name", Json("A"), 35),
        std::tuple("int32", Json(1LL << 31), 36), std::tuple("float", Json(1e39), 36)}) {
    const Json live = crdWithFields(
        json("{'a': {'type': '" + std::string(value.is_string() ? "string" : "number") + "'}}"));
    Json proposed = live;
    proposed["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["a"]
            ["format"] = format;
    EXPECT_EQ(heldOn(since - 1, widget("w", {{"a", value}}), live, proposed).size(), 0) << format;
    EXPECT_EQ(heldOn(since, widget("w", {{"a", value}}), live, proposed).size(), 1) << format;
  }
}

TEST(ServerVersions, WithoutRatchetingOfTheStatusHoldForALimitUnderTheStatus) {
  const auto limitedTo = [](int length) {
    Json crd = crdWithFields(Json::object());
    crd["spec"]["versions"][0]["subresources"]["status"] = Json::object();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = {{"maxLength", length}};
    return crd;
  };
  Json object = widget("w", Json::object());
  object["status"] = "Ready";
  EXPECT_THAT(heldOn(32, object, limitedTo(9), limitedTo(1)),
              testing::ElementsAre("v1 limit-tightened .status: default/w"));
  EXPECT_THAT(heldOn(33, object, limitedTo(9), limitedTo(1)), testing::IsEmpty());
}

TEST(ServerVersions, WithoutRatchetingCannotMigrateAnObjectThatIsInvalidAlready) {
  const Json spec = objectWith(json("{'a': {'maximum': 1}}"));
  const Json object = widget("w", {{"a", 2}});
  EXPECT_EQ(heldOn(29, object, crdOf({versionOf("v1", spec)}), crdOf({versionOf("v2", spec)}), "v2").size(),
            1);
  EXPECT_EQ(heldOn(30, object, crdOf({versionOf("v1", spec)}), crdOf({versionOf("v2", spec)}), "v2").size(),
            0);
}

TEST(WhatCannotBeEvaluated, HoldsOnlyIfObjectsHaveAValueThere) {
  const Json live = crdWithFields(json("{'a': {'pattern': '(?=old)'}}"));
  for (const char* edit : {"{'pattern': '(?=new)'}", "{'not': {'pattern': '(?=new)'}}", "{'x-future': 1}"}) {
    const Json proposed = crdWithFields({{"a", json(edit)}});
    EXPECT_EQ(heldOn(34, widget("w", {{"a", "x"}}), live, proposed).size(), 1) << edit;
    EXPECT_EQ(heldOn(34, widget("w", Json::object()), live, proposed).size(), 0) << edit;
  }
  Json unknownSetting = live;
  unknownSetting["spec"]["future"] = true;
  EXPECT_EQ(heldOn(34, widget("w", Json::object()), live, unknownSetting).size(), 1);
}

}  // namespace
}  // namespace crdsync::test
