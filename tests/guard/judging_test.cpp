#include "guard/guard_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Judging : public GuardTest {
 protected:
  Judging() { startGuard(); }
};

TEST_F(Judging, DeniesALossAlsoInADryRunAndAdmitsTheRest) {
  sendWithBlue(widgetCrd());
  const std::string denial = send(withoutColor());
  EXPECT_THAT(denial, AllOf(HasSubstr(".spec.color: field removed"), HasSubstr(ns + "/blue"),
                            Not(HasSubstr("navy"))));
  EXPECT_EQ(send(withoutColor(), true), denial);
  EXPECT_THAT(kubectl({"get", "events", "-n", "default", "--field-selector", "reason=Denied"}),
              HasSubstr(crdName));
  EXPECT_EQ(guard->metric(R"(crdsync_guard_reviews_total{dry_run="false",result="denied"})"), 1);
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);

  patch(blue, {{"spec", {{"color", nullptr}}}});
  EXPECT_EQ(send(withoutColor()), kAdmitted);
  EXPECT_THAT(backups(), IsEmpty());
}

TEST_F(Judging, SeesAnObjectThatCameAfterTheDryRun) {
  ASSERT_EQ(send(widgetCrd()), kAdmitted);
  createWhole(widget("plain", {{"size", 1}}));
  EXPECT_EQ(send(withoutColor(), true), kAdmitted);
  create(blue);
  EXPECT_TRUE(eventually([&] { return send(withoutColor(), true) != kAdmitted; }, std::chrono::seconds(2)));
}

TEST_F(Judging, ListsNothingForAChangeThatOnlyWidensAndIsNotAskedAboutMetadata) {
  sendWithBlue(widgetCrd());
  EXPECT_EQ(send(withProperty("shape", {{"type", "string"}})), kAdmitted);
  takeRequests();
  Json wider = defaultProperties();
  wider.update(json("{'shape': {'type': 'string'}, 'weight': {'type': 'integer'}}"));
  EXPECT_EQ(send(widgetCrd(wider)), kAdmitted);
  for (const Audited& request : takeRequests()) EXPECT_THAT(request.uri, Not(HasSubstr("/apis/" + group)));

  guard.reset();
  EXPECT_EQ(send(annotated(widgetCrd(wider), "note", "only metadata")), kAdmitted);
  EXPECT_THAT(errorOf([&] { create(widgetCrd()); }), HasSubstr("failed calling webhook"));
  const std::string token =
      fromBase64(kubectl({"get", "secret", ns, "-n", ns, "-o", "jsonpath={.data.token}"})).value();
  EXPECT_THAT(errorOf([&] { create(widgetCrd()); }), Not(HasSubstr(token)));
  create(widget("red", {{"size", 2}}));
}

TEST_F(Judging, BacksUpAnAcceptedLossButNotInADryRunAndSpendsTheAccept) {
  sendWithBlue(widgetCrd());
  follow(send(withoutColor()));
  EXPECT_EQ(send(withoutColor(), true), kAdmitted);
  EXPECT_THAT(backups(), IsEmpty());
  EXPECT_EQ(send(withoutColor()), kAdmitted);
  ASSERT_TRUE(eventually([&] { return !storedAfterAWrite(blue)["spec"].contains("color"); }));

  EXPECT_THAT(send(withProperty("color", {{"type", "integer"}})),
              HasSubstr("may still store values of another type"));
  EXPECT_EQ(send(widgetCrd()), kAdmitted);
  ASSERT_THAT(backups(), SizeIs(1));
  EXPECT_THAT(restore(stringAt(backups().at(0), "name")), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);

  const std::string again = send(withoutColor());
  EXPECT_THAT(again, HasSubstr(".spec.color@2"));
  EXPECT_THAT(applying({withoutColor()}).message(crdName),
              HasSubstr("an earlier change has spent .spec.color"));
  follow(again);
  EXPECT_EQ(send(withoutColor()), kAdmitted);
}

TEST_F(Judging, NeverUsesTheWordsThatMakeFluxDelete) {
  sendWithBlue(widgetCrd());
  const Json ruled =
      withProperty("size", json("{'type': 'integer', 'x-kubernetes-validations': [{'rule': 'self > 5', "
                                "'message': 'size is immutable, an Immutable  field'}]}"));
  EXPECT_THAT(lowercase(send(ruled)), AllOf(HasSubstr("size is unchangeable"), Not(HasSubstr("immutable"))));
}

TEST_F(Judging, SendsADefaultThatMayNotBeStoredToApply) {
  const auto defaulting = [&](const char* shape) {
    return withProperty("shape", {{"type", "string"}, {"default", shape}});
  };
  sendWithBlue(widgetCrd());
  ASSERT_EQ(send(defaulting("round")), kAdmitted);
  EXPECT_THAT(send(defaulting("square")), AllOf(HasSubstr(".spec.shape"), HasSubstr("crdsync apply")));
  const Json before = live(widgetCrd())["metadata"];
  install({defaulting("square"), configMap("not-a-crd")}, {"--hand-back"});
  EXPECT_EQ(live(blue)["spec"]["shape"], "round");
  for (const char* key : {"labels", "annotations", "managedFields"})
    EXPECT_EQ(at(live(widgetCrd()), "metadata", key), at(before, key));
  EXPECT_THAT(kubectl({"get", "configmaps", "-n", ns}), IsEmpty());

  // An object that was created under the default has stored it.
  remove(blue);
  ASSERT_EQ(send(defaulting("flat")), kAdmitted);
  ASSERT_TRUE(eventually([&] {
    errorOf([&] { remove(blue); });
    create(blue);
    return send(defaulting("oval"), true) == kAdmitted;
  }));
}

TEST_F(Judging, SendsAVersionThatManagedFieldsNameToMigrate) {
  const Json v1 = versionOf("v1", true, defaultProperties());
  ASSERT_EQ(send(crdWith({v1, versionOf("v2", false, defaultProperties())})), kAdmitted);
  createWhole(widget("blue", {{"size", 1}}, "v2"));
  EXPECT_THAT(send(crdWith({v1})), HasSubstr("crdsync migrate " + crdName));
  EXPECT_THAT(crdsync({"migrate", crdName}), exitsWith(0));
  EXPECT_EQ(send(crdWith({v1})), kAdmitted);
  EXPECT_EQ(applyAs("someone", blue)["spec"], blue["spec"]);
}

TEST_F(Judging, TriesAWebhookButSendsNoObjectToANewAddressInADryRun) {
  WebhookServer webhook(plane);
  sendWithBlue(widgetCrd());
  const std::vector<Json> versions = {versionOf("v1", true, defaultProperties()),
                                      versionOf("v2", false, defaultProperties())};
  EXPECT_EQ(send(converting(versions, webhook.url("/drop")), true), kAdmitted);
  EXPECT_THAT(webhook.calls(), IsEmpty());
  EXPECT_THAT(send(converting(versions, webhook.url("/drop"))), HasSubstr("the webhook drops it"));
  webhook.stop();
  EXPECT_THAT(send(converting(versions, webhook.url("/same"))),
              AllOf(HasSubstr("could not be tried"), HasSubstr("crdsync apply")));
  webhook.start();
  Json crd = converting(versions, webhook.url("/same"));
  EXPECT_EQ(send(crd), kAdmitted);
  crd["spec"]["conversion"]["webhook"]["clientConfig"].erase("caBundle");
  EXPECT_THAT(send(crd), HasSubstr("could not be tried"));
}

TEST_F(Judging, DeniesDeletingACrdWithObjectsUntilThatIsConfirmedAndBackedUp) {
  sendWithBlue(labelled(widgetCrd(), "test", ns));
  const std::string denial = errorOf([&] { remove(widgetCrd()); });
  EXPECT_THAT(denial, HasSubstr("it has 1 object"));
  EXPECT_THAT(
      errorOf([&] {
        admin.send(
            {.method = "DELETE", .path = kube::Resource::crds().path() + "?labelSelector=test%3D" + ns}, {});
      }),
      HasSubstr("it has 1 object"));
  follow(denial);
  admin.dryRemove(pathOf(widgetCrd()), {});
  EXPECT_THAT(backups(), IsEmpty());
  remove(widgetCrd());
  ASSERT_TRUE(eventually([&] { return live(widgetCrd()).is_null(); }));
  EXPECT_THAT(restore(stringAt(backups().at(0), "name")), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);

  remove(blue);
  EXPECT_EQ(errorOf([&] { remove(widgetCrd()); }), kAdmitted);
}

TEST_F(Judging, LetsCrdsyncApplyMigrateAndDeleteButNobodyInItsName) {
  installWithBlue();
  install({crdWith({versionOf("v2", true, defaultProperties())})});
  const Json narrower = crdWith({versionOf("v2", true, sizeOnly())});
  Json exported = live(widgetCrd());
  exported["metadata"].erase("managedFields");
  exported["spec"]["versions"] = narrower["spec"]["versions"];
  EXPECT_THAT(errorOf([&] { applyAs("crdsync", exported); }), HasSubstr("field removed"));

  install({narrower}, accepting());
  EXPECT_THAT(crdsync({"delete", "--name", "default", "--confirm-deletion", crdName}), exitsWith(0));
  EXPECT_THAT(backups(), SizeIs(2));
  EXPECT_EQ(guard->metric("crdsync_guard_backups_total"), 0);
}

TEST_F(Judging, KeepsAnAcceptSpentWhenTheCrdIsInstalledAgain) {
  const Json accepted = annotated(withoutColor(), "crdsync.io/accept", ".spec.color");
  sendWithBlue(widgetCrd());
  EXPECT_EQ(send(accepted), kAdmitted);
  remove(blue);
  remove(widgetCrd());
  ASSERT_TRUE(eventually([&] { return live(widgetCrd()).is_null(); }));
  sendWithBlue(widgetCrd());
  EXPECT_THAT(send(accepted), HasSubstr(".spec.color@2"));
}

}  // namespace
}  // namespace crdsync::test
