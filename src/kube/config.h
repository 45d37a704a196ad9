#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/process.h"
#include "crdsync/cluster.h"

namespace crdsync::kube {

/// Where the API server is, and how to know that it is the one.
struct Endpoint {
  std::string url;
  std::string caPem;  ///< If set, the only trust. Otherwise the system's.
  bool skipVerification = false;
  std::string tlsServerName;
  std::string proxyUrl;  ///< Empty means what the proxy variables say.
  bool compresses = true;
};

struct ExecPlugin {
  Command command;
  std::string apiVersion;
  std::string installHint;
  enum class Terminal { Never, IfAvailable, Always };
  Terminal terminal = Terminal::IfAvailable;
  Json clusterInfo;  ///< Null unless the plugin asked for it.
};

/// Data, or a file that is read again as it rotates.
struct InlineOrFile {
  std::string data;
  std::filesystem::path file;

  [[nodiscard]] std::string read() const { return file.empty() ? data : readFile(file); }
};

struct User {
  InlineOrFile token;
  InlineOrFile certificate;
  InlineOrFile key;
  std::optional<ExecPlugin> exec;
  std::string impersonate;
};

struct Config {
  Endpoint endpoint;
  User user;
  std::string ns;
  std::string name;        ///< That of the context, or else the server's URL.
  bool inCluster = false;  ///< It is that of our own pod, so Services can be reached by name.
};

/// What loadConfig takes from the process's surroundings.
struct Surroundings {
  std::string kubeconfigList;
  std::filesystem::path home;
  std::string serviceHost;
  std::string servicePort;
  std::filesystem::path serviceAccountFolder;
  std::string podNamespace;

  static Surroundings current();
};

/// Throws Error.
Config loadConfig(const ClusterOptions& options, const Surroundings& surroundings = Surroundings::current());

}  // namespace crdsync::kube
