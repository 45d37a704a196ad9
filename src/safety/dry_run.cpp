#include "safety/dry_run.h"

#include <algorithm>

#include "core/input_limits.h"
#include "core/log.h"
#include "core/rule.h"
#include "core/text.h"
#include "schema/edit/switching.h"
#include "schema/validate/admission.h"
#include "set/apply.h"
#include "set/workarounds.h"
#include "ssa/local_merge.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kProblemsShown = 5;

/// Whether the server, which has the old CRD, may judge its objects otherwise than it will.
bool changesValidation(const Step& crd) {
  const auto isCosmetic = [](const Finding& finding) {
    return hasRule(finding, Rule::DescriptionChanged) || hasRule(finding, Rule::PrinterColumnsChanged) ||
           hasRule(finding, Rule::AliasesChanged);
  };
  const auto& findings = crd.outcome.findings;
  const bool specChanges =
      std::ranges::any_of(crd.changedPaths, [](const FieldPath& path) { return path.isWithin({"spec"}); });
  return !crd.live || (specChanges && (findings.empty() || !std::ranges::all_of(findings, isCosmetic)));
}

/// The server accepts such a CRD, and then never serves it.
std::string clashOf(const Context& context, const schema::Crd& crd) {
  for (const kube::ServedKind& served : context.discovery.loadGroup(crd.group, context.stop)) {
    if (served.resource.plural == crd.plural) continue;
    if (served.kind == crd.kind) return crd.kind;
    const auto shared = std::ranges::find_first_of(crd.shortNames, served.shortNames);
    if (shared != crd.shortNames.end()) return *shared;
  }
  return "";
}

Json sendDryRun(const Context& context, const Step& step, const Json& live, const Json& body,
                const Json& after) {
  const bool compares = !live.is_null() && !step.id().isCrd();
  Json stored = context.reader.dryApply(step.target.path(), body,
                                        compares ? kube::View::Full : kube::View::Metadata, context.stop);
  if (!compares) return nullptr;
  if (!step.takesOverFrom.empty()) {
    // A dry apply removes none of the fields that we have yet to take over. A patch to the same end does.
    stored = context.reader.dryMergePatch(
        step.target.path(), ssa::mergePatchBetween(contentOf(live, step.id()), after), context.stop);
  }
  const Json removals = desiredOver(live, step.target.manifest->outline(), step.id(), {}).removals;
  if (!removals.is_null()) stored.merge_patch(removals);
  return contentOf(std::move(stored), step.id());
}

/// Goes the way that the write would, if the server refuses a plain apply.
DryRunner::Answer tryWrite(const Context& context, const Step& step, const Json& live, const Json& body,
                           const Json& after) {
  const Target& target = step.target;
  try {
    return {.stored = sendDryRun(context, step, live, body, after)};
  } catch (const kube::ApiError& error) {
    const bool isPlain = needsPlainWrite(error, target);
    const Json write = isPlain ? plainWriteOf(context.policy, target, live, body)
                               : patchAround(error, context.policy, target, live, body);
    if (write.is_null()) throw;
    if (!isBuiltInObject(target))
      return {"the object must be patched before it is applied, and a dry run can't do both"};
    if (live.is_null()) {
      context.reader.dryCreate(kube::strictly(target.resource.path(target.id.ns)), write, context.stop);
      return {};
    }
    Json unconditional = write;
    eraseAt(unconditional, "metadata", "resourceVersion");
    return {.stored = contentOf(
                context.reader.dryMergePatch(kube::strictly(target.path()), unconditional, context.stop),
                target.id),
            .dropsBlockers = !isPlain};
  }
}

/// Roughly, what etcd gets. A CRD whose versions share a schema is stored with one.
std::size_t storedSizeOf(const Json& object) {
  std::size_t size = object.dump().size();
  const Json::array_t& versions = elementsOf(at(object, "spec", "versions"));
  if (versions.size() > 1 && std::ranges::all_of(versions, [&](const Json& version) {
        return at(version, "schema") == at(versions.front(), "schema");
      }))
    size -= (versions.size() - 1) * at(versions.front(), "schema").dump().size();
  return size;
}

/// A dry run never reaches etcd. Built-in kinds have smaller limits of their own.
void checkSize(const Step& step, const Json& live, const Json& after, DryRunner::Answer& answer) {
  constexpr std::size_t kEtcdDefault = 3 * limits::kMiB / 2;
  constexpr std::size_t kSendLimit = 2 * limits::kMiB;
  if (isBuiltInObject(step.target) || step.target.manifest->text.size() <= kEtcdDefault) return;
  const std::size_t size = storedSizeOf(after);
  if (size <= kEtcdDefault || size <= storedSizeOf(live)) return;
  if (size > kSendLimit) {
    answer.refusal = Outcome::failed(
        fmt::format("at {} KiB it is too large for etcd, to which the API server sends at most 2 MiB",
                    size / 1024),
        Retry::Never);
  } else {
    answer.unchecked = fmt::format(
        "at {} KiB it is too large for etcd, unless etcd's request limit was raised above the default of 1.5 "
        "MiB",
        size / 1024);
  }
}

}  // namespace

DryRunner::DryRunner(const Targets& source, const std::vector<Step>& steps, std::string commit)
    : source_(source), commit_(std::move(commit)) {
  for (const Step& step : steps) {
    if (step.outcome.action == Action::Created) created_.insert(step.id().name);
    if (step.id().isCrd() && step.writes && changesValidation(step)) changingCrds_.insert(step.id());
  }
}

bool DryRunner::wouldFail(const Context& context, const Step& step) {
  const Json live = step.liveObject();
  try {
    return ask(context, step, live, contentAfterApply(step.target, live, context.policy)).refusal.has_value();
  } catch (const RemoteError&) {
    return true;
  }
}

DryRunner::Answer DryRunner::askAboutCrd(const Context& context, const Step& step, const Json& live,
                                         const Json& after) {
  const schema::Crd& crd = *step.target.manifest->crd;
  Answer answer = askServer(context, step, live, after);
  if (step.liveCrd && (step.liveCrd->namespaced != crd.namespaced || step.liveCrd->kind != crd.kind) &&
      !answer.unchecked.empty()) {
    answer.refusal = Outcome::failed("the scope and kind of a CRD can't be changed", Retry::Never);
  } else if (const std::string name = clashOf(context, crd); !name.empty()) {
    answer.refusal = Outcome::failed("its names conflict: \"" + name + "\" is already in use", Retry::Later);
  }
  return answer;
}

DryRunner::Answer DryRunner::ask(const Context& context, const Step& step, const Json& live,
                                 const Json& after) {
  Answer answer = step.id().isCrd() ? askAboutCrd(context, step, live, after)
                                    : askAboutObject(context, step, live, after);
  if (!answer.refusal) checkSize(step, live, after, answer);
  return answer;
}

DryRunner::Answer DryRunner::askAboutObject(const Context& context, const Step& step, const Json& live,
                                            const Json& after) {
  const Target* ownCrd = source_.crdOf(step.id());
  const bool crdChanges = ownCrd != nullptr && changingCrds_.contains(ownCrd->id);
  Answer answer = crdChanges ? Answer{"its CRD changes too"} : askServer(context, step, live, after);
  if (answer.unchecked.empty()) return answer;
  const auto& crd = crdOf(context, step.target);
  if (!crd) return answer;

  const std::string which = crdChanges ? "the proposed CRD" : "its CRD";
  const auto [problems, undecided] = schema::objectionsUnder(*crd, after, live, patterns_);
  if (!problems.empty()) {
    answer.refusal =
        Outcome::failed("invalid under " + which + ": " + listSome(problems, kProblemsShown), Retry::Never);
    return answer;
  }
  const std::string exceptions =
      undecided.empty() ? "" : ", except for " + listSome(undecided, kProblemsShown);
  return {answer.unchecked + "; validated against " + which + exceptions, schema::storedUnder(*crd, after)};
}

DryRunner::Answer DryRunner::askServer(const Context& context, const Step& step, const Json& live,
                                       const Json& after) {
  Json body = bodyToApply(context.policy, step, live, commit_);
  // The server refuses to drop a version until its objects are migrated.
  if (!step.retiredVersions().empty()) body = schema::withRetiringVersions(std::move(body), live, {});
  try {
    return tryWrite(context, step, live, body, after);
  } catch (const kube::ApiError& error) {
    if (error.lacksPermission()) return {"no permission for a dry run"};
    const std::string needed = newObjectNamedIn(error.what());
    if (!needed.empty()) return {"it needs " + needed + ", which the source has yet to create"};
    throw masked(error, step);
  }
}

/// The NAME of `... "NAME" not found`, if this change creates an object of that name.
std::string DryRunner::newObjectNamedIn(const std::string& message) const {
  const std::size_t end = message.rfind("\" not found");
  const std::size_t start =
      end == std::string::npos || end == 0 ? std::string::npos : message.rfind('"', end - 1);
  if (start == std::string::npos) return "";
  const std::string name = message.substr(start + 1, end - start - 1);
  return created_.contains(name) ? name : "";
}

const std::optional<schema::Crd>& DryRunner::crdOf(const Context& context, const Target& target) {
  const std::string name = target.resource.plural + "." + target.id.group;
  const schema::ServerVersion server = context.reader.serverVersion(context.stop);
  const std::scoped_lock lock(mutex_);
  const auto [known, isNew] = crds_.try_emplace(name);
  if (!isNew || !target.resource.custom) return known->second;
  if (const Target* own = source_.crdOf(target.id))
    return known->second = schema::Crd::parse(own->manifest->body(), server);
  try {
    if (auto live = context.reader.get(kube::Resource::crds().path("", name), context.stop))
      known->second = schema::Crd::parse(std::move(*live), server);
  } catch (const RemoteError& error) {
    // Each is reported as unchecked.
    log::debug("the objects of {} are not validated: {}", name, error.what());
  }
  return known->second;
}

}  // namespace crdsync::safety
