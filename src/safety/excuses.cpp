#include "safety/excuses.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "safety/dry_run.h"
#include "safety/own_writes.h"
#include "schema/edit/versions.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {
namespace {

constexpr std::chrono::seconds kAttemptTimeout(10);

/// The server still has the old CRD, so it is asked about the part of the rewrite that this CRD knows. That
/// shows what RBAC, admission and CEL rules say.
void tryRewrite(const Context& context, const Step& step, const schema::Crd& liveCrd) {
  const Json live = step.liveObject();
  Json after = contentAfterApply(step.target, live, context.policy);
  after["apiVersion"] = at(live, "apiVersion");
  Json patch = schema::storedUnder(liveCrd, std::move(after));
  Json patched = contentOf(live, step.id());
  patched.merge_patch(patch);
  // Such as a field that changes its type. Then only the right to write can be tried.
  if (!schema::problemsUnder(liveCrd, patched, live).empty()) patch = Json::object();
  kube::Resource resource = step.target.resource;
  resource.api = GroupVersion::parse(stringAt(live, "apiVersion"));
  context.reader.dryMergePatch(resource.path(step.id()), patch, context.stop);
}

/// The CRD as it converts and stores while the objects are rewritten.
schema::Crd whileRewriting(const schema::Crd& live, const schema::Crd& proposed) {
  Json crd = schema::withoutWriteGuards(live.json());
  if (proposed.convertsByWebhook) crd["spec"]["conversion"] = at(proposed.json(), "spec", "conversion");
  schema::admitVersionsOf(crd, proposed.json(), true);
  return schema::Crd::parse(std::move(crd));
}

template <class Value>
std::vector<ObjectId> idsOf(const std::map<ObjectId, Value>& objects) {
  std::vector<ObjectId> ids;
  ids.reserve(objects.size());
  for (const auto& [id, value] : objects) ids.push_back(id);
  return ids;
}

}  // namespace

Excuses::Excuses(const Context& context, const Targets& source, const std::vector<Step>& steps,
                 std::map<ObjectId, std::string> deletions, bool onlyPreviews)
    : context_(context),
      source_(source),
      steps_(steps),
      deletions_(std::move(deletions)),
      onlyPreviews_(onlyPreviews) {
  for (const Step& step : steps) {
    if (step.writes) writes_.emplace(step.id(), &step);
  }
}

Excuses::~Excuses() = default;

bool Excuses::losesValuesMeanwhile(const Step& step, const schema::Crd& live, const schema::Crd& proposed) {
  // Without a webhook, each version of the wider CRD keeps what any other holds.
  if (!live.convertsByWebhook && !proposed.convertsByWebhook) return false;
  if (const auto known = losesMeanwhile_.find(step.id()); known != losesMeanwhile_.end())
    return known->second;
  auto& trial = trials_[{live.name, stringAt(live.json(), "metadata", "resourceVersion")}];
  if (!trial)
    trial =
        std::make_unique<WriteTrial>(context_, live.json(), whileRewriting(live, proposed), onlyPreviews_);
  const WriteTrial::Result tried = trial->run(step, WriteTrial::Scope::StoredAndMergedObject);
  // The findings of a step that writes are accepted ones.
  const auto loss = std::ranges::find_if(tried.findings, [&](const Finding& finding) {
    return !contains(step.outcome.findings, finding.path, &Finding::path);
  });
  const bool loses = loss != tried.findings.end();
  if (loses)
    log::warn(
        "{} can't be rewritten before its CRD changes, since it would lose {}. Write its manifest in {}",
        step.id().text(), loss->path, live.storageVersion());
  whyUntried_[step.id()] = tried.whyUntried;
  if (loses || tried.whyUntried.empty()) losesMeanwhile_.emplace(step.id(), loses);
  return loses;
}

const Target* Excuses::rewriteOf(const ObjectId& id, const schema::Crd& live, const schema::Crd& proposed) {
  if (!writes_.contains(id)) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (kindsTried_.emplace(id.group, id.kind).second) {
    std::vector<ObjectId> ids = idsOf(writes_);
    std::erase_if(ids, [&](const ObjectId& other) {
      return other.group != id.group || other.kind != id.kind || !writes_.at(other)->live;
    });
    DryRunner server(source_, steps_, "");
    tryOut(ids, rewritten_, [&](const Context& brief, const ObjectId& one) {
      if (server.wouldFail(brief, *writes_.at(one)) ||
          !valuesLostInStorage(proposed, writes_.at(one)->target.manifest->body()).empty())
        return false;
      tryRewrite(brief, *writes_.at(one), live);
      return true;
    });
  }
  const Step& step = *writes_.at(id);
  return rewritten_.contains(id) && !losesValuesMeanwhile(step, live, proposed) ? &step.target : nullptr;
}

std::string Excuses::whyUntried(const ObjectId& id) {
  const std::scoped_lock lock(mutex_);
  return whyUntried_.contains(id) ? whyUntried_.at(id) : "";
}

bool Excuses::isPruned(const ObjectId& id) {
  if (!deletions_.contains(id)) return false;
  const std::scoped_lock lock(mutex_);
  if (pruned_) return pruned_->contains(id);
  pruned_.emplace();
  // One failed write calls off every deletion.
  DryRunner server(source_, steps_, "");
  std::set<ObjectId> written;
  tryOut(idsOf(writes_), written, [&](const Context& brief, const ObjectId& one) {
    return !server.wouldFail(brief, *writes_.at(one));
  });
  if (written.size() < writes_.size()) return false;
  tryOut(idsOf(deletions_), *pruned_, [&](const Context& brief, const ObjectId& one) {
    brief.reader.dryRemove(deletions_.at(one), brief.stop);
    return true;
  });
  return pruned_->contains(id);
}

void Excuses::tryOut(const std::vector<ObjectId>& ids, std::set<ObjectId>& succeeding,
                     const std::function<bool(const Context&, const ObjectId&)>& attempt) const {
  std::vector<char> succeeded(ids.size());
  std::atomic<bool> stalled = false;
  parallelFor(ids.size(), kCrdWritesInFlight, [&](std::size_t index) {
    if (stalled) return;
    const Deadline deadline(kAttemptTimeout, context_.stop);
    try {
      succeeded[index] = static_cast<char>(attempt(context_.until(deadline.token()), ids[index]));
    } catch (const kube::ApiError& error) {
      // A diff may run with less permission than whatever applies the change. It says what it did not check.
      succeeded[index] = static_cast<char>(onlyPreviews_ && error.lacksPermission());
    } catch (const Error&) {
      throwIfStopped(context_.stop);
      stalled = true;
    }
  });
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (succeeded[index] != 0) succeeding.insert(ids[index]);
  }
}

}  // namespace crdsync::safety
