#pragma once

#include <string>
#include <vector>

#include "core/field_path.h"
#include "core/json.h"
#include "ssa/field_set.h"

namespace crdsync::ssa {

/// What a forced server-side apply of `desired` makes of `live`, worked out from its managedFields alone, so
/// that it needs no write permission. It keeps the defaults that `live` has, and adds only those that replace
/// a removed field.
Json predictApply(Json live, const Json& desired, Owners owners, Kind kind);

/// Undoes each difference of `after` from `before` that the server would undo, as `stored` shows: a default
/// that it fills in again, or a value that it respells. A removed field gets what the server puts in its
/// place; a new field's default is not added.
void ignoreWhatServerUndoes(const Json& before, Json& after, const Json& stored);

/// The JSON merge patch that turns one object into the other.
Json mergePatchBetween(const Json& before, const Json& after);

constexpr std::size_t kMostChangedPaths = 100;

/// Where two objects differ, such as ".spec.ports[0].name". The first kMostChangedPaths.
std::vector<FieldPath> changedPaths(const Json& before, const Json& after);

}  // namespace crdsync::ssa
