#include "core/encoding.h"
#include "kube/discovery.h"
#include "kubectl/parity_test.h"

namespace crdsync::test {
namespace {

using Results = ParityTest;

TEST_F(Results, ANullIsNotSet) {
  const Json settings =
      object("v1", "ConfigMap", "settings",
             "{'data': {'empty': null, 'full': 'a'}, 'metadata': {'annotations': {'flag': null}}}");
  expectToConverge(
      {deployment("{}", "{'resources': {'limits': {'cpu': null, 'memory': '1Gi'}}, 'env': null}"), settings});
  EXPECT_EQ(liveContainer()["resources"]["limits"], json("{'memory': '1Gi'}"));
  EXPECT_EQ(live(settings)["data"], json("{'full': 'a'}"));
  EXPECT_EQ(live(settings)["metadata"]["annotations"]["flag"], "");
}

TEST_F(Results, ANullStaysWhereTheSchemaMakesItAValue) {
  const Json crd = widgetCrd(json(
      R"({'tags': {'type': 'array', 'items': {'type': 'string'}}, 'limit': {'type': 'integer', 'nullable': true},
      'counts': {'type': 'object', 'additionalProperties': {'type': 'integer'}}, 'values': {'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}})"));
  const Json spec = json(
      "{'tags': null, 'limit': null, 'counts': {'a': null, 'b': 1}, 'values': {'probe': null}, 'unknown': "
      "null}");
  const Json stored = json("{'limit': null, 'counts': {'b': 1}, 'values': {'probe': null}}");
  install({crd, widget("beside", spec)});
  EXPECT_EQ(live(widget("beside", {}))["spec"], stored);
  expectToConverge({widget("alone", spec)});
  EXPECT_EQ(live(widget("alone", {}))["spec"], stored);
}

TEST_F(Results, AnAggregatedRoleKeepsItsRules) {
  Json whole = json("{'apiVersion': 'rbac.authorization.k8s.io/v1', 'kind': 'ClusterRole', 'rules': []}");
  Json part = labelled(whole, "part-of", ns);
  whole["metadata"]["name"] = ns;
  whole["aggregationRule"]["clusterRoleSelectors"][0]["matchLabels"]["part-of"] = ns;
  part["metadata"]["name"] = ns + "-part";
  part["rules"].push_back(rule("", "pods", {"get"}));
  install({whole, part});
  {
    const Process aggregator(controller("clusterrole-aggregation-controller"));
    ASSERT_TRUE(eventually([&] { return live(whole)["rules"] == part["rules"]; }, std::chrono::minutes(2)));
  }
  expectSettled();
  install({labelled(whole, "edited", "yes"), part});
  EXPECT_EQ(live(whole)["rules"], part["rules"]);
}

TEST_F(Results, APlaceholderYieldsToAControllerButNotToAnEditOrInAPolicy) {
  const Json secret =
      object("v1", "Secret", "tls", "{'type': 'kubernetes.io/tls', 'data': {'tls.crt': '', 'tls.key': ''}}");
  const Json role = object("rbac.authorization.k8s.io/v1", "Role", "none", "{'rules': []}");
  install({secret, role});
  patch(secret, {{"data", {{"tls.crt", toBase64("issued")}}}}, "certificate-controller");
  expectSettled();
  patch(secret, {{"data", {{"tls.key", toBase64("typed")}}}}, "kubectl-edit");
  patch(role, {{"rules", Json::array({rule("", "secrets", {"get"})})}}, "some-controller");
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(secret)["data"], Json({{"tls.crt", toBase64("issued")}, {"tls.key", ""}}));
  EXPECT_TRUE(live(role)["rules"].empty());
}

TEST_F(Results, GitCanEmptyAValueThatAScriptOnceSetToo) {
  create(configMap("access", {{"allow", "all"}}));
  install({configMap("access", {{"allow", "all"}})});
  install({configMap("access", {{"allow", ""}})});
  EXPECT_EQ(live(configMap("access"))["data"]["allow"], "");
}

TEST_F(Results, APlaceholderYieldsInAnAtomicListAndInASecretWithoutOwners) {
  const Json disks = widget("disks", json("{'disks': [{'name': 'a', 'id': ''}]}"));
  const Json secret = object("v1", "Secret", "generated", "{'data': {'key': ''}}");
  install({widgetCrd(json("{'disks': {'type': 'array', 'items': {'type': 'object', 'additionalProperties': "
                          "{'type': 'string'}}}}")),
           disks, secret});
  patch(disks, json("{'spec': {'disks': [{'name': 'a', 'id': 'vol-1'}]}}"), "operator");
  patch(secret, json("{'data': {'key': 'YQ=='}}"), "generator");
  patch(secret, json("{'metadata': {'managedFields': [{}]}}"));
  EXPECT_THAT(apply().message("disks"),
              HasSubstr("these fields keep the values that a controller has set: .spec.disks"));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(disks)["spec"]["disks"][0]["id"], "vol-1");
  EXPECT_EQ(live(secret)["data"]["key"], "YQ==");
  install({widget("disks", json("{'disks': [{'id': ''}]}"))});
  EXPECT_FALSE(live(disks)["spec"]["disks"][0].contains("name"));
}

TEST_F(Results, AnEmptyAtomicMapYieldsToo) {
  const Json waiting = widget("waiting", json("{'ref': {}}"));
  install({widgetCrd(json("{'ref': {'type': 'object', 'x-kubernetes-map-type': 'atomic', "
                          "'additionalProperties': {'type': 'string'}}}")),
           waiting});
  patch(waiting, json("{'spec': {'ref': {'name': 'found'}}}"), "operator");
  expectSettled();
}

TEST_F(Results, ABareMapKeepsWhatWasPutIntoItByHand) {
  kubectl({"create", "secret", "generic", "login", "--from-literal=password=typed", "-n", ns});
  const Json secret = object("v1", "Secret", "login", "{'data': null}");
  Json web = deployment("{}", "{'env': null}");
  web["spec"]["template"]["metadata"]["annotations"] = nullptr;
  install({secret, web});
  kubectl({"rollout", "restart", "deployment/web", "-n", ns});
  kubectl({"set", "env", "deployment/web", "DEBUG=1", "-n", ns});
  expectSettled();
  EXPECT_EQ(live(secret)["data"]["password"], toBase64("typed"));
}

TEST_F(Results, ANullClearsAHandEditButNotAControllersValue) {
  Json wanted = deployment("{'minReadySeconds': null}");
  wanted["spec"]["template"]["spec"]["nodeSelector"] = nullptr;
  install({wanted});
  patch(wanted, json("{'spec': {'template': {'spec': {'nodeSelector': {'disk': 'fast'}}}}}"),
        "kubectl-patch");
  patch(wanted, json("{'spec': {'minReadySeconds': 5}}"), "tuner");
  expectToConverge({wanted});
  EXPECT_FALSE(live(wanted)["spec"]["template"]["spec"].contains("nodeSelector"));
  EXPECT_EQ(live(wanted)["spec"]["minReadySeconds"], 5);
}

TEST_F(Results, AJobThatGoesBeforeItsTtlCouldRunsAgain) {
  Json retried = job("example.com/migrate:1");
  retried["spec"]["ttlSecondsAfterFinished"] = 86400;
  install({retried});
  kubectl({"delete", "job", "once", "-n", ns});
  EXPECT_EQ(apply().action("once"), "created");
}

TEST_F(Results, TheDiffShowsWhatTakesARemovedFieldsPlace) {
  install({deployment("{'replicas': 6}")});
  setSource({deployment()});
  for (const std::string& kubeconfig : {plane.file("kubeconfig").string(),
                                        kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list"})}))})
    EXPECT_THAT(crdsync({"diff", "-f", source, "--kubeconfig", kubeconfig}).out,
                AllOf(HasSubstr("-  replicas: 6"), HasSubstr("+  replicas: 1")));
}

TEST_F(Results, ATokenFollowsItsAccount) {
  const auto tokenOf = [&](const std::string& name) {
    return annotated(
        object("v1", "Secret", name + "-token", "{'type': 'kubernetes.io/service-account-token'}"),
        "kubernetes.io/service-account.name", name);
  };
  std::vector<Json> objects;
  for (int number = 0; number < 10; ++number) {
    const std::string name = "robot" + std::to_string(number);
    objects.insert(objects.end(), {object("v1", "ServiceAccount", name), tokenOf(name)});
  }
  install(objects);
  const auto revisionOf = [&](const Json& one) {
    return std::stol(stringAt(live(one), "metadata", "resourceVersion"));
  };
  for (std::size_t index = 0; index < objects.size(); index += 2)
    EXPECT_LT(revisionOf(objects[index]), revisionOf(objects[index + 1]));

  setSource({tokenOf("stranger")});
  timeOutSaying("waiting for its ServiceAccount",
                [&](const std::string& timeout) { return apply({"--timeout", timeout}); });
  EXPECT_TRUE(live(tokenOf("stranger")).is_null());
}

TEST_F(Results, AJobThatItsTtlRemovedRunsAgainOnlyWhenItsManifestChanges) {
  const auto expiring = [&](const std::string& image) {
    Json whole = job(image);
    whole["spec"]["ttlSecondsAfterFinished"] = 0;
    return whole;
  };
  const auto expire = [&] { kubectl({"delete", "job", "once", "-n", ns}); };
  install({expiring("example.com/migrate:1")});
  expire();
  expectSettled();
  EXPECT_THAT(crdsync({"status"}).out, HasSubstr("the Job has run"));

  const Agent agent(program({"run", "-f", source, "--interval", "100ms"}));
  const auto passes = [&] { return agent.metric(R"(crdsync_passes_total{result="success"})"); };
  ASSERT_TRUE(eventually([&] { return passes() >= 1; }));
  EXPECT_TRUE(live(job("")).is_null());
  writeFile(source / "once.json", expiring("example.com/migrate:2").dump());
  ASSERT_TRUE(eventually([&] { return passes() >= 2 && !live(job("")).is_null(); }));
  const double before = passes();
  expire();
  ASSERT_TRUE(eventually([&] { return passes() > before; }));
  EXPECT_TRUE(live(job("")).is_null());
}

TEST_F(Results, LocalConfigIsNotApplied) {
  const char* mark = "config.kubernetes.io/local-config";
  install({annotated(configMap("setters"), mark, "true"), annotated(configMap("real"), mark, "false")});
  EXPECT_TRUE(live(configMap("setters")).is_null());
  EXPECT_FALSE(live(configMap("real")).is_null());
}

TEST_F(Results, TheServerSaysWhichKindsAreBuiltIn) {
  install({widgetCrd()});
  kube::Connection connection(
      kube::loadConfig({.kubeconfig = kubeconfigAllowing(Json::array({rule("", "pods", {"get"})}))}));
  kube::Reader reader(connection);
  kube::Discovery discovery(reader);
  EXPECT_TRUE(discovery.find({group, "v1"}, "Widget", {}).value().custom);
  EXPECT_FALSE(discovery.find({"events.k8s.io", "v1"}, "Event", {}).value().custom);
  EXPECT_THAT(applying({object("events.k8s.io/v1alpha9", "Event", "old")}).message("old"),
              Not(HasSubstr("CRD")));
}

}  // namespace
}  // namespace crdsync::test
