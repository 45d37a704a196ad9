#include <future>

#include "crdsync/crdsync.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Library : public ClusterTest {
 protected:
  static MemorySource inMemory(const std::vector<Json>& objects) {
    MemorySource memory;
    for (const Json& object : objects)
      memory.files.push_back({stringAt(object, "metadata", "name") + ".json", object.dump()});
    return memory;
  }

  Client client{{.kubeconfig = plane.file("kubeconfig"), .ns = ns}};
  Options shop{.name = "shop", .timeout = 60s};
};

TEST_F(Library, EnsuresACrdThatIsAbsentAndLeavesOneThatExists) {
  EXPECT_FALSE(client.hasKind(group + "/v1", "Widget"));
  ASSERT_EQ(client.ensureCrd(widgetCrd().dump()).objects.at(0).action, Action::Created);
  EXPECT_TRUE(client.hasKind(group + "/v1", "Widget"));
  EXPECT_FALSE(client.hasKind(group + "/v2", "Widget"));
  EXPECT_TRUE(client.hasKind("v1", "ConfigMap"));

  const Json spec = live(widgetCrd())["spec"];
  EXPECT_TRUE(client.ensureCrd(widgetCrd({{"other", {{"type", "string"}}}}).dump()).ok());
  EXPECT_EQ(live(widgetCrd())["spec"], spec);
}

TEST_F(Library, DestroysEachCrdThatItEnsuredButNotOneThatItFound) {
  create(crdOf("Gizmo"));
  for (const char* kind : {"Widget", "Gadget", "Gizmo"})
    ASSERT_TRUE(client.ensureCrd(crdOf(kind).dump(), shop).ok());
  EXPECT_TRUE(client.destroy(shop).ok());
  EXPECT_EQ(live(crdOf("Widget")), nullptr);
  EXPECT_EQ(live(crdOf("Gadget")), nullptr);
  EXPECT_NE(live(crdOf("Gizmo")), nullptr);
}

TEST_F(Library, ThrowsErrorForInputThatItCannotUse) {
  EXPECT_THAT(errorOf([&] { std::ignore = client.ensureCrd(configMap("a").dump()); }),
              HasSubstr("is not a CRD"));
  EXPECT_THAT(errorOf([&] { std::ignore = client.apply(MemorySource{{{"bad.yaml", "a: 'open"}}}); }),
              HasSubstr("bad.yaml:"));
  EXPECT_THAT(errorOf([&] { std::ignore = client.destroy({}); }), HasSubstr("--name"));
  EXPECT_EQ(live(configMap("a")), nullptr);
}

TEST_F(Library, WaitsForAKindThatSomeoneElseCreates) {
  EXPECT_FALSE(client.waitForKind(group + "/v1", "Widget", 200ms));
  auto waiting =
      std::async(std::launch::async, [&] { return client.waitForKind(group + "/v1", "Widget", 30s); });
  ASSERT_EQ(waiting.wait_for(200ms), std::future_status::timeout);
  create(widgetCrd());
  EXPECT_TRUE(waiting.get());
  EXPECT_TRUE(client.waitForCrds({crdName}, shop).ok());
}

TEST_F(Library, HoldsAChangeThatWouldLoseAValueUntilItIsAccepted) {
  ASSERT_TRUE(client.apply(inMemory({widgetCrd()}), shop).ok());
  create(widget("blue", {{"color", "blue"}}));
  const MemorySource colorless = inMemory({widgetCrd({{"size", {{"type", "integer"}}}})});
  EXPECT_EQ(client.diff(colorless, shop).exitCode(), 3);

  const Report report = client.apply(colorless, shop);
  EXPECT_FALSE(report.ok());
  EXPECT_EQ(report.objects.at(0).findings.at(0).affected, (Affected{1, {ns + "/blue"}, {{"someone", 1}}}));
  EXPECT_EQ(client.status(shop).objects.at(0).state, State::Held);
  shop.accept = {crdName + ":.spec.color"};
  EXPECT_EQ(client.apply(colorless, shop).objects.at(0).action, Action::Configured);
}

TEST_F(Library, DestroysACrdWithOtherPeoplesObjectsOnlyWhenThatIsConfirmed) {
  const Json kept = annotated(configMap("kept"), "crdsync.io/prune", "never");
  ASSERT_TRUE(client.apply(inMemory({widgetCrd(), configMap("a"), kept}), shop).ok());
  const Json foreign = create(widget("foreign", {{"color", "red"}}));
  EXPECT_EQ(client.previewDestroy(shop).exitCode(), 3);
  EXPECT_NE(live(configMap("a")), nullptr);

  EXPECT_EQ(client.destroy(shop).exitCode(), 3);
  EXPECT_NE(live(foreign), nullptr);
  EXPECT_EQ(live(configMap("a")), nullptr);

  shop.confirmDeletion = {crdName};
  EXPECT_TRUE(client.destroy(shop).ok());
  EXPECT_EQ(live(widgetCrd()), nullptr);
  EXPECT_NE(live(kept), nullptr);
}

TEST_F(Library, ThrowsCancelledWhenAWaitIsStopped) {
  const std::stop_source stop;
  auto kind = std::async(std::launch::async,
                         [&] { return client.waitForKind(group + "/v1", "Widget", 60s, stop.get_token()); });
  auto crds =
      std::async(std::launch::async, [&] { return client.waitForCrds({crdName}, shop, stop.get_token()); });
  ASSERT_EQ(kind.wait_for(200ms), std::future_status::timeout);
  stop.request_stop();
  ASSERT_EQ(kind.wait_for(5s), std::future_status::ready);
  EXPECT_THROW(kind.get(), Cancelled);
  EXPECT_THROW(crds.get(), Cancelled);
  EXPECT_THROW(std::ignore = client.apply(inMemory({configMap("a")}), shop, stop.get_token()), Cancelled);
  EXPECT_EQ(live(configMap("a")), nullptr);
}

TEST_F(Library, RepairsDriftUntilItsThreadIsStopped) {
  std::jthread agent(
      [&](const std::stop_token& stop) { client.run(inMemory({configMap("a")}), shop, {}, stop); });
  const auto exists = [&] { return !live(configMap("a")).is_null(); };
  ASSERT_TRUE(eventually(exists));
  remove(configMap("a"));
  EXPECT_TRUE(eventually(exists));
  agent.request_stop();
  agent.join();
  EXPECT_EQ(kubectl({"get", "lease", "crdsync-shop", "-n", ns, "-o", "jsonpath={.spec.holderIdentity}"}), "");
}

}  // namespace
}  // namespace crdsync::test
