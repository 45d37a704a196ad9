#pragma once

#include <functional>
#include <vector>

#include "schema/validate/node.h"

namespace crdsync::schema {

/// The key that samples use where a schema names none.
constexpr const char* kSampleKey = "crdsyncSample";

/// One thing that a client may write into one field.
struct Attempt {
  enum class Kind {
    AnyValue,    ///< It stands for all values of the field.
    AnyOfType,   ///< It stands for all strings, or all numbers, of a field that takes both.
    OtherType,   ///< A fraction in a number, or what is no object in a field without a type.
    ThisValue,   ///< A null, a boolean, an entry of an enum, a default or an empty value.
    UnknownKey,  ///< It stands for all that the field keeps undeclared.
    OneMore,     ///< A second item of a list, or a new key of a map.
  };
  FieldPath field;
  Kind kind = Kind::AnyValue;
  Json value;  ///< That value, the empty value of that type, or that unknown key.
};

/// An object that makes an attempt.
struct Sample {
  Attempt attempt;
  Json object;
  FieldPath location;  ///< Of the field's value in the object.
};

/// Hands over samples for every field of a version, which are bound for the version `other`. Each is a copy
/// of the first of `objects` that has the field, or else of the first of all. There must be one.
void forEachSample(const Node& root, const Node& other, const std::vector<Json>& objects,
                   const std::function<void(Sample)>& visit);

}  // namespace crdsync::schema
