#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kube/reader.h"

namespace crdsync::kube {

struct ServedKind {
  Resource resource;
  std::string kind;
  std::vector<std::string> shortNames;
  std::string storageVersionHash;
};

/// Maps kinds to resources. It asks for one group and version at a time, so a broken aggregated API in
/// another group is no obstacle. Safe from any thread.
class Discovery {
 public:
  explicit Discovery(Reader& reader) : reader_(reader) {}

  /// From the cache, which is reloaded on a miss. Nothing if the server does not serve it.
  std::optional<Resource> find(const GroupVersion& api, const std::string& kind, const std::stop_token& stop);
  /// In whichever version the server serves, trying `api` first.
  std::optional<Resource> findInAnyVersion(const GroupVersion& api, const std::string& kind,
                                           const std::stop_token& stop);

  /// What the server serves now.
  std::vector<ServedKind> load(const GroupVersion& api, const std::stop_token& stop);
  std::vector<ServedKind> loadGroup(const std::string& group, const std::stop_token& stop);
  void forget();

 private:
  /// Null if the server has no such group or version.
  Json document(const std::string& path, const std::stop_token& stop);

  Reader& reader_;
  std::mutex mutex_;
  std::map<GroupVersion, std::vector<ServedKind>> cache_;
};

/// What discovery shows for a kind that is stored in this version.
std::string storageVersionHash(const GroupVersion& api, const std::string& kind);

}  // namespace crdsync::kube
