#include "engine/foresight.h"

#include <atomic>

#include "core/parallel.h"
#include "engine/previewer.h"
#include "plan/planner.h"
#include "schema/crd_change.h"

namespace crdsync::engine {
namespace {

constexpr std::chrono::seconds kAttemptTimeout(10);

/// The server still has the old CRD, so it is asked about the part of the rewrite that this CRD knows. That
/// shows what RBAC, admission and CEL rules say.
void tryRewrite(const Context& context, const Work& work, const Json& liveCrd) {
  const plan::Step& step = work.step;
  const Json live = step.liveObject();
  Json after = plan::contentAfterApply(step.target, live, context.policy);
  after["apiVersion"] = at(live, "apiVersion");
  Json patch = schema::storedUnder(liveCrd, std::move(after));
  Json patched = plan::contentOf(live, step.id());
  patched.merge_patch(patch);
  // Such as a field that changes its type. Then only the right to write can be tried.
  if (!schema::problemsUnder(liveCrd, patched).empty()) patch = Json::object();
  kube::Resource resource = work.resource;
  resource.api = GroupVersion::parse(stringAt(live, "apiVersion"));
  context.client.dryMergePatch(resource.path(step.id()), patch, context.stop);
}

template <class Value>
std::vector<ObjectId> idsOf(const std::map<ObjectId, Value>& objects) {
  std::vector<ObjectId> ids;
  ids.reserve(objects.size());
  for (const auto& [id, value] : objects) ids.push_back(id);
  return ids;
}

}  // namespace

Foresight::Foresight(const Context& context, const Plan& plan, const PlanRequest& request)
    : context_(context), plan_(plan), request_(request) {
  for (const Work& work : plan.work) {
    if (work.step.writes) writes_.emplace(work.id(), &work);
  }
  for (const Deletion& deletion : plan.deletions) {
    if (deletion.removal.way == plan::Removal::Way::Delete)
      deletions_.emplace(deletion.removal.id, &deletion);
  }
}

Fates Foresight::fatesUnder(const Json& liveCrd) {
  return {.rewrite = [this, &liveCrd](const ObjectId& id) { return rewriteOf(id, liveCrd); },
          .isPruned = [this](const ObjectId& id) { return isPruned(id); }};
}

const plan::Target* Foresight::rewriteOf(const ObjectId& id, const Json& liveCrd) {
  if (!writes_.contains(id)) return nullptr;
  if (kindsTried_.emplace(id.group, id.kind).second) {
    std::vector<ObjectId> ids = idsOf(writes_);
    std::erase_if(ids, [&](const ObjectId& other) {
      return other.group != id.group || other.kind != id.kind || !writes_.at(other)->step.live;
    });
    Previewer previewer(context_, request_.source, plan_, "");
    tryOut(ids, rewritten_, [&](const Context& brief, const ObjectId& one) {
      if (previewer.wouldFail(brief, *writes_.at(one))) return false;
      tryRewrite(brief, *writes_.at(one), liveCrd);
      return true;
    });
  }
  return rewritten_.contains(id) ? &writes_.at(id)->step.target : nullptr;
}

bool Foresight::isPruned(const ObjectId& id) {
  if (!deletions_.contains(id)) return false;
  if (pruned_) return pruned_->contains(id);
  pruned_.emplace();
  // One failed write calls off every deletion.
  Previewer previewer(context_, request_.source, plan_, "");
  std::set<ObjectId> written;
  tryOut(idsOf(writes_), written, [&](const Context& brief, const ObjectId& one) {
    return !previewer.wouldFail(brief, *writes_.at(one));
  });
  if (written.size() < writes_.size()) return false;
  std::vector<ObjectId> customObjects = idsOf(deletions_);
  std::erase_if(customObjects, [](const ObjectId& one) { return plan::isBuiltInGroup(one.group); });
  tryOut(customObjects, *pruned_, [&](const Context& brief, const ObjectId& one) {
    brief.client.send(
        {.method = "DELETE", .path = kube::withQuery(deletions_.at(one)->path(), {{"dryRun", "All"}})},
        brief.stop);
    return true;
  });
  return pruned_->contains(id);
}

void Foresight::tryOut(const std::vector<ObjectId>& ids, std::set<ObjectId>& succeeding,
                       const std::function<bool(const Context&, const ObjectId&)>& attempt) const {
  std::vector<char> succeeded(ids.size());
  std::atomic<bool> stalled = false;
  parallelFor(ids.size(), kCrdWritesInFlight, [&](std::size_t index) {
    if (stalled) return;
    const Deadline deadline(kAttemptTimeout, context_.stop);
    try {
      succeeded[index] = static_cast<char>(attempt(context_.until(deadline.token()), ids[index]));
    } catch (const kube::ApiError& error) {
      // A diff may run with less permission than whatever applies the change.
      succeeded[index] = static_cast<char>(request_.onlyPreviews && error.lacksPermission());
    } catch (const Error&) {
      throwIfStopped(context_.stop);
      stalled = true;
    }
  });
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (succeeded[index] != 0) succeeding.insert(ids[index]);
  }
}

}  // namespace crdsync::engine
