#pragma once

#include "kube/writer.h"
#include "set/context.h"
#include "set/target.h"

namespace crdsync {

// What it takes to write an object that `kubectl apply` can write, and server-side apply can't.

/// For the refusals that a plain patch before the apply gets past, that patch. Otherwise null.
Json patchAround(const kube::ApiError& error, const Policy& policy, const Target& target, const Json& live,
                 const Json& body);

inline bool isBuiltInObject(const Target& target) { return !target.resource.custom && !target.id.isCrd(); }

/// Whether no apply of the manifest can succeed, as with a repeated env name, though a plain write may.
inline bool needsPlainWrite(const kube::ApiError& error, const Target& target) {
  return error.listDoesNotMerge() && isBuiltInObject(target);
}
/// What that write sends: the object if there is no `live` one, and else a merge patch.
Json plainWriteOf(const Policy& policy, const Target& target, const Json& live, Json body);
/// Makes it, and leaves the fields owned as after an apply. Returns the stored object.
Json writePlainly(const Context& context, kube::Writer& writer, const Target& target, const Json& live,
                  const Json& body);

}  // namespace crdsync
