#include <fmt/format.h>

#include <map>

#include "core/encoding.h"
#include "support/change_test.h"
#include "support/python_server.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kServiceAddress = "10.96.0.50";
constexpr const char* kPodAddress = "10.99.0.7";
constexpr int kPort = 9443;

/// A conversion webhook behind a Service. With no kube-proxy, it listens on the addresses of both.
class WebhookService : public ChangeTest {
 protected:
  static void SetUpTestSuite() {
    if (environmentVariable("CRDSYNC_ISOLATED").empty())
      throw Error("run this suite through scripts/lib/isolated");
    for (const char* address : {kServiceAddress, kPodAddress})
      mustRun({{"ip", "address", "add", address, "dev", "lo"}});
  }

  WebhookService() {
    const std::filesystem::path key = scratch.path() / "hooks.key";
    const std::filesystem::path certificate = scratch.path() / "hooks.crt";
    mustRun({{"openssl",
              "req",
              "-x509",
              "-newkey",
              "ec",
              "-pkeyopt",
              "ec_paramgen_curve:P-256",
              "-nodes",
              "-subj",
              "/CN=hooks",
              "-keyout",
              key,
              "-out",
              certificate,
              "-CA",
              plane.file("ca.crt"),
              "-CAkey",
              plane.file("ca.key"),
              "-addext",
              "subjectAltName=DNS:" + host}});
    for (const char* address : {kServiceAddress, kPodAddress})
      servers.try_emplace(address, "webhook.py",
                          std::vector<std::string>{certificate, key, std::to_string(kPort), address});
    install({widgetCrd()});
    create(blue);
    create(object("ServiceAccount", "default"));
    service["spec"] = {{"clusterIP", kServiceAddress}, {"ports", Json::array({{{"port", kPort}}})}};
    create(service);
  }
  void TearDown() override { remove(service); }

  [[nodiscard]] Json object(const std::string& kind, const std::string& name) const {
    return {{"apiVersion", "v1"}, {"kind", kind}, {"metadata", {{"name", name}, {"namespace", ns}}}};
  }
  void startPod() {
    Json pod = object("Pod", "hooks");
    pod["spec"] = json("{'containers': [{'name': 'hooks', 'image': 'none'}]}");
    create(pod);
    setStatus(pod, {{"podIP", kPodAddress}, {"podIPs", Json::array({{{"ip", kPodAddress}}})}});
    Json endpoints = object("Endpoints", "hooks");
    const Json address = {{"ip", kPodAddress},
                          {"targetRef", {{"kind", "Pod"}, {"namespace", ns}, {"name", "hooks"}}}};
    endpoints["subsets"] =
        Json::array({{{"addresses", Json::array({address})}, {"ports", Json::array({{{"port", kPort}}})}}});
    kubectl({"create"}, endpoints);
  }
  void proposeV2() {
    Json crd =
        crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, defaultProperties())});
    crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
    setSource({crd});
  }
  [[nodiscard]] std::vector<std::string> wiredTo(const std::string& path,
                                                 const std::string& ca = "ca.crt") const {
    return {"--webhook-service", fmt::format("{}/hooks:{}{}", ns, kPort, path), "--webhook-ca-file",
            plane.file(ca)};
  }

  std::string host = "hooks." + ns + ".svc";
  Json service = object("Service", "hooks");
  std::map<std::string, PythonServer> servers;
};

TEST_F(WebhookService, IsReachedThroughTheApiServersProxyFromOutside) {
  proposeV2();
  EXPECT_EQ(apply(wiredTo("/zero")).object(crdName)["state"], "Pending");
  startPod();
  EXPECT_THAT(holding(apply(wiredTo("/zero"))), ElementsAre("lost-in-conversion .spec.size"));
  EXPECT_THAT(apply(wiredTo("/same")), exitsWith(0));
  EXPECT_EQ(storageVersion(), "v2");
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);
}

TEST_F(WebhookService, StoresNothingThroughOneThatTheProxyReachesButTheServerDoesNotTrust) {
  startPod();
  proposeV2();
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(apply(wiredTo("/same", "client.crt")).message(crdName),
                HasSubstr("the API server can't call it"));
  EXPECT_EQ(storedAfterAWrite(blue)["apiVersion"], group + "/v1");
}

TEST_F(WebhookService, IsReachedByItsNameFromAPod) {
  const std::filesystem::path account = "/var/run/secrets/kubernetes.io/serviceaccount";
  writeFile(account / "token", readFile(plane.file("token")));
  writeFile(account / "ca.crt", readFile(plane.file("ca.crt")));
  writeFile(account / "namespace", ns);
  writeFile("/run/hosts", fmt::format("{} {}\n", kServiceAddress, host));
  mustRun({{"mount", "--bind", "/run/hosts", "/etc/hosts"}});
  proposeV2();
  std::vector<std::string> arguments = wiredTo("/zero");
  arguments.insert(arguments.begin(), {"apply", "-f", source, "-o", "json"});
  Command inPod = programCommand(arguments);
  inPod.environment["KUBERNETES_SERVICE_HOST"] = "127.0.0.1";
  inPod.environment["KUBERNETES_SERVICE_PORT"] = std::to_string(plane.apiPort());
  EXPECT_THAT(holding(runProgram(inPod)), ElementsAre("lost-in-conversion .spec.size"));
  EXPECT_THAT(servers.at(kPodAddress).lines(), testing::IsEmpty());
}

}  // namespace
}  // namespace crdsync::test
