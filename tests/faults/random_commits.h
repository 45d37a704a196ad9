#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "support/agent_test.h"

namespace crdsync::test {

/// What one commit holds.
struct Wanted {
  std::string commit;
  int version = 1;                      ///< The CRD's only version, so each change of it is a migration.
  std::map<std::string, int> settings;  ///< ConfigMaps, and their values.
  bool gadgets = false;                 ///< A second CRD with an object.
  bool acceptsLoss = false;             ///< The CRD lacks the color that every widget has, and accepts that.
};

/// Commits random changes to the set "shop", and knows what the cluster must hold after each.
class RandomCommits : public AgentTest {
 protected:
  static constexpr int kWidgets = 25;
  static constexpr int kSettingNames = 8;

  int below(int bound) { return static_cast<int>(generator() % static_cast<unsigned>(bound)); }
  static Json specOf(int index) { return {{"color", "shade " + std::to_string(index)}, {"size", index}}; }
  [[nodiscard]] std::string versionName() const { return "v" + std::to_string(wanted.version); }

  [[nodiscard]] Json crdAt(bool withoutTheColor) const {
    Json crd = withoutTheColor ? annotated(withoutColor(), "crdsync.io/accept", ".spec.color") : widgetCrd();
    crd["spec"]["versions"][0]["name"] = versionName();
    return crd;
  }

  [[nodiscard]] Json gadget() const {
    Json manifest = widget("gadget", {{"size", 1}});
    manifest["kind"] = "Gadget";
    return manifest;
  }

  void publishChange() {
    if (below(2) == 0) {
      ++wanted.version;
      ++migrations;
    }
    wanted.gadgets = below(2) == 0;
    wanted.settings.clear();
    for (int index = 0; index < kSettingNames; ++index) {
      if (below(3) != 0) wanted.settings["setting-" + std::to_string(index)] = below(2);
    }
    publish();
  }

  void publish() {
    std::vector<Json> objects = {crdAt(wanted.acceptsLoss)};
    if (wanted.gadgets) objects.insert(objects.end(), {crdOf("Gadget"), gadget()});
    for (const auto& [name, value] : wanted.settings)
      objects.push_back(configMap(name, {{"value", std::to_string(value)}}));
    wanted.commit = commit(objects);
  }

  /// How the cluster differs from the commit, or "". It reads the widgets from etcd itself.
  std::string divergence() {
    const Json crd = live(widgetCrd());
    if (stringAt(crd, "metadata", "annotations", "crdsync.io/state") != "Ready")
      return "the CRD is not Ready";
    if (at(crd, "spec", "versions").size() != 1 || !schema::Crd::outline(crd).serves(versionName()) ||
        at(crd, "status", "storedVersions") != Json::array({versionName()})) {
      return "the CRD has other versions: " + at(crd, "status").dump();
    }
    const std::vector<Json> widgets = plane.storedObjects(group + "/widgets/");
    if (widgets.size() != kWidgets) return "widgets are missing";
    for (const Json& stored : widgets) {
      const Json& apiVersion = at(stored, "apiVersion");
      const bool whole =
          apiVersion == group + "/" + versionName() &&
          at(stored, "spec") == specOf(std::stoi(stringAt(stored, "metadata", "name").substr(1))) &&
          !at(stored, "metadata", "managedFields").empty() &&
          std::ranges::all_of(elementsOf(at(stored, "metadata", "managedFields")),
                              [&](const Json& entry) { return at(entry, "apiVersion") == apiVersion; });
      if (!whole) return "a widget is not whole: " + stored.dump();
    }
    const bool gadgetsRight = wanted.gadgets ? annotation(crdOf("Gadget"), "crdsync.io/state") == "Ready"
                                             : live(crdOf("Gadget")).is_null();
    if (!gadgetsRight || plane.storedObjects(group + "/gadgets/").size() != (wanted.gadgets ? 1 : 0))
      return "the gadgets differ";
    std::map<std::string, int> settings;
    const Json list = admin.call({.path = kube::Resource::core("configmaps").path(ns)}, {});
    for (const Json& item : at(list, "items")) {
      const std::string& name = stringAt(item, "metadata", "name");
      if (name == "crdsync-shop") {
        if (stringAt(item, "data", "appliedRevision") != wanted.commit ||
            stringAt(item, "data", "problems") != "[]")
          return "the record lags";
      } else if (stringAt(item, "metadata", "annotations", "crdsync.io/state") == "Ready") {
        settings[name] = std::stoi(stringAt(item, "data", "value"));
      } else {
        return name + " is not Ready";
      }
    }
    return settings == wanted.settings ? "" : "the ConfigMaps are " + Json(settings).dump();
  }

  std::mt19937 generator{setting("CRDSYNC_SEED", 1)};
  Wanted wanted;
  int migrations = 0;
};

}  // namespace crdsync::test
