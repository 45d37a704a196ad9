#include <fmt/format.h>
#include <csignal>
#include <iostream>

#include <atomic>
#include <thread>

#include "guard/guard_test.h"
#include "guard/self_signed.h"
#include "support/api_proxy.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Serving : public GuardTest {
 protected:
  [[nodiscard]] std::vector<std::string> withFiles() const {
    writeFile(scratch.path() / "token", "open-sesame\n");
    return {"guard",
            "--token-file",
            scratch.path() / "token",
            "--tls-cert-file",
            scratch.path() / "tls.crt",
            "--tls-key-file",
            scratch.path() / "tls.key"};
  }
  void issueCertificate() const {
    const http::KeyPair pair = crdsync::guard::selfSignedFor("127.0.0.1", std::chrono::hours(1));
    writeFile(scratch.path() / "tls.crt", pair.certificate);
    writeFile(scratch.path() / "tls.key", pair.key);
  }
  static bool isTrustedBy(const Agent& replica, const std::filesystem::path& authority) {
    return run({.arguments = {"curl", "--silent", "--noproxy", "*", "--cacert", authority,
                              fmt::format("https://127.0.0.1:{}/healthz", replica.port())}})
               .exitCode == 0;
  }
  /// The seconds that the guard takes over what `request` makes the API server ask it.
  double secondsOver(const std::function<void()>& request) {
    const double before = guard->metric("crdsync_guard_review_duration_seconds_sum");
    request();
    return guard->metric("crdsync_guard_review_duration_seconds_sum") - before;
  }
};

TEST_F(Serving, NeverRunsWithoutItsTokenAndBoundsRequests) {
  issueCertificate();
  EXPECT_THAT(crdsync({"guard", "--tls-cert-file", scratch.path() / "tls.crt", "--tls-key-file",
                       scratch.path() / "tls.key"})
                  .err,
              HasSubstr("--token-file"));
  const std::vector<std::string> flags = withFiles();
  writeFile(scratch.path() / "token", "\n");
  EXPECT_THAT(crdsync(flags), exitsWith(2));

  const Agent replica(program(withFiles()));
  const auto post = [&](const std::string& token, const std::string& body) {
    return replica.request("/validate/" + token, {"--data-binary", body});
  };
  for (const char* wrong : {"", "open", "open-sesame/more"}) EXPECT_EQ(post(wrong, "{}").status, 404);
  EXPECT_EQ(post("open-sesame", "{}").status, 400);
  writeFile(scratch.path() / "large", std::string(9 << 20, ' '));
  EXPECT_EQ(post("open-sesame", "@" + (scratch.path() / "large").string()).status, 413);

  Json madeUp = widgetCrd();
  madeUp["spec"].update({{"group", ""}, {"names", {{"plural", "secrets"}, {"kind", "Secret"}}}});
  Json narrower = madeUp;
  narrower["spec"]["versions"] = withoutColor()["spec"]["versions"];
  takeRequests();
  const Json review = {{"request",
                        {{"uid", "1"},
                         {"operation", "UPDATE"},
                         {"resource", {{"resource", "customresourcedefinitions"}}},
                         {"oldObject", madeUp},
                         {"object", narrower}}}};
  EXPECT_THAT(post("open-sesame", review.dump()).body, HasSubstr("there is no such CRD"));
  for (const Audited& request : takeRequests()) EXPECT_THAT(request.uri, Not(HasSubstr("secrets")));
}

TEST_F(Serving, ReloadsItsCertificateAndKeepsTheOldOneWhileTheFilesDisagree) {
  issueCertificate();
  const Agent replica(program(withFiles()));
  const std::filesystem::path first = scratch.path() / "first.crt";
  copy(scratch.path() / "tls.crt", first);
  writeFile(scratch.path() / "tls.crt", readFile(plane.file("server.crt")));
  EXPECT_TRUE(isTrustedBy(replica, first));
  issueCertificate();
  EXPECT_TRUE(isTrustedBy(replica, scratch.path() / "tls.crt"));
  EXPECT_FALSE(isTrustedBy(replica, first));
}

TEST_F(Serving, RenewsItsOwnCertificateWithoutRefusingAWrite) {
  const http::KeyPair expiring =
      crdsync::guard::selfSignedFor("127.0.0.1", std::chrono::hours(24 * 365 / 3) + std::chrono::hours(1));
  const auto storeInSecret = [&](const http::KeyPair& pair) {
    create({{"apiVersion", "v1"},
            {"kind", "Secret"},
            {"metadata", {{"name", ns}, {"namespace", ns}}},
            {"data",
             {{"host", toBase64("127.0.0.1")},
              {"tls.crt", toBase64(pair.certificate)},
              {"tls.key", toBase64(pair.key)}}}});
  };
  storeInSecret(expiring);
  startGuard();
  writeFile(scratch.path() / "old.crt", expiring.certificate);
  ASSERT_TRUE(isTrustedBy(*guard, scratch.path() / "old.crt"));
  sendWithBlue(widgetCrd());

  storeInSecret(crdsync::guard::selfSignedFor("127.0.0.1", std::chrono::hours(1)));
  EXPECT_TRUE(eventually([&] {
    const bool isRenewed = !isTrustedBy(*guard, scratch.path() / "old.crt");
    EXPECT_EQ(send(withProperty("shape", {{"type", "string"}}), true), kAdmitted);
    return isRenewed;
  }));
}

TEST_F(Serving, OnlyWarnsIfToldTo) {
  startGuard({"--warn-only"});
  sendWithBlue(widgetCrd());
  const ProcessResult result =
      run(plane.kubectl({"apply", "--server-side", "--force-conflicts", "-f", "-"}, withoutColor().dump()));
  EXPECT_EQ(result.exitCode, 0);
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("Warning: crdsync guard: this would be denied"), HasSubstr(".spec.color")));
}

TEST_F(Serving, AnswersInTimeAndLetsASlowCheckServeTheRetry) {
  ApiProxy proxy(plane);
  startGuard({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}, 2);
  sendWithBlue(widgetCrd());
  const Json harmless = withProperty("size", json("{'type': 'integer', 'maximum': 9}"));
  const auto lists = [&] { return proxy.seen("/widgets?limit=100").size(); };
  for (const Json& crd : {withoutColor(), harmless}) {
    const std::size_t before = lists();
    proxy.setFaults(R"([{"match": "^GET .*/widgets\\?limit=100", "fault": "gate"}])"_json);
    EXPECT_THAT(send(crd), HasSubstr("still being checked"));
    proxy.setFaults(Json::array());
    std::string answer;
    ASSERT_TRUE(
        eventually([&] { return (answer = send(crd)).find("still being checked") == std::string::npos; }));
    EXPECT_THAT(answer, HasSubstr(crd == harmless ? kAdmitted : "field removed"));
    EXPECT_EQ(lists(), before + 1);
  }
}

TEST_F(Serving, DeniesWhatItCannotCheckOrCannotBackUp) {
  const auto allowing = [&](const std::vector<std::string>& verbsOnObjects) {
    return kubeconfigAllowing({rule("admissionregistration.k8s.io", "*", {"*"}),
                               rule("apiextensions.k8s.io", "*", {"get"}), rule("", "*", {"get", "create"}),
                               rule(group, "*", verbsOnObjects)});
  };
  startGuard({"--kubeconfig", allowing({"get"})});
  sendWithBlue(widgetCrd());
  EXPECT_THAT(send(withoutColor()), HasSubstr("could not list the objects"));
  EXPECT_THAT(errorOf([&] { remove(widgetCrd()); }), HasSubstr("crdsync.io/accept=no-backup"));

  writeFile(scratch.path() / "file", "");
  const int port = guard->port();
  guard.emplace(guardCommand({"--backup-dir", scratch.path() / "file/below"}), port);
  for (const bool dryRun : {true, false})
    EXPECT_THAT(send(annotated(withoutColor(), "crdsync.io/accept", ".spec.color"), dryRun),
                HasSubstr("must be backed up first"));
}

TEST_F(Serving, RefusesNoSafeWriteWhileOneOfTwoReplicasStops) {
  const std::filesystem::path endpoints = scratch.path() / "endpoints";
  const auto route = [&](const std::string& ports) {
    writeFile(scratch.path() / "next", ports);
    rename(scratch.path() / "next", endpoints);
  };
  const PythonServer service("balancer.py", {endpoints});
  registerAt(service.port());
  const Agent staying(guardCommand());
  sendWithBlue(widgetCrd());
  for (const int signal : {SIGTERM, SIGKILL}) {
    const Agent leaving(guardCommand());
    route(fmt::format("{} {}", staying.port(), leaving.port()));
    awaitReviews(leaving);
    std::atomic<int> writes = 0;
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        EXPECT_EQ(send(withProperty("size", {{"type", "integer"}, {"maximum", 1000 - writes}}), true),
                  kAdmitted);
        ++writes;
      }
    });
    const auto awaitWrites = [&](int count) {
      const int wanted = writes + count;
      ASSERT_TRUE(eventually([&] { return writes >= wanted; }));
    };
    awaitWrites(4);
    // The pod's preStop hook leaves this time.
    route(std::to_string(staying.port()));
    awaitWrites(1);
    leaving.signal(signal);
    awaitWrites(4);
  }
}

TEST_F(Serving, AnswersForManyObjectsWithinItsLimitAndAtOnceForAWidening) {
  const std::uint32_t count = setting("CRDSYNC_GUARD_OBJECTS", kSanitized ? 1000 : 10'000);
  startGuard();
  sendWithBlue(widgetCrd());
  multiply(stored(), count);
  const double denial =
      secondsOver([&] { EXPECT_THAT(send(withoutColor()), HasSubstr(std::to_string(count) + " objects")); });
  const double widening =
      secondsOver([&] { EXPECT_EQ(send(withProperty("shape", {{"type", "string"}})), kAdmitted); });
  const double backup = secondsOver(
      [&] { EXPECT_EQ(send(annotated(withoutColor(), "crdsync.io/accept", ".spec.color")), kAdmitted); });
  EXPECT_EQ(backups().at(0)["objects"], count);
  std::cout << fmt::format(
      "{} objects: denied in {:.2f} s, widened in {:.3f} s, backed up and admitted in {:.2f} s, {} KiB at "
      "the peak\n",
      count, denial, widening, backup, guard->memory("VmHWM"));
}

}  // namespace
}  // namespace crdsync::test
