#include "support/change_test.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Changes that concern several versions, without a webhook.
class Versions : public ChangeTest {
 protected:
  [[nodiscard]] Json both(const Json& v1, const Json& v2) const {
    return crdWith({versionOf("v1", false, v1), versionOf("v2", true, v2)});
  }
  [[nodiscard]] Json onlyV2(const Json& properties = defaultProperties()) const {
    return crdWith({versionOf("v2", true, properties)});
  }
};

TEST_F(Versions, AMigrationMustNotEraseWhatAKeptVersionStores) {
  const auto three = [&](const std::string& storage) {
    return crdWith({versionOf("v0", storage == "v0", sizeOnly()),
                    versionOf("v1", storage == "v1", defaultProperties()),
                    versionOf("v2", storage == "v2", sizeOnly())});
  };
  applyElsewhere(three("v0"));
  applyElsewhere(three("v1"));
  createWhole(blue);
  applyElsewhere(three("v2"));
  EXPECT_THAT(holding(applying({both(defaultProperties(), sizeOnly())})),
              ElementsAre("field-removed .spec.color"));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Versions, NorMustTheRewriteOfManagedFields) {
  const auto three = [&](const std::string& storage) {
    return crdWith({versionOf("v0", false, defaultProperties()),
                    versionOf("v1", storage == "v1", defaultProperties()),
                    versionOf("v2", storage == "v2", sizeOnly())});
  };
  applyElsewhere(three("v1"));
  createWhole(widget("blue", blue["spec"], "v0"));
  applyElsewhere(three("v2"));
  EXPECT_THAT(holding(applying({both(defaultProperties(), sizeOnly())})),
              ElementsAre("field-removed .spec.color"));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Versions, AHiddenValueDoesNotComeBackThroughANewOneWithAnotherType) {
  install({widgetCrd()});
  create(blue);
  applyElsewhere(widgetCrd(sizeOnly()));
  ASSERT_TRUE(eventually([&] { return live(blue)["spec"] != blue["spec"]; }));
  EXPECT_THAT(
      holding(applying({onlyV2(json("{'color': {'type': 'integer'}, 'size': {'type': 'integer'}}"))})),
      ElementsAre("type-changed .spec.color"));
}

TEST_F(Versions, EachThatManagedFieldsNameMustStillFitTheObject) {
  install({both(defaultProperties(), defaultProperties())});
  create(blue);
  Json defaulted = defaultProperties();
  defaulted["shape"] = {{"type", "string"}, {"default", "round"}};
  EXPECT_THAT(holding(applying({both(defaultProperties(), defaulted)})),
              ElementsAre("version-in-use .spec.shape"));
  const Json v2 = versionOf("v2", true, defaultProperties());
  install({crdWith({unserved(versionOf("v1", false, defaultProperties())), v2})});
  EXPECT_THAT(holding(applying({crdWith({unserved(versionOf("v1", false, sizeOnly())), v2})})),
              ElementsAre("version-in-use .spec.color"));
  ASSERT_THAT(crdsync({"migrate", crdName}), exitsWith(0));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(applyAs("other", widget("blue", {{"size", 2}}, "v2"))["spec"]["size"], 2);
}

TEST_F(Versions, ADefaultOfOneThatStillStoresObjectsMustFitTheStorageVersion) {
  install({crdWith({versionOf("v1", true, sizeOnly()), versionOf("v2", false, sizeOnly())})});
  create(widget("blue", {{"size", 1}}, "v2"));
  install({both(sizeOnly(), sizeOnly())});
  Json defaulted = sizeOnly();
  defaulted["shape"] = {{"type", "string"}, {"default", "round"}};
  EXPECT_THAT(holding(applying({both(defaulted, sizeOnly())})),
              testing::Contains("version-in-use .spec.shape"));
}

TEST_F(Versions, MigrateHoldsForAStatusValue) {
  const Json v1 = withStatus(versionOf("v1", true, defaultProperties()), json("{'id': {'type': 'string'}}"));
  install({crdWith({v1})});
  create(blue);
  setStatus(blue, {{"id", "vol-1"}});
  Json crd = crdWith({v1, withStatus(versionOf("v2", true, defaultProperties()), Json::object())});
  crd["spec"]["versions"][0]["storage"] = false;
  applyElsewhere(crd);
  EXPECT_THAT(holding(crdsync({"migrate", crdName, "-o", "json"})), ElementsAre("field-removed .status.id"));
  EXPECT_EQ(stored()["status"]["id"], "vol-1");
}

TEST_F(Versions, OurOwnWriteNeverGoesThroughAVersionThatLacksAValue) {
  const Json crd = both(sizeOnly(), defaultProperties());
  install({crd, widget("blue", {{"size", 1}})});
  patch(widget("blue", {}, "v2"), {{"spec", {{"color", "navy"}}}});
  const Result held = applying({crd, widget("blue", {{"size", 2}})});
  EXPECT_EQ(held.action("blue"), "held");
  EXPECT_THAT(held.message("blue"), HasSubstr(".spec.color: a write through v1 would lose"));
  EXPECT_EQ(applying({widget("blue", {{"size", 2}})}).action("blue"), "held");
  EXPECT_EQ(stored()["spec"], blue["spec"]);
  EXPECT_THAT(applying({crd, widget("blue", {{"size", 2}}, "v2")}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], json("{'color': 'navy', 'size': 2}"));
}

TEST_F(Versions, AnObjectIsReleasedThroughTheStorageVersion) {
  const Json crd = both(sizeOnly(), defaultProperties());
  const std::vector<std::string> pruning = {"--name", "default", "--prune"};
  install({crd, annotated(widget("blue", {{"size", 1}}), "crdsync.io/prune", "never")});
  patch(widget("blue", {}, "v2"), {{"spec", {{"color", "navy"}}}});
  setSource({crd});
  ASSERT_THAT(apply(pruning), exitsWith(0));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
  EXPECT_FALSE(stored()["metadata"].contains("labels"));
}

TEST_F(Versions, TheRulesOfOneSeeTheDefaultsAndTheObjectsOfAnother) {
  const auto ruled = [](const std::string& rule) {
    Json v2 = versionOf("v2", false, defaultProperties());
    v2["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = Json::array({{{"rule", rule}}});
    return v2;
  };
  const Json v1 = versionOf("v1", true, defaultProperties());
  install({crdWith({v1, ruled("!has(self.spec.color)")})});
  create(widget("plain", {{"size", 1}}));
  Json defaulted = defaultProperties();
  defaulted["color"]["default"] = "grey";
  EXPECT_THAT(
      holding(applying({crdWith({versionOf("v1", true, defaulted), ruled("!has(self.spec.color)")})})),
      ElementsAre(testing::StartsWith("cel-rule-changed")));

  create(blue);
  EXPECT_THAT(holding(applying({crdWith({unserved(v1), ruled("!has(self.spec.color)")})})),
              testing::Contains(testing::StartsWith("cel-rule-changed")));
}

TEST_F(Versions, AFieldThatIsRenamedInOnlyOneVersionHolds) {
  install({both(defaultProperties(), defaultProperties()), blue});
  const Json renamed = json("{'colour': {'type': 'string'}, 'size': {'type': 'integer'}}");
  const Result result =
      applying({both(renamed, defaultProperties()), widget("blue", {{"colour", "navy"}, {"size", 1}})});
  EXPECT_THAT(holding(result), ElementsAre("field-removed .spec.color"));
  EXPECT_THAT(result.message("blue"), HasSubstr("v2 has no place"));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Versions, TheOnlyVersionThatShowsAValueStaysServed) {
  const Json narrow = versionOf("v2", false, sizeOnly());
  const Json wide = versionOf("v1", true, defaultProperties());
  install({crdWith({wide, narrow})});
  create(blue);
  EXPECT_THAT(holding(applying({crdWith({unserved(wide), narrow})})),
              ElementsAre("field-removed .spec.color"));
}

TEST_F(Versions, OneStaysWhileAToolAppliesThroughItAndOthersAreWarned) {
  install({both(defaultProperties(), defaultProperties())});
  for (const char* manager : {"kustomize-controller", "argocd-controller", "helm"}) {
    applyAs(manager, blue);
    const Result result = applying({onlyV2()});
    EXPECT_THAT(holding(result), ElementsAre("version-in-use"));
    EXPECT_THAT(result.message(crdName), HasSubstr(manager));
    remove(blue);
  }
  install({blue}, {"--name", "other"});
  EXPECT_THAT(applying({onlyV2()}).message(crdName), HasSubstr("the set " + ns + "/other"));
  remove(blue);
  install({blue});
  EXPECT_THAT(applying({onlyV2(), blue}).message(crdName), HasSubstr("this source"));

  applyAs("a-script", widget("red", {{"size", 1}}));
  const Result moved = applying({onlyV2(), widget("blue", blue["spec"], "v2")});
  EXPECT_THAT(moved, exitsWith(0));
  EXPECT_THAT(moved.err, testing::AllOf(HasSubstr("a-script last wrote objects through v1"),
                                        HasSubstr("owner reference")));
}

TEST_F(Versions, AStatusSubresourceThatComesNamesWhoWritesTheStatus) {
  Json version = withStatus(versionOf("v1", true, defaultProperties()), json("{'id': {'type': 'string'}}"));
  const Json with = crdWith({version});
  version.erase("subresources");
  install({crdWith({version})});
  create(blue);
  patch(blue, {{"status", {{"id", "vol-1"}}}}, "widget-controller");
  const Result result = applying({with});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, HasSubstr("the status is written by widget-controller"));
}

TEST_F(Versions, OneThatHoldsNoObjectIsRetiredOrTightenedFreely) {
  Json v2 = versionOf("v2", true, defaultProperties());
  v2["schema"]["openAPIV3Schema"]["properties"]["spec"]["required"] = Json::array({"color"});
  install({widgetCrd(json("{'size': {'type': 'integer'}, 'old': {'type': 'string'}}"))});
  install({crdWith(
      {unserved(versionOf("v1", false, json("{'size': {'type': 'integer'}, 'old': {'type': 'string'}}"))),
       v2})});
  EXPECT_THAT(applying({crdWith({unserved(versionOf("v1", false, sizeOnly())), v2})}), exitsWith(0));
  create(widget("blue", blue["spec"], "v2"));
  EXPECT_THAT(applying({crdWith({v2})}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Versions, OneCommitReplacesAVersionWithObjectsThatUseANewOrRenamedField) {
  install({widgetCrd(), blue});
  create(widget("other", {{"size", 5}}));
  const Json fields =
      json("{'colour': {'type': 'string'}, 'size': {'type': 'integer'}, 'shape': {'type': 'string'}}");
  const Json moved = widget("blue", {{"colour", "navy"}, {"size", 1}, {"shape", "round"}}, "v2");
  setSource({onlyV2(fields), moved});
  EXPECT_THAT(diff(), exitsWith(1));
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(storedAfterAWrite(moved)["spec"], moved["spec"]);
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], onlyV2(fields)["spec"]["versions"]);
}

TEST_F(Versions, AnObjectMovesToANewVersionWithANewFieldWhileTheOldOneStays) {
  install({widgetCrd(sizeOnly()), widget("blue", {{"size", 1}})});
  patch(blue, {{"spec", {{"size", 2}}}});
  install({both(sizeOnly(), defaultProperties()), widget("blue", blue["spec"], "v2")});
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

}  // namespace
}  // namespace crdsync::test
