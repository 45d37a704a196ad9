#include "stopped_migration.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(StoppedMigration, RefusesAValueThatTheNewVersionWouldDrop) {
  start(widgetCrd());
  stopAt(onlyV2());
  awaitSwitch();
  EXPECT_THAT(refusalOf({{"color", "navy"}}), HasSubstr("this version is being retired"));
  EXPECT_EQ(refusalOf({{"size", 8}}), "no error");
  expectToFinish(onlyV2());
  EXPECT_EQ(stored()["spec"], Json({{"size", 8}}));
}

TEST_F(StoppedMigration, DoesNotServeAVersionWhoseDefaultTheNewVersionWouldDrop) {
  start(withProperty("color", {{"type", "string"}, {"default", "grey"}}));
  stopAt(onlyV2());
  awaitUnserved();
  expectToFinish(onlyV2());
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedMigration, MigratesToAStorageVersionThatIsNotServed) {
  start(widgetCrd());
  expectToFinish(crdWith(
      {unserved(versionOf("v2", true, defaultProperties())), versionOf("v3", false, defaultProperties())}));
  EXPECT_EQ(stored()["apiVersion"], group + "/v2");
}

TEST_F(StoppedMigration, TakesTheValueAgainAfterARevert) {
  start(widgetCrd());
  stopAt(onlyV2());
  expectToFinish(widgetCrd());
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(StoppedMigration, TakesTheValueOnceTheNewVersionHasTheField) {
  start(widgetCrd());
  stopAt(onlyV2());
  awaitSwitch();
  const Process resumed(stallingApply(onlyV2(defaultProperties())));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(StoppedMigration, LetsClientsGoOnSendingAValueWhoseLossWasAccepted) {
  const std::vector<std::string> accepting = {"--accept", crdName + ":.spec.color"};
  start(widgetCrd());
  patch(plain, {{"spec", {{"color", "navy"}}}});
  stopAt(onlyV2(), accepting);
  awaitSwitch();
  EXPECT_EQ(refusalOf({{"color", "red"}}), "no error");
  expectToFinish(onlyV2(), accepting);
}

TEST_F(StoppedMigration, RefusesAnObjectWhereTheNewVersionHasAString) {
  start(withProperty("color", json("{'type': 'object', 'properties': {'name': {'type': 'string'}}}")));
  stopAt(onlyV2(defaultProperties()));
  awaitSwitch();
  EXPECT_THAT(refusalOf(json("{'color': {'name': 'navy'}}")), HasSubstr("must be of type string"));
  expectToFinish(onlyV2(defaultProperties()));
}

TEST_F(StoppedMigration, AlsoIfTheOldVersionHasNoSchema) {
  Json open = widgetCrd();
  open["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
      json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  const Json typed =
      onlyV2(json("{'size': {'type': 'integer'}, 'color': {'type': 'string'}, 'tags': {'type': 'array', "
                  "'items': {'type': "
                  "'string'}}, 'labels': {'type': 'object', 'additionalProperties': {'type': 'string'}}}"));
  start(open);
  stopAt(typed);
  awaitSwitch();
  for (const char* spec :
       {"{'color': {'name': 'navy'}}", "{'tags': [{'a': 1}]}", "{'labels': {'a': {'b': 1}}}"})
    EXPECT_THAT(refusalOf(json(spec)), HasSubstr("must be of type string")) << spec;
  EXPECT_EQ(refusalOf({{"color", "navy"}}), "no error");
  expectToFinish(typed);
  EXPECT_EQ(stored()["spec"], json("{'size': 7, 'color': 'navy'}"));
}

TEST_F(StoppedMigration, ResumesWithoutChangingTheCrd) {
  start(widgetCrd());
  stopAt(onlyV2());
  expectToResumeWithoutChangingTheCrd();
}

TEST_F(StoppedMigration, IsNotHeldByADefaultThatTheMigrationItselfStores) {
  start(withProperty("options", json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true, "
                                     "'properties': {'depth': {'type': 'integer', 'default': 1}}}")));
  Json properties = sizeOnly();
  properties["options"] = json("{'type': 'object', 'default': {}}");
  expectToFinish(onlyV2(properties));
}

TEST_F(StoppedMigration, StillProtectsAValueInAListThatItTookFromItsOwner) {
  const auto withPorts = [&](const char* version, const char* fields) {
    const Json items = {{"type", "object"}, {"properties", json(fields)}};
    return crdWith({versionOf(version, true, {{"ports", {{"type", "array"}, {"items", items}}}})});
  };
  install({withPorts("v1", "{'protocol': {'type': 'string', 'default': 'TCP'}}")});
  applyAs("alice", widget("plain", json("{'ports': [{'protocol': 'TCP'}]}")));
  expectToFinish(withPorts(
      "v2",
      "{'protocol': {'type': 'string', 'default': 'TCP'}, 'weight': {'type': 'integer', 'default': 1}}"));
  EXPECT_THAT(holding(applying({withPorts("v2", "{'weight': {'type': 'integer', 'default': 1}}")})),
              ElementsAre("field-removed .spec.ports[*].protocol"));
}

TEST_F(StoppedMigration, DropsASelectorOfTheOldVersionWhoseFieldBecomesAnObject) {
  Json selectable = widgetCrd();
  selectable["spec"]["versions"][0]["selectableFields"] = json("[{'jsonPath': '.spec.color'}]");
  start(selectable);
  expectToFinish(onlyV2(json("{'size': {'type': 'integer'}, 'color': {'type': 'object'}}")));
}

TEST_F(StoppedMigration, StoresAnUndeclaredValueAndThenHoldsForIt) {
  start(preservingSpec(widgetCrd()));
  stopAt(onlyV2());
  awaitSwitch();
  ASSERT_EQ(refusalOf({{"shape", "round"}}), "no error");
  EXPECT_THAT(holding(apply()), ElementsAre("unknown-fields-pruned .spec"));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["shape"], "round");
  ASSERT_EQ(refusalOf({{"shape", nullptr}}), "no error");
  expectToFinish(onlyV2());
}

TEST_F(StoppedMigration, RefusesSuchAValueInAVersionThatIsServedOnlyToBeChecked) {
  start(widgetCrd());
  install({crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, sizeOnly())})});
  install(
      {crdWith({unserved(versionOf("v1", false, defaultProperties())), versionOf("v2", true, sizeOnly())})});
  ASSERT_TRUE(eventually([&] { return refusalOf({{"size", 7}}) != "no error"; }));
  stopAt(onlyV2(), {}, "revealedVersions", kRehearsal);
  EXPECT_TRUE(
      eventually([&] { return testing::Value(refusalOf({{"color", "navy"}}), HasSubstr(kOnlyChecked)); }));
  stopAt(onlyV2());
  awaitUnserved();
  expectToFinish(onlyV2());
}

TEST_F(StoppedMigration, RefusesANullThatTheNewVersionWouldDrop) {
  start(
      widgetCrd(json("{'size': {'type': 'integer'}, 'limit': {'type': 'integer', 'nullable': true}, "
                     "'color': {'type': 'string', 'nullable': true}}")));
  const Json next = onlyV2(json("{'size': {'type': 'integer'}, 'limit': {'type': 'integer', 'default': 5}}"));
  stopAt(next);
  awaitSwitch();
  EXPECT_THAT(refusalOfNew("{'limit': null}"), HasSubstr("the new one drops a null"));
  EXPECT_THAT(refusalOfNew("{'color': null}"), HasSubstr("this version is being retired"));
  EXPECT_EQ(refusalOfNew("{'limit': 3}"), "no error");
  expectToResumeWithoutChangingTheCrd();
  expectToFinish(next);
}

TEST_F(StoppedMigration, StoresANullInAMapAndThenHoldsForIt) {
  const auto withLabels = [](const char* values) {
    Json properties = sizeOnly();
    properties["labels"] = {{"type", "object"}, {"additionalProperties", json(values)}};
    return properties;
  };
  start(widgetCrd(withLabels("{'type': 'string', 'nullable': true}")));
  stopAt(onlyV2(withLabels("{'type': 'string'}")));
  awaitSwitch();
  ASSERT_EQ(refusalOfNew("{'labels': {'a': null}}"), "no error");
  EXPECT_THAT(holding(apply()), ElementsAre("nullable-removed .spec.labels.*"));
  EXPECT_EQ(storedAfterAWrite(widget("new", {}))["spec"], json("{'labels': {'a': null}}"));
}

TEST_F(StoppedMigration, StoresTheMetadataOfAFieldThatBecomesAnEmbeddedResource) {
  Json part = json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  start(withProperty("part", part));
  part["x-kubernetes-embedded-resource"] = true;
  part["x-kubernetes-validations"] = {{{"rule", "self.kind != 'Pod' || has(self.metadata.name)"}}};
  const Json next = onlyV2({{"size", {{"type", "integer"}}}, {"part", part}});
  stopAt(next);
  awaitSwitch();
  const Json value = json("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'owner': 'alice'}}");
  ASSERT_EQ(refusalOf({{"part", value}}), "no error");
  EXPECT_THAT(holding(apply()), testing::Contains(HasSubstr(" .spec.part")));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["part"], value);
  ASSERT_EQ(refusalOf(json("{'part': {'metadata': {'owner': null}}}")), "no error");
  expectToFinish(next);
}

}  // namespace
}  // namespace crdsync::test
