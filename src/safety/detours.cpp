#include "safety/detours.h"

#include <optional>

#include "core/keys.h"
#include "set/desired.h"
#include "ssa/field_set.h"
#include "ssa/ownership.h"

namespace crdsync::safety {
namespace {

/// One value of an object, if the object has it.
struct Cursor {
  const Json* value;
  FieldPath location;

  [[nodiscard]] Cursor field(const std::string& key) const {
    return {value != nullptr && value->contains(key) ? &value->at(key) : nullptr, location / key};
  }
  [[nodiscard]] Cursor item(const schema::Node& list, const Json& wanted) const {
    const std::optional<std::size_t> index =
        value != nullptr ? list.indexOfItem(*value, wanted) : std::nullopt;
    return index ? Cursor{&value->at(*index), location / *index} : Cursor{nullptr, location};
  }
};

/// The same place in each form of the object.
struct Place {
  const schema::Node* node;
  Cursor sent;
  Cursor returned;
  Cursor stored;
  Cursor manifest;
};

void collectPruned(const Json& merged, const Place& place, std::vector<Loss>& losses) {
  const auto& [node, sent, returned, stored, manifest] = place;
  if (returned.value == nullptr) {
    // Our entry may still have the names of another version, or be about to take the field over.
    const bool isOurs = (stored.value != nullptr && manifest.value != nullptr) ||
                        ssa::managersAt(merged, sent.location).contains(keys::kFieldManager);
    // Go's `omitempty` leaves out a zero. That loses nothing unless the zero is stored, or keeps a default
    // away.
    const bool isOmitted = ssa::isZeroValue(*sent.value) &&
                           (stored.value == nullptr || *stored.value != *sent.value) &&
                           (node == nullptr || node->defaultValue.is_null());
    const bool comesBack = node != nullptr && node->defaultValue == *sent.value;
    if (isOurs && !isOmitted && !comesBack) losses.push_back({stored.location});
    return;
  }
  if (node != nullptr ? node->mergesAsAWhole(*sent.value) : !sent.value->is_object()) return;
  for (const auto& [key, value] : membersOf(*sent.value)) {
    if (sent.location.isRoot() && schema::isResourceField(key)) continue;
    collectPruned(merged,
                  {node != nullptr ? node->field(key) : nullptr, sent.field(key), returned.field(key),
                   stored.field(key), manifest.field(key)},
                  losses);
  }
  if (node == nullptr) return;
  for (const Json& item : elementsOf(*sent.value)) {
    collectPruned(merged,
                  {node->items.get(), sent.item(*node, item), returned.item(*node, item),
                   stored.item(*node, item), manifest.item(*node, item)},
                  losses);
  }
}

}  // namespace

std::set<std::string> detoursOf(const Target& target, const Json& live, const Policy& policy) {
  if (live.is_null()) return {};
  const auto takeover =
      ssa::takeOver(live, target.manifest->body(), !LiveState::of(at(live, "metadata")).appliedBy(policy.set),
                    target.manifest->withNulls);
  std::set<std::string> versions;
  for (const Json& entry :
       elementsOf(takeover ? takeover->managedFields : at(live, "metadata", "managedFields"))) {
    if (!ssa::followsTheManifest(entry)) versions.insert(schema::versionOfObject(entry));
  }
  versions.erase(target.manifest->version);
  return versions;
}

Json regainableFields(const Target& target, const Json& live, const Policy& policy) {
  if (!target.resource.custom || detoursOf(target, live, policy).empty()) return nullptr;
  Json givenUp = ssa::Ownership::of(at(live, "metadata", "managedFields")).ours;
  eraseAt(givenUp, "f:metadata");
  ssa::extractFields(givenUp, target.manifest->body());
  return givenUp;
}

std::vector<Loss> lossesOnDetour(Converter& converter, const Target& target, const Json& read,
                                 const Json& merged, const std::string& version) {
  const std::string& via = target.manifest->version;
  const std::optional<Json> returned = converter.callWebhook(converter.callWebhook(merged, version), via);
  if (!returned) return {};  // The apply fails too.
  const Json manifest = target.manifest->body();
  std::vector<Loss> losses;
  collectPruned(merged,
                {&converter.rootOf(via), {&merged, {}}, {&*returned, {}}, {&read, {}}, {&manifest, {}}},
                losses);
  return losses;
}

}  // namespace crdsync::safety
