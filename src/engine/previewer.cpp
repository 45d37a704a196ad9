#include "engine/previewer.h"

#include "core/backoff.h"
#include "core/log.h"
#include "core/text.h"
#include "engine/writer.h"
#include "plan/planner.h"
#include "plan/prediction.h"
#include "plan/preview.h"
#include "schema/crd_change.h"

namespace crdsync::engine {

namespace {

constexpr std::size_t kProblemsShown = 5;

/// Whether the server, which has the old CRD, may judge its objects otherwise than it will.
bool changesValidation(const plan::Step& crd) {
  const auto isCosmetic = [](const Finding& finding) {
    return finding.rule == "description-changed" || finding.rule == "printer-columns-changed" ||
           finding.rule == "aliases-changed";
  };
  const auto& findings = crd.outcome.findings;
  const bool specChanges = std::ranges::any_of(
      crd.changedPaths, [](const std::string& path) { return path.starts_with(".spec"); });
  return !crd.live || (specChanges && (findings.empty() || !std::ranges::all_of(findings, isCosmetic)));
}

/// The server accepts such a CRD, and then never serves it.
std::string clashOf(const Context& context, const CrdInfo& crd) {
  for (const kube::ServedKind& served : context.discovery.loadGroup(crd.group, context.stop)) {
    if (served.resource.plural == crd.plural) continue;
    if (served.kind == crd.kind) return crd.kind;
    const auto shared = std::ranges::find_first_of(crd.shortNames, served.shortNames);
    if (shared != crd.shortNames.end()) return *shared;
  }
  return "";
}

Json sendDryRun(const Context& context, const Work& work, const Json& live, const Json& body,
                const Json& after) {
  const plan::Step& step = work.step;
  const bool compares = !live.is_null() && !step.id().isCrd();
  Json stored = context.client.apply(
      work.path(), body, {compares ? kube::View::Full : kube::View::Metadata, true}, context.stop);
  if (!compares) return nullptr;
  if (!step.takesOverFrom.empty()) {
    // A dry apply removes none of the fields that we have yet to take over. A patch to the same end does.
    stored = context.client.dryMergePatch(
        work.path(), plan::mergePatchBetween(plan::contentOf(live, step.id()), after), context.stop);
  }
  const Json removals = plan::desiredOver(live, step.target.manifest->outline(), step.id(), {}).removals;
  if (!removals.is_null()) stored.merge_patch(removals);
  return plan::contentOf(std::move(stored), step.id());
}

}  // namespace

Previewer::Previewer(const Context& context, const Locations& source, const Plan& plan, std::string commit)
    : context_(context), source_(source), commit_(std::move(commit)) {
  for (const Work& work : plan.work) {
    const Action action = work.step.outcome.action;
    if (action == Action::Created) created_.insert(work.id().name);
    if (work.id().isCrd() && work.step.writes && changesValidation(work.step))
      changingCrds_.insert(work.id());
  }
}

ObjectReport Previewer::preview(Work& work) {
  plan::Step& step = work.step;
  const bool isNew = !step.live && (step.writes || step.outcome.state == State::Held);
  Json before;
  Json after;
  Check result;
  if (isNew || !step.changedPaths.empty()) {
    const Json live = step.liveObject();
    after = plan::contentAfterApply(step.target, live, context_.policy);
    if (step.writes) result = checkPatiently(work, live, after);
    if (!isNew) before = plan::contentOf(live, step.id());
    if (!isNew && !result.stored.is_null()) plan::ignoreWhatServerUndoes(before, after, result.stored);
    if (step.writes && before == after) step.outcome.action = Action::Unchanged;
  }
  if (step.outcome.action == Action::Failed) step.outcome.state = State::Failed;

  const Manifest& manifest = *step.target.manifest;
  ObjectReport report = plan::reportOn(step.id(), manifest.version, manifest.file, step.outcome);
  report.steps = plan::extraSteps(step);
  if (report.action == Action::Unchanged || report.action == Action::Skipped) return report;
  report.unchecked = std::move(result.unchecked);
  plan::showChange(report, std::move(before), std::move(after));
  return report;
}

bool Previewer::wouldFail(const Context& context, Work work) {
  const Json live = work.step.liveObject();
  try {
    check(context, work, live, plan::contentAfterApply(work.step.target, live, context.policy));
  } catch (const RemoteError&) {
    return true;
  }
  return work.step.outcome.state == State::Failed;
}

Previewer::Check Previewer::checkPatiently(Work& work, const Json& live, const Json& after) {
  Check result;
  try {
    retryTransient(context_.clock, context_.stop, [&] { result = check(context_, work, live, after); });
  } catch (const RemoteError& error) {
    work.step.stopAt(plan::Outcome::failed(error));
  }
  return result;
}

Previewer::Check Previewer::checkCrd(const Context& context, Work& work, const Json& live,
                                     const Json& after) {
  plan::Step& step = work.step;
  const CrdInfo& crd = *step.target.manifest->crd;
  Check result = dryRun(context, work, live, after);
  if (step.liveCrd && (step.liveCrd->namespaced != crd.namespaced || step.liveCrd->kind != crd.kind) &&
      !result.unchecked.empty()) {
    step.stopAt(plan::Outcome::failed("the scope and kind of a CRD can't be changed", Retry::Never));
  } else if (const std::string name = clashOf(context, crd); !name.empty()) {
    step.stopAt(
        plan::Outcome::failed("its names conflict: \"" + name + "\" is already in use", Retry::Later));
  }
  return result;
}

Previewer::Check Previewer::check(const Context& context, Work& work, const Json& live, const Json& after) {
  if (work.id().isCrd()) return checkCrd(context, work, live, after);
  const auto ownCrd = source_.crdOfKind.find({work.id().group, work.id().kind});
  const bool crdChanges = ownCrd != source_.crdOfKind.end() && changingCrds_.contains(ownCrd->second);
  Check result = crdChanges ? Check{"its CRD changes too"} : dryRun(context, work, live, after);
  if (result.unchecked.empty() || crdOf(work).is_null()) return result;
  const std::string which = crdChanges ? "the proposed CRD" : "its CRD";
  if (const auto problems = schema::problemsUnder(crdOf(work), after); !problems.empty()) {
    work.step.stopAt(plan::Outcome::failed(
        "invalid under " + which + ": " + listSome(problems, kProblemsShown), Retry::Never));
    return {result.unchecked};
  }
  return {result.unchecked + "; validated against " + which, schema::storedUnder(crdOf(work), after)};
}

Previewer::Check Previewer::dryRun(const Context& context, Work& work, const Json& live, const Json& after) {
  plan::Step& step = work.step;
  const Json body = bodyToApply(context, step, live, commit_, firstPhase(step, live));
  try {
    return {.stored = sendDryRun(context, work, live, body, after)};
  } catch (const kube::ApiError& error) {
    if (error.lacksPermission()) return {"no permission for a dry run"};
    if (!patchAround(error, context, work, live, body).is_null())
      return {"it takes a patch before the apply"};
    const std::string needed = newObjectNamedIn(error.what());
    if (!needed.empty()) return {"it needs " + needed + ", which is new too"};
    throw masked(error, step);
  }
}

/// The NAME of `... "NAME" not found`, if this change creates an object of that name.
std::string Previewer::newObjectNamedIn(const std::string& message) const {
  const std::size_t end = message.rfind("\" not found");
  const std::size_t start =
      end == std::string::npos || end == 0 ? std::string::npos : message.rfind('"', end - 1);
  if (start == std::string::npos) return "";
  const std::string name = message.substr(start + 1, end - start - 1);
  return created_.contains(name) ? name : "";
}

const Json& Previewer::crdOf(const Work& work) {
  const std::string name = work.resource.plural + "." + work.id().group;
  const std::scoped_lock lock(mutex_);
  const auto [known, isNew] = crds_.try_emplace(name);
  if (!isNew || plan::isBuiltInGroup(work.id().group)) return known->second;
  if (const auto own = source_.objects.find(ObjectId::ofCrd(name)); own != source_.objects.end()) {
    return known->second = own->second.target.manifest->body();
  }
  try {
    known->second =
        context_.client.get(kube::Resource::crds().path("", name), context_.stop).value_or(nullptr);
  } catch (const RemoteError& error) {
    log::debug("the objects of {} are not validated: {}", name,
               error.what());  // Each is reported as unchecked.
  }
  return known->second;
}

}  // namespace crdsync::engine
