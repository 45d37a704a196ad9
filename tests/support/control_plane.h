#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/json.h"
#include "core/process.h"

namespace crdsync::test {

/// A real etcd and kube-apiserver, from scripts/control-plane. Throws if they can't start.
class ControlPlane {
 public:
  /// One for the whole test program, started on first use.
  static ControlPlane& shared();

  ControlPlane();
  ~ControlPlane();
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;

  /// A file of its folder: kubeconfig, token, audit.log, and ca, server and client .crt and .key.
  [[nodiscard]] std::filesystem::path file(const std::string& name) const { return folder_.path() / name; }
  [[nodiscard]] int apiPort() const { return port(0); }
  [[nodiscard]] int etcdPort() const { return port(1); }
  [[nodiscard]] std::string url() const;
  /// The x of the API server's release 1.x.
  [[nodiscard]] int minor() const;

  [[nodiscard]] Command kubectl(std::vector<std::string> arguments, std::string input = {}) const;
  void restartApiServer() const;
  /// The custom objects under "GROUP/PLURAL/", as etcd holds them.
  [[nodiscard]] std::vector<Json> storedObjects(const std::string& prefix) const;
  /// Puts an object into etcd, behind the API server's back.
  void store(const std::string& key, const Json& object) const;
  /// The same for up to kLargestBatch objects at once, by key.
  void storeAll(const std::map<std::string, Json>& objects) const;
  static constexpr std::size_t kLargestBatch = 128;

 private:
  Json callEtcd(const std::string& method, const Json& request) const;
  [[nodiscard]] int port(std::size_t index) const;
  [[nodiscard]] Command script(const std::string& verb) const;

  TemporaryFolder folder_;
};

}  // namespace crdsync::test
