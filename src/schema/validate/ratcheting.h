#pragma once

#include <map>
#include <string>

#include "schema/validate/harm.h"

namespace crdsync::schema {

// The server forgives an invalid value as long as a write leaves it unchanged.

/// Finds the earlier form of each item of a list. Only the items of a map list have one.
class OldItems {
 public:
  OldItems(const Json& list, const Json* old, const Node& node) : node_(node), isSameList_(old == &list) {
    if (old == nullptr || isSameList_ || node.listKeys.empty()) return;
    for (const Json& item : elementsOf(*old)) byKey_.emplace(keyOf(item), &item);
  }

  [[nodiscard]] const Json* find(const Json& item) const {
    if (node_.listKeys.empty()) return nullptr;
    if (isSameList_) return &item;
    const auto found = byKey_.find(keyOf(item));
    return found == byKey_.end() ? nullptr : found->second;
  }

 private:
  [[nodiscard]] std::string keyOf(const Json& item) const {
    std::string key;
    for (const std::string& name : node_.listKeys) key.append(toJsonText(member(item, name))).append(",");
    return key;
  }

  const Node& node_;
  bool isSameList_;
  std::map<std::string, const Json*> byKey_;
};

/// Null if `old` is null, or lacks the key.
const Json* oldField(const Json* old, const std::string& key);

/// To the server's ratcheting, a value with a key that no schema governs has always changed.
bool countsAsUnchanged(const Json& value, const Json* old, const Node& node);

/// Whether a server that ratchets lets `object` be written over `old` although it fails a keyword.
bool isForgiven(const Harm& failure, const Json& object, const Json& old, const Node& root);

/// Whether the schema has a keyword that is forgiven only if all that lies below is unchanged.
bool judgesAsAWhole(const Json& schema);

}  // namespace crdsync::schema
