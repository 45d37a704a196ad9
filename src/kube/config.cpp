#include "kube/config.h"

#include <fmt/format.h>

#include <re2/re2.h>
#include <map>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/object.h"
#include "core/text.h"
#include "manifest/documents.h"

namespace crdsync::kube {
namespace {

namespace fs = std::filesystem;

/// A cluster, user or context, with the file that its relative paths start from.
struct ConfigEntry {
  Json fields;
  fs::path origin;
  bool isAmbiguous = false;  ///< Its file has another of the same name.

  [[nodiscard]] std::string text(const std::string& key) const {
    const Json& value = at(fields, key);
    if (!value.is_null() && !value.is_string()) fail(key + " must be text; quote it");
    return asString(value);
  }

  [[nodiscard]] fs::path path(const std::string& key) const {
    return text(key).empty() ? fs::path() : origin.parent_path() / text(key);
  }

  /// KEY-data, or else the file named by KEY.
  [[nodiscard]] InlineOrFile pem(const std::string& key) const {
    const std::string encoded = text(key + "-data");
    if (encoded.empty()) return {.file = path(key)};
    const auto decoded = fromBase64(encoded);
    if (!decoded) fail(key + "-data is not base64");
    return {.data = *decoded};
  }

  [[noreturn]] void fail(const std::string& cause) const { throw Error(origin.string() + ": " + cause); }
};

/// Of several files, the first to set something wins.
class MergedKubeconfig {
 public:
  void add(const fs::path& file) {
    manifest::readDocuments(
        readFile(file), file,
        [&](manifest::Document document) {
          const ConfigEntry top{std::move(document.value), fs::absolute(file)};
          if (!top.fields.is_object()) top.fail("not a kubeconfig");
          if (currentContext_.empty()) currentContext_ = top.text("current-context");
          for (const std::string section : {"cluster", "context", "user"}) {
            for (const Json& item : at(top.fields, section + "s")) {
              const ConfigEntry entry{at(item, section), top.origin};
              ConfigEntry& first =
                  entries_.try_emplace({section, stringAt(item, "name")}, entry).first->second;
              first.isAmbiguous |= first.origin == entry.origin && first.fields != entry.fields;
            }
          }
        },
        manifest::RepeatedKeys::LastWins);
  }

  [[nodiscard]] bool empty() const { return entries_.empty() && currentContext_.empty(); }
  [[nodiscard]] const std::string& currentContext() const { return currentContext_; }

  [[nodiscard]] const ConfigEntry& find(const std::string& section, const std::string& name) const {
    const auto found = entries_.find({section, name});
    if (found == entries_.end()) throw Error(fmt::format("the kubeconfig has no {} \"{}\"", section, name));
    if (found->second.isAmbiguous)
      found->second.fail(fmt::format("it has two different {}s named \"{}\"", section, name));
    return found->second;
  }

 private:
  std::string currentContext_;
  std::map<std::pair<std::string, std::string>, ConfigEntry> entries_;
};

Endpoint endpointOf(const ConfigEntry& cluster, bool hasUser) {
  const InlineOrFile ca = cluster.pem("certificate-authority");
  Endpoint endpoint{.url = cluster.text("server"),
                    .caPem = ca.read(),
                    .skipVerification = isTrueAt(cluster.fields, "insecure-skip-tls-verify"),
                    .tlsServerName = cluster.text("tls-server-name"),
                    .proxyUrl = cluster.text("proxy-url"),
                    .compresses = !isTrueAt(cluster.fields, "disable-compression")};
  if (endpoint.url.empty()) cluster.fail("the cluster has no server");
  if (endpoint.url.find("://") == std::string::npos) {
    // kubectl speaks plain HTTP to it, as to `kubectl proxy`. Whatever only makes sense with TLS says
    // otherwise.
    const bool isLocal = RE2::PartialMatch(endpoint.url, R"(^(localhost|127[.\d]+|\[::1\])($|[:/]))");
    endpoint.url.insert(0, !endpoint.caPem.empty() || endpoint.skipVerification || (hasUser && !isLocal)
                               ? "https://"
                               : "http://");
  }
  if (!ca.file.empty() && endpoint.caPem.empty()) throw Error(ca.file.string() + ": the CA file is empty");
  if (endpoint.skipVerification && !endpoint.caPem.empty()) {
    cluster.fail("insecure-skip-tls-verify and a certificate authority exclude each other");
  }
  return endpoint;
}

ExecPlugin execPluginOf(const ConfigEntry& user, const ConfigEntry& cluster, const Endpoint& endpoint) {
  const ConfigEntry exec{at(user.fields, "exec"), user.origin};
  const std::string program = exec.text("command");
  if (program.empty()) exec.fail("exec has no command");
  ExecPlugin plugin{.apiVersion = exec.text("apiVersion"), .installHint = exec.text("installHint")};
  if (exec.text("interactiveMode") == "Never") plugin.terminal = ExecPlugin::Terminal::Never;
  if (exec.text("interactiveMode") == "Always") plugin.terminal = ExecPlugin::Terminal::Always;
  plugin.command.arguments.push_back(program.find('/') == std::string::npos ? program
                                                                            : exec.path("command").string());
  for (const Json& argument : at(exec.fields, "args")) {
    if (!argument.is_string()) exec.fail("each of exec's args must be text; quote it");
    plugin.command.arguments.push_back(asString(argument));
  }
  for (const Json& item : at(exec.fields, "env")) {
    const ConfigEntry variable{item, exec.origin};
    plugin.command.environment[variable.text("name")] = variable.text("value");
  }
  if (isTrueAt(exec.fields, "provideClusterInfo")) {
    plugin.clusterInfo = {{"server", endpoint.url},
                          {"certificate-authority-data", toBase64(endpoint.caPem)},
                          {"insecure-skip-tls-verify", endpoint.skipVerification},
                          {"tls-server-name", endpoint.tlsServerName},
                          {"proxy-url", endpoint.proxyUrl}};
    for (const Json& extension : at(cluster.fields, "extensions")) {
      if (stringAt(extension, "name") == "client.authentication.k8s.io/exec") {
        plugin.clusterInfo["config"] = at(extension, "extension");
      }
    }
  }
  return plugin;
}

User userOf(const ConfigEntry& entry, const ConfigEntry& cluster, const Endpoint& endpoint) {
  // Ignoring one of these would mean acting as someone other than the file says.
  for (const char* key : {"auth-provider", "as-groups", "as-uid", "as-user-extra"}) {
    if (const Json& value = at(entry.fields, key);
        value.is_string() ? !asString(value).empty() : !value.empty()) {
      entry.fail(
          fmt::format("{} is not supported; use a token, a client certificate or an exec plugin", key));
    }
  }
  User user{.token = {entry.text("token"), entry.path("tokenFile")},
            .certificate = entry.pem("client-certificate"),
            .key = entry.pem("client-key"),
            .impersonate = entry.text("as")};
  if (!at(entry.fields, "exec").is_null()) user.exec = execPluginOf(entry, cluster, endpoint);
  std::error_code reportedByRead;
  if (!user.token.data.empty() && status(user.token.file, reportedByRead).type() == fs::file_type::not_found)
    user.token.file.clear();
  const auto isGiven = [](const InlineOrFile& secret) {
    return !secret.data.empty() || !secret.file.empty();
  };
  // No API server takes a password any more, so beside other credentials it is a leftover.
  if (!entry.text("username").empty() && !isGiven(user.token) && !isGiven(user.certificate) && !user.exec)
    entry.fail("username is not supported; use a token, a client certificate or an exec plugin");
  return user;
}

Config fromKubeconfig(const MergedKubeconfig& merged, const std::string& contextName) {
  if (contextName.empty()) throw Error("the kubeconfig has no current-context: choose one with --context");
  const ConfigEntry& context = merged.find("context", contextName);
  const ConfigEntry& cluster = merged.find("cluster", context.text("cluster"));
  Config config{.endpoint = endpointOf(cluster, !context.text("user").empty()),
                .ns = context.text("namespace"),
                .name = contextName};
  // Like kubectl, send no credentials in the clear.
  if (!context.text("user").empty() && !lowercase(config.endpoint.url).starts_with("http://")) {
    config.user = userOf(merged.find("user", context.text("user")), cluster, config.endpoint);
  }
  return config;
}

/// Empty outside a pod.
std::string namespaceOf(const Surroundings& pod) {
  std::error_code unreadable;
  if (pod.serviceHost.empty() || pod.servicePort.empty() ||
      !exists(pod.serviceAccountFolder / "token", unreadable))
    return "";
  if (!pod.podNamespace.empty()) return pod.podNamespace;
  return exists(pod.serviceAccountFolder / "namespace", unreadable)
             ? trim(readFile(pod.serviceAccountFolder / "namespace"))
             : "";
}

Config fromServiceAccount(const Surroundings& pod) {
  if (pod.serviceHost.empty() || pod.servicePort.empty()) {
    throw Error("no cluster is configured: give --kubeconfig, set KUBECONFIG, or run in a pod");
  }
  const bool ipv6 = pod.serviceHost.find(':') != std::string::npos;
  const fs::path& folder = pod.serviceAccountFolder;
  Config config{
      .endpoint = {.url = fmt::format("https://{}:{}", ipv6 ? "[" + pod.serviceHost + "]" : pod.serviceHost,
                                      pod.servicePort),
                   .caPem = readFile(folder / "ca.crt")},
      .user = {.token = {.file = folder / "token"}},
      .ns = trim(readFile(folder / "namespace")),
      .inCluster = true};
  config.name = config.endpoint.url;
  if (config.endpoint.caPem.empty()) throw Error((folder / "ca.crt").string() + ": the CA file is empty");
  return config;
}

}  // namespace

Surroundings Surroundings::current() {
  return {environmentVariable("KUBECONFIG"),
          environmentVariable("HOME"),
          environmentVariable("KUBERNETES_SERVICE_HOST"),
          environmentVariable("KUBERNETES_SERVICE_PORT"),
          "/var/run/secrets/kubernetes.io/serviceaccount",
          environmentVariable("POD_NAMESPACE")};
}

Config loadConfig(const ClusterOptions& options, const Surroundings& surroundings) {
  MergedKubeconfig merged;
  if (!options.kubeconfig.empty()) {
    merged.add(options.kubeconfig);
  } else {
    std::vector<std::string> files = split(surroundings.kubeconfigList, ':');
    if (files.empty() && !surroundings.home.empty()) files.push_back(surroundings.home / ".kube/config");
    for (const std::string& file : files) {
      std::error_code reportedByAdd;
      if (fs::status(file, reportedByAdd).type() != fs::file_type::not_found) merged.add(file);
    }
  }
  const bool inPod = merged.empty() && options.kubeconfig.empty() && options.context.empty();
  Config config =
      inPod ? fromServiceAccount(surroundings)
            : fromKubeconfig(merged, options.context.empty() ? merged.currentContext() : options.context);
  if (!options.ns.empty()) config.ns = options.ns;
  if (config.ns.empty()) config.ns = namespaceOf(surroundings);
  if (config.ns.empty()) config.ns = "default";
  return config;
}

}  // namespace crdsync::kube
