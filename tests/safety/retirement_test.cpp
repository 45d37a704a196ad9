#include <atomic>

#include "core/parallel.h"
#include "support/api_proxy.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Retirement : public ClusterTest {
 protected:
  Retirement() { install({widgetCrd()}); }

  [[nodiscard]] Json crdWith(const std::vector<Json>& versions) const {
    Json crd = widgetCrd();
    crd["spec"]["versions"] = versions;
    return crd;
  }
  [[nodiscard]] Json onlyV2() const { return crdWith({versionOf("v2", true, defaultProperties())}); }

  void createWidgets(std::size_t count) {
    parallelFor(count, 4, [&](std::size_t index) {
      create(widget("w" + std::to_string(index), {{"color", "navy"}, {"size", index}}));
    });
  }

  void expectAllStoredAsV2(std::size_t count) {
    const std::vector<Json> stored = plane.storedObjects(group + "/widgets/");
    EXPECT_EQ(stored.size(), count);
    for (const Json& object : stored) {
      EXPECT_EQ(object["apiVersion"], group + "/v2");
      EXPECT_EQ(object["spec"]["color"], "navy");
      EXPECT_THAT(object["metadata"]["managedFields"].dump(), testing::Not(HasSubstr(group + "/v1")));
    }
    EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v2"}));
  }
};

TEST_F(Retirement, DropsAStoredVersionInOneApplyThatDiffShowsFirst) {
  createWidgets(3);
  patch(widget("w0", {}), {{"spec", {{"size", 7}}}}, "editor");
  setSource({onlyV2(), widget("listed", {{"color", "navy"}}, "v2")});
  const Result preview = diff();
  EXPECT_THAT(preview, exitsWith(1));
  EXPECT_THAT(preview.object(crdName)["steps"].dump(), HasSubstr("storedVersions"));

  const Result result = apply();
  ASSERT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.action(crdName), "configured");
  expectAllStoredAsV2(4);
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"].size(), 1);
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  EXPECT_EQ(create(widget("w0", {{"color", "teal"}}, "v2"))["spec"], Json({{"color", "teal"}, {"size", 7}}));
  takeWrites();
  EXPECT_EQ(apply().action(crdName), "unchanged");
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
}

TEST_F(Retirement, IsHeldBeforeAnythingIsWrittenIfItWouldLoseData) {
  createWidgets(1);
  const Json before = live(widget("w0", {}));
  setSource({crdWith({versionOf("v2", true, {{"size", {{"type", "integer"}}}})})});
  EXPECT_THAT(apply(), exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);
  EXPECT_EQ(live(before), before);
}

TEST_F(Retirement, RewritesManagedFieldsThatNameAVersionWhichWasNeverStored) {
  install({crdWith(
      {versionOf("v1", true, defaultProperties()), versionOf("v1beta1", false, defaultProperties())})});
  create(widget("w", {{"size", 1}}, "v1beta1"));
  install({widgetCrd()});
  EXPECT_EQ(create(widget("w", {{"size", 2}}))["spec"]["size"], 2);
}

TEST_F(Retirement, TrimsOnlyAfterACompletePassAndThenResumes) {
  createWidgets(20);
  setSource({onlyV2()});
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "^PATCH .*/widgets/w13\\?fieldManager", "fault": 403}])"_json);
  const Result stopped = apply({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})});
  EXPECT_THAT(stopped, exitsWith(2));
  EXPECT_THAT(stopped.message(crdName), HasSubstr(ns + "/w13"));
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1", "v2"}));
  EXPECT_NE(live(widget("w13", {})), nullptr);

  EXPECT_THAT(apply(), exitsWith(0));
  expectAllStoredAsV2(20);
}

TEST_F(Retirement, DoesNotStartIfAnObjectCannotBeRewritten) {
  createWidgets(20);
  setSource({onlyV2()});
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "^PATCH .*/widgets/w13\\b", "fault": 403}])"_json);
  const Result held = apply({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr(ns + "/w13"));
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1"}));
  // Without ratcheting, the objects must be valid in the new version, which is therefore added first.
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], plane.minor() < 30 ? 2 : 1);
}

TEST_F(Retirement, FinishesBesideAnObjectOfTheSourceThatIsRefused) {
  install({widgetCrd(), widget("listed", {{"size", 1}})});
  setSource({onlyV2(), widget("listed", {{"size", "big"}}, "v2")});
  const Result result = apply({"--timeout", "20s"});
  EXPECT_EQ(result.action(crdName), "configured");
  EXPECT_EQ(result.action("listed"), "failed");
  EXPECT_EQ(live(widget("listed", {}, "v2"))["spec"]["size"], 1);
  EXPECT_THAT(result.out, testing::Not(HasSubstr("timed out")));
}

TEST_F(Retirement, LosesNoWriteOfOthersMeanwhile) {
  createWidgets(30);
  setSource({onlyV2()});
  std::atomic<int> written = -1;
  std::jthread writer([&](const std::stop_token& stop) {
    for (int size = 100; !stop.stop_requested(); ++size) {
      for (const char* version : {"v1", "v2"}) {
        if (errorOf([&] { patch(widget("w5", {}, version), {{"spec", {{"size", size}}}}); }) != "no error")
          continue;
        written = size;
        break;
      }
    }
  });
  EXPECT_THAT(apply(), exitsWith(0));
  writer = {};
  expectAllStoredAsV2(30);
  EXPECT_EQ(live(widget("w5", {}, "v2"))["spec"]["size"], written.load());
}

TEST_F(Retirement, MigratesOnDemandUnlessThatWouldLoseData) {
  createWidgets(3);
  const Json sizeOnly = {{"size", {{"type", "integer"}}}};
  create(crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, sizeOnly)}));
  const Result lossy = crdsync({"migrate", crdName, "-o", "json"});
  EXPECT_THAT(lossy, exitsWith(3));
  EXPECT_THAT(lossy.message(crdName), HasSubstr(".spec.color"));

  create(crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, defaultProperties())}));
  EXPECT_THAT(crdsync({"migrate", crdName}).out, HasSubstr("migrated 3 objects to v2"));
  expectAllStoredAsV2(3);
  EXPECT_EQ(crdsync({"migrate", crdName, "-o", "json"}).action(crdName), "unchanged");
  EXPECT_THAT(crdsync({"migrate", "nothings." + group}), exitsWith(2));
}

}  // namespace
}  // namespace crdsync::test
