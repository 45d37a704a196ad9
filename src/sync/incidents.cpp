#include "sync/incidents.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/log.h"
#include "core/text.h"
#include "ssa/ownership.h"

namespace crdsync::sync {
namespace {

bool wasServed(const Record& record, const ObjectId& id) {
  const auto entry = record.objects.find(id);
  return entry != record.objects.end() && entry->second.listed && !record.served.empty() &&
         record.served.back().crds.contains(id.name);
}

/// Such as by a run with --accept.
bool wasAppliedByCrdsync(const Step& step) {
  if (!step.live->digest.starts_with(digestOf(*step.target.manifest, ""))) return false;
  const auto ownership = ssa::Ownership::of(at(step.liveObject(), "metadata", "managedFields"));
  return !step.writes || at(ownership.ours, "f:spec").contains("f:versions");
}

std::string whoChanged(const Step& step) {
  const Json live = step.liveObject();
  const Json versions = {{"spec", {{"versions", Json::array()}}}};
  const std::vector<std::string> managers =
      ssa::rivalManagers(at(live, "metadata", "managedFields"), versions);
  return managers.empty() ? "someone else" : "the field manager " + join(managers, ", ");
}

}  // namespace

void Incidents::follow(const Targets& source, const Record* record, const std::string& commit) {
  std::erase_if(crds_, [&](const auto& crd) { return !source.objects.contains(crd.first); });
  for (const auto& [kind, id] : source.crdOfKind) {
    const auto [known, isNew] = crds_.try_emplace(id);
    if (!isNew || record == nullptr) continue;
    known->second.exists = wasServed(*record, id);
    const auto problem = record->problems.find(id);
    if (!commit.empty() && record->enforcedRevision == commit && problem != record->problems.end() &&
        problem->second.state == State::Held)
      known->second.hold = Hold{source.objects.at(id).manifest->digest};
  }
}

bool Incidents::isBypassed(const Hold& hold, const Step& step) {
  if (hold.manifestDigest != step.target.manifest->digest || hold.generation == step.live->generation)
    return false;
  // By the record alone, it may have been held for another set.
  if (hold.findings.empty() && step.live->state != toString(State::Held)) return false;
  if (wasAppliedByCrdsync(step)) return false;
  const auto isInSpec = [](const FieldPath& path) { return path.isWithin({"spec"}); };
  if (std::ranges::none_of(step.changedPaths, isInSpec)) return true;
  // Mending the objects leaves the difference that harmed them. A change of the live CRD does not.
  return step.outcome.state == State::Ready && std::ranges::any_of(hold.findings, [&](const Finding& held) {
           return !contains(step.outcome.findings, held.path, &Finding::path);
         });
}

void Incidents::observe(const Step& step, const StepResult& result) {
  const auto found = crds_.find(step.id());
  const bool unread = !step.live && step.outcome.action != Action::Created;
  if (found == crds_.end() || unread) return;
  Known& known = found->second;
  const bool gone =
      !step.live || step.live->terminating || (!known.uid.empty() && known.uid != step.live->uid);
  if (known.exists && gone) {
    raise(step.id(), result.live, kCrdDeleted,
          "someone else deleted it, and with it all of its objects. Only those in the source come back");
  } else if (!gone && known.hold && isBypassed(*known.hold, step)) {
    std::vector<std::string> paths;
    for (const Finding& finding : known.hold->findings) paths.push_back(finding.acceptKey());
    raise(step.id(), result.live, kHoldBypassed,
          fmt::format(
              "{} applied the change that was held{}. Objects lose what it drops at their next write; until "
              "then, reverting the commit brings that back",
              whoChanged(step), paths.empty() ? "" : " (" + listSome(paths, 3) + ")"));
    known.hold.reset();
  }
  known.exists = result.live && !result.live->terminating;
  known.uid = result.live ? result.live->uid : "";
  if (result.outcome.state == State::Failed && !gone) return;

  Hold hold{step.target.manifest->digest, result.live ? result.live->generation : 0};
  std::ranges::copy_if(result.outcome.findings, std::back_inserter(hold.findings), &Finding::holds);
  const bool held = result.outcome.state == State::Held && !hold.findings.empty();
  known.hold = held ? std::optional(std::move(hold)) : std::nullopt;
}

void Incidents::noteRebuiltRecord(const SetId& set, const std::string& why) {
  raise({"", "ConfigMap", set.ns, set.objectName()}, std::nullopt, kRecordRebuilt,
        fmt::format(
            "the set's record was rebuilt, since {}. Objects that had already left the source may be missing "
            "from it, and are then never pruned; they have the labels {}",
            why, set.labelSelector()));
}

void Incidents::raise(const ObjectId& id, const std::optional<LiveState>& live, const char* reason,
                      const std::string& message) {
  log::error("{}: {}", id.text(), message);
  events_.warn(id, "v1", live, reason, message);
  untaken_.emplace_back(reason);
}

}  // namespace crdsync::sync
