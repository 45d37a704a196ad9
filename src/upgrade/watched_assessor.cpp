#include "upgrade/watched_assessor.h"

#include <algorithm>

#include "safety/authorship.h"

namespace crdsync::upgrade {
namespace {

/// Whether each value at stake is what the version would fill in anyway.
bool readsOnlyDefaults(const Json& object, const safety::Stakes& stakes, const schema::Node& root) {
  const auto isDefault = [&](const safety::Loss& loss) {
    return safety::equalsDefault(object, root, loss.location);
  };
  return !stakes.whole && stakes.refused.empty() && std::ranges::all_of(stakes.losses, isDefault);
}

}  // namespace

void WatchedAssessor::watch(const std::set<std::string>& versions) {
  for (const std::string& version : versions) {
    try {
      watches_.try_emplace(version, context(), kube::Resource::of(live(), version), kube::View::Full);
    } catch (const kube::ApiError& error) {
      couldNotRead(version, error);
    }
  }
}

std::vector<backup::Entry> WatchedAssessor::examineLateWrites(const std::string& crdRevision) {
  std::vector<backup::Entry> writes;
  for (auto& [version, watch] : watches_) {
    std::vector<Json> objects = watch.takeObjects(crdRevision);
    std::vector<safety::Stakes> stakes = examine(version, objects);
    schema::Patterns patterns;
    const schema::Admission schema(*live().find(version), patterns);
    for (std::size_t index = objects.size(); index-- > 0;) {
      // A write under the new schema lacks the values, or reads as their defaults, though nobody gave them
      // up.
      const bool tellsNothing =
          !crdRevision.empty() && readsOnlyDefaults(objects[index], stakes[index], schema.root()) &&
          !isEarlier(stringAt(objects[index], "metadata", "resourceVersion"), crdRevision);
      if (!tellsNothing) writes.push_back({std::move(objects[index]), std::move(stakes[index])});
    }
  }
  return writes;
}

}  // namespace crdsync::upgrade
