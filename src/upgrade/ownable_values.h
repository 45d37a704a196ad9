#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/field_path.h"
#include "schema/validate/node.h"

namespace crdsync::upgrade {

/// A value that server-side apply does not divide among managers: a scalar, or an empty or atomic map or
/// list.
struct OwnableValue {
  FieldPath location;
  const Json* value;
  bool isKey;  ///< Of its list item.
  bool isDefault;
  /// The nodes of a field set that its owner has: its own, and those of map entries and items that it makes.
  std::vector<Json::json_pointer> claims;

  void addTo(Json& fields) const;
};

/// Whether a field set of the object has the value there, or a part of it.
bool isIn(const Json& fields, const Json& object, const FieldPath& location);

/// By their places in a field set, which do not depend on the order of list items.
using OwnableValues = std::map<std::string, OwnableValue>;

/// All outside the metadata. `object` must outlive them.
OwnableValues ownableValuesOf(const Json& object, const schema::Node& root);

/// Those for whose places `other` has no value, or another value.
OwnableValues valuesMissingFrom(OwnableValues values, const OwnableValues& other);

/// To a webhook in Go, an absent value is a zero, so a zero is replaced instead.
Json withoutValues(Json object, const std::set<FieldPath>& locations);

/// The outermost places in `applied` that have no owner, and hold only defaults and values of `before` that
/// are in the field set `givenUp`.
std::set<FieldPath> abandonedIn(const Json& applied, const Json& before, const Json& givenUp,
                                const schema::Node& root);

}  // namespace crdsync::upgrade
