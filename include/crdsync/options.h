#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "crdsync/error.h"

namespace crdsync {

/// Reads a Go-style duration such as "90s", "1m30s" or "1.5h". Throws Error.
CRDSYNC_API std::chrono::milliseconds parseDuration(std::string_view text);

/// Where the set's conversion webhooks point. It applies to each CRD whose strategy is Webhook.
struct WebhookOptions {
  std::string service;  ///< NS/NAME[:PORT][/PATH]. Excludes `url`.
  std::string url;
  std::string caFile;    ///< Excludes `caSecret`.
  std::string caSecret;  ///< NS/NAME.
};

/// Each member is the flag of the same name. A call ignores those that its command doesn't take.
struct Options {
  std::string name;  ///< The set. Empty means "default", but pruning and deleting need it spelled out.
  bool ifAbsent = false;
  bool adopt = false;
  bool prune = false;
  std::optional<std::size_t> maxPrune;
  std::vector<std::string> accept;           ///< CRD:PATH or CRD:RULE.
  std::vector<std::string> confirmDeletion;  ///< Each is [KIND/][NAMESPACE/]NAME.
  WebhookOptions webhook;
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  std::string backupDir;  ///< Empty means Secrets in the set's namespace.
  bool overwrite = false;
  std::size_t affected = 20;  ///< How many objects a finding names.
  bool all = false;
  bool handBack = false;
  std::string revision;
  std::vector<std::string> values;  ///< Files.
  std::vector<std::string> set;     ///< Each is KEY=VALUE, as in Helm.
  std::string release;              ///< Empty means the chart's name.
  std::string releaseNamespace;     ///< --namespace, for the calls that have no cluster.
  bool crdsOnly = false;
  bool atomic = false;
  bool shared = false;
};

struct GuardOptions {
  std::string listen = ":8443";
  std::string tlsCertFile;
  std::string tlsKeyFile;
  std::string tokenFile;
  /// A ValidatingWebhookConfiguration to keep pointed at the guard. What no file gives is then made, and kept
  /// in the Secret of the same name.
  std::string webhookConfiguration;
  bool warnOnly = false;
};

struct AgentOptions {
  std::chrono::milliseconds interval = std::chrono::seconds(10);
  std::chrono::milliseconds resync = std::chrono::minutes(10);
  std::string listen;  ///< HOST:PORT. Empty means no server.
  std::string hookSecretFile;
  std::string podName;  ///< Tells a container's restart from a new pod. Empty means the host name.
};

}  // namespace crdsync
