#include <gmock/gmock.h>

#include "kube/discovery.h"
#include "kube/watch.h"
#include "support/api_client.h"
#include "support/control_plane.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class KubeClient : public testing::Test {
 protected:
  Json applyConfigMap(const std::string& name, const Json& data, const Json& labels = Json::object()) {
    return client.apply(configMaps.path("default", name),
                        {{"apiVersion", "v1"},
                         {"kind", "ConfigMap"},
                         {"metadata", {{"name", name}, {"labels", labels}}},
                         {"data", data}},
                        kube::View::Full, {});
  }

  ApiClient client{kube::loadConfig({.kubeconfig = ControlPlane::shared().file("kubeconfig")})};
  kube::Resource configMaps = kube::Resource::core("configmaps");
};

TEST_F(KubeClient, SendsEveryCharacterIntact) {
  const Json data = {{"text", "\x7f \xc2\x85 \xe2\x80\xa8 😀 \xef\xbb\xbf \xef\xbf\xbf \t\n\x01 / \\"}};
  EXPECT_EQ(applyConfigMap("characters", data)["data"], data);
}

TEST_F(KubeClient, TellsAMissingObjectFromAMissingResource) {
  EXPECT_EQ(client.get(configMaps.path("default", "no such?name"), {}), std::nullopt);
  EXPECT_THROW(client.get("/apis/none.example.com/v1/things/a", {}), kube::ApiError);
}

TEST_F(KubeClient, KeepsPagesSmallWhenObjectsAreLarge) {
  for (int index = 0; index < 8; ++index) {
    applyConfigMap("large-" + std::to_string(index), {{"text", std::string(900'000, 'x')}},
                   {{"size", "large"}});
  }
  std::vector<std::size_t> pages;
  client.list(configMaps.path("default"), {.labelSelector = "size=large"},
              [&](const Json& items) { pages.push_back(items.size()); }, {});
  EXPECT_EQ(std::accumulate(pages.begin(), pages.end(), std::size_t{0}), 8);
  EXPECT_THAT(pages, testing::Each(testing::Le(3)));
}

TEST_F(KubeClient, WatchesFromAListAndStopsAtOnce) {
  const std::string version =
      client.list(configMaps.path("default"), {.labelSelector = "watched"}, [](Json&) {}, {});
  applyConfigMap("watched", {{"a", "b"}}, {{"watched", "yes"}});
  client.remove(configMaps.path("default", "watched"), Json::object(), {});
  std::stop_source stop;
  const Deadline deadline(20s, stop.get_token());
  std::vector<bool> deletions;
  kube::WatchDecoder decoder(version, [&](const kube::WatchEvent& event) {
    deletions.push_back(event.deleted);
    if (event.deleted) stop.request_stop();
  });
  EXPECT_THROW(client.watch(configMaps.path("default"), {"watched"}, decoder, deadline.token()), Cancelled);
  EXPECT_THAT(deletions, testing::ElementsAre(false, true));
}

TEST_F(KubeClient, MapsKindsToResources) {
  kube::Discovery discovery(client);
  EXPECT_EQ(discovery.find({"apps", "v1"}, "Deployment", {})->path("shop", "web"),
            "/apis/apps/v1/namespaces/shop/deployments/web");
  EXPECT_EQ(discovery.find({"apps", "v1beta1"}, "Deployment", {}), std::nullopt);
  EXPECT_EQ(discovery.findInAnyVersion({"apps", "v1beta1"}, "Deployment", {})->api.version, "v1");
}

}  // namespace
}  // namespace crdsync::test
