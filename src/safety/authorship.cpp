#include "safety/authorship.h"

#include <algorithm>
#include <functional>
#include <string>

#include "core/clock.h"
#include "core/keys.h"
#include "schema/edit/schema_edits.h"
#include "schema/validate/coerce.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

using schema::Node;

const Node* childOf(const Node* node, const FieldPath::Step& step) {
  return node == nullptr ? nullptr : node->child(step);
}

/// Of a value that has no schema, the lists are atomic and the maps are not.
bool mergesAsAWhole(const Node* node, const Json& value) {
  return node == nullptr ? value.is_array() : node->mergesAsAWhole(value);
}

/// `after` is what the new schema keeps of the value.
void findChangingDefaults(const Json& value, const Json& after, const Node* from, const Node* to,
                          const FieldPath& here, std::vector<FieldPath>& found) {
  if (from == nullptr) return;
  if (!from->defaultValue.is_null() && (to == nullptr || to->defaultValue != from->defaultValue))
    found.push_back(here);
  const auto visit = [&](const Json& child, const FieldPath::Step& step) {
    if (const Json* kept = valueAt(after, {step}))
      findChangingDefaults(child, *kept, from->child(step), childOf(to, step), here / step, found);
  };
  for (const auto& [key, child] : membersOf(value)) visit(child, key);
  for (std::size_t index = 0; index < elementsOf(value).size(); ++index) visit(value[index], index);
}

Claim claimOf(const Json& entry, const Json& object, const Node& root, const FieldPath& location) {
  const Json* fields = &at(entry, "fieldsV1");
  const Node* node = &root;
  FieldPath here;
  for (const FieldPath::Step& step : location.steps()) {
    const Json* value = valueAt(object, here);
    if (value == nullptr || fields->is_null()) return Claim::None;
    if (fields->empty() && (node == nullptr || node->mergesAsAWhole(*value))) return Claim::AsAWhole;
    fields = &ssa::fieldsBelow(*fields, *value, step);
    node = childOf(node, step);
    here = std::move(here) / step;
  }
  return fields->is_null() ? Claim::None : Claim::Exact;
}

/// A webhook may rename the field in the entry's version. It has not, if that version has a field in the same
/// place, or if each field of the entry is here under its own name.
bool mayClaimByAnotherName(const Json& entry, const Json& object, const FieldPath& location,
                           const schema::Crd& live) {
  if (!live.convertsByWebhook || at(entry, "apiVersion") == at(object, "apiVersion")) return false;
  FieldPath place;
  for (const FieldPath::Step& step : location.steps())
    place = std::move(place) / (std::holds_alternative<std::size_t>(step) ? FieldPath::Any::Item : step);
  const schema::Version* version = live.find(schema::versionOfObject(entry));
  if (version != nullptr && !schema::schemaAt(version->schema(), place).is_null()) return false;
  const FieldPath::Step& top = location.steps().front();
  return ssa::namesMissingFields(ssa::fieldsBelow(at(entry, "fieldsV1"), object, top),
                                 *valueAt(object, {top}));
}

struct Share {
  std::string manager;
  const Json* fields;
};

using OnAtomic = std::function<void(const FieldPath&, const std::vector<Share>&)>;

std::vector<Share> sharesOf(const Json& object) {
  std::vector<Share> shares;
  for (const Json& entry : at(object, "metadata", "managedFields"))
    shares.push_back({stringAt(entry, "manager"), &at(entry, "fieldsV1")});
  return shares;
}

bool areSplit(const std::vector<Share>& shares) {
  return std::ranges::any_of(shares, [&](const Share& share) {
    return share.manager != shares.front().manager && *share.fields != *shares.front().fields;
  });
}

void findTurningAtomic(const Json& value, const Node* from, const Node* to, const std::vector<Share>& shares,
                       const FieldPath& here, const OnAtomic& found) {
  if (!value.is_structured() || shares.empty() || mergesAsAWhole(from, value)) return;
  if (mergesAsAWhole(to, value)) return found(here, shares);
  const auto visit = [&](const Json& child, const FieldPath::Step& step) {
    std::vector<Share> below;
    for (const auto& [manager, fields] : shares) {
      if (const Json& part = ssa::fieldsBelow(*fields, value, step); !part.empty())
        below.push_back({manager, &part});
    }
    findTurningAtomic(child, childOf(from, step), childOf(to, step), below, here / step, found);
  };
  for (const auto& [key, child] : membersOf(value)) visit(child, key);
  for (std::size_t index = 0; index < elementsOf(value).size(); ++index) visit(value[index], index);
}

}  // namespace

Claim strongestClaim(const Json& object, const Node& root, const FieldPath& location) {
  const Json& entries = at(object, "metadata", "managedFields");
  Claim strongest = entries.empty() ? Claim::AsAWhole : Claim::None;
  for (const Json& entry : entries) strongest = std::max(strongest, claimOf(entry, object, root, location));
  return strongest;
}

bool equalsDefault(const Json& object, const Node& root, const FieldPath& location) {
  const Json* value = valueAt(object, location);
  const Node* node = &root;
  FieldPath here;
  for (const FieldPath::Step& step : location.steps()) {
    node = node->child(step);
    if (node == nullptr || value == nullptr) return false;
    here = std::move(here) / step;
    // The default of a whole object fills in the values inside it too.
    Json filled = node->defaultValue;
    schema::coerce(filled, *node, schema::Unknown::KeptEverywhere);
    if (!filled.is_null() && filled == *valueAt(object, here)) return true;
  }
  return false;
}

bool isUnchosenDefault(const Json& object, const Node& root, const FieldPath& location,
                       const schema::Crd& live) {
  const Json& entries = at(object, "metadata", "managedFields");
  if (entries.empty() || !equalsDefault(object, root, location)) return false;
  return std::none_of(entries.begin(), entries.end(), [&](const Json& entry) {
    if (mayClaimByAnotherName(entry, object, location, live)) return true;
    const Claim claim = claimOf(entry, object, root, location);
    if (claim == Claim::None) return false;
    // A migration sends no values. But a default that it stores in an atomic list takes all of that from its
    // owner.
    if (stringAt(entry, "manager") == keys::kMigrationManager)
      return claim != Claim::Exact || valueAt(object, location)->is_structured();
    // An update's entry also lists the defaults that the server filled in. kubectl keeps what it sent.
    const Json sent =
        Json::parse(stringAt(object, "metadata", "annotations", keys::kLastApplied), nullptr, false);
    const bool sentByKubectl = stringAt(entry, "manager") == "kubectl-client-side-apply" && sent.is_object();
    return !sentByKubectl || valueAt(sent, location) != nullptr;
  });
}

std::vector<FieldPath> defaultsThatChange(const Json& object, const Json& after, const Node& from,
                                          const Node& to) {
  std::vector<FieldPath> found;
  findChangingDefaults(object, after, &from, &to, {}, found);
  std::erase_if(found, [&](const FieldPath& location) {
    return !equalsDefault(object, from, location) || strongestClaim(object, from, location) == Claim::Exact;
  });
  return found;
}

bool wasWrittenUnder(const schema::Crd& live, const Json& object) {
  // The times are in whole seconds, and the server takes up to one more to use a new schema.
  constexpr std::chrono::seconds kMargin(2);
  if (live.storedVersions != std::vector{live.storageVersion()}) return false;
  std::string changed;
  for (const Json& entry : elementsOf(at(live.json(), "metadata", "managedFields"))) {
    if (at(entry, "fieldsV1", "f:spec").contains("f:versions"))
      changed = std::max(changed, stringAt(entry, "time"));
  }
  if (changed.empty()) return false;
  const std::string inForce = formatTimestamp(parseTimestamp(changed) + kMargin);
  const bool neverChanged = at(live.json(), "metadata", "generation") == 1;
  return std::ranges::any_of(elementsOf(at(object, "metadata", "managedFields")), [&](const Json& entry) {
    return schema::versionOfObject(entry) == live.storageVersion() &&
           (neverChanged || stringAt(entry, "time") > inForce);
  });
}

std::vector<FieldPath> sharedValuesTurningAtomic(const Json& object, const Node& from, const Node& to) {
  const std::vector<Share> all = sharesOf(object);
  std::vector<FieldPath> found;
  if (all.size() < 2) return found;
  findTurningAtomic(object, &from, &to, all, {},
                    [&](const FieldPath& here, const std::vector<Share>& shares) {
                      if (areSplit(shares)) found.push_back(here);
                    });
  return found;
}

std::vector<FieldPath> foreignValuesReplacedWhole(const Json& object, const Json& rewritten, const Node& from,
                                                  const Node& to) {
  std::vector<FieldPath> found;
  const auto isForeign = [](const Share& share) { return share.manager != keys::kFieldManager; };
  findTurningAtomic(object, &from, &to, sharesOf(object), {},
                    [&](const FieldPath& here, const std::vector<Share>& shares) {
                      const Json* ours = valueAt(rewritten, here);
                      if (!areSplit(shares) && std::ranges::all_of(shares, isForeign) && ours != nullptr &&
                          *ours != *valueAt(object, here))
                        found.push_back(here);
                    });
  return found;
}

}  // namespace crdsync::safety
