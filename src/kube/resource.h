#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "core/object.h"
#include "schema/crd.h"

namespace crdsync::kube {

/// Where the objects of one kind and version are served.
struct Resource {
  GroupVersion api;
  std::string plural;
  bool namespaced = false;
  bool custom = false;  ///< A CRD defines it.

  /// An empty `ns` means all namespaces; an empty `name`, the collection.
  [[nodiscard]] std::string path(std::string_view ns = {}, std::string_view name = {}) const;
  [[nodiscard]] std::string path(const ObjectId& id) const { return path(id.ns, id.name); }

  static Resource crds() { return {{"apiextensions.k8s.io", "v1"}, "customresourcedefinitions", false}; }
  static Resource core(std::string plural) { return {{"", "v1"}, std::move(plural), true}; }
  static Resource of(const schema::Crd& crd, std::string version) {
    return {{crd.group, std::move(version)}, crd.plural, crd.namespaced, true};
  }

  auto operator<=>(const Resource&) const = default;
};

/// "/apis/GROUP/VERSION", or "/api/v1".
std::string apiPath(const GroupVersion& api);

/// Makes a write to the path fail on a field that the server does not know.
std::string strictly(std::string path);

/// Appends the parameters that have a value, escaped.
std::string withQuery(std::string path,
                      std::initializer_list<std::pair<std::string_view, std::string_view>> parameters);

}  // namespace crdsync::kube
