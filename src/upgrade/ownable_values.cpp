#include "upgrade/ownable_values.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ssa/field_set.h"

namespace crdsync::upgrade {
namespace {

std::string keyOf(const Json& item, const schema::Node& list) {
  if (list.isSet) return "v:" + item.dump();
  Json keys = Json::object();
  for (const std::string& key : list.listKeys) keys[key] = at(item, key);
  return "k:" + keys.dump();
}

/// `keys` are the key fields of `own`, if it is a list item.
void collect(OwnableValue own, const Json::json_pointer& place, const schema::Node* node,
             const std::vector<std::string>& keys, OwnableValues& values) {
  const Json& value = *own.value;
  own.isDefault |= node != nullptr && node->defaultValue == value && !value.is_null();
  const bool isWhole = node != nullptr ? node->mergesAsAWhole(value) : !value.is_object();
  if (isWhole || value.empty() || place.back().starts_with("v:")) {
    own.claims.push_back(place);
    values.emplace(place.to_string(), std::move(own));
    return;
  }
  for (const auto& [key, member] : membersOf(value)) {
    OwnableValue below{own.location / key, &member, contains(keys, key), own.isDefault, own.claims};
    if (below.isKey) below.claims.push_back(place / ".");
    // Unlike a declared field, a map's entry is pruned unless someone owns the entry itself.
    if ((node == nullptr || node->property(key) == nullptr) && member.is_object())
      below.claims.push_back(place / ("f:" + key) / ".");
    collect(std::move(below), place / ("f:" + key), node != nullptr ? node->field(key) : nullptr, {}, values);
  }
  for (std::size_t index = 0; node != nullptr && index < elementsOf(value).size(); ++index) {
    collect({own.location / index, &value[index], false, own.isDefault, own.claims},
            place / keyOf(value[index], *node), node->items.get(), node->listKeys, values);
  }
}

}  // namespace

bool isIn(const Json& fields, const Json& object, const FieldPath& location) {
  const Json* node = &fields;
  const Json* parent = &object;
  for (const FieldPath::Step& step : location.steps()) {
    node = &ssa::fieldsBelow(*node, *parent, step);
    parent = valueAt(*parent, {step});
  }
  return !node->is_null();
}

void OwnableValue::addTo(Json& fields) const {
  for (const Json::json_pointer& claim : claims) ssa::uniteFields(fields[claim], Json::object());
}

OwnableValues ownableValuesOf(const Json& object, const schema::Node& root) {
  OwnableValues values;
  for (const auto& [key, value] : membersOf(object)) {
    if (!schema::isResourceField(key))
      collect({{key}, &value, false, false, {}}, Json::json_pointer() / ("f:" + key), root.field(key), {},
              values);
  }
  return values;
}

OwnableValues valuesMissingFrom(OwnableValues values, const OwnableValues& other) {
  std::erase_if(values, [&](const auto& entry) {
    const auto counterpart = other.find(entry.first);
    return counterpart != other.end() && *counterpart->second.value == *entry.second.value;
  });
  return values;
}

Json withoutValues(Json object, const std::set<FieldPath>& locations) {
  for (const FieldPath& location : std::views::reverse(locations)) {
    Json& value = *valueAt(object, location);
    if (value == false) {
      value = true;
    } else if (value == 0) {
      value = 1;
    } else if (value.is_string() && asString(value).empty()) {
      value = "x";
    } else {
      eraseValueAt(object, location);
    }
  }
  return object;
}

std::set<FieldPath> abandonedIn(const Json& applied, const Json& before, const Json& givenUp,
                                const schema::Node& root) {
  Json owned;
  for (const Json& entry : at(applied, "metadata", "managedFields"))
    ssa::uniteFields(owned, at(entry, "fieldsV1"));
  const OwnableValues earlier = ownableValuesOf(before, root);
  const OwnableValues values = ownableValuesOf(applied, root);
  const auto wasGivenUp = [&](const OwnableValues::value_type& entry) {
    const auto old = earlier.find(entry.first);
    return old != earlier.end() && *old->second.value == *entry.second.value &&
           isIn(givenUp, before, old->second.location);
  };
  const auto isAbandoned = [&](const FieldPath& location) {
    return location.steps().size() > 1 && !isIn(owned, applied, location) &&
           std::ranges::all_of(values, [&](const auto& entry) {
             return !entry.second.location.isWithin(location) || entry.second.isDefault || wasGivenUp(entry);
           });
  };
  std::set<FieldPath> abandoned;
  for (const auto& entry : values) {
    FieldPath location = entry.second.isKey ? entry.second.location.parent() : entry.second.location;
    if (entry.second.isDefault || !wasGivenUp(entry) || !isAbandoned(location)) continue;
    while (isAbandoned(location.parent())) location = location.parent();
    abandoned.insert(std::move(location));
  }
  return abandoned;
}

}  // namespace crdsync::upgrade
