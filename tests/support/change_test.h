#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/encoding.h"
#include "core/text.h"
#include "support/cluster_test.h"

namespace crdsync::test {

/// A cluster test about changing a CRD that has objects.
class ChangeTest : public ClusterTest {
 protected:
  /// JSON with single quotes.
  static Json json(const std::string& text) { return Json::parse(replaceAll(text, "'", "\"")); }

  [[nodiscard]] Json crdWith(const std::vector<Json>& versions) const {
    Json crd = widgetCrd();
    crd["spec"]["versions"] = versions;
    return crd;
  }
  [[nodiscard]] Json withProperty(const std::string& name, const Json& schema) const {
    Json properties = defaultProperties();
    properties[name] = schema;
    return widgetCrd(properties);
  }
  static Json sizeOnly() { return {{"size", {{"type", "integer"}}}}; }
  static Json unserved(Json version) {
    version["served"] = false;
    return version;
  }
  static Json withStatus(Json version, const Json& properties) {
    version["subresources"]["status"] = Json::object();
    version["schema"]["openAPIV3Schema"]["properties"]["status"] = {{"type", "object"},
                                                                    {"properties", properties}};
    return version;
  }

  Result applying(const std::vector<Json>& objects, std::vector<std::string> flags = {}) {
    setSource(objects);
    return apply(std::move(flags));
  }
  /// The findings that hold the CRD, each as "RULE PATH".
  [[nodiscard]] std::vector<std::string> holding(const Result& result) const {
    std::vector<std::string> found;
    const Json crd = result.object(crdName);
    for (const Json& finding : at(crd, "findings")) {
      if (isTrueAt(finding, "holds"))
        found.push_back(trim(stringAt(finding, "rule") + " " + stringAt(finding, "path")));
    }
    return found;
  }

  /// Applies as another tool would. What crdsync once applied plays no part.
  void applyElsewhere(const Json& crd) {
    ASSERT_TRUE(eventually([&] { return errorOf([&] { create(crd); }) == "no error"; }));
  }
  /// Creates the object as soon as the server keeps all of it.
  void createWhole(const Json& object, const std::string& manager = "someone") {
    ASSERT_TRUE(eventually([&] {
      Json stored;
      errorOf([&] { stored = applyAs(manager, object); });
      const Json& spec = at(object, "spec");
      return !stored.is_null() &&
             std::all_of(spec.items().begin(), spec.items().end(),
                         [&](const auto& field) { return at(stored, "spec").contains(field.key()); });
    }));
  }
  Json applyAs(const std::string& manager, const Json& object) {
    return admin.call({.method = "PATCH",
                       .path = pathOf(object) + "?force=true&fieldManager=" + manager,
                       .body = object.dump(),
                       .contentType = "application/apply-patch+yaml"},
                      {});
  }
  void setStatus(const Json& object, const Json& status) {
    admin.mergePatch(pathOf(object) + "/status", {{"status", status}}, "controller", {});
  }

  /// Puts copies of `pattern`, as etcd holds it, beside it until there are `count`. Each has a color of its
  /// own.
  void multiply(const Json& pattern, std::uint32_t count, const std::string& plural = "widgets") {
    std::map<std::string, Json> batch;
    for (std::uint32_t number = 1; number < count; ++number) {
      Json object = pattern;
      const std::string name = "copy-" + std::to_string(number);
      object["metadata"].update({{"name", name}, {"uid", randomHex(16)}});
      object["spec"]["color"] = randomHex(16);
      batch[fmt::format("{}/{}/{}/{}", group, plural, ns, name)] = std::move(object);
      if (batch.size() == ControlPlane::kLargestBatch || number + 1 == count)
        plane.storeAll(std::exchange(batch, {}));
    }
  }

  Json stored() { return plane.storedObjects(group + "/widgets/").at(0); }
  /// What etcd holds once someone has written to the object, which is when a value gets lost.
  Json storedAfterAWrite(const Json& object) {
    patch(object, {{"metadata", {{"labels", {{"written", std::to_string(++writes_)}}}}}});
    return stored();
  }
  std::vector<std::string> servedVersions() {
    return schema::Crd::outline(live(widgetCrd())).servedVersions();
  }
  std::string storageVersion() { return schema::Crd::outline(live(widgetCrd())).storageVersion(); }

  Json blue = widget("blue", {{"color", "navy"}, {"size", 1}});

 private:
  int writes_ = 0;
};

}  // namespace crdsync::test
