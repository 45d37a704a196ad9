#include "core/backoff.h"
#include "kubectl/parity_test.h"

namespace crdsync::test {
namespace {

class Refusals : public ParityTest {
 protected:
  [[nodiscard]] Json crdOfKiB(std::size_t size) const {
    return withProperty("big", {{"type", "string"}, {"description", std::string(size * 1024, 'x')}});
  }
};

TEST_F(Refusals, A500ThatCanNeverSucceedFailsAtOnce) {
  const Result result =
      applying({deployment("{}", "{'resources': {'limits': {'cpu': '1x'}}}"),
                object("v1", "Secret", "login", "{'data': {'password': 'not base64!'}}"), crdOfKiB(1600)});
  EXPECT_THAT(result.message("web"), HasSubstr("quantities must match"));
  EXPECT_THAT(result.message("login"), HasSubstr("base64"));
  EXPECT_THAT(result.message(crdName), HasSubstr("too large for etcd"));
  EXPECT_THAT(result.everything(), AllOf(Not(HasSubstr("retrying")), Not(HasSubstr("not base64!"))));
}

TEST_F(Refusals, ADiffDoesNotCallAnOversizedCrdSafe) {
  for (const auto& [size, verdict] :
       {std::pair(1400U, "safe"), std::pair(1600U, "warning"), std::pair(2100U, "error")}) {
    setSource({crdOfKiB(size)});
    EXPECT_EQ(diff().json()["verdict"], verdict) << size;
  }
}

TEST_F(Refusals, AnEncryptedFileIsNamedAsSuch) {
  const std::string cipher = "ENC[AES256_GCM,data:AAAA,iv:BBBB,tag:CCCC,type:str]";
  for (const char* field : {"data", "stringData", "kind"}) {
    Json secret = object("v1", "Secret", "login");
    secret["sops"]["mac"] = cipher;
    secret[field] = field == std::string("kind") ? Json(cipher) : Json{{"password", cipher}};
    EXPECT_THAT(applying({secret}).out, HasSubstr("encrypted with SOPS")) << field;
  }
  EXPECT_TRUE(live(object("v1", "Secret", "login")).is_null());
}

TEST_F(Refusals, ALongMessageKeepsItsEnd) {
  const auto large = [&](const std::string& image) {
    Json whole = job(image);
    containerOf(whole)["args"] = std::vector<std::string>(200, std::string(40, 'x'));
    return whole;
  };
  install({large("example.com/migrate:1")});
  EXPECT_THAT(applying({large("example.com/migrate:2")}).message("once"), HasSubstr("field is immutable"));
  EXPECT_THAT(annotation(job(""), "crdsync.io/message"), HasSubstr("field is immutable"));
  EXPECT_THAT(crdsync({"status"}).out, HasSubstr("field is immutable"));
  EXPECT_THAT(crdsync({"diff", "-f", source, "-o", "markdown"}).out, HasSubstr("field is immutable"));
  EXPECT_THAT(kubectl({"get", "events", "-n", ns}), HasSubstr("field is immutable"));
}

TEST_F(Refusals, WaitLooksEverySecondAndOnceMoreAtTheDeadline) {
  Backoff polling = Backoff::forPolling();
  for (int look = 0; look < 100; ++look) EXPECT_LE(polling.next(), std::chrono::seconds(1));
  install({widgetCrd()});
  EXPECT_THAT(crdsync({"wait", crdName, "--timeout", "1ms"}), exitsWith(0));
}

}  // namespace
}  // namespace crdsync::test
