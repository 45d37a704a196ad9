#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/writer.h"
#include "set/step.h"

namespace crdsync::upgrade {

/// The CRD, which must be as `seen` has it. Throws RemoteError.
Json readUnchangedCrd(const Context& context, const Target& target, const LiveState& seen);

/// The last check before objects are rewritten. Returns the hold, if there is one.
std::optional<Outcome> holdForConversion(const Context& context, const Json& live,
                                         const std::vector<std::string>& annotated);

/// Rewrites every object in the storage version, and then trims storedVersions. Returns a line for the user.
std::string rewriteAndTrim(const Context& context, kube::Writer& writer, const Json& live,
                           const std::vector<std::string>& oldVersions);

/// Rewrites the managedFields that name one of `oldVersions`. Returns how many objects had any.
std::size_t renameManagers(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                           const std::vector<std::string>& oldVersions);

/// The plan of `crdsync migrate` for one CRD.
struct Migration {
  enum class Scope { Nothing, ManagedFields, Objects };

  std::string crdName;
  Json live;
  Scope scope = Scope::Nothing;
  Outcome outcome;
};

/// These throw RemoteError.
Migration planMigration(const Context& context, const std::string& crdName);
Outcome migrate(const Context& context, kube::Writer& writer, const Migration& migration);

}  // namespace crdsync::upgrade
