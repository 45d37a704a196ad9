#include "ssa/field_set.h"
#include "version_pairs.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;

/// What v1 calls spec.old, v2 calls spec.new. The source and someone else each own a part of it.
class RenamedOwners : public VersionPairs {
 protected:
  void share(const char* schema, const char* ours, const char* theirs, const std::string& versions = "1* 2",
             const std::string& converter = "/rename-group") {
    properties["v1"]["old"] = properties["v2"]["new"] = json(schema);
    source = widget("blue", {{"new", json(ours)}}, "v2");
    install({crdOf(versions, converter), source});
    applyAs("someone", widget("blue", {{"old", json(theirs)}}));
  }
  void shareAMap(const std::string& versions = "1* 2", const std::string& converter = "/rename-group") {
    share("{'type': 'object', 'additionalProperties': {'type': 'string'}}", "{'a': '1'}", "{'z': 'theirs'}",
          versions, converter);
  }
  /// What is left of spec.new once the source has given up its part.
  Json afterGivingUp(const Json& crd) {
    install({crd, widget("blue", {{"size", 0}}, "v2")});
    return at(live(source), "spec", "new");
  }
  std::set<std::string> ownersOf(const FieldPath& location) {
    return ssa::managersAt(live(source), location);
  }

  Json source;
};

TEST_F(RenamedOwners, KeepTheirValuesThroughAMigration) {
  shareAMap();
  const Json crd = crdOf("2*", "/rename-group");
  install({crd, source});
  EXPECT_THAT(ownersOf({"spec", "new", "z"}), ElementsAre("someone"));
  EXPECT_THAT(ownersOf({"spec", "new", "a"}), ElementsAre("crdsync"));
  EXPECT_EQ(afterGivingUp(crd), json("{'z': 'theirs'}"));
  applyAs("someone", widget("blue", {{"color", "navy"}}, "v2"));
  EXPECT_FALSE(at(live(source), "spec", "new").contains("z"));
}

TEST_F(RenamedOwners, KeepAValueThatTheSourceSharedAndGivesUp) {
  share("{'type': 'object', 'additionalProperties': {'type': 'string'}}", "{'a': '1', 'z': 'both'}",
        "{'z': 'both'}");
  EXPECT_EQ(afterGivingUp(crdOf("1* 2", "/rename-group")), json("{'z': 'both'}"));
}

TEST_F(RenamedOwners, KeepAValueThatTheyOwnAsALabel) {
  const Json crd = crdOf("1 2*", "/color-as-label");
  install({crd, widget("blue", {{"size", 1}, {"color", "navy"}}, "v2")});
  Json labelled = widget("blue", {{"size", 1}});
  labelled["metadata"]["labels"]["color"] = "navy";
  applyAs("someone", labelled);
  install({crd, widget("blue", {{"size", 2}}, "v2")});
  EXPECT_EQ(stored()["spec"], json("{'size': 2, 'color': 'navy'}"));
}

TEST_F(RenamedOwners, KeepAValueThatTheyOwnAsAnOmittedZero) {
  properties["v1"]["purge"] = {{"type", "boolean"}};
  properties["v2"]["policy"] = {{"type", "string"}};
  const Json crd = crdOf("1 2*", "/policy");
  install({crd, widget("blue", {{"size", 1}, {"policy", "Retain"}}, "v2")});
  applyAs("someone", widget("blue", {{"purge", false}}));
  install({crd, widget("blue", {{"size", 2}}, "v2")});
  EXPECT_EQ(stored()["spec"], json("{'size': 2, 'policy': 'Retain'}"));
}

TEST_F(RenamedOwners, TakeNoUnownedValueAlongWithTheTagOfAUnion) {
  properties["v1"]["backend"] = {{"type", "string"}};
  properties["v2"] = {{"disk", {{"type", "object"}, {"properties", defaultProperties()}}}};
  const Json crd = crdOf("1* 2", "/union");
  source = widget("blue", {{"backend", "disk"}, {"size", 1}});
  install({crd, source});
  const Json entries = at(live(source), "metadata", "managedFields");
  patch(source, {{"spec", {{"color", "generated"}}}});
  patch(source, {{"metadata", {{"managedFields", entries}}}});
  ASSERT_THAT(ownersOf({"spec", "color"}), testing::IsEmpty());
  install({crd, widget("blue", json("{'disk': {'size': 2}}"), "v2")});
  EXPECT_EQ(stored()["spec"], json("{'backend': 'disk', 'size': 2, 'color': 'generated'}"));
}

TEST_F(RenamedOwners, MoveWithTheManifestInTheCommitThatRetiresItsVersion) {
  properties["v1"]["old"] = properties["v2"]["new"] =
      json("{'type': 'object', 'additionalProperties': {'type': 'string'}}");
  install({crdOf("1* 2", "/rename-group"), widget("blue", json("{'old': {'a': '1', 'b': ''}}"))});
  const Result result =
      applying({crdOf("2*", "/rename-group"), widget("blue", json("{'new': {'a': '2'}}"), "v2")});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, testing::Not(testing::HasSubstr("retrying")));
  EXPECT_EQ(stored()["spec"], json("{'new': {'a': '2'}}"));
}

TEST_F(RenamedOwners, MoveWithTheManifestToAVersionThatReplacesItsOwn) {
  properties["v1"]["old"] = properties["v2"]["new"] = {{"type", "string"}};
  install({crdOf("1*", "/rename-group"), widget("blue", {{"old", "a"}})});
  install({crdOf("2*", "/rename-group"), widget("blue", {{"new", "a"}, {"size", 1}}, "v2")});
  EXPECT_EQ(stored()["spec"], json("{'new': 'a', 'size': 1}"));
}

TEST_F(RenamedOwners, KeepTheirItemsAndTheirFieldsOfSharedItems) {
  share(
      "{'type': 'array', 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'], 'items':"
      " {'type': 'object', 'required': ['name'], 'properties': {'name': {'type': 'string'},"
      "  'x': {'type': 'string'}, 'y': {'type': 'string'}}}}",
      "[{'name': 'a'}, {'name': 'b', 'x': 'ours'}]", "[{'name': 'b', 'y': 'theirs'}, {'name': 'c<'}]");
  const Json crd = crdOf("2*", "/rename-group");
  install({crd, source});
  EXPECT_EQ(afterGivingUp(crd), json("[{'name': 'b', 'y': 'theirs'}, {'name': 'c<'}]"));
}

TEST_F(RenamedOwners, KeepTheirMembersOfSetsAndOfUndeclaredMaps) {
  share(
      "{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true, 'properties': {'tags':"
      " {'type': 'array', 'x-kubernetes-list-type': 'set', 'items': {'type': 'string'}}}}",
      "{'tags': ['a'], 'free': {'a/b': 1}}", "{'tags': ['y', 'z'], 'free': {'z/~': [1, 2]}}");
  const Json crd = crdOf("2*", "/rename-group");
  install({crd, source});
  EXPECT_EQ(afterGivingUp(crd), json("{'tags': ['y', 'z'], 'free': {'z/~': [1, 2]}}"));
}

TEST_F(RenamedOwners, KeepTheirValuesWhenTheWebhookGoesWithAVersionThatStoredNothing) {
  shareAMap("1 2*");
  const Json crd = crdWith({versionOf("v2", true, properties["v2"])});
  install({crd, source});
  EXPECT_THAT(ownersOf({"spec", "new", "z"}), ElementsAre("someone"));
  EXPECT_EQ(afterGivingUp(crd), json("{'z': 'theirs'}"));
}

TEST_F(RenamedOwners, LeaveNoValueUnownedThatTheirVersionOmitsAsAZero) {
  properties["v1"]["disabled"] = properties["v2"]["enabled"] = {{"type", "boolean"}};
  source = widget("blue", {{"size", 1}}, "v2");
  install({crdOf("1 2*", "/invert"), source});
  applyAs("someone", widget("blue", {{"disabled", false}}));
  install({crdOf("2*", "/invert"), source});
  EXPECT_THAT(ownersOf({"spec", "enabled"}), testing::Not(testing::IsEmpty()));
}

TEST_F(RenamedOwners, LeaveTheirValuesToTheMigrationIfTheWebhookShowsNothing) {
  shareAMap("1 2*");
  const Json crd = crdOf("2*", "/rename-group/mute");
  const Result result = applying({crd, source}, {"--accept", crdName + ":conversion-untried"});
  ASSERT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, testing::HasSubstr("who owns the renamed fields"));
  EXPECT_THAT(ownersOf({"spec", "new", "z"}), ElementsAre("crdsync-migration"));
  EXPECT_EQ(afterGivingUp(crd), json("{'z': 'theirs'}"));
}

}  // namespace
}  // namespace crdsync::test
