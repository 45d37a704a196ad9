#include <sys/resource.h>

#include <csignal>

#include "core/encoding.h"
#include "core/text.h"
#include "served_repo.h"

namespace crdsync::source {
namespace {

using RemoteGit = ServedRepo;

TEST_F(RemoteGit, FindsBranchesTagsAndCommits) {
  const std::string untagged = repo.commit();
  const std::string tagged = repo.commit();
  repo.git({"tag", "--annotate", "--message=v1", "v1"});
  repo.git({"tag", "light"});
  repo.git({"branch", "cafe"});
  const std::string head = repo.commit();
  const Files commits = {{"", head},     {"main", head},       {"refs/heads/main", head},
                         {"v1", tagged}, {"light", tagged},    {"cafe", tagged},
                         {head, head},   {untagged, untagged}, {untagged.substr(0, 7), untagged}};
  for (const auto& [ref, commit] : commits) {
    source.ref = ref;
    EXPECT_EQ(openReader(source)->poll({})->revision, commit) << ref;
  }
  for (const std::string& ref : {std::string("typo"), std::string("abcdef1"), std::string(40, 'a')}) {
    source.ref = ref;
    EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("is named " + ref)));
  }
}

TEST_F(RemoteGit, FetchesACommitShallowlyIfAllowedAndNeverAsksAgain) {
  repo.git({"config", "uploadpack.allowAnySHA1InWant", "true"});
  source.ref = repo.commit();
  repo.commit();
  const auto reader = openReader(source);
  EXPECT_EQ(contentsOf(reader->poll({})), firstFiles);
  EXPECT_EQ(trim(readFile(cachedFiles("shallow").at(0))), source.ref);
  server.stop();
  EXPECT_FALSE(reader->poll({}));
}

TEST_F(RemoteGit, FindsACommitThatTheServerServesOnlyThroughItsBranchOrGetsLater) {
  repo.git({"config", "uploadpack.allowTipSHA1InWant", "true"});
  source.ref = repo.commit();
  const std::string later = repo.commit();
  repo.git({"reset", "--hard", first});
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), StartsWith("later: "));
  repo.git({"reset", "--hard", later});
  EXPECT_EQ(reader->poll({})->revision, source.ref);
}

TEST_F(RemoteGit, FetchesNeitherHistoryNorWhatItHas) {
  repo.commit({{"old.bin", randomHex(500'000)}});
  repo.commit({{"old.bin", std::nullopt}, {"kept.bin", randomHex(100'000)}});
  const auto reader = openReader(source);
  ASSERT_TRUE(reader->poll({}));
  const std::ptrdiff_t before = fetches();
  EXPECT_FALSE(reader->poll({}));
  EXPECT_EQ(fetches(), before);
  repo.commit({{"a.yaml", "2"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "2"}}));
  std::uintmax_t bytes = 0;
  for (const auto& pack : cachedFiles(".pack")) bytes += file_size(pack);
  EXPECT_LT(bytes, 150'000);
}

TEST_F(RemoteGit, FollowsARewindAForcePushAndADeletedBranch) {
  repo.commit({{"a.yaml", "2"}});
  source.ref = "main";
  const auto reader = openReader(source);
  ASSERT_TRUE(reader->poll({}));
  repo.git({"reset", "--hard", first});
  EXPECT_EQ(contentsOf(reader->poll({})), firstFiles);
  repo.git({"checkout", "--orphan", "other"});
  repo.commit({{"a.yaml", "3"}});
  repo.git({"branch", "--delete", "--force", "main"});
  repo.git({"reflog", "expire", "--expire=now", "--all"});
  repo.git({"gc", "--quiet", "--prune=now"});
  EXPECT_THAT(pollFailure(*reader),
              AllOf(StartsWith("later: "), HasSubstr("no branch or tag is named main")));
  repo.git({"branch", "main"});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "3"}}));
}

TEST_F(RemoteGit, RecoversFromEachFaultOfTheServer) {
  const auto reader = openGitReader(source, {.gitSilence = 1s});
  for (const Fault fault : {Fault::Stall, Fault::StallInPack, Fault::CutInPack, Fault::Unavailable}) {
    const std::string commit = repo.commit({{"a.yaml", randomHex(2000)}});
    server.setFault(fault);
    EXPECT_THAT(pollFailure(*reader), StartsWith("soon: can't fetch " + server.url()));
    server.setFault(Fault::None);
    EXPECT_EQ(reader->poll({})->revision, commit);
  }
  server.stop();
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("soon: "), HasSubstr("Connection refused")));
  server.start();
  EXPECT_FALSE(reader->poll({}));
}

TEST_F(RemoteGit, StopsAtOnceAndCleansUpWhileTheServerStalls) {
  test::GitHttpServer plain(repo.path(), test::GitHttpServer::Scheme::Http);
  for (test::GitHttpServer* stalling : {&server, &plain}) {
    stalling->setFault(Fault::Stall);
    source.url = stalling->url();
    const TimePoint start = systemClock().now();
    EXPECT_THROW(openReader(source)->poll(Deadline(100ms).token()), Cancelled);
    EXPECT_LT(systemClock().now() - start, 1s);
    EXPECT_EQ(entriesIn(cache.path()), 0);
  }
}

TEST_F(RemoteGit, RebuildsACacheThatWasDeletedOrDamaged) {
  const auto reader = openReader(source);
  ASSERT_TRUE(reader->poll({}));
  remove_all(cache.path());
  repo.commit();
  EXPECT_EQ(contentsOf(reader->poll({})), firstFiles);
  for (const char* suffix : {".pack", ".idx", "shallow", "tip", "config"}) {
    const std::filesystem::path file = cachedFiles(suffix).at(0);
    const std::string garbage(file_size(file), 'x');
    remove(file);
    writeFile(file, garbage);
    repo.commit({{"notes.txt", suffix}});
    const std::string outcome = failureOf([&] { EXPECT_EQ(contentsOf(reader->poll({})), firstFiles); });
    if (outcome == "no error") continue;
    EXPECT_THAT(outcome, StartsWith("soon: ")) << suffix;
    EXPECT_EQ(contentsOf(reader->poll({})), firstFiles) << suffix;
  }
}

TEST_F(RemoteGit, DeliversTheRevisionAgainAfterAFileCouldNotBeRead) {
  const std::string content = randomHex(50'000);
  repo.commit({{"a.yaml", content}});
  const auto reader = openReader(source);
  const auto snapshot = reader->poll({});
  const std::filesystem::path pack = cachedFiles(".pack").at(0);
  permissions(pack, std::filesystem::perms::owner_all);
  writeFile(pack, std::string(file_size(pack), 'x'));
  EXPECT_THAT(failureOf([&] { contentsOf(snapshot); }), StartsWith("soon: a.yaml"));
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", content}}));
}

TEST_F(RemoteGit, TriesAgainAfterTheCacheCouldNotBeWritten) {
  const std::string commit = repo.commit({{"a.yaml", randomHex(200'000)}});
  const auto reader = openReader(source);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t bytes : {rlim_t{0}, rlim_t{50'000}}) {
    const rlimit tight{bytes, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::string failure = pollFailure(*reader);
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_THAT(failure, StartsWith("soon: "));
  }
  EXPECT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);
  EXPECT_EQ(reader->poll({})->revision, commit);
}

TEST_F(RemoteGit, RemovesCachesLeftByKilledProcessesAndNothingElse) {
  const auto running = openReader(source);
  const auto snapshot = running->poll({});
  // A copy is what a killed process leaves: the same files, with nobody holding the lock.
  const std::filesystem::path inUse = *std::filesystem::directory_iterator(cache.path());
  copy(inUse, cache.path() / "crdsync-killed", std::filesystem::copy_options::recursive);
  writeFile(cache.path() / "crdsync-other/notes.txt", "");
  EXPECT_EQ(readOnce(source), firstFiles);
  EXPECT_FALSE(exists(cache.path() / "crdsync-killed"));
  EXPECT_TRUE(exists(cache.path() / "crdsync-other"));
  EXPECT_TRUE(exists(inUse));
}

TEST_F(RemoteGit, KeepsTheCacheAndOpenFilesBoundedOverManyCommits) {
  const auto remote = openReader(source);
  const auto local = openReader(GitSource{.url = repo.path()});
  const std::ptrdiff_t openFiles = entriesIn("/proc/self/fd");
  for (std::uint32_t left = test::setting("CRDSYNC_TEST_COMMITS", 40); left > 0; --left) {
    const Files expected = {{"a.yaml", "commit " + std::to_string(left)}};
    repo.commit({expected.begin(), expected.end()});
    ASSERT_EQ(contentsOf(remote->poll({})), expected);
    ASSERT_EQ(contentsOf(local->poll({})), expected);
    ASSERT_LE(cachedFiles(".pack").size(), 32);
    ASSERT_LE(entriesIn("/proc/self/fd"), openFiles + 2);
  }
}

}  // namespace
}  // namespace crdsync::source
