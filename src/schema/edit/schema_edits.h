#pragma once

#include <set>
#include <string>

#include "core/field_path.h"

namespace crdsync::schema {

// Edits of one version's openAPIV3Schema.

constexpr const char* kPreserves = "x-kubernetes-preserve-unknown-fields";
constexpr const char* kEmbedded = "x-kubernetes-embedded-resource";
constexpr const char* kCelRules = "x-kubernetes-validations";

/// The paths, as text, whose values may be lost.
using AcceptedPaths = std::set<std::string>;

/// The part of the schema that governs `path`, or null.
const Json& schemaAt(const Json& schema, const FieldPath& path);
/// The same, to edit, or nullptr.
Json* partAt(Json& schema, const FieldPath& path);

/// The server keeps the apiVersion, kind and metadata of a resource, whatever its schema says.
bool isKeptByTheServer(const Json& schema, const FieldPath& path);

/// Makes `schema` keep every value that `other` keeps. Its validation stays.
void keepValuesOf(Json& schema, const Json& other);
/// Makes `schema` also admit every value that `other` admits. Its defaults and list types stay.
void admitValuesOf(Json& schema, const Json& other);

/// Declares a field that may hold any value. False if the schema has the field already, or no place for it.
bool addOpenField(Json& schema, const FieldPath& path);
/// Removes the fields with these paths, as text, that may hold any value.
void removeOpenFields(Json& schema, const std::vector<std::string>& paths, const FieldPath& here = {});
const Json& anyValue();
bool admitsAnything(const Json& schema);
bool isScalar(const Json& schema);

}  // namespace crdsync::schema
