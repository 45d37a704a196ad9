#include "schema/validate/coerce.h"

namespace crdsync::schema {
namespace {

class Coercion {
 public:
  /// A null `node` knows no key.
  void visit(Json& value, const Node* node, Unknown unknown, const Trail& trail) {
    if (node != nullptr && node->preservesUnknown && unknown == Unknown::Pruned) unknown = Unknown::KeptHere;
    if (value.is_object()) {
      visitObject(value.get_ref<Json::object_t&>(), node, unknown, trail);
    } else if (value.is_array()) {
      const Node* items = node != nullptr ? node->items.get() : nullptr;
      for (std::size_t index = 0; index < value.size(); ++index) {
        const Trail itemTrail{&trail, index};
        // A null item without a default stays, and fails validation.
        if (isForbiddenNull(value[index], items) && !items->defaultValue.is_null()) {
          replaceNull(value[index], *items, itemTrail);
        }
        visit(value[index], items, unknown, itemTrail);
      }
    }
  }

  bool fillsDefaults = true;
  std::vector<Harm> losses;

 private:
  static bool isForbiddenNull(const Json& value, const Node* node) {
    return value.is_null() && node != nullptr && !node->nullable;
  }

  void replaceNull(Json& value, const Node& node, const Trail& trail) {
    losses.push_back({trail.location(), "nullable", "null is dropped"});
    value = node.defaultValue;
  }

  void visitObject(Json::object_t& object, const Node* node, Unknown unknown, const Trail& trail) {
    if (node != nullptr && fillsDefaults) {
      for (const std::string& key : node->defaulted)
        object.try_emplace(key, node->property(key)->defaultValue);
    }
    for (auto entry = object.begin(); entry != object.end();) {
      const bool stays = visitField(entry->first, entry->second, node, unknown, {&trail, entry->first});
      entry = stays ? std::next(entry) : object.erase(entry);
    }
  }

  /// False if the field is dropped.
  bool visitField(const std::string& key, Json& value, const Node* parent, Unknown unknown,
                  const Trail& trail) {
    const Node* node = parent != nullptr ? parent->field(key) : nullptr;
    if (isForbiddenNull(value, node)) {
      replaceNull(value, *node, trail);
      if (value.is_null()) return false;
    }
    if (parent != nullptr && parent->isResource && isResourceField(key)) {
      if (key == "metadata") visit(value, &Node::objectMeta(), Unknown::Pruned, trail);
      if (node != nullptr) visit(value, node, Unknown::KeptEverywhere, trail);
    } else if (node != nullptr || (parent != nullptr && parent->isMap)) {
      visit(value, node, unknown == Unknown::KeptHere ? Unknown::Pruned : unknown, trail);
    } else if (unknown == Unknown::Pruned) {
      losses.push_back({trail.location(), kPruned, "unknown field"});
      return false;
    }
    return true;
  }
};

}  // namespace

void prune(Json& value, const Node& schema, Unknown unknown) {
  Coercion{.fillsDefaults = false}.visit(value, &schema, unknown, {});
}

std::vector<Harm> coerce(Json& value, const Node& schema, Unknown unknown) {
  Coercion coercion;
  coercion.visit(value, &schema, unknown, {});
  return std::move(coercion.losses);
}

}  // namespace crdsync::schema
