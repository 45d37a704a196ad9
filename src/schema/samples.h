#pragma once

#include <functional>
#include <vector>

#include "schema/validate/node.h"

namespace crdsync::schema {

/// One thing that a client may write into one field.
struct Attempt {
  enum class Kind {
    AnyValue,    ///< It stands for all values of the field.
    ThisValue,   ///< A null, a boolean or an entry of an enum, which each get an attempt of their own.
    UnknownKey,  ///< It stands for all that the field keeps undeclared.
  };
  FieldPath field;
  Kind kind = Kind::AnyValue;
  Json value;  ///< Only of ThisValue.
};

/// An object that makes an attempt.
struct Sample {
  Attempt attempt;
  Json object;
  FieldPath location;  ///< Of the value that the attempt is about.
};

/// Hands over samples for every field of a version. They are made from `objects`, of which there is at least
/// one, and they have the values of those objects where there are any. They are bound for the version
/// `other`.
void forEachSample(const Node& root, const Node& other, const std::vector<Json>& objects,
                   const std::function<void(Sample)>& visit);

}  // namespace crdsync::schema
