#pragma once

#include <map>

#include "support/cluster_test.h"
#include "support/git_repo.h"

namespace crdsync::test {

/// Deploys overlays of a copy of deploy/, in which this test's group stands for example.com. There is no
/// kubelet, so command() does its part.
class DeployedTest : public ClusterTest {
 protected:
  DeployedTest();

  /// Renders a kustomization and applies it. Throws on a warning.
  void deploy(const std::filesystem::path& folder);
  /// Deploys a folder of deploy/ and components into this test's namespace, following `repo` as the set
  /// "shop".
  void deployOverlay(const std::string& base, const std::vector<std::string>& components = {},
                     std::vector<std::string> settings = {});
  /// Changes a file in the copy of deploy/.
  void edit(const std::string& file, const std::string& from, const std::string& to) const;

  /// The deployed object of a kind.
  [[nodiscard]] const Json& deployed(const std::string& kind) const { return deployed_.at(kind); }
  [[nodiscard]] Json pod() const;
  [[nodiscard]] Json container() const;
  /// The program with the container's arguments and variables, under the pod's ServiceAccount.
  Command command();
  /// The program with these arguments alone, under the deployed ServiceAccount.
  Command asAccount(std::vector<std::string> arguments);
  /// Whether that account may, as in `kubectl auth can-i`.
  [[nodiscard]] bool may(std::vector<std::string> question) const;
  /// Waits until it may, since RBAC takes a moment to come into force.
  void awaitPermission(const std::vector<std::string>& question) const;

  GitRepo repo;

 private:
  [[nodiscard]] std::string account() const;

  std::map<std::string, Json> deployed_;
};

}  // namespace crdsync::test
