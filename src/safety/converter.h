#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/conversion_webhook.h"
#include "schema/validate/admission.h"
#include "set/step.h"

namespace crdsync::safety {

/// Converts single objects between the versions of a CRD that has a webhook, as the API server does.
class Converter {
 public:
  /// `crd` is no outline. Both must outlive this object.
  Converter(const Context& context, const schema::Crd& crd);

  /// Nothing if the webhook refuses it or can't be called.
  std::optional<Json> callWebhook(std::optional<Json> object, const std::string& version);
  /// The same, and then prunes and defaults it.
  std::optional<Json> convert(std::optional<Json> object, const std::string& version);
  /// The same for a variant that no client wrote. A webhook may crash on that and still be up.
  std::optional<Json> convertVariant(std::optional<Json> variant, const std::string& version);

  const schema::Node& rootOf(const std::string& version) { return schemaOf(version).root(); }
  [[nodiscard]] const schema::Crd& crd() const { return crd_; }
  /// Once this is set, the webhook is not called again.
  [[nodiscard]] const std::string& whyUnreachable() const { return whyUnreachable_; }

 private:
  const schema::Admission& schemaOf(const std::string& version);

  const Context& context_;
  const schema::Crd& crd_;
  kube::ConversionWebhook webhook_;
  std::string whyUnreachable_;
  schema::Patterns patterns_;
  std::map<std::string, schema::Admission> schemas_;
};

}  // namespace crdsync::safety
