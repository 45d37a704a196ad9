#include "ssa/field_set.h"

#include <algorithm>

namespace crdsync::ssa {
namespace {

bool isItemKey(const std::string& key) { return key.starts_with("k:") || key.starts_with("v:"); }

Json decodeKey(const std::string& key) { return Json::parse(key.begin() + 2, key.end(), nullptr, false); }

// An empty node is also what is left of a map entry once others have taken all of its children. Built-in
// kinds have no such entries, and their values are often respelled or added to, so there the node is proof.
bool ownsAsAWhole(Owners owners, const Json& desired, const Json& live, Kind kind) {
  if (kind == Kind::BuiltIn) return owners.others.empty();
  if (desired.is_object()) return holdsAll(live, desired);
  return live.size() == desired.size() && !tracksItems(owners.others);
}

bool ownsItems(Owners owners, const Json& desired, const Json& live, Kind kind) {
  if (!live.is_array()) return false;
  // Reordering takes no field from anyone, so the order is checked here.
  auto next = live.begin();
  return std::all_of(desired.begin(), desired.end(), [&](const Json& item) {
    const std::string key = keyOfItem(owners.ours, item);
    next = std::find_if(next, live.end(), [&](const Json& other) { return namesItem(key, other); });
    if (next == live.end()) return false;
    const Json& liveItem = *next++;
    return stillOwnsAll(owners.child(key), item, liveItem, kind);
  });
}

/// Whether the entry of a list item shows that its manifest had a key field which `item` leaves out.
bool setsAnOmittedKey(const std::string& key, const Json& entry, const Json& item) {
  const Json keyFields = decodeKey(key);
  return keyFields.is_object() &&
         std::ranges::any_of(keyFields.get_ref<const Json::object_t&>(), [&](const auto& field) {
           return !item.contains(field.first) && entry.contains("f:" + field.first);
         });
}

}  // namespace

bool isZeroValue(const Json& value) {
  return value.empty() || value == false || value == 0 || (value.is_string() && asString(value).empty());
}

void uniteFields(Json& into, const Json& fields) {
  if (!fields.is_object()) return;
  if (!into.is_object()) into = Json::object();
  for (const auto& [key, child] : fields.items()) uniteFields(into[key], child);
}

bool namesItem(const std::string& key, const Json& item) {
  if (!isItemKey(key)) return false;
  const Json decoded = decodeKey(key);
  if (key.starts_with("v:")) return decoded == item;
  if (!decoded.is_object() || !item.is_object()) return false;
  const auto& keyFields = decoded.get_ref<const Json::object_t&>();
  return std::ranges::all_of(keyFields, [&](const auto& field) {
    return !item.contains(field.first) || at(item, field.first) == field.second;
  });
}

std::string keyOfItem(const Json& fields, const Json& item) {
  if (!fields.is_object()) return "";
  // Most lists are keyed by name, and trying that first keeps long ones from taking quadratic time.
  if (item.contains("name")) {
    std::string byName = "k:" + Json{{"name", at(item, "name")}}.dump();
    if (fields.contains(byName)) return byName;
  }
  std::string best;
  for (const auto& [key, child] : fields.items()) {
    if (!namesItem(key, item)) continue;
    // Of 53/TCP and 53/UDP, an item without a protocol is the one whose entry lists none.
    if (!setsAnOmittedKey(key, child, item)) return key;
    if (best.empty()) best = key;
  }
  return best;
}

const Json& fieldsBelow(const Json& fields, const Json& parent, const FieldPath::Step& step) {
  if (const auto* key = std::get_if<std::string>(&step)) return member(fields, "f:" + *key);
  return member(fields, keyOfItem(fields, parent[std::get<std::size_t>(step)]));
}

std::set<std::string> managersAt(const Json& object, const FieldPath& location) {
  std::set<std::string> managers;
  for (const Json& entry : elementsOf(at(object, "metadata", "managedFields"))) {
    const Json* fields = &at(entry, "fieldsV1");
    const Json* value = &object;
    for (const FieldPath::Step& step : location.steps()) {
      const Json* below = valueAt(*value, {step});
      if (below == nullptr || fields->empty()) break;
      fields = &fieldsBelow(*fields, *value, step);
      value = below;
    }
    if (!fields->is_null()) managers.insert(stringAt(entry, "manager"));
  }
  return managers;
}

std::set<std::string> managersThrough(const Json& object, const std::string& apiVersion) {
  std::set<std::string> managers;
  for (const Json& entry : elementsOf(at(object, "metadata", "managedFields"))) {
    if (stringAt(entry, "apiVersion") == apiVersion) managers.insert(stringAt(entry, "manager"));
  }
  return managers;
}

bool tracksItems(const Json& fields) {
  return fields.is_object() && std::ranges::any_of(fields.get_ref<const Json::object_t&>(),
                                                   [](const auto& child) { return isItemKey(child.first); });
}

Json extractFields(Json& fields, const Json& object) {
  Json extracted = Json::object();
  if (!fields.is_object() || !object.is_structured()) return extracted;
  for (const auto& [name, value] : object.items()) {
    const std::string key = object.is_array() ? keyOfItem(fields, value) : "f:" + name;
    if (!fields.contains(key)) continue;
    const bool wholly = fields[key].empty();
    Json part = extractFields(fields[key], value);
    if (wholly || !part.empty()) extracted[key] = std::move(part);
    if (fields[key].size() == (fields[key].contains(".") ? 1 : 0)) fields.erase(key);
  }
  return extracted;
}

Json extractUnset(Json& fields, const Json& object) {
  Json extracted = Json::object();
  if (!fields.is_object() || !object.is_structured()) return extracted;
  for (const auto& [name, value] : object.items()) {
    const std::string key = object.is_array() ? keyOfItem(fields, value) : "f:" + name;
    if (!fields.contains(key) || name == "metadata" || (value.is_null() && tracksItems(fields[key])))
      continue;
    Json part = value.is_null() ? fields[key] : extractUnset(fields[key], value);
    if (!value.is_null() && part.empty()) continue;
    extracted[key] = std::move(part);
    if (value.is_null() || fields[key].empty()) fields.erase(key);
  }
  return extracted;
}

Json extractShared(Json& fields, const Json& other) {
  Json extracted = Json::object();
  for (const auto& [key, child] : membersOf(other)) {
    if (key == "." || !fields.contains(key)) continue;
    const bool wholly = fields[key].empty();
    Json part = extractShared(fields[key], child);
    if (wholly || !part.empty()) extracted[key] = std::move(part);
    if (fields[key].size() == (fields[key].contains(".") ? 1 : 0)) fields.erase(key);
  }
  return extracted;
}

Json valuesOf(const Json& fields, const Json& object) {
  if (!object.is_object() || fields.empty()) return object;
  Json values = Json::object();
  for (const auto& [key, value] : membersOf(object)) {
    if (const Json& below = member(fields, "f:" + key); !below.is_null())
      values[key] = valuesOf(below, value);
  }
  return values;
}

bool holdsAll(const Json& live, const Json& desired) {
  if (desired.is_null()) return true;
  if (live.is_null() && !desired.is_object()) return isZeroValue(desired);
  if (desired.is_object()) {
    const auto& fields = desired.get_ref<const Json::object_t&>();
    return std::ranges::all_of(
        fields, [&](const auto& field) { return holdsAll(at(live, field.first), field.second); });
  }
  if (!desired.is_array() || !live.is_array()) return live == desired;
  return std::equal(live.begin(), live.end(), desired.begin(), desired.end(), holdsAll);
}

bool stillOwnsAll(Owners owners, const Json& desired, const Json& live, Kind kind) {
  if (desired.is_null()) return true;
  if (desired.is_structured() && desired.empty()) {
    // Others may fill it field by field, but not replace it as a whole. An empty keyed list has no entry.
    return !owners.ours.is_null() || !owners.others.empty() ||
           (desired.is_array() && owners.others.is_null());
  }
  if (desired.is_primitive()) return !owners.ours.is_null();
  if (owners.ours.is_object() && owners.ours.empty()) return ownsAsAWhole(owners, desired, live, kind);
  if (desired.is_array()) return ownsItems(owners, desired, live, kind);
  return std::ranges::all_of(desired.get_ref<const Json::object_t&>(), [&](const auto& field) {
    return stillOwnsAll(owners.child("f:" + field.first), field.second, at(live, field.first), kind);
  });
}

bool namesMissingFields(const Json& fields, const Json& object) {
  if (!fields.is_object()) return false;
  return std::ranges::any_of(fields.get_ref<const Json::object_t&>(), [&](const auto& child) {
    const std::string& key = child.first;
    if (key.starts_with("f:"))
      return !object.contains(key.substr(2)) || namesMissingFields(child.second, at(object, key.substr(2)));
    return std::any_of(object.begin(), object.end(), [&](const Json& item) {
      return namesItem(key, item) && namesMissingFields(child.second, item);
    });
  });
}

}  // namespace crdsync::ssa
