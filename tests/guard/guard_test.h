#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "manifest/documents.h"
#include "support/backup_test.h"
#include "support/guard_registration.h"

namespace crdsync::test {

/// A test in which a guard, registered as deploy/guard does it, watches over the test's API group.
class GuardTest : public BackupTest {
 protected:
  void TearDown() override {
    errorOf([&] { admin.remove(configurationPath(), Json::object(), {}); });
  }

  [[nodiscard]] std::string configurationPath() const {
    return "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/" + ns;
  }
  void registerAt(int port, int timeoutSeconds = 30) {
    kubectl({"apply"}, guardRegistration(ns, group, port, timeoutSeconds));
  }
  [[nodiscard]] Command guardCommand(const std::vector<std::string>& flags = {}) const {
    return program(plus({"guard", "--webhook-configuration", ns}, flags));
  }
  /// Returns once the API server calls it.
  void startGuard(const std::vector<std::string>& flags = {}, int timeoutSeconds = 30) {
    const int port = freePort();
    registerAt(port, timeoutSeconds);
    guard.emplace(guardCommand(flags), port);
    awaitReviews(*guard);
  }
  void awaitReviews(const Agent& replica) {
    const Json probe = crdOf("Probe");
    create(probe);
    ASSERT_TRUE(eventually([&] {
      errorOf([&] { admin.dryRemove(pathOf(probe), {}); });
      return replica.metric("crdsync_guard_review_duration_seconds_count") > 0;
    }));
  }

  /// Applies as Flux does. Returns the refusal, or "no error".
  std::string send(const Json& crd, bool dryRun = false) {
    return errorOf([&] {
      try {
        admin.call({.method = "PATCH",
                    .path = pathOf(crd) + "?force=true&fieldManager=kustomize-controller" +
                            (dryRun ? "&dryRun=All" : ""),
                    .body = crd.dump(),
                    .contentType = "application/apply-patch+yaml"},
                   {});
      } catch (const kube::ApiError& error) {
        EXPECT_EQ(error.code(), 403) << error.what();
        throw;
      }
    });
  }
  void sendWithBlue(const Json& crd) {
    ASSERT_EQ(send(crd), kAdmitted);
    createWhole(blue);
  }
  /// Runs the kubectl command that a denial ends with.
  void follow(const std::string& denial) const {
    const std::string command = denial.substr(denial.rfind("kubectl annotate"));
    mustRun({.arguments = {"sh", "-c", tool("kubectl").parent_path().string() + "/" + command},
             .environment = {{"KUBECONFIG", plane.file("kubeconfig").string()}}});
  }

  static constexpr const char* kAdmitted = "no error";
  std::optional<Agent> guard;
};

}  // namespace crdsync::test
