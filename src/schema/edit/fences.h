#pragma once

#include <vector>

#include "core/field_path.h"

namespace crdsync::schema {

// A fence makes the server refuse every value of a field but its default, without pruning those that it has.

enum class Fence {
  WhileRemoving,  ///< It stands for the seconds before the field goes.
  WhileRetiring,  ///< It stands for as long as its version is served.
};

/// False if there is no such field, or if it has a fence that stands for longer.
bool fence(Json& schema, const FieldPath& path, Fence kind = Fence::WhileRemoving);
/// Refuses only a null, while the version retires. False in a map, in a list and at the top level, where no
/// schema can.
bool fenceNull(Json& schema, const FieldPath& path);
void removeFences(Json& schema, Fence kind = Fence::WhileRemoving);

enum class ReadOnly { WhileRevealed, WhileTryingTheWebhook };

/// Makes a version refuse to create or update any object, and tell the client why.
void makeReadOnly(Json& schema, ReadOnly why);
void makeWritable(Json& schema);

/// The values that defaults, its own or those above it, write into the field.
std::vector<Json> defaultsOf(const Json& schema, const FieldPath& path);

/// The outermost fields of `schema` for which `storage` has no place.
std::vector<FieldPath> fieldsLackingIn(const Json& storage, const Json& schema);

}  // namespace crdsync::schema
