#pragma once

#include <algorithm>
#include <compare>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "crdsync/report.h"

namespace crdsync {

/// Names one object, whatever the version it is written in.
struct ObjectId {
  std::string group;
  std::string kind;
  std::string ns;
  std::string name;

  static ObjectId ofCrd(std::string name);

  [[nodiscard]] bool isCrd() const;
  [[nodiscard]] bool isCore(std::string_view coreKind) const { return group.empty() && kind == coreKind; }
  /// "NAMESPACE/NAME", or "NAME".
  [[nodiscard]] std::string qualifiedName() const { return ns.empty() ? name : ns + "/" + name; }
  /// Such as "ConfigMap shop/settings".
  [[nodiscard]] std::string text() const { return kind + " " + qualifiedName(); }

  auto operator<=>(const ObjectId&) const = default;
};

/// The server takes no CRD for a group without a dot, such as "apps".
inline bool mayHaveCrds(std::string_view group) { return group.find('.') != std::string_view::npos; }

struct GroupVersion {
  std::string group;
  std::string version;

  static GroupVersion parse(std::string_view apiVersion);
  [[nodiscard]] std::string text() const { return group.empty() ? version : group + "/" + version; }

  auto operator<=>(const GroupVersion&) const = default;
};

bool isCrd(const ObjectReport& object);

/// The strings in a JSON array.
std::vector<std::string> stringsOf(const Json& array);

template <class Range, class Value, class Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::any_of(range.begin(), range.end(),
                     [&](const auto& item) { return std::invoke(projection, item) == value; });
}

}  // namespace crdsync
