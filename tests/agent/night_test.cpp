#include <map>

#include "support/agent_test.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;

/// What someone needs who is woken by a hold.
class AtNight : public AgentTest {
 protected:
  [[nodiscard]] Result waitFor(const std::string& revision, const std::string& name,
                               const std::string& timeout = "60s") const {
    return crdsync({"wait", name, "--revision", revision, "--timeout", timeout, "-o", "json"});
  }
};

TEST_F(AtNight, StatusWaitAndTheMetricsNameWhatIsHeld) {
  const std::string gadgets = "gadgets." + group;
  const std::string good = commit({widgetCrd(), crdOf("Gadget")});
  const Agent agent(following());
  EXPECT_THAT(waitFor(good.substr(0, 8), crdName), exitsWith(0));
  create(widget("blue", {{"color", "navy"}}));

  const std::string bad = commit({withoutColor(), crdOf("Gadget")});
  EXPECT_THAT(waitFor(bad, crdName), exitsWith(3));
  const std::string later = commit({withoutColor(), crdOf("Gadget"), configMap("a")});
  EXPECT_THAT(waitFor(later, gadgets), exitsWith(0));
  EXPECT_THAT(waitFor(later, crdName), exitsWith(3));
  // The old pods may restart meanwhile.
  EXPECT_THAT(waitFor(good, crdName), exitsWith(0));
  const Result served = crdsync({"wait", crdName, "-o", "json"});
  EXPECT_THAT(served, exitsWith(0));
  EXPECT_EQ(served.object(crdName)["state"], "Held");
  EXPECT_THAT(waitFor("0123456789", crdName, "2s"), exitsWith(2));
  EXPECT_THAT(waitFor("main", crdName).err, HasSubstr("the id of a commit"));

  const Result status = crdsync({"status", "-o", "json"});
  EXPECT_EQ(status.json()["revision"], good);
  EXPECT_EQ(status.json()["attemptedRevision"], later);
  EXPECT_EQ(status.object(crdName)["blockedSince"], bad);
  EXPECT_EQ(status.object(crdName)["findings"][0]["affected"]["objects"], Json::array({ns + "/blue"}));
  EXPECT_THAT(crdsync({"status"}).out,
              AllOf(HasSubstr("held since commit " + bad.substr(0, 12)), HasSubstr("by manager: someone 1")));
  const std::string series = R"(crdsync_crd_blocked{crd=")" + crdName + R"(",state="Held"})";
  EXPECT_EQ(agent.metric(series), 1);

  patch(widget("blue", {}), {{"spec", {{"color", nullptr}}}});
  const std::string last = commit({withoutColor(), crdOf("Gadget")});
  EXPECT_TRUE(eventually([&] { return waitFor(last, crdName).exitCode == 0; }));
  EXPECT_THAT(waitFor(bad, crdName), exitsWith(3));
  EXPECT_TRUE(eventually([&] { return agent.metric(series) == -1; }));
  EXPECT_THAT(waitFor(repo.commit({{"broken.json", "{"}}), crdName).message(crdName),
              HasSubstr("the commit is refused"));
}

TEST_F(AtNight, AFindingNamesAsManyObjectsAsAskedAndCountsAllByManager) {
  install({widgetCrd()});
  for (int number = 0; number < 25; ++number) {
    const Json object = widget("w" + std::to_string(number), {{"size", 1}});
    create(object);
    patch(object, {{"spec", {{"color", "navy"}}}}, number < 3 ? "painter" : "robot");
  }
  setSource({withoutColor()});
  for (const auto& [flag, named] : std::map<std::string, std::size_t>{{"20", 20}, {"0", 0}, {"all", 25}}) {
    const Json affected = diff({"--affected", flag}).object(crdName)["findings"][0]["affected"];
    EXPECT_THAT(affected["objects"], SizeIs(named));
    EXPECT_EQ(affected["managers"], Json({{"painter", 3}, {"robot", 22}}));
  }
  EXPECT_THAT(diff({"--affected", "all", "-o", "text"}).out, HasSubstr(ns + "/w9; by manager"));
  EXPECT_THAT(diff({"--affected", "-1"}), exitsWith(2));
}

}  // namespace
}  // namespace crdsync::test
