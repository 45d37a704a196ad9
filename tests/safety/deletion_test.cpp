#include "core/encoding.h"
#include "support/api_proxy.h"
#include "support/cluster_test.h"
#include "support/git_repo.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Deleting : public ClusterTest {
 protected:
  [[nodiscard]] Result prune(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"--name", "default", "--prune"});
    return apply(std::move(flags));
  }
  [[nodiscard]] Result destroy(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"delete", "--name", "default", "-o", "json"});
    return crdsync(std::move(flags));
  }
  [[nodiscard]] std::vector<Json> configMaps(int count, const std::string& prefix = "c") const {
    std::vector<Json> objects;
    objects.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index) objects.push_back(configMap(prefix + std::to_string(index)));
    return objects;
  }
  /// The names of what the program has deleted, in order.
  std::vector<std::string> deleted() {
    std::vector<std::string> names;
    for (const Audited& request : takeRequests()) {
      if (request.verb == "delete") names.push_back(request.uri.substr(request.uri.rfind('/') + 1));
    }
    return names;
  }
};

TEST_F(Deleting, PrunesWhatLeftTheSourceInReverseOrderEvenFromEarlierApplies) {
  install({configMap("kept"), configMap("old"), widgetCrd(), widget("blue", {{"size", 1}})});
  install({configMap("kept")});
  EXPECT_THAT(deleted(), IsEmpty());
  EXPECT_THAT(apply({"--prune"}).err, HasSubstr("--prune needs --name"));

  const Result result = prune();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.action(crdName), "deleted");
  EXPECT_THAT(deleted(), ElementsAre("blue", "old", crdName));
  EXPECT_EQ(live(widgetCrd()), nullptr);
  EXPECT_THAT(kubectl({"get", "events", "-n", ns}), HasSubstr("Deleted"));
  EXPECT_EQ(prune().json()["objects"].size(), 1);
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Deleting, DeletesNothingForAnEmptySourceABrokenFileOrARejectedObject) {
  install(configMaps(2));
  setSource({});
  writeFile(source / "values.yaml", "replicas: 1\n");
  EXPECT_THAT(prune().err, HasSubstr("no Kubernetes objects"));
  setSource({configMap("c0")});
  writeFile(source / "c1.json", R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c)");
  EXPECT_THAT(prune(), exitsWith(2));
  setSource({configMap("c0", {{"bad key", ""}})});
  EXPECT_EQ(prune().action("c1"), "skipped");
  EXPECT_THAT(deleted(), IsEmpty());
}

TEST_F(Deleting, DeletesNothingForAWrongPath) {
  GitRepo repo;
  repo.commit({{"shop/a.yaml", configMap("a").dump()}, {"other/b.yaml", configMap("b").dump()}});
  const auto pruneAt = [&](const std::string& path) {
    return crdsync({"apply", "--repo", repo.path(), "--path", path, "--name", "shop", "--prune"});
  };
  ASSERT_THAT(pruneAt("shop"), exitsWith(0));
  EXPECT_THAT(pruneAt("shpo"), exitsWith(2));
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(pruneAt("other").out, HasSubstr("outside --path"));
  EXPECT_THAT(deleted(), IsEmpty());
}

TEST_F(Deleting, DeletesNothingForAnotherFolderThatHasNothingOfTheSet) {
  install(configMaps(2));
  writeFile(scratch.path() / "other/b.json", configMap("b").dump());
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(crdsync({"apply", "-f", scratch.path() / "other", "--name", "default", "--prune"}),
                exitsWith(3));
  }
  EXPECT_THAT(deleted(), IsEmpty());
}

TEST_F(Deleting, DoesNotTakeObjectsOfAnUnservedCrdForGone) {
  Json crd = create(widgetCrd());
  install({widget("blue", {{"size", 1}})});
  crd["spec"]["versions"][0]["served"] = false;
  patch(crd, {{"spec", crd["spec"]}});
  ASSERT_TRUE(eventually(
      [&] { return kubectl({"api-resources", "--api-group", group}).find("widgets") == std::string::npos; }));
  EXPECT_EQ(destroy().action("blue"), "failed");
}

TEST_F(Deleting, DeletesNothingFromAGuttedRepoUntilThatIsConfirmed) {
  install(configMaps(14));
  std::vector<Json> gutted = configMaps(20, "new");
  gutted.push_back(configMap("c0"));
  setSource(gutted);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Result result = prune();
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(result.message("c1"),
                testing::AllOf(HasSubstr("13 objects would be deleted"), HasSubstr("--max-prune 13")));
  }
  EXPECT_THAT(prune({"--max-prune", "12"}), exitsWith(3));
  EXPECT_THAT(deleted(), IsEmpty());
  EXPECT_THAT(prune({"--max-prune", "13"}), exitsWith(0));
  EXPECT_EQ(deleted().size(), 13);
}

TEST_F(Deleting, DeletesNothingWhenAListFails) {
  std::vector<Json> objects = configMaps(4);
  objects.push_back(widgetCrd());
  install(objects);
  ApiProxy proxy(plane);
  const auto pruneWithin = [&](const std::string& timeout) {
    return prune({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}}), "--timeout", timeout});
  };
  setSource({widgetCrd()});
  for (const char* list : {R"(/namespaces/\w+/configmaps\?)", R"(/v1/configmaps\?)"}) {
    proxy.setFaults(Json::array({{{"match", list}, {"fault", 500}}}));
    EXPECT_THAT(timeOutSaying("HTTP 500", pruneWithin), exitsWith(2)) << list;
  }
  setSource(configMaps(4));
  proxy.setFaults(R"([{"match": "/widgets\\?", "fault": 500}])"_json);
  EXPECT_EQ(timeOutSaying("can't be counted", pruneWithin).action(crdName), "held");
  EXPECT_THAT(deleted(), IsEmpty());
  proxy.setFaults(R"([{"match": "/widgets\\?", "fault": 503, "times": 2}])"_json);
  EXPECT_EQ(pruneWithin("60s").action(crdName), "deleted");
}

TEST_F(Deleting, DeletesOnlyWhatThisSetItselfApplied) {
  create(configMap("found"));
  install({configMap("kept"), configMap("replaced"), configMap("hidden"), configMap("shared"),
           annotated(configMap("found"), "crdsync.io/apply", "if-absent"),
           annotated(configMap("precious"), "crdsync.io/prune", "never")});
  Json copy = live(configMap("replaced"));
  remove(copy);
  copy["metadata"].erase("resourceVersion");
  kubectl({"create"}, copy);
  copy["metadata"] = {{"name", "lookalike"}, {"namespace", ns}, {"labels", copy["metadata"]["labels"]}};
  create(copy);
  install({configMap("shared")}, {"--name", "other", "-n", "default"});

  setSource({configMap("kept"), configMap("hidden")});
  const Result result = prune({"--exclude", "hidden.json"});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.message("shared"), HasSubstr("default/other also lists it"));
  EXPECT_THAT(deleted(), IsEmpty());

  setSource({configMap("shared", {{"key", "now theirs"}})});
  EXPECT_EQ(apply({"--name", "other", "-n", "default"}).action("shared"), "configured");
}

TEST_F(Deleting, SparesWhatMovedIntoAnExcludedFile) {
  Json unplaced = configMap("unplaced");
  unplaced["metadata"].erase("namespace");
  Json chartStyle = widgetCrd();
  chartStyle["metadata"]["namespace"] = "chart";
  Json namesake = configMap("removed");
  namesake["metadata"]["namespace"] = "default";
  GitRepo repo;
  repo.commit(
      {{"kept.json", configMap("kept").dump()},
       {"old/list.json", Json({{"kind", "List"}, {"items", {unplaced, chartStyle, namesake}}}).dump()},
       {"old/template.yaml", "{{ if .Values.enabled }}\nkind: ["},
       {"moved.off.json", configMap("moved").dump()}});

  for (const char* flag : {"-f", "--repo"}) {
    install({configMap("kept"), configMap("moved"), configMap("removed"), unplaced, widgetCrd()});
    const auto run = [&](const std::string& command) {
      return crdsync({command, flag, repo.path(), "--name", "default", "--prune", "--exclude", "old",
                      "--exclude", "*.off.json", "-o", "json"});
    };
    EXPECT_EQ(run("diff").action("moved"), "skipped");
    const Result result = run("apply");
    EXPECT_THAT(result, exitsWith(0));
    EXPECT_EQ(result.message("moved"),
              "left in place: its manifest is now in a file that --exclude hides, moved.off.json");
    EXPECT_THAT(deleted(), ElementsAre("removed"));
  }

  repo.commit({{"moved.off.json", "{broken"}});
  EXPECT_THAT(crdsync({"apply", "--repo", repo.path(), "--name", "default", "--prune", "--exclude", "old",
                       "--exclude", "*.off.json"}),
              exitsWith(0));
  EXPECT_THAT(deleted(), IsEmpty());
}

TEST_F(Deleting, SparesWhatAnExcludedLinkLeadsTo) {
  install({configMap("kept"), configMap("linked")});
  std::filesystem::rename(source / "linked.json", scratch.path() / "linked.json");
  std::filesystem::create_symlink(scratch.path() / "linked.json", source / "off.json");
  EXPECT_EQ(prune({"--exclude", "off.json"}).action("linked"), "skipped");
  EXPECT_THAT(deleted(), IsEmpty());
}

TEST_F(Deleting, NeedsConfirmationForACrdThatHasOtherObjects) {
  install({configMap("kept"), widgetCrd(), widget("ours", {{"size", 1}})});
  create(widget("theirs", {{"size", 1}}));
  setSource({configMap("kept")});
  const Result refused = prune();
  EXPECT_THAT(refused, exitsWith(3));
  EXPECT_THAT(refused.message(crdName), testing::AllOf(HasSubstr("1 object would be deleted"),
                                                       HasSubstr("--confirm-deletion " + crdName)));
  EXPECT_THAT(destroy({"--dry-run"}), exitsWith(3));
  EXPECT_THAT(deleted(), IsEmpty());
  EXPECT_THAT(destroy(), exitsWith(3));
  EXPECT_THAT(deleted(), ElementsAre("kept"));

  patch(widgetCrd(), {{"metadata", {{"annotations", {{"crdsync.io/confirm-deletion", "true"}}}}}});
  EXPECT_THAT(destroy(), exitsWith(0));
  EXPECT_EQ(live(widgetCrd()), nullptr);
}

TEST_F(Deleting, NeedsConfirmationForNamespacesAndClaimsAndWaitsUntilTheyAreGone) {
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-data"}}}};
  const Json claim = {
      {"apiVersion", "v1"},
      {"kind", "PersistentVolumeClaim"},
      {"metadata", {{"name", "disk"}, {"namespace", ns}}},
      {"spec", R"({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})"_json}};
  install({space, claim});
  EXPECT_THAT(destroy(), exitsWith(3));
  EXPECT_THAT(deleted(), IsEmpty());

  // With no controller manager, the claim's finalizer stays until we remove it.
  Process deleting(program({"delete", "--name", "default", "--confirm-deletion", "disk"}));
  ASSERT_TRUE(eventually([&] { return deleting.err().find("finalizers") != std::string::npos; }));
  EXPECT_FALSE(deleting.hasExited());
  patch(claim, {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_THAT(deleting.wait(std::chrono::seconds(30)).out, HasSubstr("deleted    PersistentVolumeClaim"));
  const Result terminating = timeOutSaying("finalizers", [&](const std::string& timeout) {
    return destroy({"--confirm-deletion", ns + "-data", "--timeout", timeout});
  });
  EXPECT_THAT(terminating.message(ns + "-data"), HasSubstr("timed out"));
}

TEST_F(Deleting, ConfirmsToGardenerOnlyOnceItHasOurConfirmation) {
  const WebhookServer webhook(plane);
  Json guard =
      R"({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "webhooks": [{
    "name": "guard.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
    "objectSelector": {"matchLabels": {"gardener.cloud/deletion-protected": "true"}},
    "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["DELETE"], "resources": ["customresourcedefinitions"]}]}]})"_json;
  guard["metadata"]["name"] = ns;
  guard["webhooks"][0]["clientConfig"] = {{"url", webhook.url("/gardener")},
                                          {"caBundle", toBase64(readFile(plane.file("ca.crt")))}};
  create(guard);
  install({labelled(widgetCrd(), "gardener.cloud/deletion-protected", "true")});
  ASSERT_TRUE(eventually([&] {
    return run(plane.kubectl({"delete", "crd", crdName, "--dry-run=server"})).err.find("denied") !=
           std::string::npos;
  }));

  EXPECT_THAT(destroy(), exitsWith(3));
  EXPECT_EQ(annotation(widgetCrd(), "confirmation.gardener.cloud/deletion"), "");
  EXPECT_THAT(destroy({"--confirm-deletion", crdName}), exitsWith(0));
  EXPECT_EQ(live(widgetCrd()), nullptr);
  remove(guard);
}

TEST_F(Deleting, RemovesASetWithItsRecordAndCanBeRepeated) {
  install(configMaps(8));
  remove(configMap("c3"));
  EXPECT_THAT(crdsync({"delete"}).err, HasSubstr("needs --name"));
  EXPECT_THAT(destroy(), exitsWith(0));
  EXPECT_EQ(kubectl({"get", "configmaps", "-n", ns}), "");
  EXPECT_THAT(destroy(), exitsWith(0));
}

TEST_F(Deleting, WritesTheRecordBeforeTheObjectsAndNeverPrunesWithoutIt) {
  install(configMaps(2));
  EXPECT_THAT(takeWrites().at(0), testing::MatchesRegex("create .*/configmaps"));
  setSource({configMap("c0")});
  const Result unwritable =
      prune({"--kubeconfig",
             kubeconfigAllowing(Json::array({rule("", "configmaps", {"get", "list", "patch", "delete"})}))});
  EXPECT_THAT(unwritable, exitsWith(0));
  EXPECT_THAT(unwritable.err, HasSubstr("Nothing is pruned"));

  const Json later = patch(configMap("crdsync-default"), {{"data", {{"format", "99"}}}});
  EXPECT_THAT(prune().err, HasSubstr("needs a later crdsync"));
  EXPECT_THAT(destroy(), exitsWith(2));
  EXPECT_EQ(live(later), later);
  remove(later);
  EXPECT_THAT(prune(), exitsWith(0));
  EXPECT_THAT(deleted(), IsEmpty());
}

}  // namespace
}  // namespace crdsync::test
