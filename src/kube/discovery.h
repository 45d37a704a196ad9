#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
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

  /// Whether the server itself serves the group, so that no CRD will add a kind to it.
  bool isBuiltInGroup(const std::string& group, const std::stop_token& stop);
  /// Fills the cache for those that it lacks. A failure is left for find() to meet.
  void prefetch(const std::set<GroupVersion>& apis, const std::stop_token& stop);

  /// What the server serves now. Only the calls above say for certain whether a resource is custom.
  std::vector<ServedKind> load(const GroupVersion& api, const std::stop_token& stop);
  std::vector<ServedKind> loadGroup(const std::string& group, const std::stop_token& stop);
  /// The same for many in one request, without storage version hashes. It leaves out those that it can't
  /// vouch for, and all if they are too few to be worth the whole list.
  std::map<GroupVersion, std::vector<ServedKind>> loadMany(const std::set<GroupVersion>& apis,
                                                           const std::stop_token& stop);
  void forget();

 private:
  std::optional<Resource> classified(std::optional<Resource> resource, const std::stop_token& stop);
  /// Null if the server has no such group or version.
  Json document(const std::string& path, const std::stop_token& stop);

  Reader& reader_;
  std::mutex mutex_;
  std::map<GroupVersion, std::vector<ServedKind>> cache_;
  std::map<std::string, bool> hasCrd_;  ///< By the name that it would have.
};

/// What discovery shows for a kind that is stored in this version.
std::string storageVersionHash(const GroupVersion& api, const std::string& kind);

}  // namespace crdsync::kube
