#pragma once

#include "core/json.h"
#include "core/object.h"

namespace crdsync::ssa {

/// What the --webhook-* flags come to.
struct Wiring {
  Json address;  ///< {"service": ...} or {"url": ...}, or null to keep the manifest's.
  bool setsBundle = false;
  std::string bundle;  ///< Base64. Empty while it can't be read, and then the live one stays.

  bool operator==(const Wiring&) const = default;
};

/// Leaves out of a CRD, webhook configuration or APIService each CA bundle that is a placeholder, or that a
/// controller has injected into `live`, which may be null.
void yieldCaBundles(const ObjectId& id, Json& object, const Json& live);

/// Points a CRD whose strategy is Webhook where the flags say.
void wireConversion(Json& crd, const Wiring& wiring, const Json& live);

bool holdsCertificate(std::string_view pem);

}  // namespace crdsync::ssa
