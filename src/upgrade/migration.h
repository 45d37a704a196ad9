#pragma once

#include <string>
#include <vector>

#include "backup/keeper.h"
#include "upgrade/forms.h"
#include "upgrade/rewriter.h"

namespace crdsync::upgrade {

/// What rewriting every object under this CRD would do to them. A webhook that can't be tried holds.
safety::Assessment assessRewrite(const Context& context, const Form& live,
                                 const safety::StandingAccepts& accepts);
/// Backs up what that rewrite lets go. Throws backup::Failure.
void saveBeforeRewrite(const Context& context, const backup::Keeper& keeper, const std::string& backupName,
                       const Form& live, const safety::StandingAccepts& accepts);

/// Chooses the managedFields entries that name one of these versions.
IsStale namesOneOf(std::vector<std::string> versions);

/// Rewrites every object in the storage version, and then trims storedVersions. Returns a line for the user.
std::string rewriteAndTrim(const Context& context, kube::Writer& writer, const Json& live,
                           const IsStale& isStale);

/// The plan of `crdsync migrate` for one CRD.
struct Migration {
  enum class Scope { Nothing, ManagedFields, Objects };

  std::string crdName;
  Json live;
  Scope scope = Scope::Nothing;
  Outcome outcome;
  safety::StandingAccepts accepts;
  bool letsGo = false;
  std::string preview;  ///< What it would do. Empty if that is nothing.
};

// These throw RemoteError.

/// Whether objects may be stored in an old version, or their managedFields name a version that is gone.
bool needsMigration(const Context& context, const std::string& crdName);

Migration planMigration(const Context& context, const std::string& crdName);

Outcome migrate(const Context& context, const backup::Keeper& keeper, const Migration& migration);

}  // namespace crdsync::upgrade
