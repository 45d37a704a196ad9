#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"
#include "core/json.h"

// Shapes show JSON to CEL with the types, equality and escaping that the API server gives it.
namespace crdsync::cel {

/// The type of some JSON. It is immutable, and must outlive the values that it gives.
class Shape {
 public:
  virtual ~Shape() = default;

  /// Copies nothing, and reads members only when a rule asks. JSON of another type gives an error value.
  virtual Value view(const Json& json, Context& context) const = 0;
};

using ShapePtr = std::shared_ptr<const Shape>;
/// By their names in JSON.
using FieldShapes = std::map<std::string, ShapePtr, std::less<>>;

enum class Scalar { Boolean, Integer, Number, String, IntOrString, Bytes, Duration, Date, DateTime };

ShapePtr scalarShape(Scalar type);
ShapePtr nullableShape(ShapePtr otherwise);

ShapePtr listShape(ShapePtr items);
/// Equality ignores order, and `+` is a union.
ShapePtr setShape(ShapePtr items);
/// Equality ignores order, and `+` replaces the items that have the same keys.
ShapePtr keyedListShape(ShapePtr items, std::vector<std::string> keys);

/// Names are escaped, and a null field is absent. Undeclared fields count only for equality.
ShapePtr objectShape(FieldShapes fields);
ShapePtr mapShape(ShapePtr values);
/// JSON of any type, which can only be compared.
ShapePtr untypedShape();

}  // namespace crdsync::cel
