#include "safety/subject.h"

#include "core/object.h"
#include "ssa/field_set.h"

namespace crdsync::safety {

std::set<std::string> AffectedObjects::managersConcerned(const Json& object, const FieldPath& location) {
  std::set<std::string> managers = ssa::managersAt(object, location);
  return managers.empty() ? ssa::managersAt(object, {}) : managers;
}

void AffectedObjects::add(const Subject& subject, const std::set<std::string>& managers) {
  const Json& metadata = at(subject.object, "metadata");
  std::string name =
      ObjectId{.ns = stringAt(metadata, "namespace"), .name = stringAt(metadata, "name")}.qualifiedName();
  if (!seen_.insert(std::hash<std::string>()(name)).second) return;
  for (const std::string& manager : managers) ++managers_[manager];
  firstNames_.insert(std::move(name));
  if (firstNames_.size() > subject.namesKept) firstNames_.erase(std::prev(firstNames_.end()));
}

}  // namespace crdsync::safety
