#include "plan/pruning.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/keys.h"
#include "core/text.h"

namespace crdsync::plan {
namespace {

constexpr std::size_t kAlwaysPrunable = 5;

std::string dangerOf(const Removal& removal, const Bystanders& bystanders) {
  if (removal.id.isCore("Namespace")) return "deleting it deletes everything in it";
  if (removal.id.isCore("PersistentVolumeClaim")) return "deleting it may delete its volume";
  if (!removal.id.isCrd()) return "";
  if (!bystanders.uncountable.empty())
    return "its objects would go with it, and can't be counted: " + bystanders.uncountable;
  if (const Affected& objects = bystanders.objects; objects.count > 0) {
    return fmt::format("{} would go with it ({})", countOf(objects.count, "object"),
                       listSome(objects.objects, 3, objects.count));
  }
  return removal.live->gardenerProtected ? fmt::format("it is labelled {}", keys::kGardenerProtected) : "";
}

}  // namespace

void keep(Removal& removal, Outcome outcome) {
  removal.way = Removal::Way::Keep;
  removal.outcome = std::move(outcome);
}

Removal planRemoval(const ObjectId& id, const Record::Entry& entry, std::optional<LiveState> live,
                    const Policy& policy) {
  Removal removal{.id = id,
                  .version = entry.version,
                  .file = entry.file,
                  .way = Removal::Way::Forget,
                  .live = std::move(live)};
  if (!removal.live) return removal;
  const std::vector<std::string>& confirmed = policy.options.confirmDeletion;
  removal.confirmed = removal.live->deletionConfirmed || contains(confirmed, id.name) ||
                      contains(confirmed, id.qualifiedName());
  if (!removal.live->appliedBy(policy.set)) {
    removal.outcome = Outcome::skipped("left in place: this set did not apply it");
  } else if (removal.live->paused) {
    keep(removal, Outcome::skipped(fmt::format("left in place: paused by its {} annotation", keys::kPaused)));
  } else if (removal.live->neverPrune || entry.neverPrune) {
    removal.way = Removal::Way::Release;
    removal.outcome = Outcome::skipped(fmt::format("left in place: {} is never", keys::kPrune));
  } else {
    removal.way = Removal::Way::Delete;
    removal.outcome.action = Action::Deleted;
  }
  return removal;
}

void requireConfirmation(Removal& removal, const Bystanders& bystanders) {
  const std::string danger = dangerOf(removal, bystanders);
  if (danger.empty() || removal.live->terminating) return;
  if (removal.confirmed) {
    removal.outcome.message = "confirmed: " + danger;
    return;
  }
  keep(removal, Outcome::held(
                    fmt::format("not deleted: {}. Confirm with --confirm-deletion {}, or annotate it {}=true",
                                danger, shellQuote(removal.id.qualifiedName()), keys::kConfirmDeletion)));
}

std::string pruneRefusal(std::size_t count, const std::string& suspicion, std::size_t setSize,
                         const Policy& policy) {
  const std::size_t limit = policy.options.maxPrune.value_or(std::max(kAlwaysPrunable, setSize / 2));
  const bool suspicious = count > 0 && !suspicion.empty() && !policy.options.maxPrune;
  if (count <= limit && !suspicious) return "";
  const std::string why = count > limit ? fmt::format("more than the limit of {}", limit) : suspicion;
  return fmt::format("nothing is pruned: {} would go, {}. If that is right, confirm with --max-prune {}",
                     countOf(count, "object"), why, count);
}

}  // namespace crdsync::plan
