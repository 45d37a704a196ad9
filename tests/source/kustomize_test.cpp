#include <csignal>

#include "snapshots.h"
#include "support/git_server.h"

namespace crdsync::source {
namespace {

std::string configMap(const std::string& name) {
  return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n";
}

class Kustomize : public testing::Test {
 protected:
  void SetUp() override {
    repo.commit({{"base/kustomization.yaml", "resources: [map.yaml]\n"},
                 {"base/map.yaml", configMap("settings")},
                 {"envs/prod/kustomization.yml", "namePrefix: prod-\nresources:\n- ../../base # shared\n"}});
  }

  static std::string rendered(Reader& reader) {
    const Files files = contentsOf(reader.poll({}));
    EXPECT_EQ(files.size(), 1);
    return files.begin()->second;
  }

  void setOverlay(const std::string& content) { repo.commit({{"envs/prod/kustomization.yml", content}}); }

  ScopedVariable path{"PATH",
                      test::tool("kustomize").parent_path().string() + ":" + environmentVariable("PATH")};
  test::GitRepo repo;
  TemporaryFolder cache;
  GitSource source{.url = repo.path(), .path = "envs/prod", .cacheDir = cache.path()};
};

TEST_F(Kustomize, RendersAnOverlayFromGitWithItsBaseOutsideThePath) {
  EXPECT_EQ(readOnce(source), (Files{{"envs/prod/kustomization.yml", configMap("prod-settings")}}));
  EXPECT_EQ(entriesIn(cache.path()), 0);
}

TEST_F(Kustomize, RendersAFolderAgainOnlyWhenItOrABaseChanges) {
  const auto reader = openReader(FileSource{{repo.path() / "envs/prod"}});
  EXPECT_EQ(rendered(*reader), configMap("prod-settings"));
  {
    const ScopedVariable noPrograms("PATH", "");
    EXPECT_FALSE(reader->poll({}));
  }
  writeFile(repo.path() / "base/map.yaml", configMap("other"));
  EXPECT_EQ(rendered(*reader), configMap("prod-other"));
}

TEST_F(Kustomize, IsNotTakenToHaveSucceededInAProgramThatIgnoresSigchld) {
  setOverlay("resources: [missing.yaml]\n");
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  const std::string failure = pollFailure(source);
  static_cast<void>(std::signal(SIGCHLD, before));
  EXPECT_THAT(failure, HasSubstr("SIGCHLD"));
}

TEST_F(Kustomize, UsesKubectlInsteadAndSaysSoIfThereIsNeither) {
  const TemporaryFolder programs;
  const ScopedVariable onlyThese("PATH", programs.path());
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("later: "), HasSubstr("needs kustomize or kubectl")));
  create_symlink(test::tool("kubectl"), programs.path() / "kubectl");
  EXPECT_EQ(rendered(*reader), configMap("prod-settings"));
}

TEST_F(Kustomize, FollowsLinksWithinTheRepositoryOnly) {
  std::filesystem::create_symlink("../base", repo.path() / "envs/linked");
  setOverlay("resources: [../linked]\n");
  EXPECT_EQ(rendered(*openReader(source)), configMap("settings"));
  create_symlink(repo.path() / "base", repo.path() / "envs/prod/absolute");
  setOverlay("resources: [absolute]\n");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("revision: "), HasSubstr("leaves the repository")));
}

TEST_F(Kustomize, RefusesABaseOutsideTheRepository) {
  writeFiles(cache.path() / "beside",
             {{"kustomization.yaml", "resources: [a.yaml]\n"}, {"a.yaml", configMap("a")}});
  setOverlay("resources: [../../../../beside]\n");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("revision: "), HasSubstr("outside the repository")));
}

TEST_F(Kustomize, SaysWhatFailedWithoutQuotingSecrets) {
  const Files causes = {
      {"secretGenerator:\n- name: s\n  literals: [hunter2]\n", "not of the form key=value"},
      {"patches:\n- patch: 'password: hunter2'\n", "a patch is malformed"},
      {"resources: [typo.yaml]\n", "at typo.yaml: a listed file or folder does not exist"},
      {"resorces: []\n", "unknown field"},
      {"resources: [../../base, ../../base/map.yaml]\n", "defined twice (ConfigMap settings)"},
      {"helmCharts:\n- name: chart\n", "it uses helmCharts"}};
  for (const auto& [overlay, cause] : causes) {
    setOverlay(overlay);
    EXPECT_THAT(pollFailure(source), AllOf(StartsWith("revision: envs/prod/kustomization.yml: "),
                                           HasSubstr(cause), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(Kustomize, TriesAgainIfARemoteBaseStallsOrFails) {
  test::GitHttpServer server(repo.path(), test::GitHttpServer::Scheme::Http);
  const ScopedVariable direct("no_proxy", "127.0.0.1");
  setOverlay("resources: ['" + server.url() + "//base?ref=main']\n");
  server.setFault(test::GitHttpServer::Fault::Stall);
  EXPECT_THAT(pollFailure(*openGitReader(source, {.kustomize = 200ms})),
              AllOf(StartsWith("soon: "), HasSubstr("did not finish within")));
  server.setFault(test::GitHttpServer::Fault::Unavailable);
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("soon: "), HasSubstr("could not be fetched")));
  server.setFault(test::GitHttpServer::Fault::None);
  EXPECT_EQ(rendered(*reader), configMap("settings"));
}

TEST_F(Kustomize, NeverTakesTheFilesOfAKustomizationForPlainManifests) {
  repo.commit({{"plain.yaml", "1"}});
  source = {.url = repo.path(), .exclude = {"kustomization.*"}};
  EXPECT_THAT(pollFailure(source), HasSubstr("base holds a kustomization"));
  source.exclude = {"envs", "base/*"};
  EXPECT_EQ(readOnce(source), (Files{{"plain.yaml", "1"}}));
}

TEST_F(Kustomize, RendersThoseBelowTheRootBesidePlainFilesAndNothingThatTheyRead) {
  repo.commit(
      {{"plain.yaml", "1"},
       {"shared/extra.yaml", configMap("extra")},
       {"apps/kustomization.yaml", "resources: [../shared/extra.yaml]\n"},
       {"apps/unlisted.yaml", configMap("unlisted")},
       {"part/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"}});
  const Files expected = {{"plain.yaml", "1"},
                          {"apps/kustomization.yaml", configMap("extra")},
                          {"envs/prod/kustomization.yml", configMap("prod-settings")}};
  EXPECT_EQ(readOnce(GitSource{.url = repo.path()}), expected);
  EXPECT_EQ(readOnce(FileSource{{repo.path()}}), expected);
}

TEST_F(Kustomize, ReadsNoFileOutsideTheSourceForAnOverlay) {
  writeFile(cache.path() / "private.yaml", configMap("private"));
  setOverlay("resources: [../../base/map.yaml, " + (cache.path() / "private.yaml").string() + "]\n");
  EXPECT_THAT(pollFailure(source), HasSubstr("a file lies outside the folder"));
}

TEST(HelmChart, BelowTheRootIsRefusedWithAdviceButItsCrdsFolderIsRead) {
  const TemporaryFolder folder;
  writeFiles(folder.path(), {{"chart/Chart.yaml", ""}, {"chart/crds/a.yaml", "1"}});
  EXPECT_THAT(pollFailure(FileSource{{folder.path()}}),
              HasSubstr("is a Helm chart: to take its CRDs, point -f at it"));
  EXPECT_EQ(readOnce(FileSource{{folder.path() / "chart/crds"}}), (Files{{"a.yaml", "1"}}));
}

}  // namespace
}  // namespace crdsync::source
