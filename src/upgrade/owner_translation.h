#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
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

  /// `applied` without the values that crdsync's apply gave up and that a stash brought back. `before` is the
  /// object before that apply. A value stays if a manager in one of the `detours` owns it under another name.
  Json withoutRegainedValues(const Json& before, Json applied, const std::set<std::string>& detours);

 private:
  bool webhookAnswers();
  bool differsInUnownedValues(const Json& one, const Json& other, const std::string& version);
  std::optional<Json> convert(const Json& object, const std::string& version);
  /// Nothing if the webhook does not show them.
  std::optional<Json> counterpartsOf(const Json& fields, const Json& asWritten, const Json& goal);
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
