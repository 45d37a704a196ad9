#include "safety/usage_check.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "core/keys.h"
#include "core/rule.h"
#include "core/text.h"
#include "set/live_state.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kNamedManagers = 5;

std::string toolOf(const std::string& manager) {
  static const std::map<std::string, std::string> tools = {{"kustomize-controller", "Flux"},
                                                           {"helm-controller", "Flux"},
                                                           {"argocd-controller", "Argo CD"},
                                                           {"argocd-application-controller", "Argo CD"},
                                                           {"helm", "Helm"}};
  return tools.contains(manager) ? tools.at(manager) : "";
}

std::string named(const std::set<std::string>& managers) {
  return listSome({managers.begin(), managers.end()}, kNamedManagers);
}

Finding findingOn(Rule rule, const std::string& version, std::string message, Impact impact,
                  const AffectedObjects& objects) {
  return {std::string(nameOf(rule)),
          Severity::Breaking,
          version,
          "",
          std::move(message),
          impact,
          impact == Impact::Unlistable ? std::nullopt : std::optional(objects.summary())};
}

}  // namespace

bool keepsApplying(const std::string& manager) {
  return manager == keys::kFieldManager || !toolOf(manager).empty();
}

UsageCheck::UsageCheck(const schema::Crd& live, const schema::Crd& proposed, const SetId& set,
                       const Targets* source)
    : live_(live),
      set_(set),
      source_(source),
      servesNothing_(proposed.readableVersion().empty() && !live.readableVersion().empty()) {
  for (const schema::Version& old : live.versions) {
    if (old.served && !proposed.serves(old.name)) users_[old.name];
    const schema::Version* now = proposed.find(old.name);
    togglesStatus_ |= old.served && now != nullptr && now->hasStatusSubresource != old.hasStatusSubresource;
  }
}

std::string UsageCheck::applierOf(const Json& object, const Json& entry) const {
  const std::string& manager = stringAt(entry, "manager");
  if (manager != keys::kFieldManager)
    return toolOf(manager).empty() ? "" : fmt::format("{} ({})", toolOf(manager), manager);
  const SetId owner = LiveState::of(at(object, "metadata")).labelledSet;
  if (owner != set_) return owner.empty() ? "" : "the set " + owner.text();
  if (source_ == nullptr) return "";
  const auto own = source_->objects.find(live_.idOf(object));
  // A manifest in a version that its CRD does not serve has no resource, and so may have no namespace yet.
  const auto unplaced =
      source_->objects.find({live_.group, live_.kind, "", stringAt(object, "metadata", "name")});
  const auto found = own != source_->objects.end() ? own : unplaced;
  return found != source_->objects.end() &&
                 found->second.manifest->apiVersion() == stringAt(entry, "apiVersion")
             ? "this source"
             : "";
}

void UsageCheck::leaveManagersUnrenamed(const std::vector<std::string>& removed) {
  for (const std::string& version : removed) stranded_[version];
}

void UsageCheck::examine(const Subject& subject) {
  const Json& object = subject.object;
  if (servesNothing_) all_.add(subject);
  for (auto& [version, objects] : stranded_) {
    if (const auto managers = ssa::managersThrough(object, live_.apiVersion(version)); !managers.empty())
      objects.add(subject, managers);
  }
  // A manager that updates has an entry for each version that it ever used.
  std::map<std::string, const Json*> latest;
  for (const Json& entry : at(object, "metadata", "managedFields")) {
    const std::string& manager = stringAt(entry, "manager");
    if (manager.starts_with(std::string(keys::kFieldManager) + "-")) continue;
    if (at(entry, "fieldsV1").contains("f:status")) statusWriters_.insert(manager);
    const Json*& known = latest[manager];
    const auto rank = [&](const Json& one) {
      return std::pair(stringAt(one, "time"), !users_.contains(schema::versionOfObject(one)));
    };
    if (known == nullptr || rank(entry) > rank(*known)) known = &entry;
  }
  for (const auto& [manager, entry] : latest) {
    const auto version = users_.find(schema::versionOfObject(*entry));
    if (version == users_.end()) continue;
    const std::string applier = applierOf(object, *entry);
    if (applier.empty() && manager == keys::kFieldManager)
      continue;  // The commit moves it, or has given it up.
    Users& users = applier.empty() ? version->second.others : version->second.appliers;
    users.managers.insert(applier.empty() ? manager : applier);
    users.objects.add(subject, ssa::managersThrough(object, stringAt(*entry, "apiVersion")));
  }
}

void UsageCheck::addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const {
  for (Finding& finding : findings) {
    if (hasRule(finding, Rule::VersionRemoved) || hasRule(finding, Rule::VersionUnserved)) {
      if (users_.contains(finding.version))
        finding.message += "; the garbage collector can't follow an owner reference that names this version";
    } else if (hasRule(finding, Rule::SubresourcesChanged) && finding.message.starts_with("status") &&
               !statusWriters_.empty()) {
      finding.message += "; the status is written by " + named(statusWriters_);
    }
  }
  for (const auto& [version, users] : users_) {
    const auto add = [&](const std::string& message, Impact impact, const AffectedObjects& objects) {
      findings.push_back(findingOn(Rule::VersionInUse, version, message, impact, objects));
    };
    if (!whyUnlistable.empty())
      add("who uses " + version + " is unknown; could not list the objects: " + whyUnlistable,
          Impact::Unlistable, {});
    if (const auto& [managers, objects] = users.appliers; !objects.empty())
      add(named(managers) + " last applied objects through " + version, Impact::Harmful, objects);
    if (const auto& [managers, objects] = users.others; !objects.empty())
      add(named(managers) + " last wrote objects through " + version, Impact::Advisory, objects);
  }
  for (const auto& [version, objects] : stranded_) {
    if (objects.empty() && whyUnlistable.empty()) continue;
    findings.push_back(
        findingOn(Rule::StaleVersionReference, version,
                  "server-side apply fails on an object whose managedFields name " + version +
                      " once that version is removed" +
                      (whyUnlistable.empty() ? "" : "; could not list the objects: " + whyUnlistable),
                  objects.empty() ? Impact::Unlistable : Impact::Harmful, objects));
    findings.back().fix = "crdsync migrate " + live_.name;
  }
  if (servesNothing_ && !all_.empty())
    findings.push_back(findingOn(Rule::NoVersionServed, "",
                                 "no version is served any more, so no object can be read or deleted",
                                 Impact::Harmful, all_));
}

}  // namespace crdsync::safety
