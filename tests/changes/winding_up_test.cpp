#include "support/api_proxy.h"
#include "support/change_test.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// crdsync is killed in the middle of a change, and the CRD then leaves the source.
class WindingUp : public ChangeTest {
 protected:
  void SetUp() override {
    install({widgetCrd(), other});
    create(plain);
  }

  /// Kills an apply of `crd` once the CRD's notes hold `note`. No object is rewritten meanwhile.
  void abandon(const Json& crd, const std::string& note) {
    setSource({crd, other});
    proxy.setFaults(Json::array({{{"match", "fieldManager=crdsync-migration$"}, {"fault", "stall"}}}));
    {
      const Process killed(program({"apply", "-f", source, "--kubeconfig", throughProxy}));
      ASSERT_TRUE(
          eventually([&] { return annotation(crd, "crdsync.io/upgrade").find(note) != std::string::npos; }));
    }
    proxy.setFaults(Json::array());
    // Or the next run would wait for it to expire.
    kubectl({"delete", "lease", "-n", ns, "crdsync-default"});
    setSource({other});
  }
  void abandonMigration() { abandon(onlyV2, "retiring"); }
  bool takesAColor() {
    return eventually([&] { return errorOf([&] { create(blue); }) == "no error"; }) &&
           live(blue)["spec"] == blue["spec"];
  }

  Json other = configMap("other");
  Json plain = widget("plain", {{"size", 7}});
  Json onlyV2 = labelled(crdWith({versionOf("v2", true, sizeOnly())}), "team", "shop");
  ApiProxy proxy{plane};
  std::string throughProxy = kubeconfigWith(nullptr, {{"server", proxy.url()}});
  std::vector<std::string> pruning = {"--name", "default", "--prune"};
};

TEST_F(WindingUp, UnservesTheVersionThatWasToGoAndLetsTheChangeResume) {
  abandonMigration();
  const Json before = stored();
  const Result preview = diff();
  EXPECT_THAT(preview, exitsWith(1));
  EXPECT_THAT(preview.message(crdName), HasSubstr("no longer serves v1"));
  const Result wound = apply();
  EXPECT_THAT(wound, exitsWith(0));
  EXPECT_EQ(wound.action(crdName), "configured");
  EXPECT_THAT(wound.message(crdName), HasSubstr("no longer serves v1"));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
  EXPECT_EQ(live(onlyV2)["metadata"]["labels"]["team"], "shop");
  EXPECT_EQ(stored(), before);
  EXPECT_THAT(crdsync({"status"}).out, HasSubstr("left the source in the middle of a change"));

  takeWrites();
  EXPECT_TRUE(apply().object(crdName).is_null());
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  install({onlyV2, other});
  EXPECT_EQ(live(onlyV2)["spec"]["versions"], onlyV2["spec"]["versions"]);
  EXPECT_EQ(annotation(onlyV2, "crdsync.io/message"), "");
  EXPECT_EQ(stored()["apiVersion"], group + "/v2");
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(WindingUp, RemovesAFenceEvenIfTheDeletionIsHeld) {
  abandon(widgetCrd(sizeOnly()), "fenced");
  const Result held = apply(pruning);
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), testing::AllOf(HasSubstr("--confirm-deletion"), HasSubstr("winds up")));
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], widgetCrd()["spec"]["versions"]);
  EXPECT_TRUE(takesAColor());
}

TEST_F(WindingUp, ComesBeforeTheCrdLeavesTheSet) {
  abandon(annotated(widgetCrd(sizeOnly()), "crdsync.io/prune", "never"), "fenced");
  EXPECT_THAT(crdsync({"delete", "--name", "default"}), exitsWith(0));
  EXPECT_FALSE(live(widgetCrd())["metadata"].contains("labels"));
  EXPECT_TRUE(takesAColor());
}

TEST_F(WindingUp, KeepsAVersionThatAToolHasBegunToApplyThrough) {
  abandonMigration();
  applyAs("kustomize-controller", plain);
  EXPECT_THAT(holding(diff()), ElementsAre("version-in-use"));
  EXPECT_THAT(holding(apply()), ElementsAre("version-in-use"));
  EXPECT_THAT(servedVersions(), ElementsAre("v2", "v1"));
  EXPECT_THAT(crdsync({"status"}), exitsWith(3));
  const Result accepted = apply({"--accept", crdName + ":version-in-use"});
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_THAT(accepted.everything(), Not(HasSubstr("matches no finding")));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
}

TEST_F(WindingUp, LeavesACrdThatIsPausedOrThatAnotherToolHasAppliedSince) {
  abandonMigration();
  patch(onlyV2, {{"metadata", {{"annotations", {{"crdsync.io/paused", "true"}}}}}});
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(servedVersions(), ElementsAre("v2", "v1"));
  patch(onlyV2, {{"metadata", {{"annotations", {{"crdsync.io/paused", nullptr}}}}}});
  applyAs("helm", crdWith({versionOf("v1", true, defaultProperties()), versionOf("v2", false, sizeOnly())}));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(servedVersions(), ElementsAre("v1", "v2"));
}

TEST_F(WindingUp, IsNotUpToAnotherSourceOfTheSetUnlessThatPrunes) {
  abandonMigration();
  const std::string elsewhere = scratch.path() / "elsewhere.json";
  writeFile(elsewhere, other.dump());
  for (int run = 0; run < 2; ++run) {
    const Result result = crdsync({"apply", "-f", elsewhere, "-o", "json"});
    EXPECT_THAT(result, exitsWith(0));
    EXPECT_THAT(result.message(crdName), HasSubstr("Apply its manifest again"));
    EXPECT_THAT(servedVersions(), ElementsAre("v2", "v1"));
  }
  EXPECT_THAT(crdsync({"apply", "-f", elsewhere, "--name", "default", "--prune"}), exitsWith(3));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
}

TEST_F(WindingUp, IsStillUpToItsOwnSourceAfterAnother) {
  abandonMigration();
  writeFile(scratch.path() / "elsewhere.json", other.dump());
  EXPECT_THAT(crdsync({"apply", "-f", scratch.path() / "elsewhere.json"}), exitsWith(0));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
}

TEST_F(WindingUp, SaysThatItsRoleCannotReadTheCrd) {
  abandonMigration();
  const Result result = apply(
      {"--kubeconfig", kubeconfigAllowing({rule("", "*", {"*"}), rule("coordination.k8s.io", "*", {"*"})})});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.message(crdName), HasSubstr("can't tell whether a change of it is unfinished"));
}

TEST_F(WindingUp, IsTriedAgainAfterAFaultOfItsReadOrItsWrite) {
  abandonMigration();
  proxy.setFaults(Json::array({{{"match", "^GET .*/" + crdName}, {"fault", "500"}, {"times", 1}},
                               {{"match", "^PATCH .*/" + crdName}, {"fault", "cut"}, {"times", 1}}}));
  EXPECT_THAT(apply({"--kubeconfig", throughProxy}), exitsWith(0));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
}

TEST_F(WindingUp, KeepsARevealedFieldAndJudgesItsRemovalAnew) {
  createWhole(blue);
  applyElsewhere(widgetCrd(sizeOnly()));
  install({widgetCrd(sizeOnly()), other});
  abandon(withProperty("color", {{"type", "integer"}}), "revealedFields");
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(holding(applying({widgetCrd(sizeOnly()), other})), ElementsAre("field-removed .spec.color"));
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);
}

}  // namespace
}  // namespace crdsync::test
