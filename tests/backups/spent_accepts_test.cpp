#include "support/api_proxy.h"
#include "support/backup_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Accepts : public BackupTest {
 protected:
  Accepts() { installWithBlue(); }

  static Json saying(const std::string& accept, const Json& crd) {
    return annotated(crd, "crdsync.io/accept", accept);
  }
  void annotateLive(const std::string& accept) {
    patch(widgetCrd(), {{"metadata", {{"annotations", {{"crdsync.io/accept", accept}}}}}});
  }
  [[nodiscard]] bool reaches(const std::string& state) {
    return eventually([&] { return annotation(widgetCrd(), "crdsync.io/state") == state; });
  }
  Json shorter = withProperty("color", json("{'type': 'string', 'maxLength': 3}"));
};

TEST_F(Accepts, InTheManifestAreSpentAndCanBeRenewed) {
  install({saying(".spec.color", shorter)});
  setSource({saying(".spec.color", withoutColor())});
  for (const Result& held : {diff(), apply()}) {
    EXPECT_THAT(held, exitsWith(3));
    EXPECT_THAT(held.message(crdName), HasSubstr("change it to .spec.color@2"));
  }
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
  const Result renewed = applying({saying(".spec.color@2", withoutColor())});
  EXPECT_THAT(renewed, exitsWith(0));
  EXPECT_THAT(renewed.err, testing::Not(HasSubstr("matches no finding")));
}

TEST_F(Accepts, DoNotCoverTheSameChangeTwiceUnlessTheyLeftAndCameBack) {
  const Json removal = saying(".spec.color", withoutColor());
  install({removal});
  install({saying(".spec.color", widgetCrd())});
  createWhole(blue);
  EXPECT_THAT(applying({removal}), exitsWith(3));
  install({widgetCrd()});
  EXPECT_THAT(applying({removal}), exitsWith(0));
}

TEST_F(Accepts, ThatLeftTheManifestUnusedCoverNothing) {
  install({saying(".spec.color", widgetCrd())});
  EXPECT_THAT(applying({withoutColor()}), exitsWith(3));
}

TEST_F(Accepts, WorkOnTheLiveCrdOnce) {
  annotateLive(".spec.color");
  EXPECT_THAT(applying({shorter}), exitsWith(0));
  EXPECT_THAT(applying({withoutColor()}), exitsWith(3));
  annotateLive(".spec.color@2");
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Accepts, InAnAgentsSettingsAreSpentButThoseOfOneCommandAreNot) {
  setSource({shorter});
  {
    Agent agent(program(plus({"run", "-f", source, "--interval", "100ms"}, accepting())));
    ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="success"})") >= 1; }));
    writeFile(source / (crdName + ".json"), withoutColor().dump());
    ASSERT_TRUE(reaches("Held"));
    EXPECT_THAT(annotation(widgetCrd(), "crdsync.io/message"), HasSubstr(crdName + ":.spec.color@2"));
    agent.terminate();
  }
  EXPECT_THAT(apply(accepting()), exitsWith(0));
}

TEST_F(Accepts, CoverAChangeThatIsCutOffBetweenItsPhases) {
  annotateLive(".spec.color");
  // The manifest's own annotation replaces the live one at the first write.
  setSource({saying(".spec.other", crdWith({versionOf("v2", true, sizeOnly())}))});
  ApiProxy proxy(plane);
  proxy.setFaults(Json::array({{{"match", "^PATCH .*/widgets/blue(?!.*dryRun)"}, {"fault", 403}}}));
  EXPECT_THAT(apply({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}), exitsWith(2));
  ASSERT_EQ(storageVersion(), "v2");
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v2"));
  EXPECT_EQ(backups().size(), 1);
}

}  // namespace
}  // namespace crdsync::test
