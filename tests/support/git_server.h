#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/process.h"
#include "support/python_server.h"

namespace crdsync::test {

/// The real `git http-backend` on loopback. Each has a CA of its own, with an intermediate that the server
/// sends, and a certificate for 127.0.0.1 and git.test.
class GitHttpServer {
 public:
  enum class Scheme { Https, Http };
  enum class Fault {
    None,         ///< Also lets stalled requests go on.
    Stall,        ///< Takes requests and says nothing.
    StallInPack,  ///< Lists refs, then falls silent halfway through a pack.
    CutInPack,    ///< Lists refs, then hangs up halfway through a pack.
    Unavailable,  ///< HTTP 503.
  };

  explicit GitHttpServer(std::filesystem::path repository, Scheme scheme = Scheme::Https);

  [[nodiscard]] std::string url() const;
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::filesystem::path caFile() const { return folder_.path() / "ca.crt"; }

  /// Demands this password from now on, with any user name. Until the first call it demands none.
  void setToken(const std::string& token);
  /// Holds the token that is demanded now. To rotate the two sides apart, give the client a file of its own.
  [[nodiscard]] std::filesystem::path tokenFile() const { return folder_.path() / "token"; }
  void setFault(Fault fault);
  /// Sends clients, once they have passed the token check, to another repository's URL.
  void redirectTo(const std::string& url);

  /// Kills the server, so that connections are refused.
  void stop() { server_.reset(); }
  /// Brings it back on the same port.
  void start();

  /// "METHOD PATH USER:PASSWORD" for each request so far, with "-" for no credentials. Fetches are POSTs.
  [[nodiscard]] std::vector<std::string> requests() const;

  /// A line for each fetch so far, with the bytes that it took.
  [[nodiscard]] std::string packSizes() const { return readFile(folder_.path() / "pack-sizes"); }

  /// Any of the settings of tests/servers/git_http.py.
  void set(const std::string& name, const std::string& value);

 private:
  std::filesystem::path repository_;
  Scheme scheme_;
  TemporaryFolder folder_;
  int port_ = 0;
  std::optional<PythonServer> server_;
};

/// A real sshd on loopback that lets the current user run git-upload-pack on one repository.
/// Key types are "ed25519", "ecdsa" and "rsa". It has a host key of each.
class GitSshServer {
 public:
  explicit GitSshServer(std::filesystem::path repository);

  [[nodiscard]] std::string url() const;
  /// Makes a private key that the server accepts.
  std::filesystem::path authorizeKey(const std::string& type = "ed25519");
  /// Makes a known_hosts file that lists one of its host keys.
  [[nodiscard]] std::filesystem::path knownHostsFile(const std::string& type = "ed25519") const;

 private:
  bool listenOnFreePort();

  std::filesystem::path repository_;
  TemporaryFolder folder_;
  std::string authorizedKeys_;
  int port_ = 0;
  std::optional<Process> server_;
};

}  // namespace crdsync::test
