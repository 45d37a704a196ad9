#include "core/input_limits.h"
#include "snapshots.h"

namespace crdsync::source {
namespace {

class LocalGit : public testing::Test {
 protected:
  void link(const std::string& name, const std::string& target) {
    create_directories((repo.path() / name).parent_path());
    std::filesystem::create_symlink(target, repo.path() / name);
    repo.commit();
  }

  std::string revisionAt(const std::string& ref) {
    return openReader(GitSource{.url = repo.path(), .ref = ref})->poll({})->revision;
  }

  test::GitRepo repo;
  GitSource source{.url = repo.path()};
};

TEST_F(LocalGit, ReadsTheCommitAndNotTheWorkingTree) {
  const std::string commit = repo.commit({{"crds/a.yaml", "1"}, {"crds/.b.yaml", ""}, {"c.yaml", ""}});
  writeFiles(repo.path(), {{"crds/a.yaml", "uncommitted"}});
  source = {.url = "file://" + repo.path().string(), .path = "./crds/"};
  const auto snapshot = openReader(source)->poll({});
  EXPECT_EQ(contentsOf(snapshot), (Files{{"crds/a.yaml", "1"}}));
  EXPECT_EQ(snapshot->revision, commit);
  EXPECT_EQ(snapshot->files[0].fingerprint, repo.git({"rev-parse", "HEAD:crds/a.yaml"}));
}

TEST_F(LocalGit, TakesAnyRevisionThatGitTakes) {
  const std::string first = repo.commit();
  repo.git({"tag", "--annotate", "--message=v1", "v1"});
  repo.git({"update-ref", "refs/remotes/origin/main", first});
  const std::string second = repo.commit();
  for (const std::string& ref :
       std::vector<std::string>{"v1", "origin/main", "HEAD~1", first, first.substr(0, 8)}) {
    EXPECT_EQ(revisionAt(ref), first) << ref;
  }
  EXPECT_EQ(revisionAt("main"), second);
}

TEST_F(LocalGit, FollowsNewCommitsRewindsAndADeletedBranch) {
  const std::string first = repo.commit({{"a.yaml", "1"}});
  source.ref = "main";
  const auto reader = openReader(source);
  EXPECT_EQ(reader->poll({})->revision, first);
  EXPECT_FALSE(reader->poll({}));
  const std::string empty = repo.commit();
  repo.git({"gc", "--quiet"});
  EXPECT_EQ(reader->poll({})->revision, empty);
  repo.git({"reset", "--hard", first});
  EXPECT_EQ(reader->poll({})->revision, first);
  repo.git({"branch", "--move", "other"});
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("later: "), HasSubstr("main")));
}

TEST_F(LocalGit, ReadsALinkedWorktreeABareRepositoryAndAShallowClone) {
  const std::string first = repo.commit({{"a.yaml", "1"}});
  repo.commit({{"a.yaml", "2"}});
  const TemporaryFolder other;
  repo.git({"worktree", "add", "--detach", other.path() / "linked", first});
  repo.git({"clone", "--bare", ".", other.path() / "bare"});
  repo.git({"clone", "--depth=1", "file://" + repo.path().string(), other.path() / "shallow"});
  EXPECT_EQ(readOnce(GitSource{.url = other.path() / "linked"}), (Files{{"a.yaml", "1"}}));
  EXPECT_EQ(readOnce(GitSource{.url = other.path() / "linked", .ref = "main"}), (Files{{"a.yaml", "2"}}));
  EXPECT_EQ(readOnce(GitSource{.url = other.path() / "bare"}), (Files{{"a.yaml", "2"}}));
  EXPECT_EQ(readOnce(GitSource{.url = other.path() / "shallow"}), (Files{{"a.yaml", "2"}}));
}

TEST_F(LocalGit, ReadsARepositoryOfAnotherUser) {
  repo.commit({{"a.yaml", "1"}});
  permissions(repo.path(), std::filesystem::perms::all);
  const Unprivileged user;
  EXPECT_EQ(readOnce(source), (Files{{"a.yaml", "1"}}));
}

TEST_F(LocalGit, DoesNotTakeAFolderForTheRepositoryAroundIt) {
  repo.commit({{"x/a.yaml", "1"}});
  EXPECT_THAT(pollFailure(GitSource{.url = repo.path() / "x"}), HasSubstr("top of a git repository"));
}

TEST_F(LocalGit, ReportsAMissingPathOncePerCommit) {
  repo.commit({{"a.yaml", "1"}});
  source.path = "bundle.txt";
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), StartsWith("revision: --path bundle.txt: no such file"));
  EXPECT_FALSE(reader->poll({}));
  repo.commit();
  EXPECT_THAT(pollFailure(*reader), StartsWith("revision: "));
  repo.commit({{"bundle.txt", "2"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"bundle.txt", "2"}}));
}

TEST_F(LocalGit, FollowsLinksWithinTheRepository) {
  repo.commit({{"shared/a.yaml", "1"}, {"one.txt", "2"}});
  link("deploy/all", "../shared");
  link("deploy/b.yaml", "all/../one.txt");
  link("deploy/README.md", "/nowhere/README.md");
  link("current", "deploy");
  source.path = "current";
  EXPECT_EQ(readOnce(source), (Files{{"current/all/a.yaml", "1"}, {"current/b.yaml", "2"}}));
}

TEST_F(LocalGit, RefusesLinksThatLeaveLoopOrDangle) {
  const Files reasons = {{"../../x", "leaves the repository"},
                         {"/x", "leaves the repository"},
                         {"link", "loop"},
                         {"..", "loop"},
                         {"gone", "leads nowhere"}};
  for (const auto& [target, reason] : reasons) {
    remove(repo.path() / "x/link");
    link("x/link", target);
    EXPECT_THAT(pollFailure(source), AllOf(StartsWith("revision: x/link: "), HasSubstr(reason)));
  }
}

TEST_F(LocalGit, RefusesASubmoduleAtAboveOrUnderThePathUnlessExcluded) {
  const std::string commit = repo.commit({{"x/a.yaml", "1"}});
  repo.git({"update-index", "--add", "--cacheinfo", "160000," + commit + ",x/vendor"});
  repo.git({"commit", "--message=Add a submodule"});
  for (const char* path : {"x/vendor", "x/vendor/crds", "x"}) {
    source.path = path;
    EXPECT_THAT(pollFailure(source), HasSubstr("x/vendor is a git submodule")) << path;
  }
  EXPECT_THAT(pollFailure(source), HasSubstr("--exclude x/vendor"));
  source.exclude = {"vendor/"};
  EXPECT_EQ(readOnce(source), (Files{{"x/a.yaml", "1"}}));
}

TEST_F(LocalGit, RefusesAnLfsPointer) {
  repo.commit({{"a.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"}});
  EXPECT_THAT(pollFailure(source), StartsWith("revision: a.yaml: a Git LFS pointer"));
}

TEST_F(LocalGit, RefusesAFilePastTheSizeLimit) {
  writeFile(repo.path() / "a.yaml", "");
  resize_file(repo.path() / "a.yaml", limits::kFileBytes + 1);
  repo.commit();
  EXPECT_THAT(pollFailure(source), StartsWith("revision: a.yaml: larger than the limit"));
}

TEST_F(LocalGit, HidesExactlyWhatIsExcludedSays) {
  const std::vector<std::string> paths = {"d/a.tmpl.yaml", "d/tests/deep/x.yaml", "d/sub/tests/y.yaml",
                                          "d/x.yaml"};
  for (const std::string& path : paths) repo.commit({{path, ""}});
  // One letter for each path above: "h" if it is hidden.
  const Files expectations = {{"*.tmpl.yaml", "h---"}, {"tests/*", "-h--"},  {"**/x.yaml", "-h-h"},
                              {"tests", "-hh-"},       {"tests/", "-hh-"},   {"d/tests", "-h--"},
                              {"./x.yaml", "---h"},    {"x.yaml/", "----"},  {"d/*.yaml", "h--h"},
                              {"sub/**", "--h-"},      {"d/**/y.*", "--h-"}, {"d*", "-h--"}};
  for (const auto& [glob, expected] : expectations) {
    source = {.url = repo.path(), .path = "d", .exclude = {glob}};
    const Files files = readOnce(source);
    for (std::size_t index = 0; index < paths.size(); ++index) {
      EXPECT_EQ(!files.contains(paths[index]), expected[index] == 'h') << glob << " " << paths[index];
      EXPECT_EQ(isExcluded(source, paths[index]), expected[index] == 'h') << glob << " " << paths[index];
    }
  }
}

TEST(GitSourceDescription, HasTheRefAndPathButNoCredentials) {
  const GitSource source{.url = "https://me:hunter2@example.com/r.git", .ref = "v1", .path = "./crds/"};
  EXPECT_EQ(describe(source), "https://example.com/r.git ref v1 path crds");
  EXPECT_FALSE(isOutsidePath(source, "crds/a.yaml"));
  EXPECT_TRUE(isOutsidePath(source, "crds-old/a.yaml"));
}

}  // namespace
}  // namespace crdsync::source
