#include "kube/discovery.h"

#include "core/encoding.h"

namespace crdsync::kube {
namespace {

std::optional<Resource> resourceOfKind(const std::vector<ServedKind>& served, const std::string& kind) {
  const auto found = std::ranges::find(served, kind, &ServedKind::kind);
  return found == served.end() ? std::nullopt : std::optional(found->resource);
}

}  // namespace

std::optional<Resource> Discovery::find(const GroupVersion& api, const std::string& kind,
                                        const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto cached = resourceOfKind(cache_[api], kind)) return cached;
  }
  return resourceOfKind(load(api, stop), kind);
}

std::optional<Resource> Discovery::findInAnyVersion(const GroupVersion& api, const std::string& kind,
                                                    const std::stop_token& stop) {
  if (!api.version.empty()) {
    if (auto found = find(api, kind, stop)) return found;
  }
  if (api.group.empty()) return find({"", "v1"}, kind, stop);
  return resourceOfKind(loadGroup(api.group, stop), kind);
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
    served.push_back({{api, plural, isTrueAt(entry, "namespaced")},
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
