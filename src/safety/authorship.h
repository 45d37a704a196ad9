#pragma once

#include <vector>

#include "schema/crd.h"
#include "schema/validate/node.h"

namespace crdsync::safety {

// What an object's managedFields say about the values in it. `root` is the schema that it was read through.

/// How a managedFields entry covers a place. The place need not have a value.
enum class Claim {
  None,
  AsAWhole,  ///< It owns a list or atomic map above, and so says nothing of the place.
  Exact,
};
Claim strongestClaim(const Json& object, const schema::Node& root, const FieldPath& location);

/// Whether the value is the schema's default, which the server fills in on every read.
bool equalsDefault(const Json& object, const schema::Node& root, const FieldPath& location);

/// Whether the value is that default, and it can be shown that no client sent it.
bool isUnchosenDefault(const Json& object, const schema::Node& root, const FieldPath& location,
                       const schema::Crd& live);

/// The values that `to` keeps, as `after` shows, and that may be only defaults of `from` which `to` does not
/// share.
std::vector<FieldPath> defaultsThatChange(const Json& object, const Json& after, const schema::Node& from,
                                          const schema::Node& to);

/// Whether the object has been written under the schema that `live` has now, which has stored that schema's
/// defaults and erased what it lacks.
bool wasWrittenUnder(const schema::Crd& live, const Json& object);

/// The lists and maps that turn atomic while another manager alone owns them, and that `rewritten` changes.
std::vector<FieldPath> foreignValuesReplacedWhole(const Json& object, const Json& rewritten,
                                                  const schema::Node& from, const schema::Node& to);

/// The lists and maps that `to` merges as a whole, while under `from` several managers own parts of them.
std::vector<FieldPath> sharedValuesTurningAtomic(const Json& object, const schema::Node& from,
                                                 const schema::Node& to);

}  // namespace crdsync::safety
