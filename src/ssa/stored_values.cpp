#include "ssa/stored_values.h"

#include <algorithm>

#include "core/encoding.h"
#include "ssa/built_in_values.h"

namespace crdsync::ssa {
namespace {

/// Admission gives a Pod these.
bool isDefaultToleration(const Json& item) {
  return stringAt(item, "key").starts_with("node.kubernetes.io/") && stringAt(item, "operator") == "Exists";
}

bool isRespelled(const std::string& name, const Json& stored, const Json& applied) {
  if (asString(applied).find('\n') != std::string::npos) {
    const auto bytes = fromBase64(asString(applied));
    return bytes && toBase64(*bytes) == asString(stored);
  }
  return isZeroValue(applied) &&
         (stored.is_null() || (applied.is_string() && isBuiltInDefault(name, stored)));
}

bool stores(const std::string& name, const Json& stored, const Json& applied, bool builtIn) {
  if (applied.is_null() || stored == applied) return true;
  if (applied.is_object() && stored.is_object()) {
    if (builtIn && (name.ends_with("elector") || name == "matchLabels") && stored.size() > applied.size())
      return false;
    return std::ranges::all_of(membersOf(applied), [&](const auto& field) {
      return stores(field.first, at(stored, field.first), field.second, builtIn);
    });
  }
  if (applied.is_array() && stored.is_array()) {
    const auto [rest, missing] = std::ranges::mismatch(
        elementsOf(stored), elementsOf(applied),
        [&](const Json& left, const Json& right) { return stores("", left, right, builtIn); });
    return missing == elementsOf(applied).end() &&
           std::all_of(rest, elementsOf(stored).end(), [&](const Json& item) {
             return builtIn && name == "tolerations" && isDefaultToleration(item);
           });
  }
  return builtIn && isRespelled(name, stored, applied);
}

}  // namespace

bool storesAll(const Json& stored, const Json& applied, Kind kind) {
  return stores("", stored, applied, kind == Kind::BuiltIn);
}

}  // namespace crdsync::ssa
