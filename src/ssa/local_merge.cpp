#include "ssa/local_merge.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ssa/built_in_values.h"

namespace crdsync::ssa {
namespace {

class Merger {
 public:
  explicit Merger(Kind kind) : builtIn_(kind == Kind::BuiltIn) {}

  /// `name` is that of the field which holds the value.
  [[nodiscard]] Json merged(Json live, const Json& desired, Owners owners, const std::string& name) const {
    if (live.type() != desired.type() || desired.is_primitive()) return desired;
    if (desired.is_array()) {
      const bool keyed = tracksItems(owners.ours) || tracksItems(owners.others);
      return keyed ? mergedItems(std::move(live), desired, owners) : replaceWhole(live, desired, name);
    }
    const bool ownedAsAWhole = owners.ours.empty() && owners.others.empty() &&
                               (owners.ours.is_object() || owners.others.is_object());
    // Such as `strategy: {}`, which holds the server's defaults.
    const bool holdsOnlyDefaults = builtIn_ && desired.empty() && !name.ends_with("elector");
    return ownedAsAWhole && !holdsOnlyDefaults ? replaceWhole(live, desired, name)
                                               : mergedMap(std::move(live), desired, owners, name);
  }

  [[nodiscard]] Json mergedMap(Json live, const Json& desired, Owners owners, const std::string& name) const {
    Json result = Json::object();
    for (auto& [key, value] : live.get_ref<Json::object_t&>()) {
      if (!at(desired, key).is_null()) continue;
      if (auto kept = leftOver(std::move(value), owners.child("f:" + key), key)) {
        result[key] = std::move(*kept);
      } else if (builtIn_ && name == "spec" && !specDefault(key).is_null()) {
        result[key] = specDefault(key);
      }
    }
    for (const auto& [key, value] : desired.items()) {
      const Owners field = owners.child("f:" + key);
      const bool omittedByServer = builtIn_ && !live.contains(key) && isZeroValue(value) &&
                                   (!field.ours.is_null() || value.is_array());
      if (value.is_null() || omittedByServer) continue;
      const bool respelled = builtIn_ && isSameQuantity(name, key, at(live, key), value);
      result[key] = respelled ? live[key] : merged(std::move(live[key]), value, field, key);
    }
    return result;
  }

 private:
  /// What is left of a value that the manifest no longer sets. Nothing if it goes.
  [[nodiscard]] std::optional<Json> leftOver(Json live, Owners owners, const std::string& name) const {
    if (owners.ours.is_null() || (builtIn_ && isBuiltInDefault(name, live))) return live;
    if (owners.others.is_null()) return std::nullopt;
    if (owners.ours.empty() || live.is_primitive()) return live;
    const Json nothing(live.type());
    return merged(std::move(live), nothing, owners, "");
  }

  // Inside such a value, managedFields can't tell a default from a field that we once set.
  [[nodiscard]] Json replaceWhole(const Json& live, Json desired, const std::string& name) const {
    if (builtIn_ && desired.is_array() && live.is_array()) {
      for (std::size_t index = 0; index < std::min(live.size(), desired.size()); ++index) {
        desired[index] = replaceWhole(live[index], std::move(desired[index]), name);
      }
    } else if (builtIn_ && desired.is_object() && live.is_object()) {
      for (const auto& [key, value] : live.items()) {
        if (!desired.contains(key) ? isBuiltInDefault(key, value)
                                   : isSameQuantity(name, key, value, desired[key])) {
          desired[key] = value;
        } else if (desired.contains(key)) {
          desired[key] = replaceWhole(value, std::move(desired[key]), key);
        }
      }
    }
    return desired;
  }

  [[nodiscard]] Json mergedItems(Json live, const Json& desired, Owners owners) const {
    const auto keyOf = [&](const Json& item) {
      const std::string ours = keyOfItem(owners.ours, item);
      return ours.empty() ? keyOfItem(owners.others, item) : ours;
    };
    std::multimap<std::string, std::size_t> unmatched;
    std::vector<std::string> liveKeys;
    for (const Json& item : live) {
      liveKeys.push_back(keyOf(item));
      unmatched.emplace(liveKeys.back(), liveKeys.size() - 1);
    }
    std::vector<bool> matched(live.size());
    Json result = Json::array();
    for (const Json& item : desired) {
      const std::string key = keyOf(item);
      const auto twin =
          key.empty() || !unmatched.contains(key) ? unmatched.end() : unmatched.lower_bound(key);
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

  bool builtIn_;
};

void collectChanges(const Json& before, const Json& after, const FieldPath& path,
                    std::vector<FieldPath>& paths) {
  if (paths.size() == kMostChangedPaths || before == after) return;
  if (before.is_array() && after.is_array() && before.size() == after.size()) {
    for (std::size_t index = 0; index < before.size(); ++index) {
      collectChanges(before[index], after[index], path / index, paths);
    }
  } else if (before.is_object() && after.is_object()) {
    for (const auto& [key, value] : before.items()) collectChanges(value, at(after, key), path / key, paths);
    for (const auto& [key, value] : after.items()) {
      if (!before.contains(key)) collectChanges(nullptr, value, path / key, paths);
    }
  } else {
    paths.push_back(path);
  }
}

}  // namespace

Json predictApply(Json live, const Json& desired, Owners owners, Kind kind) {
  return Merger(kind).mergedMap(std::move(live), desired, owners, "");
}

void ignoreWhatServerUndoes(const Json& before, Json& after, const Json& stored) {
  if (stored == before) {
    after = before;
  } else if (before.is_object() && after.is_object()) {
    for (const auto& [key, value] : before.items()) {
      if (after.contains(key)) {
        ignoreWhatServerUndoes(value, after[key], at(stored, key));
      } else if (stored.contains(key)) {
        after[key] = at(stored, key);
      }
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

std::vector<FieldPath> changedPaths(const Json& before, const Json& after) {
  std::vector<FieldPath> paths;
  collectChanges(before, after, {}, paths);
  return paths;
}

}  // namespace crdsync::ssa
