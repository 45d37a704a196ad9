#include "safety/subject.h"

#include "core/object.h"

namespace crdsync::safety {

void AffectedObjects::add(const Json& object) {
  constexpr std::size_t kNamesKept = 20;
  const ObjectId id{.ns = stringAt(object, "metadata", "namespace"),
                    .name = stringAt(object, "metadata", "name")};
  seen_.insert(std::hash<std::string>()(id.qualifiedName()));
  firstNames_.insert(id.qualifiedName());
  if (firstNames_.size() > kNamesKept) firstNames_.erase(std::prev(firstNames_.end()));
}

}  // namespace crdsync::safety
