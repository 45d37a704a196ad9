#include "core/encoding.h"
#include "support/cluster_test.h"
#include "support/git_repo.h"

namespace crdsync::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Apply : public ClusterTest {
 protected:
  [[nodiscard]] Json secret(const Json& stringData) const {
    return {{"apiVersion", "v1"},
            {"kind", "Secret"},
            {"metadata", {{"name", "login"}, {"namespace", ns}}},
            {"stringData", stringData}};
  }

  /// Has keyed lists, lists owned as a whole, and values that the server defaults, respells or leaves out.
  [[nodiscard]] Json deployment() const {
    Json manifest =
        R"({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "annotations": {}},
      "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": {
        "metadata": {"labels": {"app": "web"}, "creationTimestamp": null},
        "spec": {"hostNetwork": false, "tolerations": [], "volumes": [{"name": "tmp", "emptyDir": {}}], "containers": [{
          "name": "web", "image": "web:1", "args": ["a", "b"], "resources": {"limits": {"cpu": 0.5}},
          "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
          "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}]}}}})"_json;
    manifest["metadata"]["namespace"] = ns;
    return manifest;
  }

  std::vector<std::string> eventsIn(const std::string& space) {
    std::vector<std::string> events;
    const Json list = admin.call({.path = kube::Resource::core("events").path(space)}, {});
    for (const Json& event : at(list, "items")) {
      events.push_back(stringAt(event, "reason") + " " + stringAt(event, "involvedObject", "name"));
    }
    return events;
  }
};

TEST_F(Apply, ServesACrdAndItsObjectsInANewNamespaceFromOneCommit) {
  Json blue = widget("blue", {{"color", "blue"}});
  blue["metadata"]["namespace"] = ns + "-new";
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-new"}}}};
  GitRepo repo;
  const std::string commit = repo.commit(
      {{"a/blue.yaml", blue.dump()}, {"crds/w.yaml", widgetCrd().dump()}, {"z.yaml", space.dump()}});

  const Result result = crdsync({"apply", "--repo", repo.path(), "-o", "json"});
  ASSERT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.json()["revision"], commit);
  EXPECT_EQ(result.action(crdName), "created");
  EXPECT_EQ(result.action("blue"), "created");
  EXPECT_THAT(kubectl({"api-resources", "--api-group", group}), HasSubstr("widgets"));
  for (const Json& manifest : {widgetCrd(), blue}) {
    EXPECT_EQ(annotation(manifest, "crdsync.io/state"), "Ready");
    EXPECT_EQ(annotation(manifest, "crdsync.io/revision"), commit);
    EXPECT_FALSE(live(manifest)["metadata"]["annotations"].contains("crdsync.io/message"));
  }
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/source"), "crds/w.yaml");
  EXPECT_EQ(live(configMap("crdsync-default"))["data"]["appliedRevision"], commit);
  EXPECT_THAT(eventsIn("default"), Contains("Created " + crdName));
}

TEST_F(Apply, MakesNoWriteAndNoDryRunTheSecondTime) {
  const Json role = {{"apiVersion", "rbac.authorization.k8s.io/v1"},
                     {"kind", "Role"},
                     {"metadata", {{"name", "reader"}}},
                     {"rules", Json::array({rule("", "pods", {"get"})})}};
  install({widgetCrd(), crdOf("Gadget"), crdOf("Gizmo"), widget("blue", {{"size", 0}}), deployment(), role,
           secret({{"key", "value"}}), configMap("a"), configMap("b", Json::object()),
           configMap("c", nullptr)});
  takeWrites();
  const Result again = apply();
  ASSERT_THAT(again, exitsWith(0));
  EXPECT_THAT(takeWrites(), IsEmpty());
  for (const Json& object : again.json()["objects"].get<Json::array_t>())
    EXPECT_EQ(object["action"], "unchanged") << object;
}

TEST_F(Apply, TouchesOnlyTheObjectWhoseFileACommitChanged) {
  GitRepo repo;
  const std::string first = repo.commit({{"crd.yaml", widgetCrd().dump()},
                                         {"a.yaml", configMap("a").dump()},
                                         {"b.yaml", configMap("b").dump()}});
  ASSERT_THAT(crdsync({"apply", "--repo", repo.path()}), exitsWith(0));
  const std::string second = repo.commit({{"a.yaml", configMap("a", {{"key", "other"}}).dump()}});
  takeWrites();

  const Result result = crdsync({"apply", "--repo", repo.path()});
  EXPECT_THAT(result.err, HasSubstr("configured: .data.key"));
  EXPECT_THAT(takeWrites(),
              testing::UnorderedElementsAre(HasSubstr("/configmaps/a?"),
                                            HasSubstr("/configmaps/crdsync-default"), HasSubstr("/events")));
  EXPECT_EQ(annotation(configMap("a"), "crdsync.io/revision"), second);
  EXPECT_EQ(annotation(configMap("b"), "crdsync.io/revision"), first);
  EXPECT_THAT(eventsIn(ns), Contains("Configured a"));
}

TEST_F(Apply, SeesEveryEditReplacementAndRecreationBehindItsBack) {
  const Json freeForm = {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const Json crd = widgetCrd({{"free", freeForm}});
  const Json nested = widget("nested", {{"free", {{"inner", {{"only", 1}}}}}});
  const Json login = secret({{"key", "value"}});
  install({crd, crdOf("Gadget"), crdOf("Gizmo"), nested, deployment(), login, configMap("a"), configMap("b"),
           configMap("c")});
  const auto expectRepair = [&](const Json& manifest, const Json& was, const char* part) {
    ASSERT_NE(live(manifest)[part], was[part]);
    const Result result = apply();
    EXPECT_EQ(result.action(stringAt(manifest, "metadata", "name")), "configured") << result.everything();
    EXPECT_EQ(live(manifest)[part], was[part]);
  };
  const auto tamper = [&](const Json& manifest, const char* part, const std::string& pointer,
                          const Json& value) {
    SCOPED_TRACE(pointer);
    const Json was = live(manifest);
    Json edited = was;
    edited[Json::json_pointer(pointer)] = value;
    admin.replace(pathOf(manifest), edited, {});
    expectRepair(manifest, was, part);

    edited["metadata"]["resourceVersion"] = live(manifest)["metadata"]["resourceVersion"];
    edited["metadata"]["managedFields"] = Json::array({Json::object()});
    admin.replace(pathOf(manifest), edited, {});
    expectRepair(manifest, was, part);

    // A copy that has our labels, annotations and managedFields.
    remove(manifest);
    ASSERT_TRUE(eventually([&] { return live(manifest).is_null(); }));
    edited["metadata"] = was["metadata"];
    edited["metadata"].erase("resourceVersion");
    admin.create(pathOf(manifest).substr(0, pathOf(manifest).rfind('/')), edited, {});
    expectRepair(manifest, was, part);
  };
  tamper(configMap("a"), "data", "/data/key", "edited");
  tamper(login, "data", "/data/key", toBase64("edited"));
  tamper(nested, "spec", "/spec/free/inner/only", 2);
  tamper(deployment(), "spec", "/spec/template/spec/containers/0/args/1", "edited");
  tamper(crdOf("Gadget"), "spec", "/spec/versions/0/schema/openAPIV3Schema/description", "edited");

  const Json was = live(nested);
  patch(nested, {{"spec", {{"free", {{"inner", {{"only", nullptr}}}}}}}});
  expectRepair(nested, was, "spec");
}

TEST_F(Apply, SeesAnEmptySelectorThatWasFilledAndAListThatWasReordered) {
  Json denyAll =
      R"({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "spec": {"podSelector": {}}})"_json;
  denyAll["metadata"] = {{"name", "deny"}, {"namespace", ns}};
  Json web = deployment();
  Json& steps = web["spec"]["template"]["spec"]["initContainers"];
  steps = R"([{"name": "first", "image": "a"}, {"name": "second", "image": "a"}])"_json;
  install({denyAll, web});
  patch(denyAll, {{"spec", {{"podSelector", {{"matchLabels", {{"no", "pod"}}}}}}}});
  patch(web, {{"spec", {{"template", {{"spec", {{"initContainers", {steps[1], steps[0]}}}}}}}}});
  for (const Result& result : {diff(), apply()}) {
    EXPECT_EQ(result.action("deny"), "configured");
    EXPECT_EQ(result.action("web"), "configured");
  }
  EXPECT_EQ(live(denyAll)["spec"]["podSelector"], Json::object());
  EXPECT_EQ(live(web)["spec"]["template"]["spec"]["initContainers"][0]["name"], "first");
}

TEST_F(Apply, DoesNotRewriteWhatTheServerDefaultsOrAddsTo) {
  create({{"apiVersion", "v1"},
          {"kind", "ServiceAccount"},
          {"metadata", {{"name", "default"}, {"namespace", ns}}}});
  setSource({});
  writeFile(source / "caf\xe9.yaml", R"(
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [
  {name: h3, port: 443, protocol: UDP}, {name: https, port: 443, targetPort: 8443, appProtocol: https}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], tolerations: [{key: a}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {apiGroup: "", kind: Role, name: a}}
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {wrapped: "YWJj\nZGVm"}}
)");
  ASSERT_THAT(apply(), exitsWith(0));
  takeWrites();
  EXPECT_THAT(diff(), exitsWith(0));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Apply, LeavesFieldsItDoesNotSetAndRemovesThoseItNoLongerSets) {
  install({configMap("a", {{"kept", "1"}, {"dropped", "2"}})});
  patch(configMap("a"), {{"data", {{"theirs", "3"}}}});
  EXPECT_EQ(apply().action("a"), "unchanged");
  install({configMap("a", {{"kept", "1"}})});
  EXPECT_EQ(live(configMap("a"))["data"], Json({{"kept", "1"}, {"theirs", "3"}}));
}

TEST_F(Apply, AppliesDefinitionsFirstAndWebhookConfigurationsLast) {
  const Json hooks = {{"apiVersion", "admissionregistration.k8s.io/v1"},
                      {"kind", "ValidatingWebhookConfiguration"},
                      {"metadata", {{"name", "a-" + ns}}}};
  install({hooks, deployment(), configMap("settings"), widgetCrd()});
  std::vector<std::string> applies = takeWrites();
  std::erase_if(applies, [](const std::string& write) {
    return write.find("fieldManager=crdsync&") == std::string::npos;
  });
  EXPECT_THAT(applies, testing::ElementsAre(HasSubstr(crdName), HasSubstr("/settings"), HasSubstr("/web?"),
                                            HasSubstr("/a-" + ns)));
}

TEST_F(Apply, FailsARejectedObjectAloneAndAtOnceWithTheServersReason) {
  install({configMap("bad"), configMap("good")});
  setSource({configMap("bad", {{"not a key", "x"}}), configMap("good", {{"key", "new"}}),
             configMap("typed", {{"key", 5}})});
  const Result result = apply();
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.err, Not(HasSubstr("retrying")));
  EXPECT_EQ(result.action("good"), "configured");
  EXPECT_THAT(result.message("bad"), HasSubstr("a valid config key"));
  EXPECT_THAT(result.message("typed"), HasSubstr("expected string"));
  EXPECT_EQ(annotation(configMap("bad"), "crdsync.io/state"), "Failed");
  EXPECT_THAT(eventsIn(ns), Contains("Failed bad"));

  const Result status = crdsync({"status", "-o", "json"});
  EXPECT_THAT(status, exitsWith(2));
  EXPECT_EQ(status.object("good")["state"], "Ready");
  EXPECT_EQ(status.object("bad")["state"], "Failed");
  EXPECT_THAT(status.message("typed"), HasSubstr("expected string"));

  install({configMap("bad"), configMap("good")});
  EXPECT_EQ(annotation(configMap("bad"), "crdsync.io/state"), "Ready");
  EXPECT_EQ(annotation(configMap("bad"), "crdsync.io/message"), "");
  EXPECT_THAT(crdsync({"status"}), exitsWith(0));
}

TEST_F(Apply, NeverShowsOrStoresASecretsValue) {
  install({secret({{"pin", "hunter2"}})});
  const std::string digest = annotation(secret({}), "crdsync.io/digest");
  std::string seen;
  for (const Json& value :
       {Json(86753091), Json::array({"hunter3"}), Json({{"inner", "hunter3"}}), Json("hunter3")}) {
    setSource({secret({{"pin", value}})});
    for (const char* format : {"text", "markdown"})
      seen += diff({"-o", format, "--log-level", "debug"}).everything();
    seen += crdsync({"render", "-f", source}).everything() + apply({"--log-level", "debug"}).everything();
    seen += live(secret({}))["metadata"].dump() + live(configMap("crdsync-default")).dump();
  }
  seen += kubectl({"get", "events", "-n", ns, "-o", "json"});
  for (const std::string& value :
       {std::string("hunter"), std::string("86753091"), toBase64("hunter").substr(0, 8)}) {
    EXPECT_THAT(seen, Not(HasSubstr(value)));
  }
  EXPECT_THAT(seen, HasSubstr("+  pin: (hidden, changed)"));

  remove(secret({}));
  install({secret({{"pin", "hunter2"}})});
  EXPECT_NE(annotation(secret({}), "crdsync.io/digest"), digest) << "the digest is not salted";
}

TEST_F(Apply, RefusesAWholeRevisionWithOneUnreadableFileAndRecordsIt) {
  GitRepo repo;
  repo.commit({{"a.yaml", configMap("a").dump()}});
  ASSERT_THAT(crdsync({"apply", "--repo", repo.path()}), exitsWith(0));
  const std::string broken =
      repo.commit({{"b.yaml", configMap("b").dump()}, {"c.yaml", "kind: X\nname: 'open\nmore: 1\n"}});
  const Result result = crdsync({"apply", "--repo", repo.path()});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.err, HasSubstr("c.yaml:2: "));
  EXPECT_EQ(live(configMap("b")), nullptr);
  EXPECT_THAT(crdsync({"status"}).out, HasSubstr("at revision " + broken + ": c.yaml:2"));
}

TEST_F(Apply, NamesBothFilesOfAnObjectThatTheDefaultNamespaceDefinesTwice) {
  setSource({configMap("a")});
  writeFile(source / "implicit.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
  const Result result = apply();
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("a.json:1"), HasSubstr("implicit.yaml:1")));
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Apply, WithIfAbsentCreatesWhatIsMissingAndChangesNothingElse) {
  const Json theirs = create(configMap("theirs", {{"key", "theirs"}}));
  setSource({configMap("theirs"), configMap("new")});
  const Result result = apply({"--if-absent"});
  EXPECT_EQ(result.action("new"), "created");
  EXPECT_EQ(result.action("theirs"), "skipped");
  EXPECT_EQ(live(theirs), theirs);

  install({annotated(configMap("new", {{"key", "changed"}}), "crdsync.io/apply", "if-absent")});
  EXPECT_EQ(live(configMap("new"))["data"]["key"], "value");
}

TEST_F(Apply, RemovesKeysThatEndInADashWhoeverSetThem) {
  install({configMap("a")});
  patch(configMap("a"),
        {{"metadata",
          {{"labels", {{"old", "1"}, {"kept", "1"}}}, {"annotations", {{"example.com/old", "1"}}}}}});
  setSource({annotated(labelled(configMap("a"), "old-", nullptr), "example.com/old-", "")});
  EXPECT_THAT(diff(), exitsWith(1));
  EXPECT_EQ(apply().action("a"), "configured");
  const Json metadata = live(configMap("a"))["metadata"];
  EXPECT_THAT(metadata.dump(), Not(HasSubstr("old")));
  EXPECT_EQ(metadata["labels"]["kept"], "1");
  takeWrites();
  EXPECT_EQ(apply().action("a"), "unchanged");
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Apply, DropsStatusAndServerMetadataOfAnExportedObject) {
  install({widgetCrd()});
  Json exported = live(widgetCrd());
  exported["metadata"]["uid"] = "00000000-0000-0000-0000-000000000000";
  exported["status"]["storedVersions"] = Json::array({"v0"});
  install({labelled(exported, "new", "label")});
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1"}));
}

TEST_F(Apply, FailsANameConflictAtOnce) {
  install({widgetCrd()});
  Json clash = crdOf("Gadget");
  clash["spec"]["names"]["kind"] = "Widget";
  setSource({clash});
  const Result result = apply({"--timeout", "8s"});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.message("gadgets." + group),
              testing::AllOf(HasSubstr("is already in use"), Not(HasSubstr("timed out"))));
  EXPECT_EQ(annotation(clash, "crdsync.io/state"), "Failed");
  EXPECT_THAT(crdsync({"wait", "gadgets." + group}).err, HasSubstr("is already in use"));
}

TEST_F(Apply, RetriesAnObjectUntilSomeoneElseInstallsItsCrd) {
  setSource({widget("early", {{"size", 1}}), configMap("a")});
  const Result early =
      timeOutSaying("the cluster does not serve the kind Widget",
                    [&](const std::string& timeout) { return apply({"--timeout", timeout}); });
  EXPECT_THAT(early.message("early"), testing::StartsWith("timed out after"));
  EXPECT_THAT(crdsync({"wait", crdName, "--timeout", "200ms"}), exitsWith(2));

  Process applying(program({"apply", "-f", source}));
  Process waiting(program({"wait", crdName}));
  ASSERT_TRUE(eventually([&] { return applying.err().find("is its CRD installed?") != std::string::npos; }));
  create(widgetCrd());
  EXPECT_THAT(applying.wait(std::chrono::seconds(30)).out, HasSubstr("created    Widget"));
  EXPECT_EQ(waiting.wait(std::chrono::seconds(30)).exitCode, 0);
}

TEST_F(Apply, IsNotHinderedByABrokenAggregatedApi) {
  const Json broken = {{"apiVersion", "apiregistration.k8s.io/v1"},
                       {"kind", "APIService"},
                       {"metadata", {{"name", "v1.broken." + group}}},
                       {"spec",
                        {{"group", "broken." + group},
                         {"version", "v1"},
                         {"groupPriorityMinimum", 100},
                         {"versionPriority", 100},
                         {"service", {{"namespace", ns}, {"name", "missing"}}}}}};
  create(broken);
  ASSERT_TRUE(eventually([&] {
    return errorOf([&] { admin.call({.path = "/apis/broken." + group + "/v1"}, {}); }).find("503") !=
           std::string::npos;
  }));
  setSource({widgetCrd(), widget("blue", {{"size", 1}})});
  EXPECT_THAT(apply(), exitsWith(0));
  remove(broken);
}

TEST_F(Apply, WarnsWithTheMissingRuleIfTheRecordCannotBeWritten) {
  setSource({widgetCrd()});
  const Json crds = rule("apiextensions.k8s.io", "customresourcedefinitions", {"get", "create", "patch"});
  const Result result =
      apply({"--kubeconfig", kubeconfigAllowing(Json::array({crds, rule("", "configmaps", {"get"})}))});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, HasSubstr(R"({apiGroups: [""], resources: ["configmaps"], verbs: ["create"]})"));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
}

TEST_F(Apply, KeepsItsRecordInANamespaceThatTheSourceCreates) {
  const std::string fresh = ns + "-own";
  install({{{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", fresh}}}}, widgetCrd()},
          {"-n", fresh});
  EXPECT_THAT(crdsync({"status", "-n", fresh}).out, HasSubstr("2 Ready"));
}

TEST_F(Apply, ShowsProgressOnATerminalOnly) {
  std::vector<Json> many;
  many.reserve(400);
  for (int index = 0; index < 400; ++index) many.push_back(configMap("n" + std::to_string(index)));
  setSource(many);
  Command onTerminal = program({"apply", "-f", source});
  onTerminal.arguments.insert(onTerminal.arguments.begin(),
                              {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"});
  EXPECT_THAT(mustRun(onTerminal), testing::ContainsRegex("\r\x1b\\[Kapplying: [0-9]+ of 400"));
  EXPECT_THAT(apply().everything(), Each(Not(testing::AnyOf('\r', '\x1b'))));
}

}  // namespace
}  // namespace crdsync::test
