#include <fmt/format.h>

#include "core/encoding.h"
#include "core/text.h"
#include "support/api_proxy.h"
#include "support/cluster_test.h"
#include "support/connect_proxy.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ClusterAccess : public ClusterTest {
 protected:
  ClusterAccess() { setSource({configMap("a")}); }

  Result applyWith(const Json& user, const Json& cluster = Json::object()) {
    return apply({"--kubeconfig", kubeconfigWith(user, cluster), "--timeout", "10s"});
  }

  /// Makes NAME.crt and NAME.key, and returns NAME. An empty `issuer` means self-signed.
  std::string issue(const std::string& name, const std::string& subject, const std::string& issuer,
                    const std::string& extension) {
    std::string stem = scratch.path() / name;
    std::vector<std::string> arguments = {
        "openssl", "req",     "-x509",       "-newkey", "ec",          "-pkeyopt", "ec_paramgen_curve:P-256",
        "-nodes",  "-keyout", stem + ".key", "-out",    stem + ".crt", "-subj",    subject,
        "-addext", extension};
    if (!issuer.empty())
      arguments.insert(arguments.end(), {"-CA", issuer + ".crt", "-CAkey", issuer + ".key"});
    mustRun({.arguments = arguments});
    return stem;
  }

  /// A credential plugin that prints the file "reply", and adds its KUBERNETES_EXEC_INFO to the file "calls".
  Json plugin(const Json& status) {
    setPluginReply(status);
    return {{"exec",
             {{"apiVersion", "client.authentication.k8s.io/v1"},
              {"command", "sh"},
              {"provideClusterInfo", true},
              {"args",
               Json::array({"-c", R"(echo "$KUBERNETES_EXEC_INFO" >>"$FOLDER/calls"; cat "$FOLDER/reply")"})},
              {"env", Json::array({{{"name", "FOLDER"}, {"value", scratch.path()}}})}}}};
  }
  void setPluginReply(const Json& status) {
    writeFile(scratch.path() / "reply", Json({{"kind", "ExecCredential"}, {"status", status}}).dump());
  }
  std::size_t pluginCalls() { return split(trim(readFile(scratch.path() / "calls")), '\n').size(); }

  std::string contentOf(const std::string& file) { return readFile(plane.file(file)); }
};

TEST_F(ClusterAccess, TakesTokensAndCertificatesInlineOrFromFiles) {
  const Json inlineCa = {{"certificate-authority", nullptr},
                         {"certificate-authority-data", toBase64(contentOf("ca.crt"))}};
  EXPECT_THAT(applyWith({{"token", trim(contentOf("token"))}}, inlineCa), exitsWith(0));
  EXPECT_THAT(
      applyWith({{"client-certificate", plane.file("client.crt")}, {"client-key", plane.file("client.key")}}),
      exitsWith(0));
  EXPECT_THAT(applyWith({{"client-certificate-data", toBase64(contentOf("client.crt"))},
                         {"client-key-data", toBase64(contentOf("client.key"))}}),
              exitsWith(0));
  EXPECT_THAT(applyWith({{"token", "wrong-token"}}).err,
              testing::AllOf(HasSubstr("401"), Not(HasSubstr("retrying")), Not(HasSubstr("wrong-token"))));
  EXPECT_THAT(
      applyWith({{"client-certificate", plane.file("client.crt")}, {"client-key", plane.file("server.key")}})
          .err,
      HasSubstr("client key"));
  EXPECT_THAT(applyWith({{"tokenFile", plane.file("token")}, {"as", "nobody"}}).message("a"),
              HasSubstr("User \"nobody\" cannot"));
}

TEST_F(ClusterAccess, UsesThePodsServiceAccount) {
  const std::filesystem::path account = scratch.path() / "account";
  writeFile(account / "token", tokenWith(Json::array({rule("", "namespaces", {"get"})})));
  writeFile(account / "ca.crt", contentOf("ca.crt"));
  writeFile(account / "namespace", ns);
  const kube::Config config = kube::loadConfig({}, {.serviceHost = "127.0.0.1",
                                                    .servicePort = std::to_string(plane.apiPort()),
                                                    .serviceAccountFolder = account});
  EXPECT_EQ(config.ns, ns);
  ApiClient client(config);
  EXPECT_TRUE(client.get("/api/v1/namespaces/" + ns, {}));
}

TEST_F(ClusterAccess, TrustsTheConfiguredCaAloneEvenIfTheSystemTrustsAnother) {
  const std::string stranger = issue("stranger", "/CN=stranger", "", "keyUsage=keyCertSign");
  const auto withSystemTrust = [&](const Json& ca) {
    Command command = program(
        {"apply", "-f", source, "--kubeconfig", kubeconfigWith(nullptr, {{"certificate-authority", ca}})});
    command.environment["SSL_CERT_FILE"] = plane.file("ca.crt");
    return runProgram(command);
  };
  const Result refused = withSystemTrust(stranger + ".crt");
  EXPECT_THAT(refused, exitsWith(2));
  EXPECT_THAT(refused.err, HasSubstr("can't trust"));
  EXPECT_THAT(takeRequests(), testing::IsEmpty());
  EXPECT_THAT(withSystemTrust(nullptr), exitsWith(0));
  EXPECT_THAT(applyWith(nullptr, {{"certificate-authority", nullptr}}).err, HasSubstr("can't trust"));
  EXPECT_THAT(applyWith(nullptr, {{"certificate-authority", plane.file("token")}}).err,
              HasSubstr("no PEM certificate"));
  EXPECT_THAT(applyWith(nullptr, {{"certificate-authority", nullptr}, {"insecure-skip-tls-verify", true}}),
              exitsWith(0));
}

TEST_F(ClusterAccess, ChecksTheNameAgainstTheSansAloneAndTakesAnIntermediateAsCa) {
  const std::string intermediate =
      issue("intermediate", "/CN=intermediate", plane.file("ca"), "keyUsage=keyCertSign");
  const ApiProxy proxy(
      plane, {.certificate = issue("leaf", "/CN=127.0.0.1", intermediate, "subjectAltName=DNS:front.test")});
  Json cluster = {{"server", proxy.url()}, {"certificate-authority", intermediate + ".crt"}};
  EXPECT_THAT(applyWith(nullptr, cluster).err, HasSubstr("IP address mismatch"));
  cluster["tls-server-name"] = "other.test";
  EXPECT_THAT(applyWith(nullptr, cluster).err, HasSubstr("hostname mismatch"));
  cluster["tls-server-name"] = "front.test";
  EXPECT_THAT(applyWith(nullptr, cluster), exitsWith(0));
}

TEST_F(ClusterAccess, ReachesAServerOverIpv6AndUnderAPathPrefix) {
  const ApiProxy proxy(plane, {.host = "::1", .pathPrefix = "/k8s/clusters/c-1"});
  EXPECT_THAT(applyWith(nullptr, {{"server", proxy.url()}}), exitsWith(0));
  EXPECT_THAT(applyWith(nullptr, {{"server", proxy.url() + "/"}}), exitsWith(0));
  EXPECT_NE(live(configMap("a")), nullptr);
}

TEST_F(ClusterAccess, GoesThroughTheProxyOfTheKubeconfigOrTheEnvironment) {
  const ConnectProxy proxy("bot:p@ss");
  const std::string target = fmt::format("kubernetes.test:{}", plane.apiPort());
  const std::string proxyUrl = fmt::format("http://bot:p%40ss@127.0.0.1:{}", proxy.port());
  EXPECT_THAT(applyWith(nullptr, {{"server", "https://" + target}, {"proxy-url", proxyUrl}}), exitsWith(0));
  EXPECT_THAT(proxy.tunnels(), testing::Contains(target));

  const std::size_t before = proxy.tunnels().size();
  Command command =
      program({"status", "--kubeconfig", kubeconfigWith(nullptr, {{"server", "https://" + target}})});
  command.environment["https_proxy"] = proxyUrl;
  EXPECT_THAT(runProgram(command), exitsWith(0));
  EXPECT_GT(proxy.tunnels().size(), before);
}

TEST_F(ClusterAccess, FollowsNoRedirect) {
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "^PATCH", "fault": 302}])"_json);
  EXPECT_THAT(applyWith(nullptr, {{"server", proxy.url()}}).message("a"), HasSubstr("HTTP 302"));
  EXPECT_THAT(proxy.seen("/redirected"), testing::IsEmpty());
}

TEST_F(ClusterAccess, RunsACredentialPluginOnceUntilItsTokenExpires) {
  const std::string token = trim(contentOf("token"));
  const auto inSeconds = [](int seconds) {
    return formatTimestamp(std::chrono::system_clock::now() + std::chrono::seconds(seconds));
  };
  const Json user = plugin({{"token", token}, {"expirationTimestamp", inSeconds(3)}});
  ApiClient client(kube::loadConfig({.kubeconfig = kubeconfigWith(user)}));
  client.send({.path = "/api"}, {});
  client.send({.path = "/api"}, {});
  EXPECT_EQ(pluginCalls(), 1);
  EXPECT_EQ(Json::parse(readFile(scratch.path() / "calls"))["spec"]["cluster"]["server"], plane.url());

  setPluginReply(
      {{"clientCertificateData", contentOf("client.crt")}, {"clientKeyData", contentOf("client.key")}});
  const auto whoAmI = [&] {
    return stringAt(client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", Json::object(), {}),
                    "status", "userInfo", "username");
  };
  EXPECT_TRUE(eventually([&] { return whoAmI() == "certificate-admin"; }));
  EXPECT_EQ(pluginCalls(), 2);
}

TEST_F(ClusterAccess, APluginsPromptIsShownAndItGetsATerminalIfThereIsOne) {
  Json user = plugin({{"token", trim(contentOf("token"))}});
  user["exec"]["args"][1] =
      R"(echo Sign in at the portal >&2; test -t 0 && echo "$KUBERNETES_EXEC_INFO" >"$FOLDER/calls"; cat "$FOLDER/reply")";
  EXPECT_THAT(applyWith(user).err, HasSubstr("Sign in at the portal"));
  user["exec"]["interactiveMode"] = "Always";
  EXPECT_THAT(applyWith(user).everything(), HasSubstr("needs a terminal"));

  Command command = program({"apply", "-f", source, "--kubeconfig", kubeconfigWith(user)});
  command.arguments.insert(command.arguments.begin(),
                           {"python3", "-c", "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)"});
  EXPECT_THAT(runProgram(command), exitsWith(0));
  EXPECT_EQ(Json::parse(readFile(scratch.path() / "calls"))["spec"]["interactive"], true);
}

TEST_F(ClusterAccess, RetriesACutConnectionThoughItVerifiesNoCertificate) {
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "PATCH", "fault": "cut", "times": 1}])"_json);
  const Result result = applyWith(
      {{"token", trim(contentOf("token"))}},
      {{"server", proxy.url()}, {"certificate-authority", nullptr}, {"insecure-skip-tls-verify", true}});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.everything(), Not(HasSubstr("can't trust")));
}

TEST_F(ClusterAccess, TrustsTheSystemsCasOnlyIfTheKubeconfigNamesNone) {
  const auto withSystemCa = [&](const Json& ca) {
    Command command =
        program({"apply", "-f", source, "--kubeconfig",
                 kubeconfigWith({{"token", trim(contentOf("token"))}}, {{"certificate-authority", ca}})});
    command.environment["SSL_CERT_FILE"] = plane.file("ca.crt").string();
    return runProgram(command);
  };
  EXPECT_THAT(withSystemCa(nullptr), exitsWith(0));
  EXPECT_THAT(withSystemCa(issue("other", "/CN=other", "", "basicConstraints=CA:TRUE") + ".crt").err,
              HasSubstr("can't trust"));
}

TEST_F(ClusterAccess, SaysWhyACredentialPluginFailed) {
  EXPECT_THAT(applyWith(plugin(Json::object())).err, HasSubstr("printed no ExecCredential"));
  EXPECT_THAT(
      applyWith({{"exec", {{"command", "no-such-plugin"}, {"installHint", "Get it from the shop."}}}}).err,
      HasSubstr("Get it from the shop."));
}

}  // namespace
}  // namespace crdsync::test
