#include <gmock/gmock.h>

#include "kube/api_error.h"
#include "kube/config.h"
#include "kube/credentials.h"
#include "kube/proxy.h"
#include "kube/watch.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Kubeconfig : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& content) {
    writeFile(folder.path() / name, content);
    return folder.path() / name;
  }
  std::string withUser(const std::string& user, const std::string& server = "https://a") {
    return file("config",
                "{current-context: c, contexts: [{name: c, context: {cluster: k, user: u}}], clusters: "
                "[{name: k, cluster: {server: '" +
                    server + "'}}], users: [{name: u, user: " + user + "}]}");
  }

  TemporaryFolder folder;
};

TEST_F(Kubeconfig, MergesAListWithTheFirstWinningAndPathsRelativeToEachFile) {
  const std::string first =
      file("a/config", "current-context: one\nclusters: [{name: k, cluster: {server: 'https://first'}}]");
  const std::string second = file("b/config", R"(
current-context: two
contexts:
- {name: one, context: {cluster: k, user: u, namespace: shop}}
- {name: two, context: {cluster: k}}
clusters: [{name: k, cluster: {server: 'https://second'}}]
users: [{name: u, user: {tokenFile: token}}])");
  const kube::Surroundings surroundings{
      .kubeconfigList = first + "::" + (folder.path() / "missing").string() + ":" + second};
  const kube::Config config = kube::loadConfig({}, surroundings);
  EXPECT_EQ(config.endpoint.url, "https://first");
  EXPECT_EQ(config.ns, "shop");
  EXPECT_EQ(config.user.token.file, folder.path() / "b/token");
  EXPECT_EQ(kube::loadConfig({.context = "two"}, surroundings).ns, "default");
  EXPECT_EQ(kube::loadConfig({.ns = "other"}, surroundings).ns, "other");
  EXPECT_THAT(errorOf([&] { kube::loadConfig({.context = "three"}, surroundings); }),
              HasSubstr("no context \"three\""));
}

TEST_F(Kubeconfig, ThatCannotBeUsedIsNeverReplacedByThePodsAccount) {
  kube::Surroundings pod{.serviceHost = "::1", .servicePort = "443", .serviceAccountFolder = folder.path()};
  file("ca.crt", "pem");
  file("namespace", "shop\n");
  EXPECT_EQ(kube::loadConfig({}, pod).endpoint.url, "https://[::1]:443");
  EXPECT_THAT(errorOf([&] { kube::loadConfig({.kubeconfig = folder.path() / "missing"}, pod); }),
              HasSubstr("No such file"));
  pod.kubeconfigList = file("broken", "a: [");
  EXPECT_THAT(errorOf([&] { kube::loadConfig({}, pod); }), HasSubstr("broken:1"));
  EXPECT_THAT(errorOf([] { kube::loadConfig({}, {}); }), HasSubstr("no cluster is configured"));
}

TEST_F(Kubeconfig, IsReadAsKubectlReadsIt) {
  const auto load = [&](const std::string& user, const std::string& server = "https://a") {
    return kube::loadConfig({.kubeconfig = withUser(user, server)}, {});
  };
  EXPECT_EQ(load("{}", "localhost:8001").endpoint.url, "http://localhost:8001");
  EXPECT_EQ(load("{token: t}", "api.example.com").endpoint.url, "https://api.example.com");
  EXPECT_EQ(load("{token: t, tokenFile: missing}").user.token.read(), "t");
  EXPECT_EQ(load("{client-certificate-data: YQ==, username: admin, password: old}").user.certificate.data,
            "a");
  EXPECT_THAT(errorOf([&] { load("{username: admin}"); }), HasSubstr("username is not supported"));

  EXPECT_EQ(load("{token: old, token: new}").user.token.data, "new");
  EXPECT_THAT(errorOf([&] { load("{token: a}}, {name: u, user: {token: b}"); }),
              HasSubstr("two different users named"));

  file("token", "t");
  file("namespace", "shop\n");
  const kube::Surroundings pod{
      .serviceHost = "::1", .servicePort = "443", .serviceAccountFolder = folder.path()};
  EXPECT_EQ(kube::loadConfig({.kubeconfig = withUser("{}")}, pod).ns, "shop");
}

TEST_F(Kubeconfig, NeverActsAsAnotherUserOrSendsATokenInTheClear) {
  EXPECT_THAT(errorOf([&] { kube::loadConfig({.kubeconfig = withUser("{token: t, as-groups: [g]}")}); }),
              HasSubstr("as-groups is not supported"));
  EXPECT_EQ(kube::loadConfig({.kubeconfig = withUser("{token: t}", "http://a")}).user.token.data, "");
  kube::CredentialCache forged(
      kube::loadConfig({.kubeconfig = withUser(R"({token: "t\r\nX-Header: 1"})")}).user);
  EXPECT_THAT(errorOf([&] { forged.current({}); }), HasSubstr("control character"));
}

TEST(ProxyVariables, SpareLoopbackAndWhatNoProxyNames) {
  const kube::ProxyVariables variables{"secure", "plain",
                                       "Example.com, .internal,10.96.0.0/12,fd00::/8,other:6443"};
  for (const char* host : {"localhost", "127.0.0.5", "::1", "example.com", "api.example.com", "a.internal",
                           "10.100.0.1", "fd00::1", "other"}) {
    EXPECT_EQ(variables.choose(true, host, 6443), "") << host;
  }
  for (const char* host : {"notexample.com", "internal", "10.112.0.1", "other"})
    EXPECT_EQ(variables.choose(true, host, 443), "secure") << host;
  EXPECT_EQ(variables.choose(false, "a", 80), "plain");
}

TEST(WatchDecoder, FindsTheEventsWhereverTheStreamIsCut) {
  const std::string stream = R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"2"}}}
{"type":"DELETED","object":{"metadata":{"resourceVersion":"3"}}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}
)";
  for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
    std::vector<bool> deleted;
    kube::WatchDecoder decoder("1", [&](const kube::WatchEvent& event) { deleted.push_back(event.deleted); });
    decoder.feed(stream.substr(0, cut));
    decoder.feed(stream.substr(cut));
    EXPECT_THAT(deleted, testing::ElementsAre(false, true));
    EXPECT_EQ(decoder.resourceVersion(), "9");
  }
  kube::WatchDecoder decoder("1", [](const kube::WatchEvent&) {});
  EXPECT_THROW(decoder.feed(R"({"type":"ERROR","object":{"code":410}})"
                            "\n"),
               kube::ApiError);
}

}  // namespace
}  // namespace crdsync::test
