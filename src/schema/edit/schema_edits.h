#pragma once

#include "core/field_path.h"

namespace crdsync::schema {

// Edits of one version's openAPIV3Schema.

/// The part of the schema that governs `path`, or null.
const Json& schemaAt(const Json& schema, const FieldPath& path);

/// Makes `schema` keep every value that `other` keeps. Its validation stays.
void keepValuesOf(Json& schema, const Json& other);
/// Makes `schema` also admit every value that `other` admits. Its defaults and list types stay.
void admitValuesOf(Json& schema, const Json& other);

/// Declares a field that may hold any value. False if the schema has the field already, or no place for it.
bool addOpenField(Json& schema, const FieldPath& path);
/// Removes the fields with these paths, as text, that may hold any value.
void removeOpenFields(Json& schema, const std::vector<std::string>& paths, const FieldPath& here = {});
bool admitsAnything(const Json& schema);

/// Makes the server refuse every value of the field at `path` but its default, without pruning those that it
/// has. False if there is no such field.
bool fence(Json& schema, const FieldPath& path);
void removeFences(Json& schema);

}  // namespace crdsync::schema
