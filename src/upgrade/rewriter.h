#pragma once

#include <optional>

#include "kube/writer.h"
#include "set/context.h"
#include "set/outcome.h"
#include "upgrade/owner_translation.h"

namespace crdsync::upgrade {

// Passes over all objects of a CRD. Each throws RemoteError unless it got through all of them.

enum class Rewrite { EveryObject, OnlyStaleManagedFields };

/// Stores objects anew, in the storage version and with the defaults that they read. Returns how many.
std::size_t rewriteObjects(const Context& context, kube::Writer& writer, const Json& liveCrd, Rewrite scope,
                           const IsStale& isStale);

/// How many objects have a managedFields entry that is stale.
std::size_t countStale(const Context& context, const schema::Crd& crd, const IsStale& isStale);

/// Tries those rewrites in a dry run. Returns the hold if the server would refuse one.
std::optional<Outcome> rehearseRewrite(const Context& context, const schema::Crd& crd, Rewrite scope,
                                       const IsStale& isStale);

}  // namespace crdsync::upgrade
