#include <csignal>
#include <fstream>

#include "core/text.h"
#include "random_commits.h"
#include "support/api_proxy.h"
#include "support/git_server.h"
#include "support/guard_registration.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kLongRun = 100;
// Kills in five phases and of the guard, five faults of the proxy, corrupted files, migrations, restored
// backups, changes that were wound up, and the guard's denials.
constexpr std::size_t kKindsOfHit = 16;

/// Each round commits a random change, lets one fault hit while it is applied, and then checks everything.
/// A guard judges every change of a CRD throughout.
class FaultRounds : public RandomCommits {
 protected:
  FaultRounds() {
    publish();
    EXPECT_THAT(runProgram(command("apply")), exitsWith(0));
    for (int index = 0; index < kWidgets; ++index) create(widget("w" + std::to_string(index), specOf(index)));
    kubectl({"apply"}, guardRegistration(ns, group, guardPort_));
    startGuard();
  }
  void TearDown() override { kubectl({"delete", "validatingwebhookconfiguration", ns}); }

  /// Kills the command up to three times, and then lets it finish. Some kills wait for `rarePhase`.
  void killRepeatedly(const Command& victim, const std::string& firstPhase, const std::string& rarePhase) {
    for (int kills = 1 + below(3); kills > 0; --kills) {
      takeRequests();
      Process running(victim);
      // Counted in requests, since most of the time goes to waiting.
      const bool waitsForPhase = below(3) == 0 && !rarePhase.empty();
      std::string phase = firstPhase;
      for (int left = below(2) == 0 ? below(12) : below(70);
           (waitsForPhase ? phase != rarePhase : left > 0) && !running.hasExited();) {
        for (const Audited& request : takeRequests()) {
          --left;
          if (request.uri.find("crdsync-migration") != std::string::npos) phase = "migration";
          if (request.verb == "create" && request.uri.find("/secrets") != std::string::npos) phase = "backup";
          if (request.verb == "delete") phase = "prune";
        }
        systemClock().sleepFor(1ms, {});
      }
      if (!running.hasExited()) ++hits_["SIGKILL in " + phase];
    }
    EXPECT_THAT(runProgram(victim), exitsWith(0));
  }

  void killedApplies() { killRepeatedly(command("apply"), "apply", wanted.acceptsLoss ? "backup" : "prune"); }

  void killedGuard(const Agent& /*agent*/) {
    publishChange();
    pause(1500);
    guard_.reset();
    ++hits_["SIGKILL of the guard"];
    pause(500);
    startGuard();
  }

  void commitsInARow(const Agent& /*agent*/) {
    for (int commits = 0; commits < 3; ++commits) {
      publishChange();
      pause(1500);
    }
  }

  /// Returns at a random moment of a migration, or soon after it.
  void awaitMigration() {
    ASSERT_TRUE(eventually([&] { return schema::Crd::outline(live(widgetCrd())).serves(versionName()); }));
    pause(4000);
  }

  /// No served version may be left over, other than the one that stores the objects.
  void expectWoundUp() {
    EXPECT_TRUE(eventually([&] {
      const schema::Crd crd = schema::Crd::outline(live(widgetCrd()));
      return annotation(widgetCrd(), "crdsync.io/upgrade").find("retiring") == std::string::npos &&
             (crd.storageVersion() != versionName() || crd.servedVersions().size() == 1);
    }));
    if (annotation(widgetCrd(), "crdsync.io/message").find("winds up") != std::string::npos)
      ++hits_["changes wound up"];
  }

  void crdLeavesAfterAKill() {
    ++wanted.version;
    publish();
    {
      const Process killed(command("apply"));
      awaitMigration();
    }
    commit({configMap("setting-0", {{"value", "0"}})});
    EXPECT_THAT(runProgram(command("apply")), exitsWith(3));
    expectWoundUp();
    publish();
    EXPECT_THAT(runProgram(command("apply")), exitsWith(0));
  }

  void crdLeavesUnderTheAgent(const Agent& /*agent*/) {
    ++wanted.version;
    publish();
    awaitMigration();
    const std::string without = commit({configMap("setting-0", {{"value", "0"}})});
    EXPECT_TRUE(eventually([&] {
      const Json record = at(live(configMap("crdsync-shop")), "data");
      return stringAt(record, "recentRevisions").find(without) != std::string::npos;
    }));
    expectWoundUp();
    publish();
  }

  /// Accepts the loss of every color under that fault, has them erased, reverts, and restores them.
  void lossUndone(void (FaultRounds::*fault)()) {
    wanted.acceptsLoss = true;
    underOneShot(fault);
    proxy_.setFaults(Json::array());
    ASSERT_TRUE(eventually([&] {
      for (int index = 0; index < kWidgets; ++index)
        patch(widget("w" + std::to_string(index), {}, versionName()), Json::object());
      return std::ranges::none_of(plane.storedObjects(group + "/widgets/"),
                                  [](const Json& stored) { return at(stored, "spec").contains("color"); });
    }));
    wanted.acceptsLoss = false;
    publish();
    ASSERT_THAT(runProgram(command("apply")), exitsWith(0));
    const Json listed = crdsync({"backups", crdName, "-o", "json"}).json();
    for (const Json& backup : at(listed, "backups")) {
      killRepeatedly(program({"restore", stringAt(backup, "name")}), "restore", "");
      EXPECT_THAT(crdsync({"backups", "--delete", stringAt(backup, "name")}), exitsWith(0));
      ++hits_["restored backups"];
    }
  }

  /// Whatever the round did to the guard, no one else gets a harmful change past it.
  void expectDenial() {
    const Json change = {{"spec", {{"versions", at(crdAt(true), "spec", "versions")}}}};
    EXPECT_TRUE(eventually([&] {
      const std::string answer = errorOf([&] { patch(widgetCrd(), change); });
      EXPECT_NE(answer, "no error");
      return answer.find(".spec.color") != std::string::npos || answer == "no error";
    }));
    ++hits_["denials of the guard"];
  }

  void stalledReplies() {
    proxy_.setFaults(Json::array({{{"fault", "stall"}, {"chance", 0.1}, {"round", generator()}}}));
    EXPECT_THAT(runProgram(command("apply", {"--timeout", "2s"})).exitCode, testing::AnyOf(0, 2));
    proxy_.setFaults(Json::array());
    EXPECT_THAT(runProgram(command("apply")), exitsWith(0));
  }

  void injectRefusals() {
    Json rules = Json::array();
    for (const char* fault : {"429", "500", "503", "cut"})
      rules.push_back({{"fault", fault}, {"chance", 0.06}, {"times", 1}, {"round", generator()}});
    proxy_.setFaults(rules);
  }

  void refusedApply() {
    injectRefusals();
    EXPECT_THAT(runProgram(command("apply")), exitsWith(0));
  }

  void refusedAgent(const Agent& /*agent*/) {
    injectRefusals();
    publishChange();
  }

  void replyThatNeverComes(const Agent& /*agent*/) {
    proxy_.setFaults(Json::array({{{"match", "^PUT .*/configmaps/"}, {"fault", "stall"}, {"times", 1}}}));
    publishChange();
  }

  void gitThatNeverAnswers(const Agent& agent) {
    git_.setFault(GitHttpServer::Fault::StallInPack);
    publishChange();
    EXPECT_TRUE(eventually([&] { return agent.metric("crdsync_git_errors_total") > 0; }, 60s));
    git_.setFault(GitHttpServer::Fault::None);
  }

  /// The standby has not seen the commit that the leader is in the middle of.
  void killedLeader() {
    const Agent leader(agentCommand({"--pod-name", "leader"}));
    settle(leader);
    Agent standby(agentCommand({"--pod-name", "standby", "--interval", "1h"}));
    ASSERT_TRUE(standby.becomesReady());
    publishChange();
    ASSERT_TRUE(leader.logs(wanted.commit));
    pause(1500);
    leader.signal(SIGKILL);
    expectConvergence(standby);
    EXPECT_THAT(standby.log(), testing::Not(testing::HasSubstr(versionName() + " (version-removed)")));
  }

  void restartedServer(const Agent& /*agent*/) {
    publishChange();
    pause(400);
    plane.restartApiServer();
  }

  void frozenServer(const Agent& /*agent*/) {
    publishChange();
    pause(400);
    const pid_t server = std::stoi(readFile(plane.file("kube-apiserver.pid")));
    kill(server, SIGSTOP);
    pause(below(8) == 0 ? 14'000 : 2000);  // Sometimes for longer than the Lease lasts.
    kill(server, SIGCONT);
  }

  void stalledGit(const Agent& /*agent*/) {
    git_.setFault(below(2) == 0 ? GitHttpServer::Fault::Stall : GitHttpServer::Fault::StallInPack);
    publishChange();
    pause(1000);
    git_.setFault(GitHttpServer::Fault::None);
  }

  void vanishedGit(const Agent& /*agent*/) {
    publishChange();
    pause(200);
    git_.stop();
    pause(1000);
    git_.start();
  }

  void rewoundGit(const Agent& /*agent*/) {
    const Wanted earlier = wanted;
    publishChange();
    pause(1500);
    repo.git({"reset", "--hard", "--quiet", earlier.commit});
    wanted = earlier;
  }

  void corruptCache(const Agent& agent) {
    std::error_code changing;
    for (std::filesystem::recursive_directory_iterator entry(cacheOf(agent), changing), end; entry != end;
         entry.increment(changing)) {
      if (!entry->is_regular_file(changing) || below(4) == 0) continue;
      ++hits_["corrupted files"];
      permissions(entry->path(), std::filesystem::perms::owner_all, changing);
      std::fstream(entry->path()) << std::string(static_cast<std::size_t>(1 + below(300)), '#');
    }
    publishChange();
  }

  void fullCacheDisk(const Agent& agent) {
    const std::filesystem::path filler = cacheOf(agent) / "filler";
    EXPECT_THAT(errorOf([&] { writeFile(filler, std::string(8 << 20, 'x')); }),
                testing::HasSubstr("No space left"));
    publishChange();
    EXPECT_TRUE(eventually([&] { return agent.metric("crdsync_git_errors_total") > 0; }));
    std::filesystem::remove(filler);
  }

  using OneShotFault = void (FaultRounds::*)();
  using AgentFault = void (FaultRounds::*)(const Agent&);

  void underOneShot(OneShotFault fault) {
    publishChange();
    (this->*fault)();
  }

  void underAgent(AgentFault fault) {
    const bool proxied = fault == &FaultRounds::refusedAgent || fault == &FaultRounds::replyThatNeverComes;
    const Command running =
        agentCommand({"--kubeconfig", proxied ? throughProxy_ : plane.file("kubeconfig").string()});
    Agent agent(fault == &FaultRounds::fullCacheDisk ? withSmallCacheDisk(running) : running);
    ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="success"})") > 0; }));
    (this->*fault)(agent);
    expectConvergence(agent);
  }

  void expectConvergence(Agent& agent) {
    const std::string atCommit = "crdsync_revision_info{revision=\"" + wanted.commit + "\"}";
    EXPECT_TRUE(eventually([&] { return agent.metric(atCommit) == 1 && divergence().empty(); }, 120s));
    proxy_.setFaults(Json::array());
    EXPECT_EQ(agent.terminate(), 0);
  }

  void runRounds(std::uint32_t rounds) {
    std::vector<std::pair<std::string, std::function<void()>>> faults = {
        {"SIGKILL", [&] { underOneShot(&FaultRounds::killedApplies); }},
        {"429, 5xx and cut replies", [&] { underOneShot(&FaultRounds::refusedApply); }},
        {"the same under the agent", [&] { underAgent(&FaultRounds::refusedAgent); }},
        {"stalled replies", [&] { underOneShot(&FaultRounds::stalledReplies); }},
        {"API server restart", [&] { underAgent(&FaultRounds::restartedServer); }},
        {"frozen API server", [&] { underAgent(&FaultRounds::frozenServer); }},
        {"SIGKILL", [&] { underOneShot(&FaultRounds::killedApplies); }},
        {"git stalls", [&] { underAgent(&FaultRounds::stalledGit); }},
        {"git vanishes", [&] { underAgent(&FaultRounds::vanishedGit); }},
        {"git rewinds", [&] { underAgent(&FaultRounds::rewoundGit); }},
        {"SIGKILL", [&] { underOneShot(&FaultRounds::killedApplies); }},
        {"corrupt cache", [&] { underAgent(&FaultRounds::corruptCache); }},
        {"SIGKILL of the guard", [&] { underAgent(&FaultRounds::killedGuard); }},
        {"commits in a row", [&] { underAgent(&FaultRounds::commitsInARow); }},
        {"the CRD leaves after SIGKILL", [&] { crdLeavesAfterAKill(); }},
        {"the CRD leaves under the agent", [&] { underAgent(&FaultRounds::crdLeavesUnderTheAgent); }},
        {"SIGKILL around a backup", [&] { lossUndone(&FaultRounds::killedApplies); }},
        {"refusals around a backup", [&] { lossUndone(&FaultRounds::refusedApply); }}};
    if (run(withSmallCacheDisk({.arguments = {"true"}})).exitCode == 0) {
      faults.emplace_back("full cache disk", [&] { underAgent(&FaultRounds::fullCacheDisk); });
    } else {
      std::cout << "This user can't mount a small disk, so the full cache disk is left out.\n";
    }
    for (std::uint32_t round = 0; round < rounds && !HasFailure(); ++round) {
      const auto& [name, fault] = faults[round % faults.size()];
      SCOPED_TRACE("round " + std::to_string(round) + ": " + name);
      fault();
      proxy_.setFaults(Json::array());
      EXPECT_EQ(divergence(), "");
      expectDenial();
    }
    if (rounds >= kLongRun && !HasFailure()) runSlowRounds();
    for (const ApiProxy::Seen& request : proxy_.seen()) {
      if (request.fault != "-") ++hits_["proxy " + request.fault];
    }
    if (migrations > 0) hits_["migrations"] = migrations;
    for (const auto& [what, count] : hits_) std::cout << what << ": " << count << "\n";
    EXPECT_THAT(hits_, testing::SizeIs(testing::Ge(rounds >= kLongRun ? kKindsOfHit : 3)));
  }

 private:
  /// These wait for a Lease to expire or for a time limit, so only a long run has them.
  void runSlowRounds() {
    for (int round = 0; round < 3; ++round) killedLeader();
    underAgent(&FaultRounds::replyThatNeverComes);
    underAgent(&FaultRounds::gitThatNeverAnswers);
  }

  void startGuard() {
    guard_.emplace(program({"guard", "--webhook-configuration", ns}), guardPort_);
    ASSERT_TRUE(eventually([&] {
      errorOf([&] { admin.dryRemove(pathOf(widgetCrd()), {}); });
      return guard_->metric("crdsync_guard_review_duration_seconds_count") > 0;
    }));
  }

  [[nodiscard]] Command agentCommand(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"--repo", git_.url(), "--git-ca-file", git_.caFile(), "--interval", "100ms",
                                 "--cache-dir", cache_});
    return command("run", std::move(flags));
  }

  void pause(int mostMilliseconds) { systemClock().sleepFor(Duration(below(mostMilliseconds)), {}); }

  [[nodiscard]] Command command(const std::string& name, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(),
                 {name, "--repo", repo.path(), "--name", "shop", "--prune", "--max-prune", "99"});
    if (name == "apply") flags.insert(flags.end(), {"--kubeconfig", throughProxy_});
    return program(std::move(flags));
  }

  [[nodiscard]] Command withSmallCacheDisk(Command inner) const {
    create_directories(cache_);
    inner.arguments.insert(inner.arguments.begin(),
                           {"unshare", "--map-root-user", "--mount", "sh", "-c",
                            R"(mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@")", cache_});
    return inner;
  }
  [[nodiscard]] std::filesystem::path cacheOf(const Agent& agent) const {
    return "/proc/" + std::to_string(agent.id()) + "/root" + cache_.string();
  }

  ApiProxy proxy_{plane};
  std::string throughProxy_ = kubeconfigWith(nullptr, {{"server", proxy_.url()}});
  GitHttpServer git_{repo.path()};
  std::filesystem::path cache_ = scratch.path() / "cache";
  int guardPort_ = freePort();
  std::optional<Agent> guard_;
  std::map<std::string, int> hits_;
};

TEST_F(FaultRounds, ConvergeOnGitAndLoseNothing) { runRounds(setting("CRDSYNC_FAULT_ROUNDS", 19)); }

}  // namespace
}  // namespace crdsync::test
