#pragma once

#include <cstddef>

#include "cel/json/shape.h"

// The server compares and joins some values as plain JSON, without their types.
namespace crdsync::cel {

/// The JSON behind a list or map that a Shape gave.
inline const Json& jsonBehind(const Value& value) { return *static_cast<const Json*>(value.data()); }

/// The same for any value, or null if no Shape gave it.
const Json* findJsonBehind(const Value& value);

/// Roughly the memory that a copy takes.
std::size_t weightOf(const Json& json, Context& context);

inline Value wrongType() { return Value::error("a value does not have the type that its schema declares"); }

}  // namespace crdsync::cel
