#include <fmt/format.h>
#include <iostream>

#include "support/backup_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Audit : public BackupTest {
 protected:
  /// As an account that may only get and list.
  Result audit(const std::vector<std::string>& flags = {}) {
    if (reader_.empty()) reader_ = kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list"})}));
    return crdsync(plus({"audit", crdName, "-o", "json", "--kubeconfig", reader_}, flags));
  }
  /// Waits until the audit has exactly this finding, and returns it.
  Json onlyFinding(const std::string& name) {
    Json findings;
    EXPECT_TRUE(eventually([&] {
      const Result result = audit();
      findings = result.object(crdName)["findings"];
      return result.exitCode == 1 && findings.size() == 1 && findings[0]["rule"] == name;
    })) << findings;
    return findings[0];
  }
  /// Runs the finding's command, after which the audit must find nothing.
  void expectMendedBy(const Json& finding) {
    const std::string path = fmt::format("{}:{}:{}", binaryDir().string(),
                                         tool("kubectl").parent_path().string(), environmentVariable("PATH"));
    mustRun({.arguments = {"sh", "-c", stringAt(finding, "fix")},
             .environment = {{"PATH", path}, {"KUBECONFIG", plane.file("kubeconfig").string()}},
             .folder = scratch.path()});
    EXPECT_TRUE(eventually([&] { return audit().exitCode == 0; })) << audit().out;
  }
  void installElsewhere(const Json& crd, const Json& object) {
    applyElsewhere(crd);
    createWhole(object);
  }

  Json v1 = versionOf("v1", true, defaultProperties());
  Json v2 = versionOf("v2", false, defaultProperties());

 private:
  std::string reader_;
};

TEST_F(Audit, FindsNothingInASoundCrdAndOnlyReads) {
  installElsewhere(widgetCrd(), blue);
  const Result result = audit();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.json()["verdict"], "unchanged");
  EXPECT_EQ(result.json()["examined"], 1);
  EXPECT_EQ(result.json()["cluster"], "test");
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Audit, NeverTakesWhatItCannotReadForSound) {
  installElsewhere(widgetCrd(), blue);
  const Result result =
      audit({"--kubeconfig",
             kubeconfigAllowing(Json::array({rule("apiextensions.k8s.io", "*", {"get", "list"})}))});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.message(crdName), HasSubstr("not examined"));
  EXPECT_THAT(crdsync({"audit", "missing." + group}), exitsWith(2));
}

TEST_F(Audit, FindsAStaleStoredVersionWhichMigrateAllMends) {
  installElsewhere(widgetCrd(), blue);
  applyElsewhere(crdOf("Gadget"));
  std::swap(v1["storage"], v2["storage"]);
  applyElsewhere(crdWith({v1, v2}));
  EXPECT_EQ(onlyFinding("stale-stored-version")["fix"], "crdsync migrate " + crdName);
  EXPECT_THAT(split(audit({"-o", "text"}).out, '\n').at(1),
              HasSubstr("1 CRD  The upgrade that drops an old version will be refused"));

  const Result preview = crdsync({"migrate", "--all", "--dry-run", "-o", "json"});
  EXPECT_THAT(preview.message(crdName), HasSubstr("would rewrite every object as v2"));
  EXPECT_EQ(preview.object("gadgets." + group), nullptr);
  EXPECT_THAT(crdsync({"migrate", crdName, "--dry-run"}), exitsWith(1));
  EXPECT_EQ(stored()["apiVersion"], group + "/v1");
  EXPECT_EQ(crdsync({"migrate", "--all", "-o", "json"}).action(crdName), "configured");
  EXPECT_THAT(audit(), exitsWith(0));
  EXPECT_THAT(crdsync({"migrate"}), exitsWith(2));
}

TEST_F(Audit, FindsManagedFieldsThatNameAVersionWhichIsGone) {
  installElsewhere(crdWith({v1, v2}), widget("blue", {{"size", 1}}, "v2"));
  applyElsewhere(crdWith({v1}));
  const Json finding = onlyFinding("stale-version-reference");
  EXPECT_EQ(finding["affected"]["managers"], Json({{"someone", 1}}));
  ASSERT_TRUE(eventually([&] {
    return errorOf([&] { admin.dryApply(pathOf(blue), blue, kube::View::Full, {}); }) != "no error";
  }));
  expectMendedBy(finding);
  EXPECT_EQ(applyAs("other", blue)["spec"], blue["spec"]);
}

TEST_F(Audit, FindsAnOwnerThatIsNamedInAVersionWhichIsGone) {
  blue["metadata"]["ownerReferences"] =
      json("[{'apiVersion': 'apps/v1beta1', 'kind': 'Deployment', 'name': 'shop', 'uid': '1'}]");
  installElsewhere(widgetCrd(), blue);
  expectMendedBy(onlyFinding("stale-version-reference"));
  EXPECT_EQ(live(blue)["metadata"]["ownerReferences"][0]["apiVersion"], "apps/v1");
}

TEST_F(Audit, FindsInvalidObjectsAndShowsNoValue) {
  installElsewhere(widgetCrd(), blue);
  for (const char* rule : {"'maxLength': 3", "'x-kubernetes-validations': [{'rule': 'size(self) < 4'}]"}) {
    applyElsewhere(withProperty("color", json(std::string("{'type': 'string', ") + rule + "}")));
    const Json finding = onlyFinding("object-invalid");
    EXPECT_EQ(finding["path"], ".spec.color");
    EXPECT_EQ(finding["affected"]["objects"], Json::array({ns + "/blue"}));
    EXPECT_THAT(finding.dump(), Not(HasSubstr("navy")));
  }
}

TEST_F(Audit, FindsHiddenValuesAndBringsThemBack) {
  installElsewhere(widgetCrd(), blue);
  applyElsewhere(withoutColor());
  expectMendedBy(onlyFinding("hidden-values"));
  EXPECT_TRUE(eventually([&] { return live(blue)["spec"] == blue["spec"]; }));
}

TEST_F(Audit, FindsWhoStillUsesADeprecatedVersion) {
  v2["deprecated"] = true;
  applyElsewhere(crdWith({v1, v2}));
  createWhole(widget("blue", {{"size", 1}}, "v2"), "helm");
  EXPECT_THAT(stringAt(onlyFinding("version-in-use"), "message"),
              AllOf(HasSubstr("Helm"), HasSubstr("deprecated")));
}

TEST_F(Audit, FindsAWebhookThatIsDownOrWhoseCaExpires) {
  WebhookServer webhook(plane);
  const auto makeCa = [&](const std::string& file, const char* days) {
    mustRun({.arguments = {"openssl", "x509", "-in", plane.file("ca.crt"), "-key", plane.file("ca.key"),
                           "-days", days, "-out", scratch.path() / file}});
  };
  makeCa("expiring.crt", "3");
  makeCa("NEW-CA.crt", "300");
  Json crd = converting({v1, v2}, webhook.url("/same"));
  crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] =
      toBase64(readFile(scratch.path() / "expiring.crt"));
  installElsewhere(crd, blue);
  const Json expiring = onlyFinding("conversion-broken");
  EXPECT_THAT(stringAt(expiring, "message"), HasSubstr("expires"));
  expectMendedBy(expiring);
  webhook.stop();
  EXPECT_THAT(stringAt(onlyFinding("conversion-broken"), "message"),
              HasSubstr("fails when the API server calls it"));
  remove(blue);
}

TEST_F(Audit, FindsWhatHelmUninstallDeletesEvenIfItWasMarkedByHand) {
  const std::filesystem::path chart = scratch.path() / "chart";
  const auto helm = [&](const std::vector<std::string>& arguments) {
    mustRun({.arguments =
                 plus(plus({tool("helm")}, arguments), {"-n", ns, "--kubeconfig", plane.file("kubeconfig")}),
             .environment = {{"HOME", scratch.path().string()}}});
  };
  writeFile(chart / "Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
  writeFile(chart / "templates/widgets.yaml", widgetCrd().dump());
  writeFile(chart / "templates/gadgets.yaml",
            annotated(crdOf("Gadget"), "helm.sh/resource-policy", "keep").dump());
  helm({"install", "shop", chart});
  EXPECT_THAT(crdsync({"audit", "gadgets." + group}), exitsWith(0));
  kubectl({"annotate", "crd", crdName, "helm.sh/resource-policy=keep"});
  EXPECT_THAT(stringAt(onlyFinding("deleted-with-release"), "message"), HasSubstr(ns + "/shop"));
  helm({"uninstall", "shop"});
  EXPECT_TRUE(eventually([&] { return live(widgetCrd()).is_null(); }));
}

class AuditAtScale : public BackupTest {};

TEST_F(AuditAtScale, StaysSmallAndShowsProgress) {
  constexpr std::uint32_t kObjectsPerCrd = 50;
  const std::uint32_t crds = setting("CRDSYNC_AUDIT_CRDS", 20);
  installWithBlue();
  const Json pattern = stored();
  std::vector<std::string> names;
  for (std::uint32_t number = 0; number < crds; ++number) {
    const std::string kind = fmt::format("Kind{}x", number);
    const Json crd =
        crdOf(kind, json("{'color': {'type': 'string', 'maxLength': 3}, 'size': {'type': 'integer'}}"));
    create(crd);
    Json object = pattern;
    object["kind"] = kind;
    multiply(object, kObjectsPerCrd + 1, stringAt(crd, "spec", "names", "plural"));
    names.push_back(stringAt(crd, "metadata", "name"));
  }
  ASSERT_THAT(crdsync(plus({"wait", "--timeout", "10m"}, names)), exitsWith(0));
  Command command = program(plus({"audit", "-o", "json", "--timeout", "10m"}, names));
  command.arguments.insert(command.arguments.begin(), {"time", "--quiet", "--format=%e\n%M"});
  const Result result = runProgram(command);
  const std::vector<std::string> lines = split(trim(result.err), '\n');
  const double seconds = std::stod(lines.at(lines.size() - 2));
  EXPECT_EQ(result.json()["examined"], crds * kObjectsPerCrd);
  EXPECT_TRUE(kSanitized || std::stol(lines.back()) < 64L * 1024) << lines.back();
  EXPECT_TRUE(seconds < 15 || result.err.find("auditing CRDs: ") != std::string::npos);
  std::cout << crds << " CRDs: " << seconds << " s, " << lines.back() << " KiB resident\n" << result.err;
}

TEST_F(Audit, ForgetsAHiddenValueOnceAWriteHasErasedIt) {
  installElsewhere(widgetCrd(), blue);
  applyElsewhere(withoutColor());
  onlyFinding("hidden-values");
  EXPECT_TRUE(eventually([&] {
    storedAfterAWrite(blue);
    return audit().exitCode == 0;
  }));
}

}  // namespace
}  // namespace crdsync::test
