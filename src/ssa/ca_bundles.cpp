#include "ssa/ca_bundles.h"

#include "core/encoding.h"
#include "ssa/field_set.h"
#include "ssa/placeholders.h"

namespace crdsync::ssa {
namespace {

bool hasRealBundle(const Json& holder) {
  return holdsCertificate(fromBase64(stringAt(holder, "caBundle")).value_or(""));
}

// A placeholder keeps a new CRD from becoming Established, and is refused on update. It stands for the live
// bundle, which an earlier installer may have filled in.
void yieldBundle(Json& holder, const Json& live, const Json& controllers) {
  const bool injected = controllers.contains("f:caBundle");
  if (!injected && hasRealBundle(holder)) return;
  if (!injected && holder.contains("caBundle") && hasRealBundle(live)) {
    holder["caBundle"] = at(live, "caBundle");
  } else {
    eraseAt(holder, "caBundle");
  }
}

}  // namespace

bool holdsCertificate(std::string_view pem) {
  return pem.find("-----BEGIN CERTIFICATE-----") != std::string_view::npos;
}

void yieldCaBundles(const ObjectId& id, Json& object, const Json& live) {
  if (id.isCrd() && at(object, "spec", "conversion", "webhook", "clientConfig").is_object()) {
    const Json controllers = controllersFields(live);
    yieldBundle(object["spec"]["conversion"]["webhook"]["clientConfig"],
                at(live, "spec", "conversion", "webhook", "clientConfig"),
                at(controllers, "f:spec", "f:conversion", "f:webhook", "f:clientConfig"));
  } else if (id.group == "apiregistration.k8s.io" && object.contains("spec")) {
    const Json controllers = controllersFields(live);
    yieldBundle(object["spec"], at(live, "spec"), at(controllers, "f:spec"));
  } else if (id.group == "admissionregistration.k8s.io" && object.contains("webhooks")) {
    const Json controllers = controllersFields(live);
    const Json& webhooks = at(controllers, "f:webhooks");
    for (Json& webhook : object["webhooks"]) {
      if (!webhook.contains("clientConfig")) continue;
      const Json::array_t& liveOnes = elementsOf(at(live, "webhooks"));
      const auto twin = std::ranges::find_if(
          liveOnes, [&](const Json& one) { return at(one, "name") == at(webhook, "name"); });
      yieldBundle(webhook["clientConfig"], twin == liveOnes.end() ? Json() : at(*twin, "clientConfig"),
                  at(webhooks, keyOfItem(webhooks, webhook), "f:clientConfig"));
    }
  }
}

void wireConversion(Json& crd, const Wiring& wiring, const Json& live) {
  if (wiring.address.is_null() && !wiring.setsBundle) return;
  Json& webhook = crd["spec"]["conversion"]["webhook"];
  if (!webhook.is_object()) webhook = Json::object();
  if (at(webhook, "conversionReviewVersions").empty())
    webhook["conversionReviewVersions"] = Json::array({"v1", "v1beta1"});
  Json& client = webhook["clientConfig"];
  if (!client.is_object()) client = Json::object();
  if (!wiring.address.is_null()) {
    client.erase("service");
    client.erase("url");
    client.update(wiring.address);
  }
  const std::string& liveBundle = stringAt(live, "spec", "conversion", "webhook", "clientConfig", "caBundle");
  const std::string& bundle = wiring.bundle.empty() ? liveBundle : wiring.bundle;
  if (wiring.setsBundle && holdsCertificate(fromBase64(bundle).value_or(""))) client["caBundle"] = bundle;
}

}  // namespace crdsync::ssa
