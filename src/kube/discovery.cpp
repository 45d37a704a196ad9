#include "kube/discovery.h"

#include "core/encoding.h"
#include "core/log.h"

namespace crdsync::kube {
namespace {

std::optional<Resource> resourceOfKind(const std::vector<ServedKind>& served, const std::string& kind) {
  const auto found = std::ranges::find(served, kind, &ServedKind::kind);
  return found == served.end() ? std::nullopt : std::optional(found->resource);
}

// The server sorts the verbs of its own kinds, and not those of a CRD. That spares asking for most CRDs.
bool looksCustom(const GroupVersion& api, const Json& entry) {
  return mayHaveCrds(api.group) && !std::ranges::is_sorted(stringsOf(at(entry, "verbs")));
}

}  // namespace

std::optional<Resource> Discovery::find(const GroupVersion& api, const std::string& kind,
                                        const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto cached = resourceOfKind(cache_[api], kind);
  lock.unlock();
  return classified(cached ? cached : resourceOfKind(load(api, stop), kind), stop);
}

std::optional<Resource> Discovery::classified(std::optional<Resource> resource, const std::stop_token& stop) {
  if (!resource || resource->custom || !mayHaveCrds(resource->api.group)) return resource;
  const std::string name = resource->plural + "." + resource->api.group;
  std::unique_lock lock(mutex_);
  if (!hasCrd_.contains(name)) {
    lock.unlock();
    bool exists = false;
    try {
      exists = reader_.get(Resource::crds().path("", name), stop, View::Metadata).has_value();
    } catch (const ApiError& error) {
      if (!error.lacksPermission()) throw;  // Then the verbs have the last word.
    }
    lock.lock();
    hasCrd_[name] = exists;
  }
  resource->custom = hasCrd_.at(name);
  return resource;
}

bool Discovery::isBuiltInGroup(const std::string& group, const std::stop_token& stop) {
  if (!mayHaveCrds(group)) return true;
  const std::vector<ServedKind> served = loadGroup(group, stop);
  return !served.empty() && !classified(served.front().resource, stop)->custom;
}

void Discovery::prefetch(const std::set<GroupVersion>& apis, const std::stop_token& stop) {
  std::set<GroupVersion> missing = apis;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(missing, [&](const GroupVersion& api) { return cache_.contains(api); });
  }
  loadMany(missing, stop);
}

std::map<GroupVersion, std::vector<ServedKind>> Discovery::loadMany(const std::set<GroupVersion>& apis,
                                                                    const std::stop_token& stop) {
  constexpr std::size_t kWorthTheList = 4;
  std::map<GroupVersion, std::vector<ServedKind>> served;
  if (apis.size() < kWorthTheList) return served;
  Json groups;
  try {
    groups = reader_.aggregatedDiscovery(stop);
  } catch (const RemoteError& error) {
    log::debug("no aggregated discovery: {}", error.what());
  }
  for (const Json& group : elementsOf(at(groups, "items"))) {
    for (const Json& version : elementsOf(at(group, "versions"))) {
      const GroupVersion api{stringAt(group, "metadata", "name"), stringAt(version, "version")};
      if (!apis.contains(api) || stringAt(version, "freshness") != "Current") continue;
      for (const Json& entry : elementsOf(at(version, "resources")))
        served[api].push_back({{api, stringAt(entry, "resource"), stringAt(entry, "scope") == "Namespaced",
                                looksCustom(api, entry)},
                               stringAt(entry, "responseKind", "kind"),
                               stringsOf(at(entry, "shortNames"))});
    }
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [api, kinds] : served) cache_[api] = kinds;
  return served;
}

std::optional<Resource> Discovery::findInAnyVersion(const GroupVersion& api, const std::string& kind,
                                                    const std::stop_token& stop) {
  if (!api.version.empty()) {
    if (auto found = find(api, kind, stop)) return found;
  }
  if (api.group.empty()) return find({"", "v1"}, kind, stop);
  return classified(resourceOfKind(loadGroup(api.group, stop), kind), stop);
}

std::vector<ServedKind> Discovery::loadGroup(const std::string& group, const std::stop_token& stop) {
  const Json listing = document("/apis/" + urlEscape(group), stop);
  std::vector<ServedKind> served;
  for (const Json& version : at(listing, "versions")) {
    for (ServedKind& kind : load({group, stringAt(version, "version")}, stop))
      served.push_back(std::move(kind));
  }
  return served;
}

std::vector<ServedKind> Discovery::load(const GroupVersion& api, const std::stop_token& stop) {
  const Json listing = document(apiPath(api), stop);
  std::vector<ServedKind> served;
  for (const Json& entry : at(listing, "resources")) {
    const std::string& plural = stringAt(entry, "name");
    if (plural.find('/') != std::string::npos) continue;  // A subresource.
    served.push_back({{api, plural, isTrueAt(entry, "namespaced"), looksCustom(api, entry)},
                      stringAt(entry, "kind"),
                      stringsOf(at(entry, "shortNames")),
                      stringAt(entry, "storageVersionHash")});
  }
  const std::scoped_lock lock(mutex_);
  return cache_[api] = served;
}

void Discovery::forget() {
  const std::scoped_lock lock(mutex_);
  cache_.clear();
  hasCrd_.clear();
}

Json Discovery::document(const std::string& path, const std::stop_token& stop) {
  try {
    return reader_.fetch(path, stop);
  } catch (const ApiError& error) {
    if (error.code() != 404) throw;
    // The core group always exists, so this 404 is not from an API server.
    if (path == "/api/v1")
      throw RemoteError("the server's URL does not lead to a Kubernetes API (HTTP 404)", Retry::Later);
    return nullptr;
  }
}

std::string storageVersionHash(const GroupVersion& api, const std::string& kind) {
  constexpr std::size_t kHashBytes = 8;
  return toBase64(sha256(api.group + "/" + api.version + "/" + kind).substr(0, kHashBytes));
}

}  // namespace crdsync::kube
