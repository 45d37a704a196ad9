#include "set/webhook_ca.h"

#include "core/encoding.h"
#include "core/text.h"
#include "ssa/ca_bundles.h"

namespace crdsync {
namespace {

/// Why `pem` is no use as a bundle, or "".
std::string flawOf(const std::string& pem) {
  if (pem.find("PRIVATE KEY-----") != std::string::npos)
    return "holds a private key, which a CRD would publish";
  const std::size_t lastEnd = pem.rfind("-----END CERTIFICATE-----");
  const bool whole =
      ssa::holdsCertificate(pem) && lastEnd != std::string::npos && lastEnd > pem.rfind("-----BEGIN ");
  return whole ? "" : "holds no complete PEM certificate";
}

}  // namespace

std::string readWebhookBundle(const Context& context) {
  const WebhookOptions& webhook = context.policy.options.webhook;
  if (!webhook.caFile.empty()) {
    const std::string pem = readFile(webhook.caFile);
    if (const std::string flaw = flawOf(pem); !flaw.empty()) throw Error(webhook.caFile + " " + flaw);
    return toBase64(pem);
  }
  const std::vector<std::string> name = split(webhook.caSecret, '/');
  const auto secret =
      context.reader.get(kube::Resource::core("secrets").path(name[0], name[1]), context.stop);
  if (!secret) throw RemoteError("the CA Secret " + webhook.caSecret + " does not exist", Retry::Later);
  // A self-signed certificate is its own authority.
  const std::string& ca = stringAt(*secret, "data", "ca.crt");
  const std::string& bundle = ca.empty() ? stringAt(*secret, "data", "tls.crt") : ca;
  if (const std::string flaw = flawOf(fromBase64(bundle).value_or("")); !flaw.empty()) {
    throw RemoteError("ca.crt or tls.crt of the Secret " + webhook.caSecret + " " + flaw, Retry::Later);
  }
  return bundle;
}

}  // namespace crdsync
