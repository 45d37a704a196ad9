#include "plan/prediction.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

namespace crdsync::plan {
namespace {

constexpr std::size_t kMostPaths = 100;

std::optional<double> quantityOf(const Json& value) {
  static const std::map<std::string_view, double> factors = {
      {"", 1},     {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},
      {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
  if (value.is_number()) return value.get<double>();
  const std::string_view text = asString(value);
  double amount = 0;
  const auto [suffix, error] = std::from_chars(text.begin(), text.end(), amount);
  const auto factor = factors.find({suffix, text.end()});
  if (error != std::errc() || factor == factors.end()) return std::nullopt;
  return amount * factor->second;
}

// The server respells quantities: 0.5 becomes "500m".
bool isSameQuantity(const std::string& mapName, const Json& live, const Json& desired) {
  if (mapName != "requests" && mapName != "limits" && mapName != "hard" && mapName != "capacity")
    return false;
  const auto left = quantityOf(live);
  const auto right = quantityOf(desired);
  return left && right && std::abs(*left - *right) <= 1e-12 * std::abs(*left);
}

// Inside a value that is replaced as a whole, managedFields can't tell a default from a field we once set.
bool isBuiltInDefault(const std::string& name, const Json& value) {
  static const Json defaults = {
      {"apiGroup", "rbac.authorization.k8s.io"}, {"apiVersion", "v1"},        {"divisor", "0"},
      {"kind", "PersistentVolumeClaim"},         {"protocol", "TCP"},         {"scope", "*"},
      {"status", {{"phase", "Pending"}}},        {"volumeMode", "Filesystem"}};
  return at(defaults, name) == value;
}

Json replaceWhole(const Json& live, Json desired, const std::string& name) {
  if (desired.is_array() && live.is_array()) {
    for (std::size_t index = 0; index < std::min(live.size(), desired.size()); ++index) {
      desired[index] = replaceWhole(live[index], std::move(desired[index]), name);
    }
  } else if (desired.is_object() && live.is_object()) {
    for (const auto& [key, value] : live.items()) {
      if (!desired.contains(key) ? isBuiltInDefault(key, value) : isSameQuantity(name, value, desired[key])) {
        desired[key] = value;
      } else if (desired.contains(key)) {
        desired[key] = replaceWhole(value, std::move(desired[key]), key);
      }
    }
  }
  return desired;
}

Json merged(Json live, const Json& desired, Owners owners, const std::string& name);

/// What is left of a value that the manifest no longer sets. Nothing if it goes.
std::optional<Json> leftOver(Json live, Owners owners) {
  if (owners.ours.is_null()) return live;
  if (owners.others.is_null()) return std::nullopt;
  if (owners.ours.empty() || live.is_primitive()) return live;
  const Json nothing(live.type());
  return merged(std::move(live), nothing, owners, "");
}

Json mergedMap(Json live, const Json& desired, Owners owners, const std::string& name) {
  Json result = Json::object();
  for (auto& [key, value] : live.get_ref<Json::object_t&>()) {
    if (!at(desired, key).is_null()) continue;
    if (auto kept = leftOver(std::move(value), owners.child("f:" + key))) result[key] = std::move(*kept);
  }
  for (const auto& [key, value] : desired.items()) {
    const Owners field = owners.child("f:" + key);
    const bool omittedByServer = !live.contains(key) && isZeroValue(value) && !field.ours.is_null();
    if (value.is_null() || omittedByServer) continue;
    result[key] = isSameQuantity(name, at(live, key), value)
                      ? live[key]
                      : merged(std::move(live[key]), value, field, key);
  }
  return result;
}

Json mergedItems(Json live, const Json& desired, Owners owners) {
  const auto keyOf = [&](const Json& item) {
    const std::string ours = keyOfItem(owners.ours, item);
    return ours.empty() ? keyOfItem(owners.others, item) : ours;
  };
  std::map<std::string, std::size_t> unmatched;
  std::vector<std::string> liveKeys;
  for (const Json& item : live) {
    liveKeys.push_back(keyOf(item));
    unmatched.emplace(liveKeys.back(), liveKeys.size() - 1);
  }
  std::vector<bool> matched(live.size());
  Json result = Json::array();
  for (const Json& item : desired) {
    const std::string key = keyOf(item);
    const auto twin = key.empty() ? unmatched.end() : unmatched.find(key);
    if (twin == unmatched.end()) {
      result.push_back(item);
      continue;
    }
    matched[twin->second] = true;
    result.push_back(merged(std::move(live[twin->second]), item, owners.child(key), ""));
    unmatched.erase(twin);
  }
  for (std::size_t index = 0; index < live.size(); ++index) {
    const Owners item = owners.child(liveKeys[index]);
    if (matched[index] || (!item.ours.is_null() && item.others.is_null())) continue;
    result.insert(result.begin() + static_cast<std::ptrdiff_t>(std::min(index, result.size())),
                  std::move(live[index]));
  }
  return result;
}

Json merged(Json live, const Json& desired, Owners owners, const std::string& name) {
  if (live.type() != desired.type() || desired.is_primitive()) return desired;
  if (desired.is_array()) {
    const bool keyed = tracksItems(owners.ours) || tracksItems(owners.others);
    return keyed ? mergedItems(std::move(live), desired, owners) : replaceWhole(live, desired, name);
  }
  const bool ownedAsAWhole = owners.ours.empty() && owners.others.empty() && !desired.empty() &&
                             (owners.ours.is_object() || owners.others.is_object());
  return ownedAsAWhole ? replaceWhole(live, desired, name)
                       : mergedMap(std::move(live), desired, owners, name);
}

void collectChanges(const Json& before, const Json& after, const std::string& path,
                    std::vector<std::string>& paths) {
  if (paths.size() == kMostPaths || before == after) return;
  if (before.is_array() && after.is_array() && before.size() == after.size()) {
    for (std::size_t index = 0; index < before.size(); ++index) {
      collectChanges(before[index], after[index], fmt::format("{}[{}]", path, index), paths);
    }
  } else if (before.is_object() && after.is_object()) {
    for (const auto& [key, value] : before.items())
      collectChanges(value, at(after, key), path + "." + key, paths);
    for (const auto& [key, value] : after.items()) {
      if (!before.contains(key)) collectChanges(nullptr, value, path + "." + key, paths);
    }
  } else {
    paths.push_back(path);
  }
}

}  // namespace

Json predictApply(Json live, const Json& desired, Owners owners) {
  return mergedMap(std::move(live), desired, owners, "");
}

void ignoreWhatServerUndoes(const Json& before, Json& after, const Json& stored) {
  if (stored == before) {
    after = before;
  } else if (before.is_object() && after.is_object()) {
    for (const auto& [key, value] : before.items()) {
      if (after.contains(key) || at(stored, key) == value)
        ignoreWhatServerUndoes(value, after[key], at(stored, key));
    }
  } else if (before.is_array() && after.is_array() && stored.is_array() && after.size() == stored.size()) {
    for (std::size_t index = 0; index < after.size(); ++index) {
      const auto moved = std::find(before.begin(), before.end(), stored[index]);
      if (moved != before.end()) {
        after[index] = *moved;
      } else if (index < before.size()) {
        ignoreWhatServerUndoes(before[index], after[index], stored[index]);
      }
    }
  }
}

Json mergePatchBetween(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) return after;
  Json patch = Json::object();
  for (const auto& [key, value] : before.items()) {
    if (!after.contains(key)) patch[key] = nullptr;
  }
  for (const auto& [key, value] : after.items()) {
    if (at(before, key) != value) patch[key] = mergePatchBetween(at(before, key), value);
  }
  return patch;
}

std::vector<std::string> changedPaths(const Json& before, const Json& after) {
  std::vector<std::string> paths;
  collectChanges(before, after, "", paths);
  return paths;
}

}  // namespace crdsync::plan
