#pragma once

#include <set>
#include <string>

#include "core/field_path.h"
#include "core/json.h"

// A field set is the fieldsV1 tree of a managedFields entry: "f:NAME" for a field, "k:KEYS" and "v:VALUE" for
// list items, and an empty node for something that is owned as a whole.
namespace crdsync::ssa {

/// The server respells and leaves out values of built-in kinds. Of custom ones it only adds defaults.
enum class Kind { BuiltIn, Custom };

/// Who owns the fields of an object, or of a part of it.
struct Owners {
  const Json& ours;
  const Json& others;

  [[nodiscard]] Owners child(const std::string& key) const {
    return {member(ours, key), member(others, key)};
  }
};

void uniteFields(Json& into, const Json& fields);

/// Whether the key of a field set, "k:..." or "v:...", stands for this list item. A key field that the item
/// leaves out matches, since the server fills in its default.
bool namesItem(const std::string& key, const Json& item);

/// The key under which `fields` holds the item, or "".
std::string keyOfItem(const Json& fields, const Json& item);

/// The part of `fields` for the value one step below `parent`, or null.
const Json& fieldsBelow(const Json& fields, const Json& parent, const FieldPath::Step& step);

/// The field managers that own the value at `location`, or a part of it. The object has managedFields.
std::set<std::string> managersAt(const Json& object, const FieldPath& location);

/// The field managers whose entries name this apiVersion.
std::set<std::string> managersThrough(const Json& object, const std::string& apiVersion);

/// Whether the field set tracks the items of this list one by one.
bool tracksItems(const Json& fields);

/// Removes from `fields` what `object` sets, and returns it.
Json extractFields(Json& fields, const Json& object);

/// Removes from `fields` what `object` gives as null, and returns it. Metadata and the items of lists stay.
Json extractUnset(Json& fields, const Json& object);
/// Removes from `fields` what `other` has too, and returns it.
Json extractShared(Json& fields, const Json& other);

/// The values of `object` that `fields` names. A list is taken whole.
Json valuesOf(const Json& fields, const Json& object);

/// Whether `live` has everything in `desired`, allowing for defaults and for the empty values that the server
/// leaves out.
bool holdsAll(const Json& live, const Json& desired);

/// Whether nobody has changed anything that `desired` sets since we applied it: an edit takes the field out
/// of our set. For a CRD, `live` need hold only the metadata.
bool stillOwnsAll(Owners owners, const Json& desired, const Json& live, Kind kind);

/// Whether the set has a field that the object lacks, as after its CRD dropped that field.
bool namesMissingFields(const Json& fields, const Json& object);

/// False, zero, or empty.
bool isZeroValue(const Json& value);

}  // namespace crdsync::ssa
