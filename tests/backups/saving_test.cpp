#include <csignal>

#include "support/api_proxy.h"
#include "support/backup_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Saving : public BackupTest {
 protected:
  std::vector<std::string> through(const ApiProxy& proxy) {
    return {"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})};
  }
  /// An apply that accepts the loss of the color, and is kept waiting at the first request that matches.
  std::unique_ptr<Process> applyUntil(ApiProxy& proxy, const std::string& match, const std::string& fault) {
    setSource({withoutColor()});
    const auto waiting = [&] { return std::ranges::count(proxy.seen(), fault, &ApiProxy::Seen::fault); };
    const auto before = waiting();
    proxy.setFaults(Json::array({{{"match", match}, {"fault", fault}}}));
    auto process = std::make_unique<Process>(
        program(plus(plus({"apply", "-f", source, "-o", "json"}, accepting()), through(proxy))));
    EXPECT_TRUE(eventually([&] { return waiting() > before; }, std::chrono::seconds(90)));
    return process;
  }
  static constexpr const char* kCrdWrite = "^PATCH .*/customresourcedefinitions/(?!.*dryRun).*force=true";
};

TEST_F(Saving, TellsOfAnAcceptedLossAndNeedsOnlyToCreateSecrets) {
  installWithBlue();
  create(widget("plain", {{"size", 2}}));
  setSource({withoutColor()});
  EXPECT_THAT(diff(accepting()).object(crdName)["steps"].dump(), HasSubstr("back up"));
  EXPECT_THAT(secrets(), IsEmpty());

  const Result result = apply(plus(accepting(), {"--kubeconfig", kubeconfigAllowing(agentRules())}));
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.json()["verdict"], "warning");
  const std::string command = "crdsync restore " + backupOf(result) + " -n " + ns;
  EXPECT_THAT(result.message(crdName), AllOf(HasSubstr(".spec.color"), HasSubstr(command)));
  EXPECT_THAT(result.err, HasSubstr(command));
  const std::string events = kubectl({"get", "events", "-n", "default", "-o", "json", "--field-selector",
                                      "type=Warning,involvedObject.name=" + crdName});
  EXPECT_THAT(events, HasSubstr(command));

  const Json listed = backups();
  ASSERT_THAT(listed, SizeIs(1));
  EXPECT_EQ(listed[0]["name"], backupOf(result));
  EXPECT_EQ(listed[0]["crd"], crdName);
  EXPECT_EQ(listed[0]["objects"], 1);
  EXPECT_EQ(listed[0]["reason"], "accepted .spec.color");
  EXPECT_THAT(backups({"other." + group}), IsEmpty());
  EXPECT_THAT(result.everything() + events + listed.dump(), Not(HasSubstr("navy")));
  for (const Json& secret : secrets())
    EXPECT_EQ(secret["metadata"]["labels"], Json({{"crdsync.io/backup", backupOf(result)}}));

  EXPECT_THAT(crdsync({"backups", "--delete", backupOf(result)}), exitsWith(0));
  EXPECT_THAT(secrets(), IsEmpty());
  EXPECT_THAT(crdsync({"backups", "--delete", backupOf(result)}), exitsWith(2));
}

TEST_F(Saving, HoldsIfItFailsAndCanGoToAPrivateFolder) {
  namespace fs = std::filesystem;
  installWithBlue();
  const auto flags = plus(accepting(), {"--kubeconfig", kubeconfigAllowing(agentRules(false))});
  const Result held = applying({withoutColor()}, flags);
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), AllOf(HasSubstr("secrets"), HasSubstr("--backup-dir")));
  writeFile(scratch.path() / "file", "");
  EXPECT_THAT(apply(plus(flags, {"--backup-dir", scratch.path() / "file/below"})), exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);

  const std::vector<std::string> folder = {"--backup-dir", scratch.path() / "kept/here"};
  const std::string name = loseTheColor(plus(flags, folder));
  for (const auto& entry : fs::recursive_directory_iterator(scratch.path() / "kept"))
    EXPECT_EQ(entry.status().permissions() & (fs::perms::group_all | fs::perms::others_all), fs::perms::none);
  install({widgetCrd()});
  EXPECT_THAT(restore(name, folder), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
  EXPECT_THAT(crdsync(plus({"backups", "--delete", "../here"}, folder)), exitsWith(2));
  EXPECT_THAT(crdsync(plus({"backups", "--delete", name}, folder)), exitsWith(0));
  EXPECT_TRUE(fs::is_empty(folder[1]));
}

TEST_F(Saving, WhatCannotBeListedNeedsAnAcceptOfItsOwn) {
  installWithBlue();
  const auto flags = plus(accepting(), {"--kubeconfig", kubeconfigAllowing(agentRules(true, false))});
  const Result held = applying({withoutColor()}, flags);
  EXPECT_THAT(holding(held), testing::ElementsAre("no-backup"));
  EXPECT_THAT(held.message(crdName), HasSubstr("--accept " + crdName + ":no-backup"));
  const Result passed = apply(plus(flags, accepting("no-backup")));
  EXPECT_THAT(passed, exitsWith(0));
  EXPECT_THAT(passed.message(crdName), HasSubstr("has no backup"));
  EXPECT_THAT(backups(), IsEmpty());
}

TEST_F(Saving, GoesToANamespaceThatTheSameCommitCreates) {
  applyElsewhere(widgetCrd());
  createWhole(blue);
  const std::vector<std::string> elsewhere = {"-n", ns + "-new"};
  EXPECT_THAT(applying({withoutColor()}, plus(accepting(), elsewhere)), exitsWith(3));
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-new"}}}};
  EXPECT_THAT(applying({withoutColor(), space}, plus(accepting(), elsewhere)), exitsWith(0));
  EXPECT_THAT(backups(elsewhere), SizeIs(1));
}

TEST_F(Saving, TakesInWhatIsWrittenUntilTheCrdChanges) {
  installWithBlue();
  const Json red = widget("red", {{"color", "crimson"}});
  const Json late = widget("late", {{"color", "teal"}});
  create(red);
  ApiProxy proxy(plane);
  const auto process = applyUntil(proxy, kCrdWrite, "gate");
  EXPECT_EQ(backups().at(0)["objects"], 2);
  patch(blue, {{"spec", {{"color", "azure"}}}});
  patch(red, {{"spec", {{"color", nullptr}}}});
  create(late);
  proxy.setFaults(Json::array());
  EXPECT_EQ(process->wait(std::chrono::minutes(2)).exitCode, 0);

  for (const Json& object : {blue, red, late}) storedAfterAWrite(object);
  install({widgetCrd()});
  EXPECT_THAT(restore(stringAt(backups().at(0), "name")), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["color"], "azure");
  EXPECT_EQ(live(late)["spec"]["color"], "teal");
  EXPECT_FALSE(live(red)["spec"].contains("color"));
}

TEST_F(Saving, AfterAKillAddsNothingUnlessTheObjectsHaveChanged) {
  installWithBlue();
  ApiProxy proxy(plane);
  const auto stopBeforeTheChange = [&] {
    const auto process = applyUntil(proxy, kCrdWrite, "stall");
    kill(process->id(), SIGTERM);
    process->wait(std::chrono::minutes(2));
  };
  stopBeforeTheChange();
  const Json first = secrets();
  stopBeforeTheChange();
  EXPECT_EQ(secrets(), first);

  patch(blue, {{"spec", {{"color", "azure"}}}});
  const std::string name = loseTheColor();
  EXPECT_THAT(backups(), SizeIs(1));
  install({widgetCrd()});
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(stored()["spec"]["color"], "azure");
}

TEST_F(Saving, NeverTakesAnIncompleteBackupForWholeAndBoundsItsAttempts) {
  installWithBlue();
  // The first attempt gets as far as its part.
  const Json quota = {{"apiVersion", "v1"},
                      {"kind", "ResourceQuota"},
                      {"metadata", {{"name", "few"}, {"namespace", ns}}},
                      {"spec", {{"hard", {{"secrets", "2"}}}}}};
  create(quota);
  setStatus(quota, {{"hard", {{"secrets", "2"}}}, {"used", {{"secrets", "0"}}}});
  // Admission learns of a quota's changes a moment later.
  const auto takesASecret = [&] {
    const Json secret = {{"metadata", {{"name", "probe"}}}};
    return errorOf([&] { admin.dryCreate(secretsPath(), secret, {}); }) == "no error";
  };
  ASSERT_TRUE(eventually(takesASecret));
  EXPECT_THAT(applying({withoutColor()}, accepting()), exitsWith(3));
  ASSERT_THAT(secrets(), SizeIs(2));
  const std::string name = stringAt(secrets()[0], "metadata", "labels", "crdsync.io/backup");
  EXPECT_THAT(backups(), IsEmpty());
  EXPECT_THAT(restore(name), AllOf(exitsWith(2), testing::Field(&Result::err, HasSubstr("incomplete"))));

  remove(quota);
  ASSERT_TRUE(eventually(takesASecret));
  for (int attempt = 2; attempt <= 20; ++attempt) {
    admin.create(secretsPath(),
                 {{"metadata",
                   {{"name", "crdsync-backup." + name + ".attempt-" + std::to_string(attempt)},
                    {"labels", {{"crdsync.io/backup", name}}}}}},
                 {});
  }
  EXPECT_THAT(apply(accepting()).message(crdName), HasSubstr("crdsync backups --delete " + name));
  EXPECT_THAT(secrets(), SizeIs(21));
  EXPECT_THAT(crdsync({"backups", "--delete", name}), exitsWith(0));
  EXPECT_THAT(apply(accepting()), exitsWith(0));
}

TEST_F(Saving, ShardsObjectsThatNoSecretCouldHold) {
  install({widgetCrd()});
  const std::string noise = toBase64(sha256("seed"));
  std::string color;
  for (std::string block = noise; color.size() < 1'300'000; block = sha256(block)) color += toBase64(block);
  blue["spec"]["color"] = color;
  create(blue);
  const std::string name = loseTheColor();
  EXPECT_GT(secrets().size(), 3);
  install({widgetCrd()});
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_TRUE(live(blue)["spec"]["color"] == color);
}

TEST_F(Saving, KeepsOneBackupThroughTheRetirementOfAVersion) {
  installWithBlue();
  const Json v2 = crdWith({versionOf("v2", true, sizeOnly())});
  EXPECT_THAT(applying({annotated(v2, "crdsync.io/accept", ".spec.color")}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], Json({{"size", 1}}));
  ASSERT_THAT(backups(), SizeIs(1));
  install({crdWith({versionOf("v2", true, defaultProperties())})});
  EXPECT_THAT(restore(stringAt(backups()[0], "name")), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Saving, ComesBeforeAnAcceptedMigration) {
  installWithBlue();
  const Json v1 = versionOf("v1", false, defaultProperties());
  applyElsewhere(crdWith({v1, versionOf("v2", true, sizeOnly())}));
  ASSERT_TRUE(eventually([&] { return !live(widget("blue", {}, "v2")).is_null(); }));
  EXPECT_THAT(crdsync({"migrate", crdName}), exitsWith(3));
  const Result result = crdsync(plus({"migrate", crdName, "-o", "json"}, accepting()));
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(stored()["spec"], Json({{"size", 1}}));
  install({crdWith({v1, versionOf("v2", true, defaultProperties())})});
  EXPECT_THAT(restore(backupOf(result)), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Saving, ComesBeforeAnAcceptedWriteThroughANarrowerVersion) {
  const Json crd =
      annotated(crdWith({versionOf("v1", true, defaultProperties()), versionOf("v2", false, sizeOnly())}),
                "crdsync.io/accept", ".spec.color");
  install({crd, widget("blue", {{"size", 1}}, "v2")});
  patch(blue, {{"spec", {{"color", "navy"}}}});
  const Result result = applying({crd, widget("blue", {{"size", 2}}, "v2")});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(stored()["spec"], Json({{"size", 2}}));
  EXPECT_THAT(restore(stringAt(result.object("blue"), "backup")), exitsWith(0));
  EXPECT_EQ(stored()["spec"], Json({{"color", "navy"}, {"size", 2}}));

  const Result later = applying({crd, widget("blue", {{"size", 3}}, "v2")});
  EXPECT_THAT(later.message("blue"), HasSubstr("change it to .spec.color@2"));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(Saving, ComesOnceBeforeAnUntriedVersionIsServed) {
  WebhookServer webhook(plane);
  webhook.stop();
  installWithBlue();
  const std::vector<Json> versions = {versionOf("v1", false, defaultProperties()),
                                      versionOf("v2", true, defaultProperties())};
  setSource({converting(versions, webhook.url("/drop"))});
  EXPECT_THAT(apply({"--kubeconfig", kubeconfigAllowing(agentRules(false))}), exitsWith(3));
  EXPECT_THAT(servedVersions(), SizeIs(1));
  const Result pending = apply();
  EXPECT_THAT(pending, exitsWith(0));
  EXPECT_THAT(servedVersions(), SizeIs(2));
  const Json saved = secrets();
  patch(blue, {{"spec", {{"size", 2}}}});
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(secrets(), saved);

  webhook.start();
  ASSERT_TRUE(eventually(
      [&] { return errorOf([&] { storedAfterAWrite(widget("blue", {}, "v2")); }) == "no error"; }));
  ASSERT_FALSE(stored()["spec"].contains("color"));
  const Result restored = restore(backupOf(pending));
  EXPECT_THAT(restored.message("blue"), HasSubstr(".spec.size was edited since"));
  EXPECT_EQ(stored()["spec"], Json({{"color", "navy"}, {"size", 2}}));
}

TEST_F(Saving, ComesBeforeAStorageVersionWhoseWebhookIsAcceptedUntried) {
  WebhookServer webhook(plane);
  webhook.stop();
  installWithBlue();
  const Json crd =
      converting({versionOf("v1", false, defaultProperties()), versionOf("v2", true, defaultProperties())},
                 webhook.url("/drop"));
  EXPECT_THAT(applying({crd}, accepting("conversion-untried")), exitsWith(0));
  EXPECT_EQ(storageVersion(), "v2");
  ASSERT_THAT(backups(), SizeIs(1));
  EXPECT_EQ(backups()[0]["reason"], "accepted conversion-untried");
}

}  // namespace
}  // namespace crdsync::test
