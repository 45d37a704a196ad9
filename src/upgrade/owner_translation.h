#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "kube/conversion_webhook.h"
#include "schema/validate/node.h"
#include "set/context.h"

namespace crdsync::upgrade {

/// Whether a managedFields entry is to name the storage version from now on.
using IsStale = std::function<bool(const Json& entry)>;

/// Gives managedFields the names that their fields have in another version, behind a conversion webhook.
/// A value without an owner would go with its parent, as soon as whoever applied that parent gives it up.
/// Thread-safe.
class OwnerTranslation {
 public:
  /// `context` must outlive it.
  OwnerTranslation(const Context& context, const Json& crd);

  /// The object's managedFields, in which each stale entry also has the names of `version`. Throws
  /// RemoteError if the webhook stops answering.
  Json translate(const Json& object, const IsStale& isStale, const std::string& version);

  /// `applied` without the values that a stash brought back. `givenUp` is the field set that the apply gave
  /// up of the object `before`. A value stays if a manager owns it, under any name and in any version.
  Json withoutRegainedValues(Json applied, const Json& before, const Json& givenUp);

 private:
  bool webhookAnswers();
  bool isOwnedInNoVersion(const Json& object, const FieldPath& location);
  std::optional<Json> convert(const Json& object, const std::string& version);
  [[nodiscard]] const schema::Node& rootOf(const Json& object) const;

  const Context& context_;
  schema::Crd crd_;
  schema::Patterns patterns_;
  std::map<std::string, schema::Node> roots_;
  kube::ConversionWebhook webhook_;
  std::once_flag greeted_;
  bool answers_ = false;
};

}  // namespace crdsync::upgrade
