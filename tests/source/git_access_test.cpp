#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "core/text.h"
#include "served_repo.h"
#include "source/git/libgit.h"
#include "source/git/redirect.h"
#include "source/git/reply_heads.h"
#include "support/connect_proxy.h"

namespace crdsync::source {
namespace {

using GitOverHttps = ServedRepo;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;

TEST_F(GitOverHttps, ReadsTheTokenAgainOnEachFetchAndTriesAWrongOneOnce) {
  server.setToken("old");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("--git-token-file")));
  const TemporaryFolder secrets;
  source.credentials.tokenFile = secrets.path() / "token";
  const auto reader = openReader(source);
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("later: "), HasSubstr("token: No such file")));
  writeFile(source.credentials.tokenFile, " old\n");
  EXPECT_EQ(contentsOf(reader->poll({})), firstFiles);
  server.setToken("new");
  const std::size_t before = server.requests().size();
  EXPECT_THAT(pollFailure(*reader), AllOf(StartsWith("later: "), HasSubstr("refused the credentials")));
  const std::vector<std::string> requests = server.requests();
  EXPECT_THAT(std::vector(requests.begin() + static_cast<std::ptrdiff_t>(before), requests.end()),
              ElementsAre(EndsWith(" -"), EndsWith(" x-access-token:old")));
  writeFile(source.credentials.tokenFile, "new");
  const std::string commit = repo.commit();
  EXPECT_EQ(reader->poll({})->revision, commit);
}

TEST_F(GitOverHttps, UsesCredentialsInTheUrlAndNeverShowsThem) {
  server.setToken("hunter/2@");
  source.url = replaceAll(server.url(), "://", "://alice:hunter%2F2@@");
  EXPECT_EQ(readOnce(source), firstFiles);
  EXPECT_THAT(server.requests().back(), EndsWith(" alice:hunter/2@"));
  const auto discreet = AllOf(HasSubstr("can't fetch"), Not(HasSubstr("hunter")), Not(HasSubstr("alice")));
  source.url += "-typo";
  EXPECT_THAT(pollFailure(source), AllOf(discreet, StartsWith("later: "), HasSubstr("404")));
  server.setToken("other");
  EXPECT_THAT(pollFailure(source), discreet);
  server.stop();
  EXPECT_THAT(pollFailure(source), discreet);
}

TEST_F(GitOverHttps, TrustsOnlyTheCaOfItsOwnSource) {
  EXPECT_EQ(readOnce(source), firstFiles);
  const test::GitHttpServer other(repo.path());
  for (const std::string& caFile : {std::string(), other.caFile().string()}) {
    source.credentials.caFile = caFile;
    EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("certificate of 127.0.0.1")));
  }
  source.credentials.caFile = cache.path() / "missing.crt";
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("missing.crt")));
}

TEST_F(GitOverHttps, UsesTheSystemsCasByDefault) {
  const ScopedVariable bundle("SSL_CERT_FILE", server.caFile());
  source.credentials.caFile.clear();
  EXPECT_EQ(readOnce(source), firstFiles);
}

TEST_F(GitOverHttps, RefusesACertificateForAnotherName) {
  source.url = replaceAll(server.url(), "127.0.0.1", "localhost");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("hostname mismatch")));
}

TEST_F(GitOverHttps, FollowsARedirectButLeavesTheCredentialsBehind) {
  test::GitHttpServer target(repo.path());
  const TemporaryFolder trust;
  writeFile(trust.path() / "both.crt", readFile(server.caFile()) + readFile(target.caFile()));
  server.setToken("secret");
  server.redirectTo(target.url());
  source.credentials = {.tokenFile = server.tokenFile(), .caFile = trust.path() / "both.crt"};
  EXPECT_EQ(readOnce(source), firstFiles);
  target.setToken("secret");
  EXPECT_THAT(pollFailure(source), StartsWith("later: "));
  server.setToken("");
  source.credentials.tokenFile = target.tokenFile();
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("another host or port")));
  EXPECT_THAT(target.requests(), Each(EndsWith(" -")));
}

TEST_F(GitOverHttps, LeavesTheCredentialsBehindOverPlainHttpToo) {
  test::GitHttpServer front(repo.path(), test::GitHttpServer::Scheme::Http);
  test::GitHttpServer target(repo.path(), test::GitHttpServer::Scheme::Http);
  target.setToken("secret");
  source.credentials.tokenFile = target.tokenFile();
  source.url = front.url();
  for (const char* host : {"localhost", "127.0.0.1"}) {
    front.redirectTo(replaceAll(target.url(), "127.0.0.1", host));
    for (const char* frontToken : {"", "secret"}) {
      front.setToken(frontToken);
      EXPECT_THAT(pollFailure(source), HasSubstr("another host or port")) << host;
    }
  }
  EXPECT_THAT(target.requests(), Each(EndsWith(" -")));
  source.url = target.url();
  EXPECT_EQ(readOnce(source), firstFiles);
}

TEST_F(GitOverHttps, RunWithTheIntendedLibgit2) {
  std::array<int, 3> loaded{};
  git_libgit2_version(loaded.data(), &loaded[1], &loaded[2]);
  const std::string expected = environmentVariable("CRDSYNC_EXPECTED_LIBGIT2");
  EXPECT_EQ(fmt::format("{}.{}.{}", loaded[0], loaded[1], loaded[2]),
            expected.empty() ? LIBGIT2_VERSION : expected);
}

TEST_F(GitOverHttps, KeepsTheCredentialsThroughARedirectOnTheSameServer) {
  test::GitHttpServer plain(repo.path(), test::GitHttpServer::Scheme::Http);
  for (test::GitHttpServer* one : {&server, &plain}) {
    one->setToken("secret");
    source.credentials.tokenFile = one->tokenFile();
    source.url = replaceAll(one->url(), "/repo.git", "/moved.git");
    EXPECT_EQ(readOnce(source), firstFiles) << source.url;
  }
}

TEST_F(GitOverHttps, FollowsNoRedirectToPlainHttpOrInACircle) {
  const test::GitHttpServer plain(repo.path(), test::GitHttpServer::Scheme::Http);
  server.redirectTo(plain.url());
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("other than an https:// URL")));
  EXPECT_THAT(plain.requests(), testing::IsEmpty());
  server.redirectTo(server.url());
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("too many redirects")));
}

TEST(Redirects, AreFoundHoweverTheReplyIsCut) {
  const std::string reply = "HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 307 Go\nlOCATION:  /b \r\n\r\n";
  for (std::size_t cut = 0; cut < reply.size(); ++cut) {
    ReplyHeads heads;
    heads.noteSent("GET /a HTTP/1.1\r\n\r\n");
    heads.pass(reply.substr(0, cut));
    EXPECT_EQ(heads.redirect, std::nullopt);
    heads.pass(reply.substr(cut));
    EXPECT_EQ(heads.redirect, "/b");
  }
  ReplyHeads heads;
  heads.noteSent("POST /a HTTP/1.1\r\n\r\n");
  EXPECT_THAT(heads.pass("HTTP/1.1 200 OK\r\n\r\n" + reply), EndsWith(reply));
  EXPECT_EQ(heads.redirect, std::nullopt);
}

TEST_F(GitOverHttps, SendsATokenAsBasicThoughTheServerOffersNtlmFirst) {
  server.setToken("secret");
  server.set("challenge", "NTLM");
  source.credentials.tokenFile = server.tokenFile();
  EXPECT_EQ(readOnce(source), firstFiles);
}

TEST_F(GitOverHttps, PassesOnRetryAfterAndTellsARefusedLoginFromOtherFailures) {
  server.set("fault", "429");
  try {
    readOnce(source);
    ADD_FAILURE();
  } catch (const RemoteError& error) {
    EXPECT_EQ(error.retryAfter(), 2s);
  }
  server.setFault(Fault::None);
  server.setToken("secret");
  source.url = replaceAll(server.url(), "://", "://alice:wrong@");
  EXPECT_THROW(readOnce(source), LoginRefused);
  EXPECT_THAT(pollFailure(source), HasSubstr("--git-username"));
}

TEST(Redirects, LeadToTheHostThatTheyName) {
  const GitUrl from = parseGitUrl("https://git.test/a.git");
  for (const auto& [location, address] :
       Files{{"/b.git/info/refs?service=git-upload-pack", "https://git.test/b.git"},
             {"//other.test/b/info/refs", "https://other.test/b"},
             {"https://other.test/b@git.test/c", "https://other.test/b%40git.test/c"}})
    EXPECT_EQ(redirectedUrl(from, location).address, address);
  for (const char* location : {"", "ssh://git.test/b", "git.test:b", "file:///b"})
    EXPECT_THROW(redirectedUrl(from, location), RemoteError) << location;
}

TEST_F(GitOverHttps, ObeysTheProxyVariablesInEitherCase) {
  const test::ConnectProxy proxy("me:proxypass");
  const std::string proxyUrl = replaceAll(proxy.url(), "://", "://me:proxypass@");
  server.setToken("secret");
  source.credentials.tokenFile = server.tokenFile();
  for (const auto& [use, bypass] : Files{{"https_proxy", "no_proxy"}, {"HTTPS_PROXY", "NO_PROXY"}}) {
    const ScopedVariable proxied(use.c_str(), proxyUrl);
    const std::size_t before = proxy.tunnels().size();
    EXPECT_EQ(readOnce(source), firstFiles);
    const std::size_t after = proxy.tunnels().size();
    EXPECT_GT(after, before) << use;
    const ScopedVariable direct(bypass.c_str(), "example.test,127.0.0.1");
    EXPECT_EQ(readOnce(source), firstFiles);
    EXPECT_EQ(proxy.tunnels().size(), after) << bypass;
  }
  {
    const ScopedVariable blank("HTTPS_PROXY", "");
    EXPECT_EQ(readOnce(source), firstFiles);
  }
  const ScopedVariable wrong("HTTPS_PROXY", replaceAll(proxyUrl, "proxypass", "proxytypo"));
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), Not(HasSubstr("proxytypo"))));
}

TEST_F(GitOverHttps, NeedsNoRightsBeyondTheCacheFolder) {
  source.credentials.caFile = cache.path() / "ca.crt";
  copy_file(server.caFile(), source.credentials.caFile);
  permissions(cache.path(), std::filesystem::perms::all);
  const Unprivileged user;
  EXPECT_EQ(readOnce(source), firstFiles);
}

class GitOverSsh : public testing::Test {
 protected:
  test::GitRepo repo;
  std::string first = repo.commit({{"a.yaml", "1"}});
  Files files = {{"a.yaml", "1"}};
  test::GitSshServer server{repo.path()};
  TemporaryFolder home;
  ScopedVariable noHome{"HOME", std::nullopt};
  ScopedVariable noAgent{"SSH_AUTH_SOCK", std::nullopt};
  GitSource source{
      .url = server.url(),
      .credentials = {.sshKeyFile = server.authorizeKey(), .knownHostsFile = server.knownHostsFile()}};
};

TEST_F(GitOverSsh, WorksWithEachTypeOfUserKeyAndHostKey) {
  for (const char* type : {"ed25519", "ecdsa", "rsa"}) {
    source.credentials = {.sshKeyFile = server.authorizeKey(type),
                          .knownHostsFile = server.knownHostsFile(type)};
    EXPECT_EQ(readOnce(source), files) << type;
  }
}

TEST_F(GitOverSsh, FollowsNewCommitsWithAHashedKnownHostsFileInTheHomeFolder) {
  test::mustRun({.arguments = {"ssh-keygen", "-H", "-f", source.credentials.knownHostsFile}});
  writeFile(home.path() / ".ssh/known_hosts", readFile(std::exchange(source.credentials.knownHostsFile, "")));
  const ScopedVariable ownHome("HOME", home.path());
  const auto reader = openReader(source);
  EXPECT_EQ(contentsOf(reader->poll({})), files);
  EXPECT_FALSE(reader->poll({}));
  repo.commit({{"a.yaml", "2"}});
  EXPECT_EQ(contentsOf(reader->poll({})), (Files{{"a.yaml", "2"}}));
}

TEST_F(GitOverSsh, SkipsUnreadableLinesOfKnownHosts) {
  const std::string key = readFile(source.credentials.sshKeyFile + ".pub");
  writeFile(source.credentials.knownHostsFile, "cut.example.com ssh-rsa AAAA\n|1|damaged " + key +
                                                   "old.example.com 1024 35 123\n" +
                                                   readFile(source.credentials.knownHostsFile));
  EXPECT_EQ(readOnce(source), files);
}

TEST_F(GitOverSsh, RefusesAHostKeyThatIsUnknownChangedOrRevoked) {
  const std::string line = readFile(source.credentials.knownHostsFile);
  const std::string host = line.substr(0, line.find(' '));
  const std::string otherKey = readFile(source.credentials.sshKeyFile + ".pub");
  for (const std::string& knownHosts : {std::string(), host + " " + otherKey, line + "@revoked " + line,
                                        replaceAll(line, host, "[127.0.0.1]:1")}) {
    writeFile(source.credentials.knownHostsFile, knownHosts);
    EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("host key is not among")))
        << knownHosts;
  }
  source.credentials.knownHostsFile = home.path() / "missing";
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("--git-known-hosts")));
}

TEST_F(GitOverSsh, ReportsAKeyThatIsRefusedOrUnusableAndAMissingRepository) {
  const GitSource working = source;
  source.credentials.sshKeyFile = home.path() / "key";
  test::mustRun(
      {.arguments = {"ssh-keygen", "-t", "ed25519", "-N", "", "-f", source.credentials.sshKeyFile}});
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("refused the key")));
  writeFile(source.credentials.sshKeyFile, "not a key");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("key")));
  remove_all(repo.path() / ".git");
  EXPECT_THAT(pollFailure(working), AllOf(StartsWith("later: "), HasSubstr("git repository")));
}

TEST_F(GitOverSsh, AsksTheAgentIfNoKeyIsGiven) {
  const std::string key = std::exchange(source.credentials.sshKeyFile, "");
  EXPECT_THAT(pollFailure(source), AllOf(StartsWith("later: "), HasSubstr("--git-ssh-key")));
  const std::filesystem::path socket = home.path() / "agent";
  const Process agent({.arguments = {"ssh-agent", "-D", "-a", socket}});
  const ScopedVariable ownAgent("SSH_AUTH_SOCK", socket);
  ASSERT_TRUE(test::eventually([&] { return test::run({.arguments = {"ssh-add", key}}).exitCode == 0; }));
  EXPECT_EQ(readOnce(source), files);
}

TEST_F(GitOverSsh, IsNotHeldUpByAnEarlierConnectionThatStalled) {
  const FileDescriptor silent(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(silent.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(silent.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  ASSERT_EQ(listen(silent.get(), 1), 0);
  GitSource stalled = source;
  stalled.url = "ssh://git@127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/repo.git";
  EXPECT_THAT(pollFailure(*openGitReader(stalled, {.gitSilence = 200ms})),
              AllOf(StartsWith("soon: "), HasSubstr("silent for")));
  EXPECT_EQ(contentsOf(openGitReader(source, {.gitSilence = 5s})->poll({})), files);
}

}  // namespace
}  // namespace crdsync::source
