#include "guard/identity.h"

#include <re2/re2.h>

#include <chrono>
#include <utility>

#include "core/encoding.h"
#include "core/files.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"
#include "guard/self_signed.h"
#include "kube/certificates.h"

namespace crdsync::guard {
namespace {

constexpr std::chrono::hours kLifetime(24 * 365);
constexpr std::size_t kTokenBytes = 24;

std::string configurationPath(const std::string& name) {
  return kube::Resource{{"admissionregistration.k8s.io", "v1"}, "validatingwebhookconfigurations"}.path("",
                                                                                                        name);
}

/// The name that the API server expects in the certificate.
std::string hostOf(const Json& client) {
  std::string host;
  if (RE2::PartialMatch(stringAt(client, "url"), "^https://([-.a-zA-Z0-9]+)", &host)) return host;
  return stringAt(client, "service", "name") + "." + stringAt(client, "service", "namespace") + ".svc";
}

void setPath(Json& client, const std::string& path) {
  std::string origin;
  if (RE2::PartialMatch(stringAt(client, "url"), "^(https://[^/]+)", &origin)) {
    client["url"] = origin + path;
  } else {
    client["service"]["path"] = path;
  }
}

std::string bundleOf(const Json& client) { return fromBase64(stringAt(client, "caBundle")).value_or(""); }

/// The replicas take up a new certificate one after another, so the last one stays in the bundle.
void addToBundle(Json& client, const std::string& certificate) {
  const std::string bundle = bundleOf(client);
  if (bundle.find(certificate) != std::string::npos) return;
  client["caBundle"] = toBase64(certificate + bundle.substr(0, bundle.find("-----BEGIN", 1)));
}

bool isDueForRenewal(const std::string& certificate) {
  const auto expiry = kube::lastExpiryIn(certificate);
  return !expiry || *expiry < std::chrono::system_clock::now() + kLifetime / 3;
}

}  // namespace

Identity::Identity(GuardOptions options) : options_(std::move(options)) {
  if (options_.tlsCertFile.empty() != options_.tlsKeyFile.empty())
    throw Error("--tls-cert-file and --tls-key-file go together");
  if (!options_.tokenFile.empty()) inUse_.token = tokenInFile();
  if (!options_.webhookConfiguration.empty()) return;
  if (options_.tokenFile.empty())
    throw Error(
        "the guard needs --token-file or --webhook-configuration: without a token, anyone could probe the "
        "objects' values");
  if (options_.tlsCertFile.empty())
    throw Error("the guard needs --tls-cert-file and --tls-key-file, or --webhook-configuration");
}

std::string Identity::tokenInFile() const {
  std::string token = trim(readFile(options_.tokenFile));
  if (!RE2::FullMatch(token, "[-._~a-zA-Z0-9]+"))
    throw Error(
        options_.tokenFile +
        ": the token must not be empty, and may have only letters, digits, dashes, dots and underscores");
  return token;
}

Identity::Credentials Identity::shareCredentials(const Context& context, kube::Writer& writer,
                                                 const std::string& host) const {
  const bool makesToken = options_.tokenFile.empty();
  const bool makesCertificate = options_.tlsCertFile.empty();
  if (!makesToken && !makesCertificate) return {tokenInFile()};
  const kube::Resource secrets = kube::Resource::core("secrets");
  const std::string path = secrets.path(context.policy.set.ns, options_.webhookConfiguration);
  const Json stored = context.reader.get(path, context.stop).value_or(nullptr);
  Json secret = stored;
  const auto valueOf = [&](const char* key) {
    return fromBase64(stringAt(secret, "data", key)).value_or("");
  };
  if (makesToken && valueOf("token").empty()) secret["data"]["token"] = toBase64(randomHex(kTokenBytes));
  if (makesCertificate && (valueOf("host") != host || isDueForRenewal(valueOf("tls.crt")))) {
    const http::KeyPair fresh = selfSignedFor(host, kLifetime);
    secret["data"].update({{"host", toBase64(host)},
                           {"tls.crt", toBase64(fresh.certificate)},
                           {"tls.key", toBase64(fresh.key)}});
  }
  if (secret != stored) {
    secret["metadata"]["name"] = options_.webhookConfiguration;
    stored.is_null() ? writer.create(secrets.path(context.policy.set.ns), secret, context.stop)
                     : writer.replace(path, secret, context.stop);
    log::info("stored new credentials in the Secret {}", options_.webhookConfiguration);
  }
  return {makesToken ? valueOf("token") : tokenInFile(),
          makesCertificate ? http::KeyPair{valueOf("tls.crt"), valueOf("tls.key")} : http::KeyPair()};
}

void Identity::publish(const Context& context, kube::Writer& writer) {
  if (options_.webhookConfiguration.empty()) return;
  // Read before the Secret, so that a replica with outdated credentials can't overwrite newer ones.
  const std::string path = configurationPath(options_.webhookConfiguration);
  const Json stored = context.reader.fetch(path, context.stop);
  if (elementsOf(at(stored, "webhooks")).empty())
    throw RemoteError(options_.webhookConfiguration +
                          " has no webhook; apply the guard's ValidatingWebhookConfiguration again",
                      Retry::Later);
  const Json& storedClient = at(stored["webhooks"][0], "clientConfig");
  const Credentials shared = shareCredentials(context, writer, hostOf(storedClient));
  {
    const std::scoped_lock lock(mutex_);
    previousToken_ = std::exchange(inUse_.token, shared.token);
    // A new certificate is served only from the next call on, when the API server has long trusted it.
    if (inUse_.keyPair.key.empty() ||
        bundleOf(storedClient).find(shared.keyPair.certificate) != std::string::npos)
      inUse_.keyPair = shared.keyPair;
  }
  Json wanted = stored;
  wanted["metadata"]["annotations"][keys::kGuardMode] = options_.warnOnly ? "warn" : "deny";
  for (Json& webhook : wanted["webhooks"]) {
    setPath(webhook["clientConfig"], "/validate/" + shared.token);
    if (options_.tlsCertFile.empty()) addToBundle(webhook["clientConfig"], shared.keyPair.certificate);
  }
  if (wanted != stored)
    writer.replace(kube::withQuery(path, {{"fieldManager", keys::kGuardManager}}), wanted, context.stop);
}

http::KeyPair Identity::keyPair() const {
  if (!options_.tlsCertFile.empty()) return {readFile(options_.tlsCertFile), readFile(options_.tlsKeyFile)};
  const std::scoped_lock lock(mutex_);
  return inUse_.keyPair;
}

bool Identity::isToken(std::string_view candidate) const {
  if (options_.webhookConfiguration.empty()) return secretsEqual(candidate, tokenInFile());
  const std::scoped_lock lock(mutex_);
  return !candidate.empty() &&
         (secretsEqual(candidate, inUse_.token) || secretsEqual(candidate, previousToken_));
}

}  // namespace crdsync::guard
