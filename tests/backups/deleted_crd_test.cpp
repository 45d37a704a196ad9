#include "support/backup_test.h"

#include "support/api_proxy.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class DeletedCrd : public BackupTest {
 protected:
  [[nodiscard]] Result destroy(const std::vector<std::string>& flags = {}) const {
    return crdsync(plus({"delete", "--name", "default", "-o", "json", "--confirm-deletion", crdName}, flags));
  }
  Json ownerNamed(const Json& object) {
    return {{"apiVersion", object["apiVersion"]},
            {"kind", object["kind"]},
            {"name", object["metadata"]["name"]},
            {"uid", live(object)["metadata"]["uid"]}};
  }
};

TEST_F(DeletedCrd, ComesBackWithItsObjectsTheirStatusOwnersAndManagers) {
  const Json crd =
      crdWith({withStatus(versionOf("v1", true, defaultProperties()), json("{'id': {'type': 'string'}}"))});
  const Json ours = widget("ours", {{"size", 5}});
  install({crd, ours, configMap("other")});
  create(blue);
  setStatus(ours, {{"id", "vol-1"}});
  Json child = widget("a-child", {{"size", 3}});
  child["metadata"]["ownerReferences"] = Json::array({ownerNamed(blue), ownerNamed(configMap("other"))});
  create(child);
  const Json spec = live(crd)["spec"];

  const Result deleted = destroy();
  EXPECT_THAT(deleted, exitsWith(0));
  EXPECT_THAT(deleted.message(crdName), HasSubstr("3 objects backed up"));
  ASSERT_EQ(live(crd), nullptr);
  EXPECT_THAT(restore(backupOf(deleted), {"--dry-run"}), exitsWith(1));
  EXPECT_EQ(live(crd), nullptr);

  const Result result = restore(backupOf(deleted));
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(live(crd)["spec"], spec);
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
  EXPECT_FALSE(live(blue)["metadata"].contains("annotations"));
  EXPECT_EQ(live(blue)["metadata"]["managedFields"][0]["manager"], "someone");
  EXPECT_EQ(live(ours)["status"]["id"], "vol-1");
  EXPECT_EQ(live(child)["metadata"]["ownerReferences"], Json::array({ownerNamed(blue)}));
  EXPECT_THAT(result.message("a-child"), HasSubstr("its owner ConfigMap other is gone"));

  patch(blue, {{"spec", {{"size", 9}}}});
  takeWrites();
  EXPECT_THAT(restore(backupOf(deleted)).message("blue"), HasSubstr(".spec.size was edited since"));
  EXPECT_THAT(takeWrites(), IsEmpty());
  install({crd, ours});
}

TEST_F(DeletedCrd, IsBackedUpWhenPrunedAndStaysWithEverythingIfThatFails) {
  const Json ours = widget("ours", {{"size", 5}});
  install({widgetCrd(), ours, configMap("stays")});
  create(blue);
  setSource({configMap("stays")});
  const std::vector<std::string> pruning = {"--name", "default", "--prune", "--confirm-deletion", crdName};
  writeFile(scratch.path() / "file", "");
  EXPECT_THAT(apply(plus(pruning, {"--backup-dir", scratch.path() / "file"})), exitsWith(3));
  EXPECT_NE(live(ours), nullptr);
  EXPECT_THAT(apply(pruning), exitsWith(0));
  EXPECT_EQ(backups().at(0)["objects"], 2);
}

TEST_F(DeletedCrd, WaitsForTheBackupOfAnyOtherThatGoesWithIt) {
  Json unreadable = crdWith({unserved(versionOf("v1", true, sizeOnly()))});
  unreadable["metadata"]["name"] = "gadgets." + group;
  unreadable["spec"]["names"] = {{"kind", "Gadget"}, {"plural", "gadgets"}};
  install({widgetCrd(), unreadable});
  create(blue);
  EXPECT_THAT(destroy({"--confirm-deletion", "gadgets." + group}), exitsWith(3));
  EXPECT_NE(live(blue), nullptr);
}

TEST_F(DeletedCrd, ComesBackWithWhatWasWrittenAfterItsBackup) {
  installWithBlue();
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "^DELETE .*/customresourcedefinitions/", "fault": "gate"}])"_json);
  Process deleting(program({"delete", "--name", "default", "--confirm-deletion", crdName, "--kubeconfig",
                            kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
  ASSERT_TRUE(eventually([&] { return contains(proxy.seen(), "gate", &ApiProxy::Seen::fault); }));
  const Json late = widget("late", {{"color", "teal"}});
  create(late);
  patch(blue, {{"spec", {{"color", "azure"}}}});
  proxy.setFaults(Json::array());
  ASSERT_EQ(deleting.wait(std::chrono::minutes(2)).exitCode, 0);
  EXPECT_THAT(restore(stringAt(backups().at(0), "name")), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["color"], "azure");
  EXPECT_EQ(live(late)["spec"], late["spec"]);
}

TEST_F(DeletedCrd, IsReportedAsPendingWhileABusyFinalizerKeepsIt) {
  installWithBlue();
  patch(blue, {{"metadata", {{"finalizers", Json::array({"example.com/slow"})}}}});
  Process deleting(program({"delete", "--name", "default", "--confirm-deletion", crdName}));
  EXPECT_TRUE(eventually([&] {
    storedAfterAWrite(blue);
    return deleting.err().find("waits for its finalizers") != std::string::npos;
  })) << deleting.err();
  patch(blue, {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_EQ(deleting.wait(std::chrono::minutes(2)).exitCode, 0);
}

TEST_F(DeletedCrd, IsNotConfirmedByItsOwnManifest) {
  install({annotated(widgetCrd(), "crdsync.io/confirm-deletion", "true")});
  create(blue);
  EXPECT_THAT(crdsync({"delete", "--name", "default"}), exitsWith(3));
  EXPECT_NE(live(blue), nullptr);
}

TEST_F(DeletedCrd, IsHeldIfItsBackupWouldGoWithTheNamespace) {
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns}}}};
  install({widgetCrd(), space});
  create(blue);
  const Result held = destroy({"--confirm-deletion", ns});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr("--backup-dir"));
  EXPECT_NE(live(blue), nullptr);
  EXPECT_FALSE(live(space)["metadata"].contains("deletionTimestamp"));
}

TEST_F(DeletedCrd, WhoseObjectsCannotBeReadNeedsAnAcceptToo) {
  installWithBlue();
  applyElsewhere(crdWith({unserved(versionOf("v1", true, defaultProperties()))}));
  EXPECT_THAT(destroy().message(crdName), HasSubstr("--accept " + crdName + ":no-backup"));
  EXPECT_NE(live(widgetCrd()), nullptr);
  EXPECT_THAT(destroy(accepting("no-backup")).err, HasSubstr("with no backup"));
}

class Finalizers : public BackupTest {};

TEST_F(Finalizers, OfAPrunedObjectRunBeforeItsCrdLosesTheirFields) {
  install({widgetCrd(), blue});
  patch(blue, {{"metadata", {{"finalizers", Json::array({"example.com/disk"})}}}});
  setSource({withoutColor()});
  Process process(program({"apply", "-f", source, "--name", "default", "--prune"}));
  ASSERT_TRUE(
      eventually([&] { return process.err().find("has been rewritten or deleted") != std::string::npos; }));
  EXPECT_TRUE(live(blue)["metadata"].contains("deletionTimestamp"));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
  patch(blue, {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_EQ(process.wait(std::chrono::minutes(2)).exitCode, 0);
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], withoutColor()["spec"]["versions"]);
}

}  // namespace
}  // namespace crdsync::test
