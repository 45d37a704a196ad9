#include "set/policy.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/errors.h"
#include "core/keys.h"
#include "core/text.h"

namespace crdsync {
namespace {

void requireLabel(const std::string& value, const char* flag) {
  if (!RE2::FullMatch(value, "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")) {
    throw Error(
        fmt::format("{} \"{}\": use at most 63 lower-case letters, digits and inner dashes", flag, value));
  }
}

Json webhookAddress(const WebhookOptions& webhook) {
  if (!webhook.service.empty() && !webhook.url.empty())
    throw Error("--webhook-service and --webhook-url exclude each other");
  if (!webhook.url.empty()) {
    if (!webhook.url.starts_with("https://") || withoutCredentials(webhook.url) != webhook.url) {
      throw Error("--webhook-url must start with https://, and hold no user name or query");
    }
    return {{"url", webhook.url}};
  }
  if (webhook.service.empty()) return nullptr;
  std::string ns;
  std::string name;
  std::string port;
  std::string path;
  constexpr int kLastPort = 65535;
  if (!RE2::FullMatch(webhook.service, R"(([-a-z0-9]+)/([-a-z0-9]+)(?::([1-9]\d{0,4}))?(/\S*)?)", &ns, &name,
                      &port, &path) ||
      (!port.empty() && std::stoi(port) > kLastPort)) {
    throw Error(fmt::format("--webhook-service \"{}\" is not NS/NAME[:PORT][/PATH]", webhook.service));
  }
  return {{"service",
           {{"namespace", ns},
            {"name", name},
            {"port", port.empty() ? 443 : std::stoi(port)},
            {"path", path.empty() ? "/convert" : path}}}};
}

}  // namespace

SetId SetId::labelledOn(const Json& metadata) {
  return {stringAt(metadata, "labels", keys::kSetNamespace), stringAt(metadata, "labels", keys::kSet)};
}

std::string SetId::labelSelector() const {
  return fmt::format("{}={},{}={}", keys::kSet, name, keys::kSetNamespace, ns);
}

Policy Policy::from(const Options& options, const std::string& ns) {
  const WebhookOptions& webhook = options.webhook;
  Policy policy{.set = {ns, options.name.empty() ? "default" : options.name},
                .options = options,
                .wiring = {.address = webhookAddress(webhook),
                           .setsBundle = !webhook.caFile.empty() || !webhook.caSecret.empty()}};
  requireLabel(policy.set.name, "--name");
  requireLabel(policy.set.ns, "--namespace");
  if (options.prune && options.name.empty()) {
    throw Error(
        "--prune needs --name, so that it can't delete what another source applied under the default name");
  }
  if (options.timeout.count() <= 0) throw Error("--timeout must be longer than 0");
  if (!webhook.caFile.empty() && !webhook.caSecret.empty())
    throw Error("--webhook-ca-file and --webhook-ca-secret exclude each other");
  if (!webhook.caSecret.empty() && !RE2::FullMatch(webhook.caSecret, "[-a-z0-9]+/[-.a-z0-9]+")) {
    throw Error(fmt::format("--webhook-ca-secret \"{}\" is not NS/NAME", webhook.caSecret));
  }
  for (const std::string& accept : options.accept) {
    if (!RE2::FullMatch(accept, "(?s)[^:]+:.+")) {
      throw Error(
          fmt::format("--accept \"{}\" is not CRD:PATH, such as widgets.example.com:.spec.color", accept));
    }
  }
  return policy;
}

}  // namespace crdsync
