#include "safety/own_writes.h"

#include <fmt/format.h>

#include "safety/accepts.h"
#include "safety/detours.h"

namespace crdsync::safety {
namespace {

std::string crdNameOf(const Step& step) { return step.target.resource.plural + "." + step.id().group; }

}  // namespace

std::vector<FieldPath> valuesLostInStorage(const schema::Crd& crd, const Json& manifest) {
  const schema::Version* own = crd.find(schema::versionOfObject(manifest));
  if (crd.convertsByWebhook || own == nullptr || crd.storage() == nullptr ||
      own->schema() == crd.storage()->schema())
    return {};
  schema::Patterns patterns;
  const schema::Admission through(*own, patterns);
  const schema::Admission storage(*crd.storage(), patterns);
  Json sent = manifest;
  through.prune(sent);
  std::vector<FieldPath> paths;
  for (const schema::Harm& loss : storage.coerce(sent))
    paths.push_back(pathOf(loss, through.root(), storage.root()));
  return paths;
}

OwnWrites::OwnWrites(const Context& context, const Targets& source, const std::vector<Step>& steps,
                     bool onlyPreviews)
    : context_(context), source_(source), onlyPreviews_(onlyPreviews) {
  for (const Step& step : steps) {
    if (step.id().isCrd()) crdSteps_.emplace(step.id(), &step);
  }
}

OwnWrites::Kind& OwnWrites::kindOf(const Step& step) {
  const std::string name = crdNameOf(step);
  if (const auto known = kinds_.find(name); known != kinds_.end()) return known->second;
  const Target* own = source_.crdOf(step.id());
  const Step* planned = own != nullptr && crdSteps_.contains(own->id) ? crdSteps_.at(own->id) : nullptr;
  const bool changes = planned != nullptr && planned->writes;
  Kind kind;
  const bool isAsItsManifest =
      planned != nullptr && planned->outcome.action == Action::Unchanged && planned->liveText.empty();
  if (isAsItsManifest && own->manifest->crd->versions.size() == 1) return kinds_[name] = std::move(kind);
  try {
    kind.live =
        changes ? planned->liveObject()
                : context_.reader.get(kube::Resource::crds().path("", name), context_.stop).value_or(nullptr);
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission()) throw;
    kind.unreadable = true;
  }
  Json upcoming = changes ? contentAfterApply(*own, kind.live, context_.policy) : kind.live;
  if (at(upcoming, "spec", "versions").size() > 1) {
    // What the objects lose in a version that the commit retires is for the CRD's own assessment.
    upcoming["status"]["storedVersions"] = at(kind.live, "status", "storedVersions");
    Json crd = kind.live.is_null() ? upcoming : kind.live;
    kind.trial =
        std::make_unique<WriteTrial>(context_, crd, schema::Crd::parse(std::move(upcoming)), onlyPreviews_);
    eraseAt(crd, "spec", "versions");
    const std::string change = changeOfObjects(source_, step.id().group, step.id().kind);
    StandingAccepts accepts(context_.policy, crd,
                            own != nullptr ? own->manifest->accepted : acceptsAnnotatedOn(crd), change);
    kind.definition = std::make_shared<Definition>(Definition{std::move(crd), change, std::move(accepts)});
  }
  return kinds_[name] = std::move(kind);
}

bool OwnWrites::hasOneVersion(const Step& step) {
  const Kind& kind = kindOf(step);
  return !kind.unreadable && at(kind.live, "spec", "versions").size() <= 1;
}

OwnWrites::Verdict OwnWrites::judgeUnreadable(const Step& step) {
  const GroupVersion& api = step.target.resource.api;
  if (const auto detours = detoursOf(step.target, step.liveObject(), context_.policy);
      step.writes && !detours.empty()) {
    return {
        Outcome::held(fmt::format("another field manager used {}, so an apply passes the object through that "
                                  "version and may lose values. Give crdsync permission to get the CRD {}",
                                  *detours.begin(), crdNameOf(step)))};
  }
  for (const kube::ServedKind& served : context_.discovery.load(api, context_.stop)) {
    const std::string& hash = served.storageVersionHash;
    if (served.kind != step.id().kind || hash.empty() || hash == kube::storageVersionHash(api, served.kind))
      continue;
    return {Outcome::held(
        fmt::format("{} is not the storage version, so a write through it may lose values. Give crdsync "
                    "permission to get the CRD {}, or write the manifest in the storage version",
                    api.version, crdNameOf(step)))};
  }
  return {};
}

OwnWrites::Verdict OwnWrites::judge(const Step& step) {
  Kind& kind = kindOf(step);
  if (kind.unreadable) return step.live ? judgeUnreadable(step) : Verdict();
  if (!kind.trial) return {};
  const schema::Crd& upcoming = kind.trial->under();
  const schema::Crd& live = kind.trial->live();
  // The CRD's own assessment tries the stored objects with a new version or webhook, and waits for that
  // webhook.
  const bool isNewWay = kind.live.is_null() || !live.serves(step.target.manifest->version) ||
                        schema::webhookAddressOf(kind.live) != schema::webhookAddressOf(upcoming.json());
  WriteTrial::Result tried = kind.trial->run(
      step, isNewWay ? WriteTrial::Scope::MergedObject : WriteTrial::Scope::StoredAndMergedObject);
  Verdict verdict{.dependsOnContent = tried.dependsOnContent, .accepted = {.views = std::move(tried.views)}};
  std::vector<Finding> findings = std::move(tried.findings);
  if (!tried.whyUntried.empty() && !onlyPreviews_) {
    const std::string rule(nameOf(Rule::ConversionUntried));
    const std::string why = "its conversion webhook could not be tried: " + tried.whyUntried;
    if (step.writes && kind.definition->accepts.covers(rule)) {
      findings.push_back(
          {rule, Severity::Breaking, step.target.manifest->version, "", why, Impact::Advisory});
    } else {
      (isNewWay ? verdict.stopWhenDue : verdict.stop) =
          Outcome::awaitingWebhook(Action::Skipped, "not written, since " + why);
    }
  }
  const std::string storage = upcoming.storageVersion();
  for (const FieldPath& path :
       step.writes ? valuesLostInStorage(upcoming, step.target.manifest->body()) : std::vector<FieldPath>())
    findings.push_back(valueDropped(storage, path.text(),
                                    "the storage version " + storage + " has no place for this value"));
  // An annotation is not worth a loss, accepted or not.
  if (step.writes) kind.definition->accepts.mark(findings);
  if (auto hold = holdFor(findings, crdNameOf(step))) {
    hold->message += kind.definition->accepts.advice(findings);
    verdict.stop = std::move(hold);
  }
  verdict.findings = std::move(findings);
  verdict.accepted.kind = kind.definition;
  return verdict;
}

}  // namespace crdsync::safety
