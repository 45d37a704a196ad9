#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "support/api_client.h"
#include "support/control_plane.h"
#include "support/environment.h"
#include "support/program.h"

namespace crdsync::test {

/// One request of the program, from the API server's audit log.
struct Audited {
  std::string verb;
  std::string uri;

  [[nodiscard]] bool isWrite() const { return verb != "get" && verb != "list" && verb != "watch"; }
};

/// Gives each test a namespace, an API group and a source folder of its own on the shared control plane.
class ClusterTest : public testing::Test {
 protected:
  ClusterTest();

  /// The program's command line for this test's cluster and namespace. Later flags win.
  [[nodiscard]] Command program(std::vector<std::string> arguments) const;
  [[nodiscard]] Result crdsync(std::vector<std::string> arguments) const {
    return runProgram(program(std::move(arguments)));
  }
  /// These read the source folder, and print JSON.
  [[nodiscard]] Result apply(std::vector<std::string> flags = {}) const {
    return onSource("apply", std::move(flags));
  }
  [[nodiscard]] Result diff(std::vector<std::string> flags = {}) const {
    return onSource("diff", std::move(flags));
  }
  /// Makes these objects the whole source folder, each in NAME.json.
  void setSource(const std::vector<Json>& objects) const;
  /// setSource, and an apply that must succeed.
  void install(const std::vector<Json>& objects, std::vector<std::string> flags = {}) const;

  /// A namespaced CRD of the kind Widget in this test's group, whose `.spec` has these properties.
  [[nodiscard]] Json widgetCrd(const Json& properties = defaultProperties()) const {
    return crdOf("Widget", properties);
  }
  [[nodiscard]] Json crdOf(const std::string& kind, const Json& properties = defaultProperties()) const;
  [[nodiscard]] Json widget(const std::string& name, const Json& spec,
                            const std::string& version = "v1") const;
  [[nodiscard]] Json configMap(const std::string& name, const Json& data = {{"key", "value"}}) const;
  /// The string `color` and the integer `size`.
  static Json defaultProperties();
  static Json versionOf(const std::string& name, bool storage, const Json& properties);

  /// The live counterpart of a manifest, or null.
  Json live(const Json& manifest);
  std::string annotation(const Json& manifest, const std::string& key);
  /// These act as someone else: the field manager "someone".
  Json create(const Json& manifest);
  Json patch(const Json& manifest, const Json& change, const std::string& manager = "someone");
  void remove(const Json& manifest);
  /// Runs kubectl, which must succeed, with `input` as "-f -" if there is any.
  std::string kubectl(std::vector<std::string> arguments, const Json& input = nullptr) const;
  [[nodiscard]] std::string pathOf(const Json& manifest) const;

  /// A token of a new service account with just these cluster-wide RBAC rules, once they are in force.
  std::string tokenWith(const Json& rules);
  /// A kubeconfig file with these fields in place of the usual ones. Null removes a field.
  std::string kubeconfigWith(const Json& user, const Json& cluster = Json::object());
  std::string kubeconfigAllowing(const Json& rules) { return kubeconfigWith({{"token", tokenWith(rules)}}); }
  static Json rule(const std::string& apiGroup, const std::string& resource,
                   const std::vector<std::string>& verbs);

  /// What the program has asked of the server since the last call, or since the test began.
  std::vector<Audited> takeRequests();
  /// The same since the test began, whatever has been taken.
  [[nodiscard]] std::vector<Audited> allRequests() const;
  /// Of takeRequests(), the writes and dry runs, as "VERB URI", except to Leases.
  std::vector<std::string> takeWrites();

  ControlPlane& plane = ControlPlane::shared();
  ApiClient admin;
  std::string ns;
  std::string group;
  std::string crdName;  ///< Of widgetCrd().
  TemporaryFolder scratch;
  std::filesystem::path source = scratch.path() / "source";

 private:
  [[nodiscard]] Result onSource(const std::string& command, std::vector<std::string> flags) const;

  std::vector<Audited> requestsFrom(std::uintmax_t& offset) const;

  std::uintmax_t auditStart_ = 0;
  std::uintmax_t auditOffset_ = 0;
};

/// A manifest with this annotation, or label, added.
Json annotated(Json manifest, const std::string& key, const Json& value);
Json labelled(Json manifest, const std::string& key, const Json& value);

}  // namespace crdsync::test
